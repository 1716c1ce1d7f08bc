//! The commands, a module each.

mod policy;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write, build, test and publish a policy module
    #[command(subcommand)]
    Policy(policy::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Policy(command) => command.run(),
        }
    }
}
