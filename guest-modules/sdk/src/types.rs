//! What a policy is given and what it answers.

use std::collections::BTreeMap;

/// Keys with their values, in key order.
pub type Pairs = BTreeMap<String, String>;

/// A KafkaTopic as its author wrote it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Topic {
    /// `metadata.namespace`.
    pub namespace: String,
    /// `metadata.name`.
    pub name: String,
    /// `metadata.labels`.
    pub labels: Pairs,
    /// `metadata.annotations`.
    pub annotations: Pairs,
    /// `spec.topicName`.
    pub topic_name: Option<String>,
    /// `spec.partitions`.
    pub partitions: Option<u32>,
    /// `spec.replicas`.
    pub replicas: Option<u32>,
    /// `spec.config`, with each value as the text that Kafka would be sent.
    pub config: Pairs,
}

/// What every call about a topic receives.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Request {
    /// The resource.
    pub topic: Topic,
    /// The prefix in force in the topic's namespace. It is empty where names have none.
    pub prefix: String,
    /// True when there is no Kafka to ask, as in `topickeeper check`.
    pub offline: bool,
}

impl Request {
    /// For tests: a request about an empty KafkaTopic, under the default prefix `<namespace>.`.
    pub fn new(namespace: &str, name: &str) -> Self {
        let mut request = Self::default();
        request.topic.namespace = namespace.into();
        request.topic.name = name.into();
        request.prefix = format!("{namespace}.");
        request
    }

    /// For tests: adds a label.
    #[must_use]
    pub fn with_label(mut self, key: &str, value: &str) -> Self {
        self.topic.labels.insert(key.into(), value.into());
        self
    }

    /// For tests: adds a value to `spec.config`.
    #[must_use]
    pub fn with_config(mut self, key: &str, value: &str) -> Self {
        self.topic.config.insert(key.into(), value.into());
        self
    }

    /// Puts the prefix before `name`, unless it is there already.
    pub fn prefixed(&self, name: &str) -> String {
        let rest = name.strip_prefix(&self.prefix).unwrap_or(name);
        format!("{}{rest}", self.prefix)
    }

    /// A finding about a value that is not known: a refusal in a cluster, and a warning offline,
    /// because the cluster may know it.
    pub fn unknown(
        &self,
        rule: &str,
        field: impl Into<String>,
        message: impl Into<String>,
    ) -> Finding {
        if self.offline {
            Finding::warn(rule, field, message)
        } else {
            Finding::refuse(rule, field, message)
        }
    }
}

/// What a review receives.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Review {
    /// The resource and its prefix.
    pub request: Request,
    /// The topic as it would be in Kafka.
    pub effective: Effective,
    /// The topic as it is now. It is absent when the topic does not exist yet, and offline.
    pub live: Option<Live>,
}

impl Review {
    /// For tests: the review of a new topic that has the default name and no defaults.
    pub fn new(request: Request) -> Self {
        let topic = &request.topic;
        let written = |value: &String| ConfigValue::new(value, Origin::Written);
        let effective = Effective {
            name: (topic.topic_name.clone()).unwrap_or_else(|| request.prefixed(&topic.name)),
            partitions: topic.partitions,
            replicas: topic.replicas,
            config: (topic.config.iter())
                .map(|(key, value)| (key.clone(), written(value)))
                .collect(),
        };
        Self {
            request,
            effective,
            live: None,
        }
    }
}

/// The topic as it would be in Kafka, with every known default filled in.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effective {
    /// The name in Kafka.
    pub name: String,
    /// Absent when it is left to a broker default that is not known.
    pub partitions: Option<u32>,
    /// Absent when it is left to a broker default that is not known.
    pub replicas: Option<u32>,
    /// A key is missing when it is left to a broker default that is not known.
    pub config: BTreeMap<String, ConfigValue>,
}

/// One config value that the topic would have.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigValue {
    /// The text that Kafka would be sent.
    pub value: String,
    /// Who chose it.
    pub origin: Origin,
}

impl ConfigValue {
    /// A value and who chose it.
    pub fn new(value: impl Into<String>, origin: Origin) -> Self {
        let value = value.into();
        Self { value, origin }
    }
}

/// Who chose a config value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The KafkaTopic's `spec.config`.
    Written,
    /// A default from a namespace policy or from a module. Review it like a written value.
    Defaulted,
    /// The `defaults` of a platform policy.
    Platform,
    /// Nobody: Kafka's own value applies.
    Broker,
}

/// The topic as it is in Kafka now.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Live {
    /// How many partitions it has.
    pub partitions: u32,
    /// The lowest replica count among its partitions.
    pub replicas: u32,
    /// Every value that Kafka reports, inherited ones included.
    pub config: Pairs,
}

/// The answer to a request for a name.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Naming {
    /// Leaves the name to the next module, and in the end to prefix + `metadata.name`.
    Pass,
    /// The whole Kafka name, prefix included. The host still checks it.
    Named(String),
    /// The topic cannot be named, for instance because a label is missing.
    Refused(Vec<Finding>),
}

/// What a finding does.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Severity {
    /// Stops a new topic. On a running topic it stops changes to the finding's field.
    Refuse,
    /// Shows in the status and stops nothing.
    Warn,
}

/// One thing that a policy objects to.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// What it does.
    pub severity: Severity,
    /// A stable id for the rule, such as `max-partitions`.
    pub rule: String,
    /// The field at fault; see [`field`].
    pub field: String,
    /// What is wrong, and what would pass.
    pub message: String,
}

impl Finding {
    /// A finding that stops the topic.
    pub fn refuse(rule: &str, field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Refuse,
            rule: rule.into(),
            field: field.into(),
            message: message.into(),
        }
    }

    /// A finding that only shows in the status.
    pub fn warn(rule: &str, field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Warn,
            ..Self::refuse(rule, field, message)
        }
    }
}

/// The fields that a finding can name.
pub mod field {
    /// The resource's name.
    pub const NAME: &str = "metadata.name";
    /// The exact Kafka name.
    pub const TOPIC_NAME: &str = "spec.topicName";
    /// The partition count.
    pub const PARTITIONS: &str = "spec.partitions";
    /// The replica count.
    pub const REPLICAS: &str = "spec.replicas";

    /// One label.
    pub fn label(key: &str) -> String {
        format!("metadata.labels.{key}")
    }

    /// One config value.
    pub fn config(key: &str) -> String {
        format!("spec.config.{key}")
    }
}
