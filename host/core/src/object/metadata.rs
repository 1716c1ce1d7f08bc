//! A resource's metadata, as far as any decision reads it.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{Key, Problem, null_as_default, read_field};

/// kubectl's copy of the whole resource. It is large, and files checked offline do not have it.
pub const LAST_APPLIED_ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Of labels, and of annotations. Kubernetes stores a hundred times as many.
const MOST_ENTRIES: usize = 1000;

/// The keys that select or protect a resource. They are kept whatever else is not.
const OWN_KEYS: [&str; 7] = [
    "helm.sh/hook",
    "strimzi.io/cluster",
    "strimzi.io/cluster-namespace",
    "strimzi.io/managed",
    "strimzi.io/pause-reconciliation",
    "topickeeper/confirm",
    "topickeeper/topic-name",
];

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Metadata {
    pub name: String,
    #[serde(deserialize_with = "null_as_default")]
    pub namespace: String,
    pub uid: String,
    pub resource_version: String,
    pub generation: i64,
    pub creation_timestamp: Option<Timestamp>,
    pub deletion_timestamp: Option<Timestamp>,
    #[serde(deserialize_with = "null_as_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "null_as_default")]
    pub annotations: BTreeMap<String, String>,
    #[serde(deserialize_with = "null_as_default")]
    pub finalizers: Vec<String>,
}

impl Metadata {
    /// Also gives the limit that the metadata is over, if any. It is then cut to that limit.
    pub(crate) fn from_object(object: &Value) -> Result<(Self, Option<Problem>), Problem> {
        let mut metadata: Self = read_field(&object["metadata"], "metadata")?;
        if metadata
            .annotations
            .remove(LAST_APPLIED_ANNOTATION)
            .is_some()
        {
            // An emptied map would keep its node.
            metadata.annotations = metadata.annotations.into_iter().collect();
        }
        metadata.finalizers.shrink_to_fit();
        let labels = cut(&mut metadata.labels, "metadata.labels");
        let annotations = cut(&mut metadata.annotations, "metadata.annotations");
        Ok((metadata, labels.or(annotations)))
    }

    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }

    /// Whether an annotation is this word, in any case. `None` without the annotation.
    pub(crate) fn says(&self, key: &str, word: &str) -> Option<bool> {
        Some(self.annotations.get(key)?.trim().eq_ignore_ascii_case(word))
    }

    pub(crate) fn is_same_but_for_version(&self, other: &Self) -> bool {
        let (a, b) = (self, other);
        (&a.uid, a.generation, a.deletion_timestamp) == (&b.uid, b.generation, b.deletion_timestamp)
            && (&a.labels, &a.annotations) == (&b.labels, &b.annotations)
            && a.finalizers == b.finalizers
    }

    pub(crate) fn version(&self) -> Option<u64> {
        self.resource_version.parse().ok()
    }
}

fn cut(entries: &mut BTreeMap<String, String>, field: &str) -> Option<Problem> {
    if entries.len() <= MOST_ENTRIES {
        return None;
    }
    let mut seen = 0;
    entries.retain(|key, _| {
        seen += 1;
        seen <= MOST_ENTRIES || OWN_KEYS.contains(&key.as_str())
    });
    let message = format!("may have at most {MOST_ENTRIES} keys");
    Some(Problem::new(field, message))
}
