//! A KafkaTopic, read from its JSON.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::Status;
use crate::kafka::limits::MAX_KEYS;
use crate::kafka::{config_value, is_topic_id};
use crate::object::{
    Key, Kind, Metadata, Problem, Reason, Resource, check_size, free_form, null_as_default,
    read_field,
};

pub const FINALIZER: &str = "strimzi.io/topic-operator";
pub const MANAGED_ANNOTATION: &str = "strimzi.io/managed";
pub const PAUSE_ANNOTATION: &str = "strimzi.io/pause-reconciliation";
/// Carries the Kafka name through a backup, which drops the status.
pub const NAME_ANNOTATION: &str = "topickeeper/topic-name";

#[derive(Debug, Clone, PartialEq)]
pub struct Topic {
    pub metadata: Metadata,
    pub spec: Spec,
    pub status: Status,
}

/// A bad spec is a value and not an error, since finalizers and claims must work without one.
#[derive(Debug, Clone, PartialEq)]
pub enum Spec {
    Given(TopicSpec),
    Missing,
    Unreadable {
        problem: Problem,
        /// `spec.topicName`, by which it can still save a topic.
        topic_name: Option<String>,
    },
}

/// The topic that is wanted.
#[derive(Debug, Clone, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TopicSpec {
    /// The exact name in Kafka, prefix included. Without it, the name is made from metadata.name.
    /// It cannot change once the topic exists.
    pub topic_name: Option<String>,
    /// How many partitions. It can grow, but not shrink.
    #[schemars(range(min = 1))]
    pub partitions: Option<u32>,
    /// How many copies of each partition. Changing it moves data, and lowering it needs confirming.
    #[schemars(range(min = 1, max = 32_767))]
    pub replicas: Option<u32>,
    /// Kafka's topic configs, such as retention.ms. Overrides that are not listed are removed.
    #[schemars(schema_with = "free_form")]
    #[serde(deserialize_with = "null_as_default")]
    pub config: BTreeMap<String, Value>,
}

/// The topic that a resource is bound to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pin<'a> {
    pub name: &'a str,
    pub id: &'a str,
}

/// The order in which resources win names and quota: age, then namespace and name.
pub(crate) type Rank = (Timestamp, Key);

impl Resource for Topic {
    const KIND: Kind = Kind::Topic;
    type Status = Status;

    fn from_json(object: &Value) -> Result<Self, Problem> {
        Self::from_json(object)
    }

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn status(&self) -> &Status {
        &self.status
    }
}

impl Topic {
    /// Reads a `v1` KafkaTopic. Only unusable metadata or status is an error.
    pub fn from_json(object: &Value) -> Result<Self, Problem> {
        let (metadata, excess) = Metadata::from_object(object)?;
        let mut status =
            read_field::<Option<Status>>(&object["status"], "status")?.unwrap_or_default();
        status.conditions.shrink_to_fit();
        let spec = &object["spec"];
        let unreadable = |problem| Spec::Unreadable {
            problem,
            topic_name: spec["topicName"].as_str().map(String::from),
        };
        Ok(Self {
            metadata,
            spec: match excess {
                _ if spec.is_null() => Spec::Missing,
                Some(problem) => unreadable(problem),
                None => TopicSpec::read(spec).map_or_else(unreadable, Spec::Given),
            },
            status,
        })
    }

    pub fn key(&self) -> Key {
        self.metadata.key()
    }

    pub fn given_spec(&self) -> Option<&TopicSpec> {
        match &self.spec {
            Spec::Given(spec) => Some(spec),
            Spec::Missing | Spec::Unreadable { .. } => None,
        }
    }

    /// `spec.topicName`.
    pub fn written_name(&self) -> Option<&str> {
        match &self.spec {
            Spec::Given(TopicSpec { topic_name, .. }) | Spec::Unreadable { topic_name, .. } => {
                topic_name.as_deref()
            }
            Spec::Missing => None,
        }
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    pub fn is_managed(&self) -> bool {
        self.metadata.says(MANAGED_ANNOTATION, "false") != Some(true)
    }

    /// Whoever wrote `no` or `flase` did not want the topic deleted.
    pub(crate) fn is_surely_managed(&self) -> bool {
        self.metadata.says(MANAGED_ANNOTATION, "true") != Some(false)
    }

    pub fn is_paused(&self) -> bool {
        self.metadata.says(PAUSE_ANNOTATION, "true") == Some(true)
    }

    pub fn is_deleting(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn has_finalizer(&self) -> bool {
        self.metadata.finalizers.iter().any(|f| f == FINALIZER)
    }

    pub fn pin(&self) -> Option<Pin<'_>> {
        Some(Pin {
            name: self.status.topic_name.as_deref()?,
            id: self
                .status
                .topic_id
                .as_deref()
                .filter(|id| is_topic_id(id))?,
        })
    }

    /// A name that the resource may have had before it lost its pin. Strimzi leaves a name with no
    /// id in the status of a paused or failed resource, and that counts unless it lost a conflict.
    pub(crate) fn restored_name(&self) -> Option<&str> {
        let recorded = self.status.topic_name.as_deref();
        self.annotation(NAME_ANNOTATION)
            .or(recorded.filter(|_| !self.lost_conflict()))
    }

    pub(crate) fn lost_conflict(&self) -> bool {
        self.status.failure() == Some(Reason::ResourceConflict.as_str())
    }

    pub(crate) fn rank(&self) -> Rank {
        (self.created(), self.key())
    }

    /// A resource that is only a file so far is younger than any in the cluster.
    pub fn created(&self) -> Timestamp {
        self.metadata.creation_timestamp.unwrap_or(Timestamp::MAX)
    }

    /// True when the two differ at most in their resource version.
    pub(crate) fn same_content(&self, other: &Self) -> bool {
        if std::ptr::eq(self, other) {
            return true;
        }
        self.metadata.is_same_but_for_version(&other.metadata)
            && (&self.spec, &self.status) == (&other.spec, &other.status)
    }
}

impl TopicSpec {
    fn read(spec: &Value) -> Result<Self, Problem> {
        let keys = spec["config"].as_object().map_or(0, serde_json::Map::len);
        if keys > MAX_KEYS {
            let message = format!("may have at most {MAX_KEYS} keys");
            return Err(Problem::new("spec.config", message));
        }
        check_size(&spec["config"], "spec.config")?;
        let mut spec: Self = read_field(spec, "spec")?;
        for (field, value, most) in [
            ("spec.partitions", spec.partitions, i32::MAX.unsigned_abs()),
            ("spec.replicas", spec.replicas, 32_767),
        ] {
            if value.is_some_and(|value| !(1..=most).contains(&value)) {
                return Err(Problem::new(field, format!("must be from 1 to {most}")));
            }
        }
        // Only its text is ever used, and that is much the smaller.
        for value in spec
            .config
            .values_mut()
            .filter(|v| v.is_array() || v.is_object())
        {
            *value = match config_value::text(value) {
                Ok(text) => Value::String(text),
                Err(config_value::BadValue::Null) => Value::Null,
                Err(config_value::BadValue::Object) => Value::Object(serde_json::Map::new()),
            };
        }
        Ok(spec)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_bad_count_is_explained_without_rusts_types() {
        for (partitions, ending) in [
            (
                json!("3"),
                "expected a whole number, written without quotes",
            ),
            (json!(1.5), "expected a whole number"),
        ] {
            let problem = TopicSpec::read(&json!({"partitions": partitions})).unwrap_err();
            assert!(problem.message.ends_with(ending), "{problem}");
        }
    }

    #[test]
    fn what_is_kept_of_a_resource_is_bounded_and_still_protects_its_topic() {
        let many: BTreeMap<_, _> = (0..5000).map(|n| (format!("a{n}"), "")).collect();
        let mut annotations = json!(many);
        annotations[MANAGED_ANNOTATION] = json!("false");
        for (annotations, config, field) in [
            (
                json!({MANAGED_ANNOTATION: "false"}),
                json!({"k": vec![1; 20_000]}),
                "spec.config",
            ),
            (
                json!({MANAGED_ANNOTATION: "false"}),
                json!({"k": "v".repeat(300_000)}),
                "spec.config",
            ),
            (annotations, json!({}), "metadata.annotations"),
        ] {
            let spec = json!({"config": config, "topicName": "orders"});
            let object = json!({"metadata": {"annotations": annotations}, "spec": spec});
            let topic = Topic::from_json(&object).unwrap();
            assert!(
                matches!(&topic.spec, Spec::Unreadable { problem, .. } if problem.field == field)
            );
            assert!(format!("{topic:?}").len() < 20_000);
            assert_eq!(
                (topic.is_managed(), topic.written_name()),
                (false, Some("orders"))
            );
        }
    }

    #[test]
    fn only_true_lets_a_topic_be_deleted_and_only_false_unmanages_it() {
        for (value, managed, surely) in [
            ("true", true, true),
            (" TRUE ", true, true),
            ("False", false, false),
            (" false\n", false, false),
            ("no", true, false),
            ("", true, false),
        ] {
            let object = json!({"metadata": {"annotations": {MANAGED_ANNOTATION: value}}});
            let topic = Topic::from_json(&object).unwrap();
            let found = (topic.is_managed(), topic.is_surely_managed());
            assert_eq!(found, (managed, surely), "{value:?}");
        }
    }
}
