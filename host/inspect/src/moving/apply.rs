//! Carries a move out. An old resource is deleted only once it is unmanaged and the new one has
//! the topic, so no step, and no pause between two, can cost a record.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use futures::{StreamExt, stream};
use topickeeper_core::effects::ApiError;
use topickeeper_core::object::{Key, Reason};
use topickeeper_core::topic::{MANAGED_ANNOTATION, NAME_ANNOTATION, Topic};
use topickeeper_kube::{Client, Collection, Request, Write, patch, read_topic};

use super::policies::{PolicyChange, policy_path};
use super::{Move, Transfer};
use crate::confirm::annotate;
use crate::patience::Patience;

const MANAGER: &str = "topickeeper-move";

type Listed = BTreeMap<Key, Topic>;

/// The topics that have come this far, and why the others have not.
struct Convoy<'a> {
    client: &'a Client,
    collection: Collection,
    timeout: Duration,
    going: Vec<&'a Transfer>,
    stopped: Vec<String>,
}

impl Move {
    /// Gives a line for each topic that has moved, and one for each that has not. `timeout` is how
    /// long the operator may be silent.
    pub async fn apply(
        &self,
        client: &Client,
        timeout: Duration,
        progress: impl Fn(&str),
    ) -> Result<(Vec<String>, Vec<String>)> {
        for change in &self.policies {
            let written = write_policy(client, change).await;
            written.with_context(|| {
                format!(
                    "cannot write the policy {}; run this again to go on",
                    change.key
                )
            })?;
        }
        let collection = self.collection;
        let mut convoy = Convoy {
            client,
            collection,
            timeout,
            going: self
                .topics
                .iter()
                .filter(|topic| !topic.is_done())
                .collect(),
            stopped: Vec::new(),
        };
        let target = BTreeSet::from([self.to.as_str()]);
        let path = collection.path(Some(&self.to));

        progress("adding the new KafkaTopics");
        convoy
            .each(async |topic| {
                if let Some(manifest) = &topic.manifest {
                    let created = client
                        .write(&path, Write::Create(manifest), MANAGER, false)
                        .await;
                    created.with_context(|| format!("cannot create {}", topic.to))?;
                }
                Ok(())
            })
            .await;
        // The old resource stays in charge until the operator has nothing else against the new one.
        convoy
            .wait(&target, |topic, listed| {
                new_resource(topic, listed, is_next_in_line)
            })
            .await?;
        progress("handing the topics over");
        convoy
            .each(async |topic| {
                // The operator clears the pin, and the name tells a later run what this one had.
                let let_go = |_: &Topic| {
                    vec![
                        (MANAGED_ANNOTATION, Some("false".to_owned())),
                        (NAME_ANNOTATION, Some(topic.kafka_name.clone())),
                    ]
                };
                for old in topic.from.iter().filter(|old| old.is_managed()) {
                    let written = annotate(client, collection, old, let_go).await;
                    written.with_context(|| format!("cannot unmanage {}", old.key()))?;
                }
                Ok(())
            })
            .await;
        convoy
            .wait(&target, |topic, listed| {
                new_resource(topic, listed, |_| false)
            })
            .await?;
        if convoy.going.iter().any(|topic| !topic.from.is_empty()) {
            progress("deleting the old KafkaTopics");
        }
        convoy
            .each(async |topic| {
                for old in &topic.from {
                    match Request::Delete
                        .answer(client, collection, &old.metadata)
                        .await
                    {
                        Ok(_) | Err(ApiError::Changed) => {}
                        Err(error) => return Err(anyhow!("cannot delete {}: {error}", old.key())),
                    }
                }
                Ok(())
            })
            .await;
        let old = self.topics.iter().flat_map(|topic| &topic.from);
        let origins = old.map(|old| old.metadata.namespace.as_str()).collect();
        convoy.wait(&origins, old_resources).await?;

        let moved = convoy
            .going
            .iter()
            .map(|topic| format!("{} moved to {}", topic.kafka_name, topic.to));
        Ok((moved.collect(), convoy.stopped))
    }
}

impl Convoy<'_> {
    async fn each(&mut self, step: impl AsyncFn(&Transfer) -> Result<()>) {
        let step = async |topic| (topic, step(topic).await);
        let steps = stream::iter(std::mem::take(&mut self.going)).map(step);
        for (topic, result) in steps.buffered(8).collect::<Vec<_>>().await {
            match result {
                Ok(()) => self.going.push(topic),
                Err(error) => self.stop(topic, &format!("{error:#}")),
            }
        }
    }

    /// `hindrance` says what a topic still waits for, given the resources of `namespaces`.
    async fn wait(
        &mut self,
        namespaces: &BTreeSet<&str>,
        hindrance: impl Fn(&Transfer, &Listed) -> Option<String>,
    ) -> Result<()> {
        let mut patience = Patience::new(self.timeout);
        loop {
            let (asked, mut listed) = (Instant::now(), Listed::new());
            for namespace in namespaces {
                let objects = self.collection.list(self.client, Some(namespace)).await;
                let objects = objects
                    .context("cannot see how far the operator is; run this again to go on")?;
                let topics = objects
                    .into_iter()
                    .filter_map(|object| read_topic(object).ok());
                listed.extend(topics.map(|topic| (topic.key(), topic)));
            }
            let waiting = self
                .going
                .iter()
                .filter(|topic| hindrance(topic, &listed).is_some());
            let took = asked.elapsed();
            if patience.goes_on(waiting.count()).await {
                // Long lists would otherwise take the API server from the operator that we wait for.
                tokio::time::sleep(2 * took).await;
                continue;
            }
            for topic in std::mem::take(&mut self.going) {
                match hindrance(topic, &listed) {
                    None => self.going.push(topic),
                    Some(why) => self.stop(topic, &why),
                }
            }
            return Ok(());
        }
    }

    fn stop(&mut self, topic: &Transfer, why: &str) {
        self.stopped.push(format!(
            "the move of {:?} is not finished: {why}",
            topic.kafka_name
        ));
    }
}

async fn write_policy(client: &Client, change: &PolicyChange) -> Result<()> {
    let Some(before) = &change.before else {
        let path = Collection::POLICIES.path(Some(&change.key.namespace));
        client
            .write(&path, Write::Create(&change.manifest), MANAGER, false)
            .await?;
        return Ok(());
    };
    // The operator's writes to the status move the resource version, and not the generation.
    let operations = [
        patch::test(&["metadata", "uid"], before.uid.as_str()),
        patch::test(&["metadata", "generation"], before.generation),
        patch::add(&["spec"], change.manifest["spec"].clone()),
    ];
    client
        .write(
            &policy_path(&change.key),
            Write::JsonPatch(&operations),
            MANAGER,
            false,
        )
        .await?;
    Ok(())
}

/// Why the new resource neither has the topic nor is `enough`.
fn new_resource(topic: &Transfer, listed: &Listed, enough: fn(&Topic) -> bool) -> Option<String> {
    let key = &topic.to;
    let Some(new) = listed.get(key).filter(|new| !new.is_deleting()) else {
        return Some(format!("{key} has been deleted"));
    };
    match (new.pin(), new.status.condition("Ready")) {
        (Some(pin), _) if pin.id == topic.topic_id => None,
        (Some(_), _) => Some(format!(
            "{key} is bound to another topic than the one that was there"
        )),
        _ if enough(new) => None,
        (None, Some(ready)) => Some(format!("{key} is refused: {}", ready.message)),
        (None, None) => Some(format!(
            "{key} has no status; is the operator running, with rights in {}?",
            key.namespace
        )),
    }
}

/// A status lists a policy's refusals after the conflict, each with its rule.
fn is_next_in_line(new: &Topic) -> bool {
    let ready = new.status.condition("Ready");
    ready.is_some_and(|ready| {
        ready.reason == Reason::ResourceConflict.as_str() && !ready.message.contains("[rule ")
    })
}

fn old_resources(topic: &Transfer, listed: &Listed) -> Option<String> {
    let is_there = |old: &Topic| {
        listed
            .get(&old.key())
            .is_some_and(|now| now.metadata.uid == old.metadata.uid)
    };
    let old = topic.from.iter().find(|old| is_there(old))?;
    Some(format!(
        "{} has the topic, but {} is still being deleted",
        topic.to,
        old.key()
    ))
}
