//! The host's view of a policy module. These types mirror `wit/policy/policy.wit`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Fuel;
use crate::kafka::Pairs;
use crate::object::Severity;

/// The built-in that carries out a policy's own fields. It also gives the default name.
pub const STANDARD: &str = "standard";

/// A loaded `topickeeper:policy` component.
///
/// Calls block until the guest returns or meets a limit. Text in the answers is already cleaned.
pub trait PolicyModule: Send + Sync {
    /// Lists what is wrong with `settings`, a JSON object.
    fn check_settings(&self, settings: &str) -> Result<Vec<String>, ModuleError>;

    fn name_topic(&self, request: &Request) -> Result<Naming, ModuleError>;

    fn config_defaults(&self, request: &Request) -> Result<Pairs, ModuleError>;

    fn review(
        &self,
        request: &Request,
        effective: &EffectiveTopic,
        live: Option<&LiveView>,
    ) -> Result<Vec<ModuleFinding>, ModuleError>;
}

/// Why a call gave no verdict. The text completes the sentence "The module ...".
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ModuleError {
    /// It used up its fuel or its time, so the call was expensive.
    #[error("{0}")]
    Exhausted(String),
    /// It trapped, met another limit or returned an error.
    #[error("{0}")]
    Failed(String),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    /// A JSON object.
    pub settings: String,
    pub topic: TopicView,
    pub prefix: String,
    pub offline: bool,
    /// A budget that this call shares with others. The guest does not see it.
    #[serde(skip)]
    pub fuel: Option<Fuel>,
}

/// A KafkaTopic as its author wrote it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TopicView {
    pub namespace: String,
    pub name: String,
    pub labels: Pairs,
    pub annotations: Pairs,
    pub topic_name: Option<String>,
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    pub config: Pairs,
}

/// The topic as it would be in Kafka, with every known default filled in.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct EffectiveTopic {
    pub name: String,
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
    pub config: BTreeMap<String, ConfigValue>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ConfigValue {
    pub value: String,
    pub origin: Origin,
}

/// Who chose a config value.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    /// The KafkaTopic itself.
    Written,
    /// A namespace policy or a module.
    Defaulted,
    /// A platform policy's `defaults`.
    Platform,
    /// Nobody, so Kafka's own value applies.
    Broker,
}

/// The topic as it is in Kafka now.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct LiveView {
    pub partitions: u32,
    pub replicas: u32,
    pub config: Pairs,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Naming {
    Pass,
    Named(String),
    Refused(Vec<ModuleFinding>),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModuleFinding {
    pub severity: Severity,
    pub rule: String,
    pub field: String,
    pub message: String,
}
