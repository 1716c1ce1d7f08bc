//! Requests about one object. Writes are patches, so fields that we do not know survive them.

use std::time::Duration;

use kube::api::{DeleteParams, GetParams, Patch, PatchParams, PostParams, Preconditions};
use serde_json::{Value, json};
use topickeeper_core::effects::{ApiError, MetadataPatch};
use topickeeper_core::object::{Metadata, Resource};

use super::old_topics::to_newest;
use super::{Collection, Stored};
use crate::{Client, explain, patch, status_code};

const FIELD_MANAGER: &str = "topickeeper";
const TIMEOUT: Duration = Duration::from_secs(30);

pub enum Request {
    Get,
    /// Only an object with the uid that is known.
    Delete,
    Patch(Patch<Value>),
    PatchStatus(Patch<Value>),
}

/// The resource version makes the write fail if anything has changed, its labels included.
pub fn metadata_patch(metadata: &Metadata, change: &MetadataPatch) -> Request {
    let mut patch = json!({"resourceVersion": metadata.resource_version});
    if let Some(finalizers) = &change.finalizers {
        patch["finalizers"] = json!(finalizers);
    }
    for (key, value) in &change.annotations {
        patch["annotations"][key] = json!(value);
    }
    Request::Patch(Patch::Merge(json!({"metadata": patch})))
}

pub fn spec_patch(metadata: &Metadata, spec: &Value) -> Request {
    let metadata = json!({"resourceVersion": metadata.resource_version});
    Request::Patch(Patch::Merge(json!({"metadata": metadata, "spec": spec})))
}

/// The status subresource ignores a uid in a merge patch, so this is a JSON patch that tests it.
/// It names only the fields that change: after a CRD gains one, a watch prunes it for a while.
pub fn status_patch<R: Resource>(known: &R, new: &R::Status) -> Request {
    let test = |field, value: &str| patch::test(&["metadata", field], value);
    let (metadata, old) = (known.metadata(), known.status());
    let mut operations = vec![
        test("uid", &metadata.uid),
        test("resourceVersion", &metadata.resource_version),
    ];

    match (*old == R::Status::default(), json!(old), json!(new)) {
        (false, Value::Object(old), Value::Object(new)) => {
            for name in old.keys().filter(|name| !new.contains_key(*name)) {
                operations.push(patch::remove(&["status", name]));
            }
            for (name, value) in new.into_iter().filter(|(k, v)| old.get(k) != Some(v)) {
                operations.push(patch::add(&["status", &name], value));
            }
        }
        (_, _, value) => operations.push(patch::add(&["status"], value)),
    }
    Request::PatchStatus(Patch::Json(json_patch::Patch(operations)))
}

impl Request {
    pub fn is_write(&self) -> bool {
        !matches!(self, Self::Get)
    }

    /// Gives the resource as it is afterwards. One that has been made anew counts as changed.
    pub async fn send<R: Resource>(
        &self,
        client: &Client,
        collection: Collection,
        known: &R,
    ) -> Result<R, ApiError> {
        let answer = self.answer(client, collection, known.metadata()).await?;
        let answer: R = read(answer)?;
        let is_same = answer.metadata().uid == known.metadata().uid;
        is_same.then_some(answer).ok_or(ApiError::Changed)
    }

    pub async fn answer(
        &self,
        client: &Client,
        collection: Collection,
        object: &Metadata,
    ) -> Result<Value, ApiError> {
        let (builder, name) = (builder(collection, &object.namespace), &object.name);
        let params = patch_params();
        let request = match self {
            Self::Get => builder.get(name, &GetParams::default()),
            Self::Delete => {
                let uid = Some(object.uid.clone());
                let only_this = Preconditions {
                    uid,
                    resource_version: None,
                };
                builder.delete(name, &DeleteParams::default().preconditions(only_this))
            }
            Self::Patch(patch) => builder.patch(name, &params, patch),
            Self::PatchStatus(patch) => builder.patch_subresource("status", name, &params, patch),
        };
        send(client, request, means_changed).await
    }
}

/// One of that name that exists already counts as changed.
pub async fn create<R: Resource>(
    client: &Client,
    collection: Collection,
    object: &Value,
) -> Result<R, ApiError> {
    let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
    let request =
        builder(collection, namespace).create(&post_params(), object.to_string().into_bytes());
    read(send(client, request, |error| status_code(error) == Some(409)).await?)
}

pub(crate) fn patch_params() -> PatchParams {
    PatchParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..PatchParams::default()
    }
}

pub(crate) fn post_params() -> PostParams {
    PostParams {
        field_manager: Some(FIELD_MANAGER.into()),
        ..PostParams::default()
    }
}

fn builder(collection: Collection, namespace: &str) -> kube::core::Request {
    kube::core::Request::new(collection.path(Some(namespace)))
}

pub(crate) async fn send(
    client: &Client,
    request: Result<http::Request<Vec<u8>>, kube::core::request::Error>,
    means_changed: fn(&kube::Error) -> bool,
) -> Result<Value, ApiError> {
    let request = request.map_err(|error| ApiError::Failed(error.to_string()))?;
    match tokio::time::timeout(TIMEOUT, client.inner().request::<Stored>(request)).await {
        Ok(Ok(answer)) => Ok(answer.json),
        Ok(Err(error)) if means_changed(&error) => Err(ApiError::Changed),
        Ok(Err(error)) => Err(ApiError::Failed(explain(&error))),
        Err(_) => Err(ApiError::Failed(
            "the API server did not answer in 30s".into(),
        )),
    }
}

fn read<R: Resource>(answer: Value) -> Result<R, ApiError> {
    R::from_json(&to_newest(R::KIND, answer))
        .map_err(|problem| ApiError::Failed(problem.to_string()))
}

fn means_changed(error: &kube::Error) -> bool {
    let kube::Error::Api(status) = error else {
        return false;
    };
    // A failed `test` is a 422 that, unlike a schema's refusal, blames no field.
    let blames_a_field = status
        .details
        .as_ref()
        .is_some_and(|d| !d.causes.is_empty());
    matches!(status.code, 404 | 409) || (status.code == 422 && !blames_a_field)
}
