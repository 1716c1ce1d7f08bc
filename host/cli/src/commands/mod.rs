//! The commands, a module each.

mod check;
mod policy;
mod release;
mod run;

use topickeeper_operator::settings::RunSettings;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the operator. With no arguments, this is what happens
    Run(Box<RunSettings>),
    /// Remove our finalizers from KafkaTopics, and keep their topics
    Release(release::Args),
    /// Give the operator's verdict on files, with no cluster
    Check(Box<check::Args>),
    /// Write, build, test and publish a policy module
    #[command(subcommand)]
    Policy(policy::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Run(settings) => run::run(*settings),
            Self::Release(args) => args.run(),
            Self::Check(args) => check::run(&args),
            Self::Policy(command) => command.run(),
        }
    }
}
