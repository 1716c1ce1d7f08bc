//! Finding what waits for `topickeeper/confirm`, and writing that annotation.

use anyhow::ensure;
use topickeeper_core::effects::MetadataPatch;
use topickeeper_core::topic::{CONFIRM_ANNOTATION, Topic};
use topickeeper_kube::{Client, Collection, edit_metadata};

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
    edit_metadata(client, collection, listed, "it has been deleted", |topic| {
        ensure!(
            topic.metadata.generation == listed.metadata.generation,
            "it has been edited since it was listed; run this again"
        );
        Ok(Some(MetadataPatch {
            finalizers: None,
            annotations: annotations(topic),
        }))
    })
    .await
}
