//! A DeletedKafkaTopic: the record of a topic in the trash. Field comments become the CRD's descriptions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Held;
use crate::object::{
    Condition, GROUP, Key, Kind, Metadata, Problem, Resource, free_form, read_field,
};
use crate::tenancy::Delay;
use crate::tenancy::scope::{CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL};
use crate::topic::{CONFIRM_ANNOTATION, Pin, Topic, confirmation};

/// The label that says from which namespace an entry's resource was deleted.
pub const ORIGIN_LABEL: &str = "topickeeper/namespace";

#[derive(Debug, Clone, PartialEq)]
pub struct DeletedTopic {
    pub metadata: Metadata,
    pub spec: DeletedTopicSpec,
    pub status: DeletedTopicStatus,
    /// The metadata in its manifest, which says whose entry it is.
    pub origin: Metadata,
}

/// A Kafka topic whose KafkaTopic was deleted. Applying that again takes the topic back, and
/// deleting this entry keeps the topic.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DeletedTopicSpec {
    /// The name in Kafka.
    pub topic_name: String,
    /// Only a topic with this id is deleted or taken back.
    pub topic_id: String,
    /// The Kafka cluster that has the topic.
    pub cluster_id: String,
    /// The uid that the KafkaTopic had.
    pub resource_uid: String,
    /// When the topic came into the trash, in RFC 3339.
    #[schemars(with = "String", extend("pattern" = TIME))]
    pub deleted_at: Timestamp,
    /// When the topic is deleted, unless it is in use. Without this it stays.
    #[schemars(with = "Option<String>", extend("pattern" = TIME))]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    /// For how long it must not have been written.
    pub delay: Delay,
    /// The KafkaTopic, ready to be applied again.
    #[schemars(schema_with = "free_form")]
    pub manifest: Value,
}

const TIME: &str = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$";

/// What the operator last saw of the topic.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct DeletedTopicStatus {
    /// InUse says whether clients still read or write it, and Held why it outlasts its due time.
    pub conditions: Vec<Condition>,
    /// The sum of its partitions' end offsets.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_offset: Option<u64>,
    /// When that sum was last seen to have grown, in RFC 3339.
    #[schemars(with = "Option<String>")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_write: Option<Timestamp>,
}

impl Resource for DeletedTopic {
    const KIND: Kind = Kind::DeletedTopic;
    type Status = DeletedTopicStatus;

    fn from_json(object: &Value) -> Result<Self, Problem> {
        let spec: DeletedTopicSpec = read_field(&object["spec"], "spec")?;
        Ok(Self {
            metadata: Metadata::from_object(object)?.0,
            origin: Metadata::from_object(&spec.manifest)?.0,
            status: read_field(&object["status"], "status").unwrap_or_default(),
            spec,
        })
    }

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn status(&self) -> &DeletedTopicStatus {
        &self.status
    }
}

impl DeletedTopic {
    pub fn key(&self) -> Key {
        self.metadata.key()
    }

    pub fn pin(&self) -> Pin<'_> {
        Pin {
            name: &self.spec.topic_name,
            id: &self.spec.topic_id,
        }
    }

    /// Somebody has asked for its topic to be deleted now.
    pub fn is_emptied(&self) -> bool {
        let annotation = self.metadata.annotations.get(CONFIRM_ANNOTATION);
        annotation.is_some_and(|items| confirmation::allows_deletion(items))
    }

    /// Its topic is to be deleted, now or when it is due.
    pub fn is_doomed(&self) -> bool {
        self.spec.due.is_some() || self.is_emptied()
    }

    pub fn is_in_use(&self) -> bool {
        self.condition(super::IN_USE)
            .is_some_and(|c| c.status == "True")
    }

    /// Why its topic outlasts its due time.
    pub fn held(&self) -> Option<&Condition> {
        self.condition(super::HELD)
    }

    /// The same, less the reasons that asking for its deletion overrules.
    pub fn held_though_emptied(&self) -> Option<&Condition> {
        let overruled = [Held::InUse, Held::LongerDelay].map(|why| format!("{why:?}"));
        self.held().filter(|held| !overruled.contains(&held.reason))
    }

    fn condition(&self, kind: &str) -> Option<&Condition> {
        self.status.conditions.iter().find(|c| c.kind == kind)
    }

    /// True when the two differ at most in their status.
    pub(super) fn asks_the_same(&self, other: &Self) -> bool {
        let asked = |entry: &Self| (entry.metadata.deletion_timestamp, entry.is_emptied());
        (&self.metadata.uid, &self.spec, asked(self))
            == (&other.metadata.uid, &other.spec, asked(other))
    }
}

/// The JSON of a new entry in the operator's namespace. A resource always gets the same name for
/// it, so a deletion that is tried again stores no second one.
pub(crate) fn new_entry(namespace: &str, topic: &Topic, spec: &DeletedTopicSpec) -> Value {
    let words = spec.topic_name.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let mut name = words.join("-").to_ascii_lowercase();
    name.truncate(200);
    let uid = topic.metadata.uid.split('-').next().unwrap_or_default();
    let mut labels = json!({ORIGIN_LABEL: topic.metadata.namespace});
    for key in [CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL] {
        if let Some(value) = topic.metadata.labels.get(key) {
            labels[key] = json!(value);
        }
    }
    let name = format!("{name}-{uid}");
    json!({
        "apiVersion": format!("{GROUP}/v1"),
        "kind": Kind::DeletedTopic.name(),
        "metadata": {"name": name.trim_start_matches('-'), "namespace": namespace, "labels": labels},
        "spec": spec,
    })
}

/// The resource as its author wrote it, less a consent that was for what has happened already.
pub(crate) fn manifest(topic: &Topic) -> Value {
    let mut annotations = topic.metadata.annotations.clone();
    annotations.remove(CONFIRM_ANNOTATION);
    let mut spec = json!({"topicName": topic.written_name()});
    if let Some(given) = topic.given_spec() {
        spec["partitions"] = json!(given.partitions);
        spec["replicas"] = json!(given.replicas);
        spec["config"] = json!((!given.config.is_empty()).then_some(&given.config));
    }
    spec.as_object_mut()
        .into_iter()
        .for_each(|spec| spec.retain(|_, value| !value.is_null()));
    let Metadata {
        name,
        namespace,
        labels,
        ..
    } = &topic.metadata;
    json!({
        "apiVersion": format!("{GROUP}/v1"),
        "kind": Kind::Topic.name(),
        "metadata": {"name": name, "namespace": namespace, "labels": labels, "annotations": annotations},
        "spec": spec,
    })
}
