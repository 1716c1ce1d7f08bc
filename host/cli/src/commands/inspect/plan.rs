//! `topickeeper plan`.

use std::path::PathBuf;

use topickeeper_inspect::View;
use topickeeper_inspect::plan::{Overlay, Plan};
use topickeeper_yaml::Diagnostic;

use super::Target;
use crate::exit::Outcome;
use crate::inputs;
use crate::output::{self, Format, say};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("input").multiple(true).args(["files", "paths"]))]
pub struct Args {
    /// Topics, policies and module ConfigMaps to lay over the live ones: a file, a folder, or -
    #[arg(short, long = "filename", alias = "file", value_name = "PATH")]
    files: Vec<PathBuf>,

    /// The same as -f
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Also show what deleting the resources that the files no longer hold would do, in their namespaces
    #[arg(long, requires = "input")]
    prune: bool,

    /// Exit with 1 when Kafka would change, something would be refused, or the plan is incomplete
    #[arg(long)]
    exit_code: bool,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,

    #[command(flatten)]
    exclusions: inputs::Exclusions,

    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let paths = [args.files.as_slice(), &args.paths].concat();
    let (sources, unreadable) = inputs::topics_and_policies(&paths, &args.exclusions);
    output::diagnostics(&unreadable);
    if unreadable.iter().any(Diagnostic::is_error) {
        return Ok(Outcome::Findings);
    }
    let (diagnostics, plan) = args.target.with(async |operator, namespace| {
        let view = View::take(operator, namespace).await?;
        let mut overlay = (!paths.is_empty()).then(|| Overlay::read(&view, &sources));
        if let Some(overlay) = overlay.as_mut().filter(|_| args.prune) {
            overlay.prune(&view);
        }
        let diagnostics = overlay
            .as_ref()
            .map(|overlay| overlay.diagnostics.clone())
            .unwrap_or_default();
        if diagnostics.iter().any(Diagnostic::is_error) {
            return Ok((diagnostics, None));
        }
        Ok((diagnostics, Some(Plan::make(&view, overlay.as_ref()).await)))
    })?;
    output::diagnostics(&diagnostics);
    let Some(plan) = plan else {
        return Ok(Outcome::Findings);
    };
    say("warning", &plan.gaps);
    args.output.print(&plan, || plan.to_string())?;
    Ok(Outcome::findings_if(
        args.exit_code && plan.needs_attention(),
    ))
}
