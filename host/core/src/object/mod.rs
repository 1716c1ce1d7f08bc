//! What resources of every kind have in common.

mod condition;
mod finding;
mod metadata;
mod reading;
mod spelling;

use std::fmt;

use serde::Serialize;

pub(crate) use self::condition::stamp;
pub use self::condition::{Condition, join};
pub use self::finding::{Finding, Reason, Severity};
pub(crate) use self::finding::{config_field, quoted};
pub use self::metadata::{LAST_APPLIED_ANNOTATION, Metadata};
pub use self::reading::{MOST_VALUES, Problem};
pub(crate) use self::reading::{check_size, free_form, null_as_default, read_field};
pub use self::spelling::nearest;

pub const GROUP: &str = "kafka.strimzi.io";

/// The kinds that the operator watches. Match on it without a wildcard, so that the compiler names
/// every place that a new kind concerns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Topic,
    Policy,
    DeletedTopic,
    Tenant,
    User,
    Grant,
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Topic,
        Self::Policy,
        Self::DeletedTopic,
        Self::Tenant,
        Self::User,
        Self::Grant,
    ];

    /// True for the kinds that only `--users` brings in. No topic ever waits for them.
    pub const fn is_about_access(self) -> bool {
        matches!(self, Self::User | Self::Grant)
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Topic => "KafkaTopic",
            Self::Policy => "KafkaTopicPolicy",
            Self::DeletedTopic => "DeletedKafkaTopic",
            Self::Tenant => "KafkaTenant",
            Self::User => "KafkaUser",
            Self::Grant => "KafkaTopicGrant",
        }
    }

    pub const fn plural(self) -> &'static str {
        match self {
            Self::Topic => "kafkatopics",
            Self::Policy => "kafkatopicpolicies",
            Self::DeletedTopic => "deletedkafkatopics",
            Self::Tenant => "kafkatenants",
            Self::User => "kafkausers",
            Self::Grant => "kafkatopicgrants",
        }
    }
}

/// A resource, among those of its kind.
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

    pub fn of_kind(self, kind: Kind) -> ObjectKey {
        ObjectKey { kind, key: self }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.name)
    }
}

/// A resource, among those of all kinds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectKey {
    pub kind: Kind,
    pub key: Key,
}

pub trait Resource: Clone + 'static {
    const KIND: Kind;
    type Status: Serialize + Default + PartialEq;

    /// Reads the JSON of the newest version.
    fn from_json(object: &serde_json::Value) -> Result<Self, Problem>;

    fn metadata(&self) -> &Metadata;

    fn status(&self) -> &Self::Status;
}
