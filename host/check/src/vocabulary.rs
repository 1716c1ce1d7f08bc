//! The words that a manifest may hold, for an editor that completes them.

use serde_json::{Value, json};
use topickeeper_core::kafka::topic_config;
use topickeeper_core::object::GROUP;
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL};

use crate::fields::schema_of;
use crate::kinds::Kind;

/// The schema of each kind by its name, with Kafka's config keys and our labels where they go.
pub fn vocabulary() -> Value {
    let keys: Vec<_> = topic_config::keys().collect();
    let config: Value = keys.iter().map(|key| (*key, json!({}))).collect();
    let of_kind = |kind: Kind| {
        let mut schema = schema_of(kind).clone();
        let fields = &mut schema["properties"];
        let versions: Vec<_> = kind
            .versions()
            .iter()
            .map(|version| format!("{GROUP}/{version}"))
            .collect();
        fields["apiVersion"] = json!({"enum": versions});
        fields["metadata"]["properties"]["labels"] =
            json!({"properties": {CLUSTER_LABEL: {}, CLUSTER_NAMESPACE_LABEL: {}}});
        let spec = &mut fields["spec"]["properties"];
        for holder in ["config", "defaults"] {
            if let Some(holder) = spec.get_mut(holder) {
                holder["properties"] = config.clone();
            }
        }
        if let Some(allowed) = spec.get_mut("allowedConfigs") {
            allowed["items"]["enum"] = json!(keys);
        }
        (kind.name(), schema)
    };
    Kind::ALL.into_iter().map(of_kind).collect()
}
