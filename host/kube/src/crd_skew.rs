//! Tells when the installed KafkaTopicPolicy CRD is older than this release.
//!
//! The API server drops a field that its CRD lacks, so a limit could be written and never enforced.
//! The schema is read from the OpenAPI document, which needs no right on CRDs.

use serde::Deserialize;
use serde_json::Value;
use topickeeper_core::crd;

use crate::Client;

/// With Strimzi's CRDs the document is megabytes long, so only one schema is kept from it.
#[derive(Deserialize)]
struct Document {
    components: Components,
}

#[derive(Deserialize)]
struct Components {
    schemas: Schemas,
}

#[derive(Deserialize)]
struct Schemas {
    #[serde(default, rename = "io.strimzi.kafka.v1.KafkaTopicPolicy")]
    policy: Value,
}

/// Logs one warning if fields are missing.
pub async fn warn_of_missing_fields(client: Client) {
    let document: Document = match client.get_as("/openapi/v3/apis/kafka.strimzi.io/v1").await {
        Ok(document) => document,
        Err(error) => {
            return tracing::debug!("cannot read the policy CRD's schema: {error}");
        }
    };
    let missing = missing_policy_fields(&document.components.schemas.policy);
    if !missing.is_empty() {
        tracing::warn!(
            "the KafkaTopicPolicy CRD is older than this release and lacks {}, so the API server drops \
             them; a cluster admin can upgrade it with `topickeeper install --crds-only`",
            missing.join(", ")
        );
    }
}

/// The paths that this release knows and the given schema does not.
pub fn missing_policy_fields(installed: &Value) -> Vec<String> {
    let ours = crd::kafka_topic_policy();
    let mut missing = Vec::new();
    compare(
        &ours["spec"]["versions"][0]["schema"]["openAPIV3Schema"],
        installed,
        "",
        &mut missing,
    );
    missing
}

fn compare(ours: &Value, theirs: &Value, path: &str, missing: &mut Vec<String>) {
    if theirs.is_null() || theirs["x-kubernetes-preserve-unknown-fields"] == true {
        return;
    }
    for (name, field) in ours["properties"].as_object().into_iter().flatten() {
        let path = if path.is_empty() {
            name.clone()
        } else {
            format!("{path}.{name}")
        };
        match theirs["properties"].get(name) {
            Some(found) => compare(field, found, &path, missing),
            None => missing.push(path),
        }
    }
    if let Some(items) = ours.get("items") {
        compare(items, &theirs["items"], &format!("{path}[]"), missing);
    }
}
