//! `trash restore`: applies the manifests again. The operator does the rest.

use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use futures::{StreamExt, stream};
use serde_json::json;
use topickeeper_core::object::{GROUP, Kind};
use topickeeper_core::topic::{DeletedTopic, Topic};
use topickeeper_kube::{Collection, Write, discover, path, read_topic};

use super::{Patience, Results, Trash};

const MANAGER: &str = "topickeeper-restore";

impl Trash<'_> {
    /// Waits until each resource has its topic, or the operator has been silent for `timeout`.
    pub async fn restore<'e>(
        &self,
        entries: &[&'e DeletedTopic],
        timeout: Duration,
    ) -> anyhow::Result<Results<'e>> {
        let served = discover(&self.operator.client, Kind::Topic).await?;
        let collection = served
            .context("this cluster serves no KafkaTopics; install their CRD with `topickeeper install --crds-only`")?
            .collection;
        let create =
            async |entry: &&'e DeletedTopic| (*entry, self.create(collection, entry).await);
        let created: Results<'e> = stream::iter(entries)
            .map(create)
            .buffered(8)
            .collect()
            .await;
        let (mut waiting, mut results): (Results<'e>, Results<'e>) =
            created.into_iter().partition(|(_, result)| result.is_ok());

        let mut patience = Patience::new(timeout);
        while patience.goes_on(waiting.len()).await {
            let look = async |(entry, _)| (entry, self.resource(collection, entry).await);
            let looks = stream::iter(std::mem::take(&mut waiting)).map(look);
            for (entry, found) in looks.buffered(8).collect::<Vec<_>>().await {
                match found.and_then(|topic| is_taken_back(entry, &topic)) {
                    Ok(false) => waiting.push((entry, Ok(()))),
                    ended => results.push((entry, ended.map(drop))),
                }
            }
        }
        let late =
            || anyhow!("its KafkaTopic is applied, and waits for the operator; is that running?");
        results.extend(waiting.into_iter().map(|(entry, _)| (entry, Err(late()))));
        Ok(results)
    }

    /// A resource that is there already is never written over.
    async fn create(&self, collection: Collection, entry: &DeletedTopic) -> anyhow::Result<()> {
        let (origin, namespace) = (entry.origin.key(), &entry.origin.namespace);
        let mut manifest = entry.spec.manifest.clone();
        manifest["apiVersion"] = json!(format!("{GROUP}/{}", collection.version));
        let (client, path) = (&self.operator.client, collection.path(Some(namespace)));
        match client
            .write(&path, Write::Create(&manifest), MANAGER, false)
            .await
        {
            Ok(_) => Ok(()),
            Err(refusal) if refusal.code == Some(404) => bail!(
                "the namespace {namespace} is gone; make it again with its labels and rights \
                 (`kubectl create namespace {namespace}`), and run this again"
            ),
            Err(refusal) if refusal.code == Some(409) => {
                let present = self.resource(collection, entry).await?;
                if present.is_deleting() {
                    bail!("{origin} is still being deleted; run this again when it has gone");
                }
                if present.pin().is_some_and(|pin| pin != entry.pin()) {
                    bail!(
                        "{origin} exists, and has another topic; apply a KafkaTopic of another \
                         name in {namespace}, with spec.topicName: {}",
                        entry.spec.topic_name
                    );
                }
                Ok(())
            }
            Err(refusal) => bail!("cannot create {origin}: {refusal}"),
        }
    }

    async fn resource(
        &self,
        collection: Collection,
        entry: &DeletedTopic,
    ) -> anyhow::Result<Topic> {
        let (namespace, name) = (&entry.origin.namespace, &entry.origin.name);
        let path = format!(
            "{}/{}",
            collection.path(Some(namespace)),
            path::escaped(name)
        );
        let found = self.operator.client.find(&path).await?;
        Ok(read_topic(
            found.context("its KafkaTopic was deleted again")?,
        )?)
    }
}

fn is_taken_back(entry: &DeletedTopic, topic: &Topic) -> anyhow::Result<bool> {
    match (topic.pin(), topic.status.condition("Ready")) {
        (Some(pin), _) if pin == entry.pin() => Ok(true),
        (Some(pin), _) => bail!(
            "{} has another topic now, {:?} with the id {}; the one on record is not in this Kafka cluster",
            topic.key(),
            pin.name,
            pin.id
        ),
        (None, Some(ready)) if ready.status == "False" => {
            bail!("{} is applied, and refused: {}", topic.key(), ready.message)
        }
        (None, _) => Ok(false),
    }
}
