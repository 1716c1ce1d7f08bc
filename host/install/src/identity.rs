//! The names and labels by which an installation's objects are found again.

use serde_json::{Value, json};

use crate::NAME;
use crate::permissions::role_prefix;

/// What tells one installation from every other in a cluster.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub namespace: String,
    pub name: String,
}

impl Identity {
    pub(crate) fn pod_labels(&self) -> Value {
        json!({
            "app.kubernetes.io/name": NAME,
            "app.kubernetes.io/instance": self.name,
            "app.kubernetes.io/component": "operator",
        })
    }

    pub(crate) fn labels(&self) -> Value {
        let mut labels = self.pod_labels();
        labels["app.kubernetes.io/managed-by"] = json!(NAME);
        labels["topickeeper/namespace"] = json!(self.namespace);
        labels
    }

    /// Selects the operator's pods.
    pub fn pod_selector(&self) -> String {
        selector(&self.pod_labels())
    }

    /// Selects every object that `install` made for it.
    pub fn selector(&self) -> String {
        selector(&self.labels())
    }

    /// How the name of each of its roles and bindings starts.
    pub fn role_prefix(&self) -> String {
        role_prefix(&self.namespace, &self.name)
    }

    /// Whether `install` made this object for it.
    pub fn owns(&self, object: &Value) -> bool {
        let labels = self.labels();
        let mut wanted = labels.as_object().into_iter().flatten();
        wanted.all(|(key, value)| object["metadata"]["labels"][key] == *value)
    }
}

fn selector(labels: &Value) -> String {
    let pair =
        |(key, value): (&String, &Value)| format!("{key}={}", value.as_str().unwrap_or_default());
    labels
        .as_object()
        .into_iter()
        .flatten()
        .map(pair)
        .collect::<Vec<_>>()
        .join(",")
}
