//! The entries of the trash, as people read and change them. Only the operator deletes topics.

use anyhow::bail;
use kube::api::Patch;
use serde_json::{Value, json};
use topickeeper_core::effects::ApiError;
use topickeeper_core::object::{Kind, Resource};
use topickeeper_core::topic::{CONFIRM_ANNOTATION, CONFIRM_DELETE, DeletedTopic, ORIGIN_LABEL};

use crate::{Client, Collection, Request, RequestError, discover, path};

const ENTRIES: Collection = Collection {
    kind: Kind::DeletedTopic,
    version: "v1",
};

/// `None` when the cluster lacks the CRD.
pub type Listing = Result<Option<Vec<DeletedTopic>>, RequestError>;

/// The entries in one operator's namespace, or in all.
pub async fn list(client: &Client, namespace: Option<&str>) -> Listing {
    read(client, &ENTRIES.path(namespace)).await
}

/// The entries in `namespace` that the resources of `origin` have left.
pub async fn list_from(client: &Client, namespace: &str, origin: &str) -> Listing {
    let selector = path::escaped(&format!("{ORIGIN_LABEL}={origin}"));
    let path = format!("{}?labelSelector={selector}", ENTRIES.path(Some(namespace)));
    read(client, &path).await
}

async fn read(client: &Client, path: &str) -> Listing {
    // The operator passes over an entry that cannot be read, so its topic is in no danger.
    let entry = |object: &Value| DeletedTopic::from_json(object).ok();
    match client.list_with(path, entry).await {
        Ok(entries) => Ok(Some(entries)),
        Err(refusal) if refusal.code == Some(404) => Ok(None),
        // Rights are checked first, also for a kind that does not exist.
        Err(refusal) if refusal.code == Some(403) => {
            match discover(client, Kind::DeletedTopic).await? {
                Some(_) => Err(refusal),
                None => Ok(None),
            }
        }
        Err(refusal) => Err(refusal),
    }
}

/// Makes a topic stay for good. It can still be taken back.
pub async fn cancel_deletion(client: &Client, entry: &DeletedTopic) -> anyhow::Result<()> {
    match patch(client, entry, None, json!({"due": null})).await {
        Err(ApiError::Changed) => bail!("its entry went away first, so the topic may be deleted"),
        written => Ok(written?),
    }
}

/// Asks the operator to delete a topic now, or withdraws that request.
pub async fn set_emptied(
    client: &Client,
    entry: &DeletedTopic,
    is_emptied: bool,
) -> Result<(), ApiError> {
    let confirmation = is_emptied.then_some(CONFIRM_DELETE);
    patch(client, entry, confirmation, json!({})).await
}

async fn patch(
    client: &Client,
    entry: &DeletedTopic,
    confirmation: Option<&str>,
    spec: Value,
) -> Result<(), ApiError> {
    let annotations = json!({CONFIRM_ANNOTATION: confirmation});
    let metadata = json!({"uid": entry.metadata.uid, "annotations": annotations});
    let request = Request::Patch(Patch::Merge(json!({"metadata": metadata, "spec": spec})));
    request.send(client, ENTRIES, entry).await.map(drop)
}
