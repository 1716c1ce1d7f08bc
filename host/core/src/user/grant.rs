//! A KafkaTopicGrant, read from its JSON.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::effects::Retry;
use crate::kafka::acl::{Operation, Pattern};
use crate::object::{
    Condition, Finding, Key, Kind, Metadata, Problem, Resource, check_size, quoted, read_field,
};
use crate::tenancy::TopicPattern;
use crate::tenancy::scope::is_namespace_name;

const MOST_ITEMS: usize = 100;

#[derive(Debug, Clone, PartialEq)]
pub struct Grant {
    pub metadata: Metadata,
    /// One that cannot be read grants nothing.
    pub spec: Result<GrantSpec, Problem>,
    pub status: GrantStatus,
}

/// Lets the KafkaUsers of other namespaces use topics that this namespace owns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GrantSpec {
    /// Kafka names, prefix included, or prefixes that end in *.
    #[schemars(
        length(min = 1, max = 100),
        inner(length(max = 249), pattern(r"^[a-zA-Z0-9._-]+\*?$"))
    )]
    pub topics: Vec<String>,
    /// Who may use them, by name. Their KafkaUsers still need a rule of their own.
    #[schemars(
        length(min = 1, max = 100),
        inner(length(max = 63), pattern(r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"))
    )]
    pub namespaces: Vec<String>,
    /// Read (the default), Write, or both.
    #[schemars(length(min = 1, max = 100))]
    pub operations: Option<Vec<GrantOperation>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum GrantOperation {
    Read,
    Write,
}

/// What the operator made of the resource.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct GrantStatus {
    /// Ready, unless it names topics that are not this namespace's to grant.
    pub conditions: Vec<Condition>,
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
}

/// What one reconcile of a grant found.
#[derive(Debug, Clone)]
pub struct GrantReport {
    pub grant: Arc<Grant>,
    pub findings: Vec<Finding>,
    pub wrote_status: bool,
    /// Why its status could not be written.
    pub failure: Option<String>,
    pub retry: Retry,
}

impl Resource for Grant {
    const KIND: Kind = Kind::Grant;
    type Status = GrantStatus;

    /// Only unusable metadata is an error.
    fn from_json(object: &Value) -> Result<Self, Problem> {
        let (metadata, excess) = Metadata::from_object(object)?;
        Ok(Self {
            metadata,
            spec: excess.map_or_else(|| GrantSpec::read(&object["spec"]), Err),
            status: read_field(&object["status"], "status").unwrap_or_default(),
        })
    }

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn status(&self) -> &GrantStatus {
        &self.status
    }
}

impl Grant {
    pub fn key(&self) -> Key {
        self.metadata.key()
    }

    /// `None` where it grants nothing, as once it is being deleted.
    pub fn in_force(&self) -> Option<&GrantSpec> {
        let is_there = self.metadata.deletion_timestamp.is_none();
        self.spec.as_ref().ok().filter(|_| is_there)
    }
}

impl GrantSpec {
    fn read(spec: &Value) -> Result<Self, Problem> {
        if spec.is_null() {
            return Err(Problem::new("spec", "is missing"));
        }
        check_size(spec, "spec")?;
        let spec: Self = read_field(spec, "spec")?;
        for (field, count) in [
            ("spec.topics", spec.topics.len()),
            ("spec.namespaces", spec.namespaces.len()),
            ("spec.operations", spec.operations().len()),
        ] {
            if !(1..=MOST_ITEMS).contains(&count) {
                let message = format!("must list from 1 to {MOST_ITEMS}");
                return Err(Problem::new(field, message));
            }
        }
        let is_bad = |text: &&String| TopicPattern::parse(text).is_none();
        if let Some(bad) = spec.topics.iter().find(is_bad) {
            let message = format!("{} is not a Kafka name, or a prefix and *", quoted(bad));
            return Err(Problem::new("spec.topics", message));
        }
        if let Some(bad) = spec.namespaces.iter().find(|n| !is_namespace_name(n)) {
            let message = format!("{} is not a namespace's name", quoted(bad));
            return Err(Problem::new("spec.namespaces", message));
        }
        Ok(spec)
    }

    pub fn operations(&self) -> &[GrantOperation] {
        let given = self.operations.as_deref();
        given.unwrap_or(&[GrantOperation::Read])
    }

    pub(super) fn patterns(&self) -> impl Iterator<Item = Pattern> {
        let parsed = self.topics.iter().filter_map(|t| TopicPattern::parse(t));
        parsed.map(Pattern::from)
    }

    /// No client does without describing what it reads or writes.
    pub(super) fn rights(&self) -> impl Iterator<Item = Operation> {
        let given = self.operations().iter().map(|operation| match operation {
            GrantOperation::Read => Operation::Read,
            GrantOperation::Write => Operation::Write,
        });
        given.chain([Operation::Describe, Operation::DescribeConfigs])
    }
}
