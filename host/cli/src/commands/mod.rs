//! The commands, a module each.

mod check;
mod chosen;
mod completions;
mod confirm;
pub mod convert;
mod converter;
mod inspect;
mod install;
mod policy;
mod release;
mod run;
mod webhook;

use topickeeper_settings::RunSettings;

use crate::exit::Outcome;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Run the operator. With no arguments, this is what happens
    Run(Box<RunSettings>),
    /// Install the operator in a cluster, or upgrade it
    Install(Box<topickeeper_install::Install>),
    /// Remove the operator, and keep every topic
    Uninstall(topickeeper_install::Uninstall),
    /// Keep the topics of KafkaTopics: remove our finalizers, and cancel due times in the trash
    Release(release::Args),
    /// List the deleted topics that can be taken back, restore them, or delete them now
    Trash(Box<inspect::trash::Args>),
    /// List the changes that wait to be confirmed, and confirm them
    Confirm(confirm::Args),
    /// Give the operator's verdict on files, with no cluster
    Check(Box<check::Args>),
    /// Show what would change in Kafka, now or with some files applied
    Plan(Box<inspect::plan::Args>),
    /// List each tenant's topics, owned or not, or explain one
    Topics(Box<inspect::topics::Args>),
    /// Write KafkaTopics for the topics that no resource owns
    Import(Box<inspect::import::Args>),
    /// Give existing topics to a namespace, with no change in Kafka
    Move(Box<inspect::moving::Args>),
    /// Find what is wrong with an installation, and how to mend it
    Doctor(Box<inspect::doctor::Args>),
    /// Write, build, test and publish a policy module
    #[command(subcommand)]
    Policy(policy::Command),
    /// Convert manifests to another API version, keeping their comments and layout
    #[command(visible_alias = "cf")]
    ConvertFile(convert::file::Args),
    /// Convert the resources in a cluster to another API version
    #[command(visible_alias = "cr", alias = "convert-resources")]
    ConvertResource(convert::Args<topickeeper_migrate::ConvertResource>),
    /// Make the new API version the only stored one, once nothing would be lost
    #[command(visible_alias = "crd")]
    CrdUpgrade(convert::Args<topickeeper_migrate::CrdUpgrade>),
    /// Write, build and publish a converter for your own CRDs
    #[command(subcommand)]
    Converter(converter::Command),
    /// Answer the API server's admission and conversion requests over TLS
    Webhook(Box<webhook::Args>),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    pub fn run(self) -> anyhow::Result<Outcome> {
        match self {
            Self::Run(settings) => run::run(*settings),
            Self::Install(args) => install::install(&args),
            Self::Uninstall(args) => install::uninstall(&args),
            Self::Release(args) => args.run(),
            Self::Trash(args) => inspect::trash::run(&args),
            Self::Confirm(args) => args.run(),
            Self::Check(args) => check::run(&args),
            Self::Plan(args) => inspect::plan::run(&args),
            Self::Topics(args) => inspect::topics::run(&args),
            Self::Import(args) => inspect::import::run(&args),
            Self::Move(args) => inspect::moving::run(&args),
            Self::Doctor(args) => inspect::doctor::run(&args),
            Self::Completions(args) => completions::run(&args),
            Self::Policy(command) => command.run(),
            Self::ConvertFile(args) => convert::file::run(&args),
            Self::ConvertResource(args) => convert::resources(&args),
            Self::CrdUpgrade(args) => convert::crds(&args),
            Self::Converter(command) => command.run(),
            Self::Webhook(args) => webhook::run(&args),
        }
    }
}
