//! Taking our finalizers off resources, so that they can go while Kafka keeps what they had.

use anyhow::{Context, bail};
use futures::{StreamExt, stream};
use topickeeper_core::effects::{ApiError, MetadataPatch};
use topickeeper_core::object::{Key, Kind, Metadata, Resource};
use topickeeper_core::topic::{FINALIZER, Topic};
use topickeeper_core::user::{USER_FINALIZER, User};

use crate::{Client, Collection, Request, Served, discover, metadata_patch};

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
        let release = |topic| async move {
            (
                topic,
                remove_finalizer(&self.client, self.collection, topic, FINALIZER, wanted).await,
            )
        };
        stream::iter(held).map(release).buffered(8).collect().await
    }
}

/// Releases the KafkaUsers that `wanted` accepts, or only names them. Each keeps what it has in Kafka.
pub async fn release_users(
    client: &Client,
    namespace: Option<&str>,
    wanted: impl Fn(&Metadata) -> bool,
    dry_run: bool,
) -> anyhow::Result<Vec<(Key, anyhow::Result<()>)>> {
    let Some(Served { collection, .. }) = discover(client, Kind::User).await? else {
        return Ok(Vec::new());
    };
    let objects = collection.list(client, namespace).await;
    let objects = objects.context("cannot list KafkaUsers")?;
    let wanted = &|user: &User| user.has_finalizer() && wanted(&user.metadata);
    let users = objects
        .iter()
        .filter_map(|object| User::from_json(object).ok());
    let release = async |user: User| match dry_run {
        true => (user.key(), Ok(())),
        false => (
            user.key(),
            remove_finalizer(client, collection, &user, USER_FINALIZER, wanted).await,
        ),
    };
    Ok(stream::iter(users.filter(wanted))
        .map(release)
        .buffered(8)
        .collect()
        .await)
}

async fn remove_finalizer<R: Resource>(
    client: &Client,
    collection: Collection,
    listed: &R,
    name: &str,
    wanted: impl Fn(&R) -> bool,
) -> anyhow::Result<()> {
    let gone = "it went away first, so what it had in Kafka may be deleted";
    edit_metadata(client, collection, listed, gone, |resource| {
        let mut finalizers = resource.metadata().finalizers.clone();
        finalizers.retain(|finalizer| finalizer != name);
        let is_needed = finalizers != resource.metadata().finalizers && wanted(resource);
        Ok(is_needed.then_some(MetadataPatch {
            finalizers: Some(finalizers),
            annotations: Vec::new(),
        }))
    })
    .await
}

/// Writes the patch that `edit` gives, if any, and asks again when somebody else wrote first.
/// `gone` is the error for a resource that has been deleted meanwhile.
pub async fn edit_metadata<R: Resource>(
    client: &Client,
    collection: Collection,
    listed: &R,
    gone: &str,
    edit: impl Fn(&R) -> anyhow::Result<Option<MetadataPatch>>,
) -> anyhow::Result<()> {
    let mut resource = listed.clone();
    for _ in 0..10 {
        let Some(change) = edit(&resource)? else {
            return Ok(());
        };
        let patch = metadata_patch(resource.metadata(), &change);
        match patch.send(client, collection, &resource).await {
            Err(ApiError::Changed) => {}
            written => return Ok(written.map(drop)?),
        }
        resource = match Request::Get.send(client, collection, &resource).await {
            Err(ApiError::Changed) => bail!("{gone}"),
            read => read?,
        };
    }
    bail!("it keeps changing; try again")
}
