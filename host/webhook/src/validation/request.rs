//! What the API server asks in an `AdmissionReview`.

use serde::Deserialize;
use serde_json::Value;
use topickeeper_core::topic::NAME_ANNOTATION;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Request {
    operation: String,
    #[serde(default)]
    sub_resource: Option<String>,
    #[serde(default)]
    pub object: Value,
    #[serde(default)]
    pub old_object: Value,
}

#[derive(Deserialize)]
struct Review<T> {
    request: T,
}

#[derive(Deserialize)]
struct Identified {
    uid: String,
}

impl Request {
    /// Gives the review's id even when the rest cannot be read. Kubernetes stores deeper nesting
    /// than we parse, and such an object must stay writable.
    pub(super) fn read(body: &[u8]) -> serde_json::Result<(String, serde_json::Result<Self>)> {
        let identified: Review<Identified> = serde_json::from_slice(body)?;
        let whole = serde_json::from_slice::<Review<Self>>(body);
        Ok((identified.request.uid, whole.map(|review| review.request)))
    }

    /// False for a deletion, a status, and a write that changes nothing that a verdict rests on.
    pub(super) fn asks_for_something(&self) -> bool {
        let grounds = |object: &Value| {
            let mut annotations = object["metadata"]["annotations"]
                .as_object()
                .cloned()
                .unwrap_or_default();
            // The operator writes this one with its finalizer.
            annotations.remove(NAME_ANNOTATION);
            (
                object["spec"].clone(),
                object["metadata"]["labels"].clone(),
                annotations,
            )
        };
        self.sub_resource.as_deref().is_none_or(str::is_empty)
            && self.object["metadata"]["deletionTimestamp"].is_null()
            && match self.operation.as_str() {
                "CREATE" => true,
                "UPDATE" => grounds(&self.object) != grounds(&self.old_object),
                _ => false,
            }
    }
}
