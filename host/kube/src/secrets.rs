//! Users' Secrets. Their content is never cached, and no error quotes it.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::StreamExt;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret as Typed;
use kube::Api;
use kube::api::{DeleteParams, GetParams, Patch, Preconditions};
use kube::core::PartialObjectMeta;
use kube::runtime::watcher::{self, Event, watcher};
use serde::Deserialize;
use serde_json::{Value, json};
use topickeeper_core::effects::ApiError;
use topickeeper_core::object::{Key, Metadata};
use topickeeper_core::user::Secret;

use crate::request::{patch_params, post_params, send};
use crate::{Client, path, status_code};

const RETRY: Duration = Duration::from_secs(5);

/// What a watch of Secrets tells.
pub enum SecretNews {
    /// It was written or deleted, at this resource version.
    Changed(Key, u64),
    /// Changes may go unseen from now on.
    Lost,
    /// Changes are seen again. Any may have been missed.
    Listed,
}

/// Follows the Secrets of a namespace, or of all, by their metadata alone. It never ends.
pub async fn follow(client: &Client, namespace: Option<&str>, tell: impl Fn(SecretNews)) {
    let inner = client.inner().clone();
    let api: Api<PartialObjectMeta<Typed>> = match namespace {
        Some(namespace) => Api::namespaced(inner, namespace),
        None => Api::all(inner),
    };
    let mut reported = false;
    loop {
        let mut events = watcher(api.clone(), watcher::Config::default()).boxed();
        while let Some(event) = events.next().await {
            match event {
                Ok(Event::Apply(secret) | Event::Delete(secret)) => {
                    let [namespace, name, version] = [
                        secret.metadata.namespace,
                        secret.metadata.name,
                        secret.metadata.resource_version,
                    ]
                    .map(Option::unwrap_or_default);
                    let version = version.parse().unwrap_or(u64::MAX);
                    tell(SecretNews::Changed(Key { namespace, name }, version));
                }
                Ok(Event::InitDone) => {
                    reported = false;
                    tell(SecretNews::Listed);
                }
                Ok(Event::Init | Event::InitApply(_)) => {}
                Err(error) => {
                    let (code, error) = crate::watch::describe(&error);
                    // An expired watch is routine.
                    if code != Some(410) && !std::mem::replace(&mut reported, true) {
                        let text = "cannot watch Secrets; they are read at each resync meanwhile";
                        tracing::warn!(namespace, error, "{text}");
                    }
                    break;
                }
            }
        }
        tell(SecretNews::Lost);
        tokio::time::sleep(RETRY).await;
    }
}

/// `None` only where the API server says that there is none.
pub async fn read(client: &Client, key: &Key) -> Result<Option<Secret>, ApiError> {
    let request = builder(&key.namespace).get(&key.name, &GetParams::default());
    match send(client, request, |error| status_code(error) == Some(404)).await {
        Err(ApiError::Changed) => Ok(None),
        answer => from_json(&answer?).map(Some),
    }
}

/// Creates it, or patches it if it is still as `old` has it.
pub async fn write(
    client: &Client,
    old: Option<&Secret>,
    new: &Secret,
) -> Result<Secret, ApiError> {
    let (
        nothing,
        Metadata {
            namespace, name, ..
        },
    ) = (Secret::default(), &new.metadata);
    let before = old.unwrap_or(&nothing);
    let bytes = |secret: &Secret| {
        let entries = secret.data.clone().into_iter();
        entries
            .map(|(key, bytes)| (key, ByteString(bytes)))
            .collect()
    };
    let mut object = json!({
        "metadata": {
            "labels": merging(&before.metadata.labels, &new.metadata.labels),
            "annotations": merging(&before.metadata.annotations, &new.metadata.annotations),
            "ownerReferences": new.owners,
        },
        "data": merging(&bytes(before), &bytes(new)),
    });
    let request = match old {
        Some(old) => {
            object["metadata"]["resourceVersion"] = json!(old.metadata.resource_version);
            builder(namespace).patch(name, &patch_params(), &Patch::Merge(object))
        }
        None => {
            (object["apiVersion"], object["kind"]) = (json!("v1"), json!("Secret"));
            (object["metadata"]["name"], object["type"]) = (json!(name), json!(new.kind));
            builder(namespace).create(&post_params(), object.to_string().into_bytes())
        }
    };
    from_json(&send(client, request, is_conflict).await?)
}

/// Only the one with this uid. One that has gone already is no error.
pub async fn delete(client: &Client, known: &Secret) -> Result<(), ApiError> {
    let only_this = DeleteParams::default().preconditions(Preconditions {
        uid: Some(known.metadata.uid.clone()),
        resource_version: None,
    });
    let request = builder(&known.metadata.namespace).delete(&known.metadata.name, &only_this);
    match send(client, request, is_conflict).await {
        Ok(_) | Err(ApiError::Changed) => Ok(()),
        Err(error) => Err(error),
    }
}

fn builder(namespace: &str) -> kube::core::Request {
    kube::core::Request::new(path::collection("v1", Some(namespace), "secrets"))
}

fn is_conflict(error: &kube::Error) -> bool {
    matches!(status_code(error), Some(404 | 409))
}

/// The merge patch from one map to another.
fn merging<T: serde::Serialize>(old: &BTreeMap<String, T>, new: &BTreeMap<String, T>) -> Value {
    let gone = old.keys().map(|key| (key.clone(), Value::Null));
    let set = new.iter().map(|(key, value)| (key.clone(), json!(value)));
    Value::Object(gone.chain(set).collect())
}

fn from_json(object: &Value) -> Result<Secret, ApiError> {
    let unreadable =
        |_| ApiError::Failed("the API server sent a Secret that cannot be read".into());
    let data: Option<BTreeMap<String, ByteString>> =
        Deserialize::deserialize(&object["data"]).map_err(unreadable)?;
    let data = data.into_iter().flatten();
    Ok(Secret {
        metadata: Metadata::deserialize(&object["metadata"]).map_err(unreadable)?,
        kind: crate::json::text(&object["type"]).to_owned(),
        owners: crate::json::items(&object["metadata"]["ownerReferences"]).to_vec(),
        data: data.map(|(key, bytes)| (key, bytes.0)).collect(),
    })
}
