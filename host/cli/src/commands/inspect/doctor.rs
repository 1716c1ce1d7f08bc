//! `topickeeper doctor`.

use topickeeper_inspect::doctor::Diagnosis;

use super::Target;
use crate::exit::Outcome;
use crate::output::Format;

#[derive(clap::Args)]
pub struct Args {
    /// The operator's ServiceAccount [default: its Deployment's]
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    service_account: Option<String>,

    /// Exit with 1 for a warning or a skipped check too, and not only for an error
    #[arg(long)]
    strict: bool,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,

    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let diagnosis = args.target.with(async |operator, namespace| {
        Diagnosis::make(operator, namespace, args.service_account.as_deref()).await
    })?;
    args.output.print(&diagnosis, || diagnosis.to_string())?;
    Ok(Outcome::findings_if(diagnosis.fails(args.strict)))
}
