//! `topickeeper doctor`.

use topickeeper_insight::doctor::Diagnosis;

use super::{Format, Target};
use crate::exit::Outcome;

#[derive(clap::Args)]
pub struct Args {
    /// The operator's ServiceAccount [default: its Deployment's]
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    service_account: Option<String>,

    /// Exit with 1 for a warning or a skipped check too, and not only for an error
    #[arg(long)]
    strict: bool,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "table")]
    output: Format,

    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let diagnosis = args.target.with(async |operator, namespace| {
        Diagnosis::make(operator, namespace, args.service_account.as_deref()).await
    })?;
    args.output.print(&diagnosis)?;
    Ok(if diagnosis.fails(args.strict) {
        Outcome::Findings
    } else {
        Outcome::Clean
    })
}
