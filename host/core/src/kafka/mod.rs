//! What the core knows of Kafka: topics as they are, changes to them, and errors.

pub mod acl;
pub mod config_value;
pub mod limits;
mod name_prefixes;
pub mod principal;
pub mod reassignment;
mod sizes;
pub mod throttle;
pub mod topic_config;
mod traffic;

use std::collections::BTreeMap;

pub use self::name_prefixes::NamePrefixes;
pub use self::sizes::Sizes;
pub use self::traffic::{Doubt, Idleness, LastWrite, Readers};

/// Keys with their values, in key order.
pub type Pairs = BTreeMap<String, String>;

/// The Java package of Kafka's exceptions, with which its refusals start.
pub const EXCEPTIONS: &str = "org.apache.kafka.common.errors.";

/// A topic as Kafka describes it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LiveTopic {
    /// In the form of `status.topicId`: unpadded, URL-safe base64. See [`is_topic_id`].
    pub id: String,
    /// In partition order.
    pub partitions: Vec<Partition>,
    pub config: BTreeMap<String, LiveConfig>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Partition {
    pub replicas: u32,
    /// Replicas on running brokers that are not in sync, as the new ones of a reassignment are.
    pub catching_up: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct LiveConfig {
    pub value: String,
    /// True when it is set on the topic, false when it is inherited from the broker.
    pub overridden: bool,
}

/// As much of a topic as a deletion needs.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Identity {
    pub id: String,
    pub partitions: u32,
}

/// The signs that clients use a topic.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Activity {
    /// Summed over its partitions.
    pub end_offset: u64,
    /// It has a record that is stamped with the time asked about, or a later one.
    pub has_recent_record: bool,
    /// The consumer groups that have it assigned, among those that we may see.
    pub groups: Vec<String>,
}

/// One row of the list of all topics.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ListedTopic {
    pub name: String,
    pub partitions: u32,
    /// The lowest replica count among its partitions.
    pub replicas: u32,
}

/// What a topic gets when nobody says otherwise. It is empty where Kafka hides broker configs.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BrokerDefaults {
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    /// Under the keys that topics use: `retention.ms`, not `log.retention.hours`.
    pub config: Pairs,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NewTopic {
    pub name: String,
    /// `None` leaves it to the broker.
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    pub config: Pairs,
}

/// New values by key. `None` removes the topic's override.
pub type ConfigChanges = BTreeMap<String, Option<String>>;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct KafkaError {
    pub kind: KafkaErrorKind,
    /// Starts with the Java exception's full class name and a colon, as in Strimzi's statuses.
    /// It is the same for the same failure, since a changed message costs a status write.
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KafkaErrorKind {
    /// No answer came, or one that says nothing about this topic. A write may have happened.
    Unavailable,
    /// The topic exists already.
    AlreadyExists,
    /// The topic does not exist, or this broker has not heard of it yet.
    UnknownTopic,
    /// Refused for a reason that can pass with no change to the request: rights, quotas, brokers.
    Environment,
    /// The request itself is wrong, so sending it again cannot help.
    Invalid,
}

/// False for the zeros that a broker gives when it knows no topic ids, as before Kafka 2.8.
pub fn is_topic_id(id: &str) -> bool {
    id.bytes().any(|digit| digit != b'A')
}

/// Folds `.` into `_`. Kafka lets no two topics exist whose folded names are equal.
pub fn fold(name: &str) -> String {
    name.replace('.', "_")
}

pub fn starts_with_folded(name: &str, prefix: &str) -> bool {
    let fold = |byte: u8| if byte == b'.' { b'_' } else { byte };
    name.len() >= prefix.len()
        && (name.bytes().zip(prefix.bytes())).all(|(a, b)| fold(a) == fold(b))
}

pub(crate) fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-')
}

pub(crate) const INTERNAL_TOPICS: [&str; 5] = [
    "__consumer_offsets",
    "__transaction_state",
    "__share_group_state",
    "__cluster_metadata",
    "__remote_log_metadata",
];

/// True for a name that Kafka keeps for itself, or that would collide with one.
pub fn is_internal(name: &str) -> bool {
    (INTERNAL_TOPICS.iter()).any(|own| name.len() == own.len() && starts_with_folded(name, own))
}

impl LiveTopic {
    pub fn partition_count(&self) -> u32 {
        self.partitions.len().try_into().unwrap_or(u32::MAX)
    }

    /// The lowest replica count among its partitions, which a reassignment does not inflate.
    pub fn replica_count(&self) -> u32 {
        let counts = self.partitions.iter().map(|partition| partition.replicas);
        counts.min().unwrap_or_default()
    }

    /// The highest replica count among its partitions.
    pub(crate) fn most_replicas(&self) -> u32 {
        let counts = self.partitions.iter().map(|partition| partition.replicas);
        counts.max().unwrap_or_default()
    }

    pub(crate) fn is_uneven(&self) -> bool {
        self.replica_count() != self.most_replicas()
    }

    pub fn value(&self, key: &str) -> Option<&str> {
        self.config.get(key).map(|entry| entry.value.as_str())
    }

    /// True when Kafka discards none of its records for their age or size.
    pub fn is_compacted(&self) -> bool {
        self.value("cleanup.policy")
            .is_some_and(config_value::only_compacts)
    }

    pub(crate) fn override_of(&self, key: &str) -> Option<&str> {
        let entry = self.config.get(key).filter(|entry| entry.overridden)?;
        Some(&entry.value)
    }
}
