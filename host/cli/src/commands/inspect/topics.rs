//! `topickeeper topics`.

use std::io::Write;

use topickeeper_core::tenancy::Delay;
use topickeeper_inspect::View;
use topickeeper_inspect::inventory::{Explanation, Inventory};
use topickeeper_settings::BadSetting;

use super::Target;
use crate::exit::Outcome;
use crate::output::{Format, say};

#[derive(clap::Args)]
pub struct Args {
    /// The topic to explain: its Kafka name, its KafkaTopic's name, or NAMESPACE/NAME
    name: Option<String>,

    /// Only the topics that no group reads, and that were not written for this long, such as 30d
    #[arg(long, value_name = "TIME", conflicts_with = "name")]
    unused: Option<Delay>,

    /// The format of the result. csv has each tenant's sums
    #[arg(short, long, value_enum, default_value = "text")]
    output: Output,

    #[command(flatten)]
    target: Target,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Output {
    #[value(alias = "table", alias = "wide")]
    Text,
    Json,
    Yaml,
    Csv,
}

pub fn run(args: &Args) -> anyhow::Result<Outcome> {
    let format = match args.output {
        Output::Text => Some(Format::Text),
        Output::Json => Some(Format::Json),
        Output::Yaml => Some(Format::Yaml),
        Output::Csv => None,
    };
    if let Some(name) = &args.name {
        let only_sums = "-o csv has the sums of tenants, and takes no topic's name";
        let format = format.ok_or(BadSetting(only_sums.into()))?;
        let explanation = args.target.with(async |operator, namespace| {
            Explanation::of(&View::take(operator, namespace).await?, name).await
        })?;
        say("warning", &explanation.gaps);
        format.print(&explanation, || explanation.to_string())?;
        return Ok(Outcome::Clean);
    }
    let inventory = args.target.with(async |operator, namespace| {
        let view = View::take(operator, namespace).await?;
        match format {
            Some(_) => Inventory::take(&view, args.unused).await,
            None => Inventory::with_sums(&view, args.unused).await,
        }
    })?;
    say("warning", &inventory.gaps);
    match format {
        Some(format) => format.print(&inventory, || inventory.to_string())?,
        None => std::io::stdout().write_all(inventory.csv().as_bytes())?,
    }
    Ok(Outcome::Clean)
}
