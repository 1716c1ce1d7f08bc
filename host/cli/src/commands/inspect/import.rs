//! `topickeeper import`.

use std::io::Write;

use serde_json::json;
use topickeeper_inspect::View;
use topickeeper_inspect::import::{Import, Wanted};
use topickeeper_install::to_yaml;
use topickeeper_terminal::{count, tell};

use super::Target;
use crate::exit::Outcome;
use crate::output::{Format, say};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    wanted: Wanted,

    /// YAML documents, or one List in JSON
    #[arg(short, long, value_enum, default_value = "yaml")]
    output: Format,

    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let import = args.target.with(async |operator, namespace| {
        Import::make(&View::take(operator, namespace).await?, &args.wanted).await
    })?;
    let text = match args.output {
        Format::Text | Format::Yaml => to_yaml(&import.manifests),
        Format::Json => format!(
            "{:#}\n",
            json!({"apiVersion": "v1", "kind": "List", "items": import.manifests})
        ),
    };
    std::io::stdout().write_all(text.as_bytes())?;
    say("note", &import.notes);
    say("error", &import.problems);
    match import.manifests.len() {
        0 => tell!("no topic to import"),
        total => tell!(
            "wrote {}. Once one is applied, deleting it puts its topic in the trash, unless a policy says Retain",
            count(total, "KafkaTopic")
        ),
    }
    Ok(Outcome::findings_if(!import.problems.is_empty()))
}
