//! The status of a KafkaTenant. The comments on its fields become the CRD's descriptions.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kafka::Pairs;
use crate::object::{Condition, free_form};
use crate::tenancy::{Delay, Deletion, Mode, Quota};
use crate::user::GrantOperation;

/// The rules that hold for this namespace, and what its tenant has in Kafka.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TenantStatus {
    /// Ready says whether the namespace can have new topics, and if not, why.
    pub conditions: Vec<Condition>,
    /// The operator that serves this namespace.
    pub operator: OperatorView,
    /// What the names of new topics start with. Absent when the namespace has no prefix to use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_name_prefix: Option<String>,
    /// Whether it may adopt topics that exist already.
    pub admitted: bool,
    /// The Kafka names, and prefixes that end in *, that it owns beside its prefix.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub owned_topics: Vec<String>,
    /// The reserved prefixes that take names from it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reserved_prefixes: Vec<String>,
    /// The strictest of the limits that are enforced on each topic.
    pub limits: Limits,
    /// What a new topic gets where it says nothing. Modules may add to it.
    pub defaults: Defaults,
    /// The modules that name and review its topics, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub modules: Vec<TenantModule>,
    /// The lowest of the quotas that are enforced.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quota: Option<Quota>,
    /// What the tenant has in Kafka, with the namespaces that share its prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Use>,
    /// What deleting a KafkaTopic does to its topic.
    pub deletion: Deletion,
    /// How long a deleted topic stays in the trash.
    pub deletion_delay: Delay,
    /// Its topics in the trash. Applying a KafkaTopic again takes one back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trash: Vec<TrashedTopic>,
    /// The topics that other namespaces have granted to it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grants: Vec<GrantReceived>,
    /// The platform's policies, as far as they concern this namespace.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub policies: Vec<PolicyExcerpt>,
    /// The lists of this status that were too long, and are cut short.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub truncated: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct OperatorView {
    /// Where it runs, and where the platform's policies are.
    pub namespace: String,
    /// Where the Kafka cluster lives.
    pub cluster_namespace: String,
    /// The namespace whose topics get no prefix.
    pub home_namespace: String,
    /// The labels that a resource needs for the operator to take it.
    pub labels: Pairs,
    /// Whether it watches every namespace, and not a list.
    pub watches_all_namespaces: bool,
    /// Whether a namespace's own policies count as the platform's.
    pub trusts_namespace_policies: bool,
    /// The only config keys that it changes on a running topic. Absent means all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alterable_configs: Option<Vec<String>>,
    /// Whether Cruise Control changes replica counts for it.
    pub cruise_control: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Limits {
    /// The most partitions of one topic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_partitions: Option<u32>,
    /// The most replicas of one topic.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_replicas: Option<u32>,
    /// The config keys that a KafkaTopic may set. Absent allows all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_configs: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Defaults {
    /// Absent leaves it to the broker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<u32>,
    /// Absent leaves it to the broker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<u32>,
    /// Config values by key.
    #[serde(skip_serializing_if = "Pairs::is_empty")]
    pub config: Pairs,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TenantModule {
    /// Its name in its policy.
    pub name: String,
    /// Where it comes from.
    pub source: String,
    /// The policy that has it, as NAMESPACE/NAME.
    pub policy: String,
    /// Under Audit its refusals are warnings.
    pub mode: Mode,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Use {
    /// When Kafka gave these figures, in RFC 3339. They stay while they hold, and sizes that have
    /// moved by less than a tenth stay for an hour.
    #[schemars(with = "String")]
    pub reported_at: Timestamp,
    /// The Kafka topics that it owns, managed or not.
    pub topics: u64,
    /// Their partitions.
    pub partitions: u64,
    /// Their size on disk, with all replicas. Absent where Kafka does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<u64>,
    /// What they count as under a quota on bytes, or "unlimited".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<String>,
    /// Those of them that this namespace has, or could adopt.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub by_topic: Vec<TopicUse>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct TopicUse {
    /// The name in Kafka.
    pub name: String,
    /// How many it has.
    pub partitions: u32,
    /// The lowest count among its partitions.
    pub replicas: u32,
    /// Its size on disk, with all replicas. Absent where Kafka does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub size_bytes: Option<u64>,
    /// Its retention.bytes, where a quota counts it by that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retention_bytes: Option<u64>,
    /// True where a quota counts it by its size.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub compacted: bool,
    /// True when a KafkaTopic in another namespace has it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub held_elsewhere: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TrashedTopic {
    /// The name in Kafka.
    pub topic_name: String,
    /// The topic's id.
    pub topic_id: String,
    /// The name of its DeletedKafkaTopic, in the operator's namespace.
    pub entry: String,
    /// The name that its KafkaTopic had.
    pub resource: String,
    /// The spec that its KafkaTopic had.
    #[schemars(schema_with = "free_form")]
    pub spec: Value,
    /// When it came into the trash, in RFC 3339.
    #[schemars(with = "String")]
    pub deleted_at: Timestamp,
    /// When it is deleted, unless it is in use. Without this it stays.
    #[schemars(with = "Option<String>")]
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub due: Option<Timestamp>,
    /// Whether clients still read or write it.
    pub in_use: bool,
    /// Why it outlasts its due time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PolicyExcerpt {
    /// Its name, in the operator's namespace.
    pub name: String,
    /// Its spec, less what speaks of other tenants, and less the modules that are not built in.
    #[schemars(schema_with = "free_form")]
    pub spec: Value,
    /// Why it is not in force.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GrantReceived {
    /// The owner's namespace.
    pub namespace: String,
    /// The KafkaTopicGrant there.
    pub name: String,
    /// Kafka names, and prefixes that end in *.
    pub topics: Vec<String>,
    /// What this namespace's KafkaUsers may ask for on them.
    pub operations: Vec<GrantOperation>,
}
