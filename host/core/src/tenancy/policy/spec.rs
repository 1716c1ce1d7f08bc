//! The fields of a KafkaTopicPolicy. Their comments become the CRD's descriptions.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::units::{Bytes, Delay};
use super::users::UsersSpec;
use crate::object::free_form;

/// What the KafkaTopics of a namespace are called, and what they may ask for.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {
        "rule": "!has(self.defaultPartitions) || !has(self.maxPartitions) || self.defaultPartitions <= self.maxPartitions",
        "message": "defaultPartitions must not be above maxPartitions"
    },
    {
        "rule": "!has(self.defaultReplicas) || !has(self.maxReplicas) || self.defaultReplicas <= self.maxReplicas",
        "message": "defaultReplicas must not be above maxReplicas"
    },
    {
        "rule": "!has(self.ownedTopics) || !has(self.namespaces) || self.namespaces.all(n, !n.contains('*') && !n.contains('?'))",
        "message": "ownedTopics needs namespaces that are listed by name"
    }
]))]
pub struct PolicySpec {
    /// Makes this a platform policy for these namespaces: names, or globs with * and ?. Allowed
    /// only in the operator's own namespace. For the home namespace, a glob counts only where it
    /// makes deletion safer.
    #[schemars(length(min = 1, max = 1000))]
    #[schemars(inner(length(max = 63), pattern(r"^[a-z0-9*?]([-a-z0-9*?]*[a-z0-9*?])?$")))]
    pub namespaces: Option<Vec<String>>,

    /// What every Kafka name starts with. {namespace} stands for the namespace's name. The default
    /// is "{namespace}.". A namespace policy may only extend the prefix that it already has.
    #[schemars(length(max = 200), pattern(r"^([a-zA-Z0-9._-]|\{namespace\})*$"))]
    pub topic_name_prefix: Option<String>,

    /// Kafka names that start with one of these are given to no tenant. Platform policies only.
    #[schemars(
        length(max = 1000),
        inner(length(max = 249), pattern(r"^[a-zA-Z0-9._-]+$"))
    )]
    pub reserved_prefixes: Option<Vec<String>>,

    /// Kafka names that these namespaces own beside their prefix: exact names, or prefixes that end
    /// in *. An exact name beats any prefix. Platform policies that list namespaces by name only.
    #[schemars(
        length(max = 1000),
        inner(length(max = 249), pattern(r"^[a-zA-Z0-9._-]+\*?$"))
    )]
    pub owned_topics: Option<Vec<String>>,

    /// Turns some rules' refusals into warnings for some topics, whichever policy has the rule.
    /// Ownership is never lifted. Platform policies only.
    #[schemars(length(max = 1000))]
    pub exceptions: Option<Vec<Exception>>,

    /// The config keys that a KafkaTopic may set. Unset allows all, and an empty list none.
    #[schemars(length(max = 1000))]
    pub allowed_configs: Option<Vec<String>>,

    /// The most partitions that one topic may have. For a tenant it is 1000 unless a platform
    /// policy sets it.
    #[schemars(range(min = 1, max = 2_147_483_647))]
    pub max_partitions: Option<u32>,

    /// The most replicas that one topic may have.
    #[schemars(range(min = 1, max = 32_767))]
    pub max_replicas: Option<u32>,

    /// Config values for the keys that a KafkaTopic leaves out.
    #[schemars(schema_with = "free_form")]
    #[serde(default)]
    pub defaults: Option<BTreeMap<String, Value>>,

    /// Partitions for a new topic that names no number. Running topics are not changed.
    #[schemars(range(min = 1, max = 2_147_483_647))]
    pub default_partitions: Option<u32>,

    /// Replicas for a new topic that names no number. Running topics are not changed.
    #[schemars(range(min = 1, max = 32_767))]
    pub default_replicas: Option<u32>,

    /// Limits on the sum of all the Kafka topics that the tenant owns, managed or not.
    pub quota: Option<Quota>,

    /// What the KafkaUsers of these namespaces may ask for, under --users. Platform policies only.
    pub users: Option<UsersSpec>,

    /// What deleting a KafkaTopic does to its topic: Delete (the default) or Retain.
    pub deletion: Option<Deletion>,

    /// How long a topic stays in the trash after its KafkaTopic is deleted, such as 90s, 1h30m or
    /// 7d. The default is 72h, and 0s deletes at once.
    pub deletion_delay: Option<Delay>,

    /// Lets any change that discards records go ahead: one that a default, an adoption or a
    /// dropped key brings, and a drastic one that is not confirmed. Only a platform policy can
    /// turn it on.
    pub allow_shorter_retention: Option<bool>,

    /// Enforce (the default), or Audit, which turns this policy's refusals into warnings.
    /// Its defaults then change no running topic. Ownership of names is always enforced.
    pub mode: Option<Mode>,

    /// WebAssembly components that name and review topics, in this order. A namespace policy may
    /// use only built-in ones.
    #[schemars(length(max = 16))]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub modules: Option<Vec<ModuleEntry>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Exception {
    /// Kafka names, or prefixes that end in *.
    #[schemars(
        length(min = 1, max = 1000),
        inner(length(max = 249), pattern(r"^[a-zA-Z0-9._-]+\*?$"))
    )]
    pub topics: Vec<String>,
    /// The rules, as a refusal names them, such as max-partitions.
    #[schemars(length(min = 1, max = 100), inner(length(min = 1, max = 253)))]
    pub rules: Vec<String>,
    /// Why. It is shown in each warning.
    #[schemars(length(min = 1, max = 300))]
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Quota {
    /// The most topics. 0 shuts the namespace out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topics: Option<u64>,
    /// The most partitions, summed over the topics.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u64>,
    /// The most of retention.bytes x partitions x replicas, summed over the topics, such as 2Ti.
    /// A compacted topic counts by its size on disk. Any other with unlimited retention.bytes is
    /// over any quota.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Bytes>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!self.source.startsWith('oci://') || has(self.sha256)",
    "message": "an oci:// source needs sha256"
}]))]
pub struct ModuleEntry {
    /// What statuses call this module.
    #[schemars(length(min = 1, max = 63))]
    pub name: String,

    /// builtin:NAME, configmap:NAME/KEY (in the operator's namespace), file:NAME (in
    /// --module-dir) or oci://REGISTRY/REPOSITORY:TAG.
    #[schemars(length(max = 1024), pattern(r"^(builtin:|configmap:|file:|oci://).+$"))]
    pub source: String,

    /// The SHA-256 of the .wasm file, in hex. Required for oci://.
    #[schemars(pattern(r"^[0-9a-fA-F]{64}$"))]
    pub sha256: Option<String>,

    /// Given to the module, which checks them when the policy is loaded.
    #[schemars(schema_with = "free_form")]
    #[serde(default)]
    pub settings: Option<BTreeMap<String, Value>>,

    /// Enforce (the default), or Audit, which turns this module's refusals into warnings.
    pub mode: Option<Mode>,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Deletion {
    #[default]
    Delete,
    Retain,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Mode {
    #[default]
    Enforce,
    Audit,
}
