//! Kafka's access control lists.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One entry, without its principal.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Acl {
    pub permission: Permission,
    pub resource: ResourceType,
    pub pattern: Pattern,
    pub operation: Operation,
    pub host: String,
}

pub const ANY_HOST: &str = "*";
/// The one name of the resource type `Cluster`.
pub const CLUSTER_NAME: &str = "kafka-cluster";

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    #[default]
    Allow,
    Deny,
}

// `Other` holds the protocol's code for one that no resource can ask for.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum ResourceType {
    Topic,
    Group,
    Cluster,
    TransactionalId,
    #[serde(skip)]
    Other(i8),
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
pub enum Operation {
    Read,
    Write,
    Create,
    Delete,
    Alter,
    Describe,
    ClusterAction,
    AlterConfigs,
    DescribeConfigs,
    IdempotentWrite,
    All,
    #[serde(skip)]
    Other(i8),
}

/// It sorts so that a prefix comes just before all that it covers.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Pattern {
    pub name: String,
    pub kind: PatternType,
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum PatternType {
    Prefix,
    #[default]
    Literal,
}

impl Pattern {
    pub fn literal(name: impl Into<String>) -> Self {
        let (name, kind) = (name.into(), PatternType::Literal);
        Self { name, kind }
    }

    pub fn prefix(name: impl Into<String>) -> Self {
        let (name, kind) = (name.into(), PatternType::Prefix);
        Self { name, kind }
    }

    pub fn is_prefix(&self) -> bool {
        self.kind == PatternType::Prefix
    }

    /// True when it matches every name that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        match self.kind {
            PatternType::Prefix => other.name.starts_with(&self.name),
            PatternType::Literal => self == other,
        }
    }

    /// A name that it matches, and that no narrower pattern does.
    pub(crate) fn typical_name(&self) -> String {
        match self.kind {
            PatternType::Prefix => format!("{}\0", self.name),
            PatternType::Literal => self.name.clone(),
        }
    }
}

impl Acl {
    pub fn allows(&self) -> bool {
        self.permission == Permission::Allow
    }
}

impl fmt::Display for ResourceType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Topic => "topic",
            Self::Group => "group",
            Self::Cluster => "cluster",
            Self::TransactionalId => "transactional id",
            Self::Other(_) => "resource",
        })
    }
}

/// As a policy or a grant would write it.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let star = if self.is_prefix() { "*" } else { "" };
        write!(f, "{}{star}", self.name.escape_debug())
    }
}

impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.allows() { "allow" } else { "deny" };
        write!(f, "{verb} {:?} on {}", self.operation, self.resource)?;
        if self.resource != ResourceType::Cluster {
            write!(f, " {}", self.pattern)?;
        }
        match self.host.as_str() {
            ANY_HOST => Ok(()),
            host => write!(f, " from {}", host.escape_debug()),
        }
    }
}
