//! The kinds that are checked, and which of them an object is meant to be.

use topickeeper_core::object::{GROUP, nearest};
use topickeeper_yaml::Object;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Topic,
    Policy,
    User,
    Grant,
}

impl Kind {
    pub(crate) const ALL: [Self; 4] = [Self::Topic, Self::Policy, Self::User, Self::Grant];

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Topic => "KafkaTopic",
            Self::Policy => "KafkaTopicPolicy",
            Self::User => "KafkaUser",
            Self::Grant => "KafkaTopicGrant",
        }
    }

    pub(crate) fn versions(self) -> &'static [&'static str] {
        match self {
            Self::Topic | Self::User => &["v1", "v1beta2"],
            Self::Policy | Self::Grant => &["v1"],
        }
    }

    pub(crate) fn meant_by(written: &str) -> Option<Self> {
        let named = |name: &str| Self::ALL.into_iter().find(|kind| kind.name() == name);
        named(written).or_else(|| named(nearest(written, Self::ALL.map(Self::name))?))
    }
}

/// The name of one of our kinds, for an object that is one or was meant to be.
pub fn intended_kind_name(object: &Object) -> Option<&'static str> {
    intended_kind(object).map(Kind::name)
}

/// The kind that an object is meant to be. A slip in `kind` or `apiVersion` must not hide it.
pub(crate) fn intended_kind(object: &Object) -> Option<Kind> {
    let group = object
        .api_version()
        .and_then(|version| version.split_once('/'));
    let written = object.kind().unwrap_or_default();
    // Every kind of the group has "Kafka" in its name, and only a topic has these fields.
    let is_topic_by_fields = || {
        let has = |field: &str| !object.value["spec"][field].is_null();
        group.is_some() && !written.contains("Kafka") && (has("partitions") || has("topicName"))
    };
    let kind = Kind::meant_by(written).or_else(|| is_topic_by_fields().then_some(Kind::Topic))?;
    // Other operators have a KafkaTopic too, in groups of their own.
    let is_ours = match group {
        Some((group, _)) => group.contains("strimzi") || nearest(group, [GROUP]).is_some(),
        // A reference, such as the target of a patch, has a kind and no metadata.
        None => object.value["metadata"].is_object(),
    };
    is_ours.then_some(kind)
}
