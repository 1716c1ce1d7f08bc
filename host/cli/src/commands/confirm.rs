//! `topickeeper confirm`: lists what waits to be confirmed, and writes the annotations.

use std::io::Write;

use anyhow::Context;
use futures::{StreamExt, stream};
use topickeeper_core::tenancy::scope::CLUSTER_LABEL;
use topickeeper_core::topic::{CONFIRM_ANNOTATION, Topic};
use topickeeper_inspect::confirm::confirm;
use topickeeper_kube::{Client, Releaser};
use topickeeper_settings::KubeSettings;
use topickeeper_settings::flags::dns_label;
use topickeeper_terminal::tell;

use crate::exit::Outcome;
use crate::prompt::agrees;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// The KafkaTopics to confirm [default: all in the namespace that wait]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// Only this namespace [default: the kubeconfig context's]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,

    /// Confirm in every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "names"])]
    all_namespaces: bool,

    /// Only resources labelled strimzi.io/cluster=NAME
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    #[command(flatten)]
    kube: KubeSettings,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        block_on(self.confirm())
    }

    async fn confirm(&self) -> anyhow::Result<Outcome> {
        let client = Client::connect(&self.kube).await?;
        let namespace = self
            .namespace
            .as_deref()
            .unwrap_or(client.default_namespace());
        let listed = Releaser::list(&client, (!self.all_namespaces).then_some(namespace)).await?;
        let listed = listed.context("this cluster serves no KafkaTopics; check --context")?;
        let mut chosen: Vec<_> = listed
            .topics
            .iter()
            .filter(|topic| self.wants(topic))
            .collect();
        let is_there = |name: &&String| chosen.iter().any(|topic| topic.metadata.name == **name);
        if let Some(name) = self.names.iter().find(|name| !is_there(name)) {
            tell!("error: found no KafkaTopic {name:?} in {namespace}; nothing is confirmed");
            return Ok(Outcome::Findings);
        }
        chosen.retain(|topic| !topic.unconfirmed().is_empty());
        if chosen.is_empty() {
            let place = if self.all_namespaces {
                "any namespace"
            } else {
                namespace
            };
            tell!("nothing in {place} waits to be confirmed");
            return Ok(Outcome::Clean);
        }

        let mut out = anstream::stdout();
        for topic in &chosen {
            let value = topic.confirmation_with(&topic.unconfirmed());
            writeln!(out, "{}  {CONFIRM_ANNOTATION}: {value:?}", topic.key())?;
            let why = topic
                .status
                .condition("Ready")
                .map_or("", |ready| &ready.message);
            writeln!(out, "    {}", why.replace(char::is_control, " "))?;
        }
        if !self.yes && !agrees("This cannot be taken back. Confirm all of the above?")? {
            return Ok(Outcome::Findings);
        }
        let write = async |topic| (topic, confirm(&client, listed.collection, topic).await);
        let results: Vec<_> = stream::iter(chosen).map(write).buffered(8).collect().await;
        let mut outcome = Outcome::Clean;
        for (topic, result) in results {
            match result {
                Ok(()) => writeln!(out, "{} confirmed", topic.key())?,
                Err(error) => {
                    tell!("error: {} is not confirmed: {error:#}", topic.key());
                    outcome = Outcome::Findings;
                }
            }
        }
        Ok(outcome)
    }

    fn wants(&self, topic: &Topic) -> bool {
        let cluster = topic.metadata.labels.get(CLUSTER_LABEL);
        (self.names.is_empty() || self.names.contains(&topic.metadata.name))
            && (self.cluster.is_none() || cluster == self.cluster.as_ref())
    }
}
