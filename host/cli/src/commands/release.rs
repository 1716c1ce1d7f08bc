//! `topickeeper release`: lets KafkaTopics go and keeps their topics.

use std::io::Write;

use anyhow::Context;
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL};
use topickeeper_core::topic::Topic;
use topickeeper_kube::{Client, Releaser};
use topickeeper_settings::KubeSettings;
use topickeeper_settings::flags::dns_label;

use crate::exit::Outcome;
use crate::runtime::block_on;

#[derive(clap::Args)]
pub struct Args {
    /// The KafkaTopics to release [default: all in the namespace]
    #[arg(value_name = "NAME")]
    names: Vec<String>,

    /// Only this namespace [default: the kubeconfig context's]
    #[arg(short, long, value_parser = dns_label)]
    namespace: Option<String>,

    /// Release in every namespace
    #[arg(short = 'A', long, conflicts_with_all = ["namespace", "names"])]
    all_namespaces: bool,

    /// Only resources labelled strimzi.io/cluster=NAME
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,

    /// Leave resources whose label strimzi.io/cluster-namespace names another namespace
    #[arg(long, value_name = "NAME")]
    cluster_namespace: Option<String>,

    /// List what would be released, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    kube: KubeSettings,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        block_on(self.release())
    }

    async fn release(&self) -> anyhow::Result<Outcome> {
        let client = Client::connect(&self.kube).await?;
        let namespace = self
            .namespace
            .as_deref()
            .unwrap_or(client.default_namespace());
        let releaser = Releaser::list(&client, (!self.all_namespaces).then_some(namespace)).await?;
        let releaser = releaser.context("this cluster serves no KafkaTopics; check --context")?;
        let chosen: Vec<_> = releaser
            .topics
            .iter()
            .filter(|topic| self.wants(topic))
            .collect();

        let mut outcome = Outcome::Clean;
        for name in &self.names {
            if !chosen.iter().any(|topic| topic.metadata.name == *name) {
                anstream::eprintln!(
                    "error: found no KafkaTopic {name:?} to release in {namespace}; `kubectl get kafkatopics -A` lists them"
                );
                outcome = Outcome::Findings;
            }
        }
        let held = chosen.into_iter().filter(|topic| topic.has_finalizer());
        let results = match self.dry_run {
            true => held.map(|topic| (topic, Ok(()))).collect(),
            false => releaser.release(|topic| self.wants(topic)).await,
        };
        let verb = if self.dry_run {
            "would be released"
        } else {
            "released"
        };
        for (topic, result) in &results {
            match (result, topic.pin()) {
                (Ok(()), Some(pin))
                    if topic.is_deleting()
                        && topic.status.condition("DeletionPending").is_none() =>
                {
                    writeln!(
                        anstream::stdout(),
                        "{} {verb}; the topic {:?} stays, unless its deletion had reached Kafka already",
                        topic.key(),
                        pin.name
                    )?;
                }
                (Ok(()), Some(pin)) => {
                    writeln!(
                        anstream::stdout(),
                        "{} {verb}; the topic {:?} stays",
                        topic.key(),
                        pin.name
                    )?;
                }
                (Ok(()), None) => writeln!(anstream::stdout(), "{} {verb}", topic.key())?,
                (Err(error), _) => {
                    anstream::eprintln!("error: {} is not released: {error:#}", topic.key());
                    outcome = Outcome::Findings;
                }
            }
        }
        if results.is_empty() {
            let place = if self.all_namespaces {
                "any namespace"
            } else {
                namespace
            };
            anstream::eprintln!("no KafkaTopic in {place} has our finalizer");
        } else if results
            .iter()
            .any(|(topic, _)| !topic.is_deleting() && topic.is_managed())
        {
            anstream::eprintln!(
                "note: a running operator puts its finalizer back on a resource that is not being \
                 deleted; annotate one with strimzi.io/managed=false to keep its topic for good"
            );
        }
        Ok(outcome)
    }

    fn wants(&self, topic: &Topic) -> bool {
        let label = |key| topic.metadata.labels.get(key);
        let elsewhere = label(CLUSTER_NAMESPACE_LABEL).zip(self.cluster_namespace.as_ref());
        (self.names.is_empty() || self.names.contains(&topic.metadata.name))
            && (self.cluster.is_none() || label(CLUSTER_LABEL) == self.cluster.as_ref())
            && elsewhere.is_none_or(|(named, ours)| named == ours)
    }
}
