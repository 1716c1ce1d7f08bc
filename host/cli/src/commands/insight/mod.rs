//! What `plan`, `topics`, `import` and `doctor` share: their flags, their progress and their output.

pub mod doctor;
pub mod import;
pub mod plan;
pub mod topics;

use std::fmt::Display;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use serde::Serialize;
use topickeeper_insight::{Operator, OperatorArgs};
use topickeeper_manifest::{printable, to_yaml};

#[derive(clap::Args)]
struct Target {
    /// Only this namespace [default: every watched one]
    #[arg(short, long, value_parser = super::check::namespace)]
    namespace: Option<String>,

    /// Every watched namespace, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    #[command(flatten)]
    operator: OperatorArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    #[value(alias = "text", alias = "wide")]
    Table,
    Json,
    Yaml,
}

impl Target {
    /// Finds the operator, and shows progress on a terminal while `work` runs.
    fn with<T>(&self, work: impl AsyncFnOnce(&Operator, Option<&str>) -> Result<T>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()?;
        let spinner = ProgressBar::new_spinner().with_message("looking for the operator");
        spinner.enable_steady_tick(Duration::from_millis(100));
        let done = runtime.block_on(async {
            let operator = self.operator.resolve().await?;
            spinner.suspend(|| say("note", &operator.notes));
            spinner.set_message("reading Kubernetes and Kafka");
            work(&operator, self.namespace.as_deref()).await
        });
        spinner.finish_and_clear();
        done
    }
}

impl Format {
    fn print(self, result: &(impl Serialize + Display)) -> Result<()> {
        let text = match self {
            Self::Table => result.to_string(),
            Self::Json => serde_json::to_string_pretty(result)? + "\n",
            Self::Yaml => to_yaml(&serde_json::to_value(result)?),
        };
        Ok(std::io::stdout().write_all(text.as_bytes())?)
    }
}

fn say(level: &str, lines: &[String]) {
    for line in lines {
        anstream::eprintln!("{level}: {}", printable(line));
    }
}
