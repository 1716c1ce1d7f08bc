//! The `topickeeper` binary. It reads the command line and hands over to a command.

mod commands;
mod exit;
mod inputs;

use std::process::ExitCode;

use clap::Parser;

/// Reconciles KafkaTopics of many teams into one Kafka cluster, under WebAssembly policies.
#[derive(Parser)]
#[command(name = "topickeeper", version)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

fn main() -> ExitCode {
    exit::code(Cli::parse().command.run())
}
