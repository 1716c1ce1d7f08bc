//! The `topickeeper` binary. It reads the command line and hands over to a command.

mod commands;
mod examples;
mod exit;
mod flags;
mod inputs;
mod logging;
mod output;
mod prompt;
mod runtime;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use topickeeper_terminal::tell;

/// The argument that Strimzi's Deployments give their Topic Operator.
const STRIMZI_SCRIPT: &str = "/opt/strimzi/bin/topic_operator_run.sh";

/// Reconciles KafkaTopics of many teams into one Kafka cluster, under WebAssembly policies.
#[derive(Parser)]
#[command(name = "topickeeper", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    let cli = Cli::from_arg_matches(&parser().get_matches_from(arguments()));
    let code = exit::code(cli.unwrap_or_else(|error| error.exit()).command.run());
    if code != ExitCode::SUCCESS && std::env::args_os().len() == 1 {
        tell!(
            "note: with no command, this runs the operator; `topickeeper --help` lists the others"
        );
    }
    code
}

fn parser() -> clap::Command {
    examples::add(Cli::command())
}

/// The command line, with `run` where a container is started with no command of ours.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<_> = commands::convert::respell(std::env::args_os()).collect();
    match arguments.get_mut(1) {
        None => arguments.push("run".into()),
        Some(first) if first == STRIMZI_SCRIPT => *first = "run".into(),
        Some(_) => {}
    }
    arguments
}
