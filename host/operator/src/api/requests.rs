//! Requests about one object. Writes are patches, so fields that we do not know survive them.

use std::time::Duration;

use kube::Client;
use kube::api::{GetParams, Patch, PatchParams};
use serde::Serialize;
use serde_json::{Value, json};
use topickeeper_core::reconcile::{ApiError, Marks};
use topickeeper_core::resource::{GROUP, Metadata, NAME_ANNOTATION};

use super::{Collection, Stored};
use crate::kube_access::explain;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) enum Request {
    Get,
    Patch(Patch<Value>),
    PatchStatus(Patch<Value>),
}

/// The resource version makes the write fail if anything has changed, its labels included.
pub(crate) fn marks_patch(metadata: &Metadata, marks: &Marks) -> Request {
    let mut patch = json!({
        "resourceVersion": metadata.resource_version,
        "finalizers": marks.finalizers,
    });
    if metadata.annotations.get(NAME_ANNOTATION) != marks.name_annotation.as_ref() {
        patch["annotations"] = json!({NAME_ANNOTATION: marks.name_annotation});
    }
    Request::Patch(Patch::Merge(json!({"metadata": patch})))
}

/// The status subresource ignores a uid in a merge patch, so this is a JSON patch that tests it.
/// It names only the fields that change: after a CRD gains one, a watch prunes it for a while.
pub(crate) fn status_patch<S: Serialize + Default + PartialEq>(
    metadata: &Metadata,
    old: &S,
    new: &S,
) -> Request {
    let labels = (!metadata.labels.is_empty()).then_some(&metadata.labels);
    let mut operations = vec![
        json!({"op": "test", "path": "/metadata/uid", "value": metadata.uid}),
        json!({"op": "test", "path": "/metadata/labels", "value": labels}),
    ];
    match (*old == S::default(), json!(old), json!(new)) {
        (false, Value::Object(old), Value::Object(new)) => {
            for field in old.keys().filter(|field| !new.contains_key(*field)) {
                operations.push(json!({"op": "remove", "path": format!("/status/{field}")}));
            }
            for (field, value) in new
                .iter()
                .filter(|(field, value)| old.get(*field) != Some(value))
            {
                operations
                    .push(json!({"op": "add", "path": format!("/status/{field}"), "value": value}));
            }
        }
        (_, _, new) => operations.push(json!({"op": "add", "path": "/status", "value": new})),
    }
    let operations = serde_json::from_value(operations.into()).unwrap_or_default();
    Request::PatchStatus(Patch::Json(operations))
}

impl Request {
    pub(crate) fn is_write(&self) -> bool {
        !matches!(self, Self::Get)
    }

    /// Gives the object as it is afterwards.
    pub(crate) async fn send(
        &self,
        client: &Client,
        collection: Collection,
        object: &Metadata,
    ) -> Result<Value, ApiError> {
        let Collection {
            version, plural, ..
        } = collection;
        let path = format!(
            "/apis/{GROUP}/{version}/namespaces/{}/{plural}",
            object.namespace
        );
        let builder = kube::core::Request::new(path);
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
        match tokio::time::timeout(TIMEOUT, client.request::<Stored>(request)).await {
            Ok(Ok(object)) => Ok(object.json),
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
