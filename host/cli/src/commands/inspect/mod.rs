//! What `plan`, `topics`, `import`, `doctor` and `trash` share: their flags and their progress.

pub mod doctor;
pub mod import;
pub mod moving;
pub mod plan;
pub mod topics;
pub mod trash;

use std::time::Duration;

use anyhow::Result;
use indicatif::ProgressBar;
use topickeeper_inspect::{Operator, OperatorArgs};
use topickeeper_settings::flags::dns_label;

use crate::output::say;
use crate::runtime::block_on_threads;

#[derive(clap::Args)]
struct Target {
    /// Only this namespace [default: every watched one]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,

    /// Every watched namespace, which is the default
    #[arg(short = 'A', long, conflicts_with = "namespace")]
    all_namespaces: bool,

    #[command(flatten)]
    operator: OperatorArgs,
}

impl Target {
    /// Finds the operator, and shows progress on a terminal while `work` runs.
    fn with<T>(&self, work: impl AsyncFnOnce(&Operator, Option<&str>) -> Result<T>) -> Result<T> {
        let spinner = ProgressBar::new_spinner().with_message("looking for the operator");
        spinner.enable_steady_tick(Duration::from_millis(100));
        let done = block_on_threads(async {
            let asked = self.namespace.as_deref();
            let operator = self.operator.resolve_for_anybody(asked).await?;
            spinner.suspend(|| say("note", &operator.notes));
            spinner.set_message("reading Kubernetes and Kafka");
            work(&operator, operator.tenants_namespace().or(asked)).await
        });
        spinner.finish_and_clear();
        done
    }
}
