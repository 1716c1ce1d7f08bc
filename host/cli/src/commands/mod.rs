//! The commands, a module each.

mod check;
pub mod convert;
mod converter;
mod install;
mod policy;
mod release;
mod run;
mod webhook;

use topickeeper_operator::settings::RunSettings;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the operator. With no arguments, this is what happens
    Run(Box<RunSettings>),
    /// Install the operator in a cluster, or upgrade it
    Install(Box<install::Install>),
    /// Remove the operator, and keep every topic
    Uninstall(install::Uninstall),
    /// Remove our finalizers from KafkaTopics, and keep their topics
    Release(release::Args),
    /// Give the operator's verdict on files, with no cluster
    Check(Box<check::Args>),
    /// Write, build, test and publish a policy module
    #[command(subcommand)]
    Policy(policy::Command),
    /// Convert manifests to another API version, keeping their comments and layout
    #[command(visible_alias = "cf")]
    ConvertFile(convert::file::Args),
    /// Convert the resources in a cluster to another API version
    #[command(visible_alias = "cr", alias = "convert-resources")]
    ConvertResource(convert::resource::Args),
    /// Make the new API version the only stored one, once nothing would be lost
    #[command(visible_alias = "crd")]
    CrdUpgrade(convert::crd_upgrade::Args),
    /// Write, build and publish a converter for your own CRDs
    #[command(subcommand)]
    Converter(converter::Command),
    /// Answer the API server's conversion requests over TLS
    Webhook(webhook::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Run(settings) => run::run(*settings),
            Self::Install(args) => args.run(),
            Self::Uninstall(args) => args.run(),
            Self::Release(args) => args.run(),
            Self::Check(args) => check::run(&args),
            Self::Policy(command) => command.run(),
            Self::ConvertFile(args) => convert::file::run(&args),
            Self::ConvertResource(args) => convert::resource::run(&args),
            Self::CrdUpgrade(args) => convert::crd_upgrade::run(&args),
            Self::Converter(command) => command.run(),
            Self::Webhook(args) => webhook::run(&args),
        }
    }
}
