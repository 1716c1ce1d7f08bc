//! A KafkaTopic, read from its JSON.

use std::fmt;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::finding::Reason;
use crate::small_map::SmallMap;
use crate::status::Status;

pub const GROUP: &str = "kafka.strimzi.io";
pub const FINALIZER: &str = "strimzi.io/topic-operator";
pub const MANAGED_ANNOTATION: &str = "strimzi.io/managed";
pub const PAUSE_ANNOTATION: &str = "strimzi.io/pause-reconciliation";
/// Carries the Kafka name through a backup, which drops the status.
pub const NAME_ANNOTATION: &str = "topickeeper/topic-name";

/// Kafka knows about 40. Each key costs time in every pass, and tenants choose how many.
pub(crate) const MOST_CONFIG_KEYS: usize = 200;

/// kubectl's copy of the whole resource. It is large, and files checked offline do not have it.
pub const LAST_APPLIED_ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Key {
    pub namespace: String,
    pub name: String,
}

impl Key {
    pub fn new(namespace: &str, name: &str) -> Self {
        Self {
            namespace: namespace.into(),
            name: name.into(),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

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
    pub labels: SmallMap<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub annotations: SmallMap<String>,
    #[serde(deserialize_with = "null_as_default")]
    pub finalizers: Vec<String>,
}

impl Metadata {
    pub(crate) fn from_object(object: &Value) -> Result<Self, Problem> {
        let mut metadata: Self = read_field(&object["metadata"], "metadata")?;
        metadata.annotations.remove(LAST_APPLIED_ANNOTATION);
        metadata.finalizers.shrink_to_fit();
        Ok(metadata)
    }

    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

/// Something wrong with one field of a resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{field}: {message}")]
pub struct Problem {
    pub field: String,
    pub message: String,
}

impl Problem {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
        }
    }
}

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
    Unreadable(Problem),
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
    /// How many copies of each partition. Changing it needs Cruise Control.
    #[schemars(range(min = 1, max = 32_767))]
    pub replicas: Option<u32>,
    /// Kafka's topic configs, such as retention.ms. Overrides that are not listed are removed.
    #[schemars(schema_with = "free_form")]
    #[serde(deserialize_with = "null_as_default")]
    pub config: SmallMap<Value>,
}

/// The topic that a resource is bound to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Pin<'a> {
    pub name: &'a str,
    pub id: &'a str,
}

/// The order in which resources win names and quota: age, then namespace and name.
pub(crate) type Rank = (Timestamp, Key);

impl Topic {
    /// Reads a `v1` KafkaTopic. Only unusable metadata or status is an error.
    pub fn from_json(object: &Value) -> Result<Self, Problem> {
        let metadata = Metadata::from_object(object)?;
        let mut status =
            read_field::<Option<Status>>(&object["status"], "status")?.unwrap_or_default();
        status.conditions.shrink_to_fit();
        Ok(Self {
            metadata,
            spec: match &object["spec"] {
                Value::Null => Spec::Missing,
                spec => TopicSpec::read(spec).map_or_else(Spec::Unreadable, Spec::Given),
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
            Spec::Missing | Spec::Unreadable(_) => None,
        }
    }

    /// `spec.topicName`.
    pub fn written_name(&self) -> Option<&str> {
        self.given_spec()?.topic_name.as_deref()
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.get(key).map(String::as_str)
    }

    pub fn is_managed(&self) -> bool {
        self.annotation(MANAGED_ANNOTATION) != Some("false")
    }

    pub fn is_paused(&self) -> bool {
        self.annotation(PAUSE_ANNOTATION)
            .is_some_and(|value| value.eq_ignore_ascii_case("true"))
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
            id: self.status.topic_id.as_deref()?,
        })
    }

    /// A name that the resource may have had before it lost its pin. Strimzi leaves a name with no
    /// id in the status of a paused or failed resource, and that counts unless it lost a conflict.
    pub(crate) fn hint(&self) -> Option<&str> {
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
    pub(crate) fn created(&self) -> Timestamp {
        self.metadata.creation_timestamp.unwrap_or(Timestamp::MAX)
    }

    /// True when the two differ at most in their resource version.
    pub(crate) fn same_content(&self, other: &Self) -> bool {
        if std::ptr::eq(self, other) {
            return true;
        }
        let (a, b) = (&self.metadata, &other.metadata);
        (&a.uid, a.generation, a.deletion_timestamp) == (&b.uid, b.generation, b.deletion_timestamp)
            && (&a.labels, &a.annotations) == (&b.labels, &b.annotations)
            && a.finalizers == b.finalizers
            && (&self.spec, &self.status) == (&other.spec, &other.status)
    }
}

impl TopicSpec {
    fn read(spec: &Value) -> Result<Self, Problem> {
        let spec: Self = read_field(spec, "spec")?;
        for (field, value, most) in [
            ("spec.partitions", spec.partitions, i32::MAX.unsigned_abs()),
            ("spec.replicas", spec.replicas, 32_767),
        ] {
            if value.is_some_and(|value| !(1..=most).contains(&value)) {
                return Err(Problem::new(field, format!("must be from 1 to {most}")));
            }
        }
        if spec.config.len() > MOST_CONFIG_KEYS {
            let message = format!("may have at most {MOST_CONFIG_KEYS} keys");
            return Err(Problem::new("spec.config", message));
        }
        Ok(spec)
    }
}

/// Deserialises `value`, which stands at `field`, and names the path of whatever is wrong in it.
pub(crate) fn read_field<T: DeserializeOwned>(value: &Value, field: &str) -> Result<T, Problem> {
    // Keeping track of the path copies every key, so that is left until something is wrong.
    let read = T::deserialize(value).or_else(|_| serde_path_to_error::deserialize(value));
    read.map_err(|error| {
        let field = match error.path().iter().next() {
            Some(_) => format!("{field}.{}", error.path()),
            None => field.to_owned(),
        };
        Problem::new(field, in_users_words(error.into_inner().to_string()))
    })
}

/// serde names Rust's types.
fn in_users_words(message: String) -> String {
    let Some(found) = ["u32", "u64", "i64"]
        .iter()
        .find_map(|number| message.strip_suffix(number))
    else {
        return message;
    };
    let is_quoted = found.starts_with("invalid type: string");
    let advice = if is_quoted {
        ", written without quotes"
    } else {
        ""
    };
    format!("{found}a whole number{advice}")
}

fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

pub(crate) fn free_form(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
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
}
