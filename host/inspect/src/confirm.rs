//! Finding what waits for `topickeeper/confirm`, and writing that annotation.

use anyhow::bail;
use topickeeper_core::effects::{ApiError, MetadataPatch};
use topickeeper_core::topic::{CONFIRM_ANNOTATION, Topic};
use topickeeper_kube::{Client, Collection, Request, metadata_patch};

/// Confirms items that a resource waited for when it was listed, and nothing that it has asked for since.
pub async fn confirm(
    client: &Client,
    collection: Collection,
    listed: &Topic,
    items: &[String],
) -> anyhow::Result<()> {
    let value = |topic: &Topic| vec![(CONFIRM_ANNOTATION, Some(topic.confirmation_with(items)))];
    annotate(client, collection, listed, value).await
}

/// Annotates a resource, unless its spec has been edited since it was listed.
pub(crate) async fn annotate(
    client: &Client,
    collection: Collection,
    listed: &Topic,
    annotations: impl Fn(&Topic) -> Vec<(&'static str, Option<String>)>,
) -> anyhow::Result<()> {
    let mut topic = listed.clone();
    for _ in 0..10 {
        let patch = MetadataPatch {
            finalizers: None,
            annotations: annotations(&topic),
        };
        match metadata_patch(&topic.metadata, &patch)
            .send(client, collection, &topic)
            .await
        {
            Err(ApiError::Changed) => {}
            written => return Ok(written.map(drop)?),
        }
        topic = match Request::Get.send(client, collection, &topic).await {
            Err(ApiError::Changed) => bail!("it has been deleted"),
            read => read?,
        };
        if topic.metadata.generation != listed.metadata.generation {
            bail!("it has been edited since it was listed; run this again");
        }
    }
    bail!("it keeps changing; try again")
}
