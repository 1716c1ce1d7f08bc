//! `topickeeper topics`.

use topickeeper_inspect::View;
use topickeeper_inspect::inventory::{Explanation, Inventory};

use super::Target;
use crate::exit::Outcome;
use crate::output::{Format, say};

#[derive(clap::Args)]
pub struct Args {
    /// The topic to explain: its Kafka name, its KafkaTopic's name, or NAMESPACE/NAME
    name: Option<String>,

    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,

    #[command(flatten)]
    target: Target,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    if let Some(name) = &args.name {
        let explanation = args.target.with(async |operator, namespace| {
            Explanation::of(&View::take(operator, namespace).await?, name).await
        })?;
        say("warning", &explanation.gaps);
        args.output
            .print(&explanation, || explanation.to_string())?;
    } else {
        let inventory = args.target.with(async |operator, namespace| {
            Ok(Inventory::take(&View::take(operator, namespace).await?).await)
        })?;
        say("warning", &inventory.gaps);
        args.output.print(&inventory, || inventory.to_string())?;
    }
    Ok(Outcome::Clean)
}
