//! Requests about one object. Writes are patches, so fields that we do not know survive them.

use std::time::Duration;

use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, PatchOperation, RemoveOperation, TestOperation};
use kube::api::{GetParams, Patch, PatchParams};
use serde_json::{Value, json};
use topickeeper_core::effects::{ApiError, MetadataPatch};
use topickeeper_core::object::{Metadata, Resource};

use super::old_topics::to_newest;
use super::{Collection, Stored};
use crate::{Client, explain};

const TIMEOUT: Duration = Duration::from_secs(30);

pub enum Request {
    Get,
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

/// The status subresource ignores a uid in a merge patch, so this is a JSON patch that tests it.
/// It names only the fields that change: after a CRD gains one, a watch prunes it for a while.
pub fn status_patch<R: Resource>(known: &R, new: &R::Status) -> Request {
    let test = |field, value: &str| {
        let (path, value) = (PointerBuf::from_tokens(["metadata", field]), value.into());
        PatchOperation::Test(TestOperation { path, value })
    };
    let (metadata, old) = (known.metadata(), known.status());
    let mut operations = vec![
        test("uid", &metadata.uid),
        test("resourceVersion", &metadata.resource_version),
    ];
    let field = |name: &str| PointerBuf::from_tokens(["status", name]);
    match (*old == R::Status::default(), json!(old), json!(new)) {
        (false, Value::Object(old), Value::Object(new)) => {
            for name in old.keys().filter(|name| !new.contains_key(*name)) {
                operations.push(PatchOperation::Remove(RemoveOperation {
                    path: field(name),
                }));
            }
            for (name, value) in new.into_iter().filter(|(k, v)| old.get(k) != Some(v)) {
                let path = field(&name);
                operations.push(PatchOperation::Add(AddOperation { path, value }));
            }
        }
        (_, _, value) => {
            let path = PointerBuf::from_tokens(["status"]);
            operations.push(PatchOperation::Add(AddOperation { path, value }));
        }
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
        let object = known.metadata();
        let builder = kube::core::Request::new(collection.path(Some(&object.namespace)));
        let params = PatchParams {
            field_manager: Some("topickeeper".into()),
            ..PatchParams::default()
        };
        let request = match self {
            Self::Get => builder.get(&object.name, &GetParams::default()),
            Self::Patch(patch) => builder.patch(&object.name, &params, patch),
            Self::PatchStatus(patch) => {
                builder.patch_subresource("status", &object.name, &params, patch)
            }
        };
        let request = request.map_err(|error| ApiError::Failed(error.to_string()))?;
        match tokio::time::timeout(TIMEOUT, client.inner().request::<Stored>(request)).await {
            Ok(Ok(answer)) => match R::from_json(&to_newest(R::KIND, answer.json)) {
                Ok(answer) if answer.metadata().uid == object.uid => Ok(answer),
                Ok(_) => Err(ApiError::Changed),
                Err(problem) => Err(ApiError::Failed(problem.to_string())),
            },
            Ok(Err(error)) if means_changed(&error) => Err(ApiError::Changed),
            Ok(Err(error)) => Err(ApiError::Failed(explain(&error))),
            Err(_) => Err(ApiError::Failed(
                "the API server did not answer in 30s".into(),
            )),
        }
    }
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
