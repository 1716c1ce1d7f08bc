//! `topickeeper plan`.

use std::path::PathBuf;

use topickeeper_insight::View;
use topickeeper_insight::plan::{Overlay, Plan};
use topickeeper_manifest::Diagnostic;

use super::{Format, Target, say};
use crate::commands::check::may_matter;
use crate::exit::Outcome;
use crate::inputs;

#[derive(clap::Args)]
pub struct Args {
    /// Topics, policies and module ConfigMaps to lay over the live ones: a file, a folder, or -
    #[arg(short, long = "filename", value_name = "PATH")]
    files: Vec<PathBuf>,

    /// Exit with 1 when Kafka would change, something would be refused, or the plan is incomplete
    #[arg(long)]
    exit_code: bool,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,

    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let inputs = inputs::gather(&args.files, inputs::MANIFESTS);
    if !inputs.problems.is_empty() {
        inputs::print(&inputs.problems);
        return Ok(Outcome::Findings);
    }
    let sources = Vec::from_iter(
        inputs
            .files
            .into_iter()
            .filter(may_matter)
            .map(|input| input.source),
    );
    let (diagnostics, plan) = args.target.with(async |operator, namespace| {
        let view = View::take(operator, namespace).await?;
        let overlay = (!args.files.is_empty()).then(|| Overlay::read(&view, &sources));
        let diagnostics = overlay
            .as_ref()
            .map(|overlay| overlay.diagnostics.clone())
            .unwrap_or_default();
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok((diagnostics, None));
        }
        Ok((diagnostics, Some(Plan::make(&view, overlay.as_ref()).await)))
    })?;
    inputs::print(&diagnostics);
    let Some(plan) = plan else {
        return Ok(Outcome::Findings);
    };
    say("warning", &plan.gaps);
    args.output.print(&plan)?;
    Ok(if args.exit_code && plan.needs_attention() {
        Outcome::Findings
    } else {
        Outcome::Clean
    })
}
