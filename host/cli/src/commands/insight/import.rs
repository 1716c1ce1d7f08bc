//! `topickeeper import`.

use std::io::Write;

use serde_json::json;
use topickeeper_insight::View;
use topickeeper_insight::import::{Import, Wanted};
use topickeeper_manifest::to_yaml;

use super::{Target, say};
use crate::exit::Outcome;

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

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let import = args.target.with(async |operator, namespace| {
        Import::make(&View::take(operator, namespace).await?, &args.wanted).await
    })?;
    let text = match args.output {
        Format::Yaml => Vec::from_iter(import.manifests.iter().map(to_yaml)).join("---\n"),
        Format::Json => format!(
            "{:#}\n",
            json!({"apiVersion": "v1", "kind": "List", "items": import.manifests})
        ),
    };
    std::io::stdout().write_all(text.as_bytes())?;
    say("note", &import.notes);
    say("error", &import.problems);
    match import.manifests.len() {
        0 => anstream::eprintln!("no topic to import"),
        total => anstream::eprintln!(
            "KafkaTopics written: {total}. Once one is applied, deleting it deletes its topic, unless a policy says Retain"
        ),
    }
    Ok(if import.problems.is_empty() {
        Outcome::Clean
    } else {
        Outcome::Findings
    })
}
