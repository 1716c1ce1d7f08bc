//! `topickeeper release`: lets KafkaTopics go and keeps their topics.

use std::io::Write;

use anyhow::Context;
use futures::{StreamExt, stream};
use topickeeper_core::object::Metadata;
use topickeeper_core::tenancy::scope::CLUSTER_NAMESPACE_LABEL;
use topickeeper_core::topic::DeletedTopic;
use topickeeper_inspect::one_line;
use topickeeper_inspect::trash::find_entries;
use topickeeper_kube::{Client, Releaser, release_users, trash};
use topickeeper_settings::KubeSettings;
use topickeeper_settings::flags::dns_label;
use topickeeper_terminal::tell;

use super::chosen::Chosen;
use crate::exit::Outcome;
use crate::output::say;
use crate::runtime::block_on;

#[derive(clap::Args)]
#[command(mut_arg("names", |names| names.help("The KafkaTopics to release, deleted ones too [default: all in the namespace]")))]
pub struct Args {
    #[command(flatten)]
    chosen: Chosen,

    /// Leave resources whose label strimzi.io/cluster-namespace names another namespace
    #[arg(long, value_name = "NAME")]
    cluster_namespace: Option<String>,

    /// Where the trash is, if you may not look for it in every namespace
    #[arg(long, value_name = "NAME", env = "TOPICKEEPER_OPERATOR_NAMESPACE", value_parser = dns_label)]
    operator_namespace: Option<String>,

    /// Release KafkaUsers instead. Each keeps its password and its rights in Kafka
    #[arg(long)]
    users: bool,

    /// List what would be released, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    kube: KubeSettings,
}

type Cancelled = Vec<(DeletedTopic, anyhow::Result<()>)>;

impl Args {
    pub fn run(self) -> anyhow::Result<Outcome> {
        block_on(self.release())
    }

    async fn release(&self) -> anyhow::Result<Outcome> {
        let client = Client::connect(&self.kube).await?;
        let namespace = self.chosen.namespace(&client);
        let place = namespace.unwrap_or("any namespace");
        if self.users {
            return self.release_users(&client, namespace, place).await;
        }
        let releaser = Releaser::list(&client, namespace).await?;
        let releaser = releaser.context("this cluster serves no KafkaTopics; check --context")?;
        let chosen = || releaser.topics.iter().filter(|t| self.wants(&t.metadata));
        let released = if self.dry_run {
            let held = chosen().filter(|topic| topic.has_finalizer());
            held.map(|topic| (topic, Ok(()))).collect()
        } else {
            releaser.release(|topic| self.wants(&topic.metadata)).await
        };
        // Only now, since a resource that has its finalizer can still leave an entry.
        let (cancelled, is_checked) = match self.cancel(&client, namespace).await {
            Ok(cancelled) => (cancelled, true),
            Err(error) => {
                let warning = format!(
                    "the trash cannot be checked, so the topic of a deleted KafkaTopic may still \
                     become due; applying that again takes it back. The cause: {error:#}"
                );
                say("warning", &[warning]);
                (Vec::new(), false)
            }
        };

        let (mut lines, mut errors) = (Vec::new(), Vec::new());
        let entries = || cancelled.iter().map(|(entry, _)| entry);
        for name in &self.chosen.names {
            let mut known = chosen()
                .map(|t| &t.metadata)
                .chain(entries().map(|e| &e.origin));
            if !known.any(|metadata| metadata.name == *name) {
                errors.push(format!(
                    "found no KafkaTopic {name:?} to release in {place}; give the resource's name, not \
                     the Kafka name. `kubectl get kafkatopics -A` and `topickeeper trash` list them"
                ));
            }
        }
        let verb = self.verb();
        for (topic, result) in &released {
            let key = topic.key();
            let has_entry = entries().any(|entry| entry.spec.resource_uid == topic.metadata.uid);
            match (result, topic.pin()) {
                (Err(error), _) => errors.push(format!("{key} is not released: {error:#}")),
                // Its entry has the last word.
                (Ok(()), _) if has_entry => {}
                (Ok(()), Some(pin)) if topic.is_deleting() && !is_checked => {
                    let line = format!(
                        "{key} {verb}, but its topic {:?} may be in the trash",
                        pin.name
                    );
                    // One that waited behind its finalizer did so for want of a trash.
                    if topic.status.is_deletion_pending() {
                        &mut lines
                    } else {
                        &mut errors
                    }
                    .push(line);
                }
                (Ok(()), Some(pin)) => {
                    let is_late = topic.is_deleting() && !topic.status.is_deletion_pending();
                    lines.push(format!(
                        "{key} {verb}; the topic {:?} stays{}",
                        pin.name,
                        unless(is_late)
                    ));
                }
                (Ok(()), None) => lines.push(format!("{key} {verb}")),
            }
        }
        for (entry, result) in &cancelled {
            let (key, name) = (entry.origin.key(), &entry.spec.topic_name);
            let is_due = entry
                .spec
                .due
                .is_some_and(|due| due <= jiff::Timestamp::now());
            match result {
                Ok(()) => lines.push(format!(
                    "{key} {verb}; the topic {name:?} stays in the trash with no due time{}",
                    unless(is_due || entry.is_emptied())
                )),
                Err(error) => errors.push(format!(
                    "the deletion of the topic {name:?} of {key} is not cancelled: {error:#}"
                )),
            }
        }
        for line in &lines {
            writeln!(anstream::stdout(), "{}", one_line(line))?;
        }
        say("error", &errors);
        if released.is_empty() && cancelled.is_empty() {
            match self.chosen.names[..] {
                [] => tell!("no KafkaTopic in {place} has our finalizer"),
                _ if errors.is_empty() => tell!("none of those has our finalizer"),
                _ => {}
            }
        } else if released
            .iter()
            .any(|(t, _)| !t.is_deleting() && t.is_managed())
        {
            tell!(
                "note: a running operator puts its finalizer back on a resource that is not being \
                 deleted; annotate one with strimzi.io/managed=false to keep its topic for good"
            );
        }
        Ok(Outcome::findings_if(!errors.is_empty()))
    }

    async fn release_users(
        &self,
        client: &Client,
        namespace: Option<&str>,
        place: &str,
    ) -> anyhow::Result<Outcome> {
        let released =
            release_users(client, namespace, |user| self.wants(user), self.dry_run).await?;
        let mut errors = Vec::new();
        for (key, result) in &released {
            match result {
                Ok(()) => writeln!(
                    anstream::stdout(),
                    "{key} {}; its access stays",
                    self.verb()
                )?,
                Err(error) => errors.push(format!("{key} is not released: {error:#}")),
            }
        }
        let names = self.chosen.names.iter();
        let missing = names.filter(|name| released.iter().all(|(key, _)| key.name != **name));
        errors.extend(
            missing.map(|name| format!("no KafkaUser {name:?} in {place} has our finalizer")),
        );
        if released.is_empty() && errors.is_empty() {
            tell!("no KafkaUser in {place} has our finalizer");
        }
        say("error", &errors);
        Ok(Outcome::findings_if(!errors.is_empty()))
    }

    fn verb(&self) -> &'static str {
        if self.dry_run {
            "would be released"
        } else {
            "released"
        }
    }

    /// Cancels the deletion of the topics that the chosen resources have left in the trash.
    async fn cancel(&self, client: &Client, namespace: Option<&str>) -> anyhow::Result<Cancelled> {
        let mut entries =
            find_entries(client, namespace, self.operator_namespace.as_deref()).await?;
        entries.retain(|entry| self.wants(&entry.origin));
        let cancel = async |entry: DeletedTopic| {
            let result = if self.dry_run || !entry.is_doomed() {
                Ok(())
            } else {
                trash::cancel_deletion(client, &entry).await
            };
            (entry, result)
        };
        Ok(stream::iter(entries)
            .map(cancel)
            .buffered(8)
            .collect()
            .await)
    }

    fn wants(&self, resource: &Metadata) -> bool {
        let named = resource.labels.get(CLUSTER_NAMESPACE_LABEL);
        let elsewhere = named.zip(self.cluster_namespace.as_ref());
        self.chosen.includes(resource) && elsewhere.is_none_or(|(named, ours)| named == ours)
    }
}

fn unless(is_late: bool) -> &'static str {
    if is_late {
        ", unless its deletion had reached Kafka already"
    } else {
        ""
    }
}
