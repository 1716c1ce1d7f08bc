//! The commands that move resources between API versions.

pub mod file;

use std::ffi::OsString;

use anyhow::Result;
use topickeeper_migrate::{ConvertResource, CrdUpgrade, Report};
use topickeeper_terminal::tell;

use crate::exit::Outcome;
use crate::output::Format;
use crate::runtime::block_on;

// A command that works on a cluster.
#[derive(clap::Args)]
pub struct Args<T: clap::Args> {
    /// The format of the result
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,

    #[command(flatten)]
    command: T,
}

pub fn resources(args: &Args<ConvertResource>) -> Result<Outcome> {
    print(block_on(args.command.run())?, args.output)
}

pub fn crds(args: &Args<CrdUpgrade>) -> Result<Outcome> {
    print(block_on(args.command.run())?, args.output)
}

fn print(report: Report, format: Format) -> Result<Outcome> {
    format.print(&report.data, || report.text)?;
    for line in &report.summary {
        tell!("{line}");
    }
    Ok(Outcome::findings_if(report.has_findings))
}

/// Strimzi's tool spells `--log-level` as `-ll`, which no short flag can express.
pub fn respell(args: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    args.map(
        |arg| match arg.to_str().and_then(|text| text.strip_prefix("-ll")) {
            Some(rest) if rest.is_empty() || rest.starts_with('=') => {
                format!("--log-level{rest}").into()
            }
            _ => arg,
        },
    )
}
