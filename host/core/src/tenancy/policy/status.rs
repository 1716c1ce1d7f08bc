//! The status of a KafkaTopicPolicy. The comments on its fields become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::object::Condition;

/// What the operator made of the policy.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PolicyStatus {
    /// Ready says whether the policy is in force, and if not, why.
    #[serde(default)]
    pub conditions: Vec<Condition>,
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The prefix that new topics get in the policy's namespace. For a platform policy, the
    /// prefix that it gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_name_prefix: Option<String>,
    /// The modules that are loaded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<ModuleStatus>,
    /// The quota use of each governed tenant that has a quota, for the first 100 prefixes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub usage: Vec<TenantUsage>,
    /// What it would refuse if it enforced. Only where it, or one of its modules, is in mode Audit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub audit: Option<AuditStatus>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditStatus {
    /// The KafkaTopics that break one of its audited rules.
    pub topics: u64,
    /// The 100 rules that are broken most.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<AuditedRule>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct AuditedRule {
    /// As a warning names it.
    pub rule: String,
    /// The KafkaTopics that break it.
    pub topics: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ModuleStatus {
    /// Its name in spec.modules.
    pub name: String,
    /// The SHA-256 of the .wasm file that runs.
    pub sha256: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TenantUsage {
    /// The tenant's prefix.
    pub prefix: String,
    /// The Kafka topics that it owns, managed or not.
    pub topics: u64,
    /// Their partitions.
    pub partitions: u64,
    /// What they count as under a quota on bytes, or "unlimited".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<String>,
}
