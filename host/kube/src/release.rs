//! Taking our finalizer off KafkaTopics, so that they can go while their topics stay.

use anyhow::{Context, bail};
use futures::{StreamExt, stream};
use topickeeper_core::effects::{ApiError, MetadataPatch};
use topickeeper_core::object::Kind;
use topickeeper_core::topic::{FINALIZER, Topic};

use crate::{Client, Collection, Request, discover, metadata_patch};

/// The KafkaTopics of one namespace, or of all.
pub struct Releaser {
    client: Client,
    pub collection: Collection,
    pub topics: Vec<Topic>,
}

impl Releaser {
    /// `None` when the cluster serves no KafkaTopics.
    pub async fn list(client: &Client, namespace: Option<&str>) -> anyhow::Result<Option<Self>> {
        let served = discover(client, Kind::Topic).await;
        let Some(served) = served.context("cannot reach the API server")? else {
            return Ok(None);
        };
        let objects = served.collection.list(client, namespace).await;
        let objects = objects.context("cannot list KafkaTopics")?;
        Ok(Some(Self {
            client: client.clone(),
            collection: served.collection,
            topics: objects
                .iter()
                .map(Topic::from_json)
                .collect::<Result<_, _>>()?,
        }))
    }

    /// Releases every resource that `wanted` accepts and that has our finalizer. One that fails
    /// does not stop the rest.
    pub async fn release(
        &self,
        wanted: impl Fn(&Topic) -> bool,
    ) -> Vec<(&Topic, anyhow::Result<()>)> {
        let held = self
            .topics
            .iter()
            .filter(|t| t.has_finalizer() && wanted(t));
        let wanted = &wanted;
        let release = |topic| async move { (topic, self.release_one(topic, wanted).await) };
        stream::iter(held).map(release).buffered(8).collect().await
    }

    async fn release_one(
        &self,
        listed: &Topic,
        wanted: impl Fn(&Topic) -> bool,
    ) -> anyhow::Result<()> {
        let mut topic = listed.clone();
        for _ in 0..10 {
            let mut finalizers = topic.metadata.finalizers.clone();
            finalizers.retain(|finalizer| finalizer != FINALIZER);
            let change = MetadataPatch {
                finalizers: Some(finalizers),
                annotations: Vec::new(),
            };
            let patch = metadata_patch(&topic.metadata, &change);
            match patch.send(&self.client, self.collection, &topic).await {
                Err(ApiError::Changed) => {}
                written => return Ok(written.map(drop)?),
            }
            topic = match Request::Get
                .send(&self.client, self.collection, &topic)
                .await
            {
                Err(ApiError::Changed) => bail!("it went away first, so its topic may be deleted"),
                read => read?,
            };
            if !topic.has_finalizer() || !wanted(&topic) {
                return Ok(());
            }
        }
        bail!("it keeps changing; try again")
    }
}
