//! `policy`: a module author's loop.

mod build;

mod inspect;

mod new;
mod push;
mod test;

use anyhow::Result;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a policy project, with a working policy and its tests
    New(new::Args),
    /// Build a project into policy.wasm, fetching the tools that it needs
    Build(build::Args),
    /// Run a file of cases through the operator's own sandbox
    Test(test::Args),
    /// Show a module's interface, digest, size and imports
    Inspect(inspect::Args),
    /// Push a module to an OCI registry, and print its entry for spec.modules
    Push(push::Args),
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {
            Self::New(args) => new::run(&args),
            Self::Build(args) => build::run(&args),
            Self::Test(args) => test::run(&args),
            Self::Inspect(args) => inspect::run(&args),
            Self::Push(args) => push::run(&args),
        }
    }
}

fn size(bytes: usize) -> String {
    indicatif::HumanBytes(bytes as u64).to_string()
}
