//! A KafkaTopicPolicy, read from its JSON.

mod pattern;
mod spec;
mod status;
mod units;
mod users;
mod validation;

use serde_json::{Value, json};

pub(crate) use self::pattern::TopicPattern;
pub use self::spec::{Deletion, Exception, Mode, ModuleEntry, PolicySpec, Quota};
pub use self::status::{AuditStatus, AuditedRule, ModuleStatus, PolicyStatus, TenantUsage};
pub use self::units::{Bytes, Delay};
pub use self::users::{Login, UserQuotas, UsersSpec};
use super::territory;
use crate::modules::ModuleSpec;
use crate::object::{Key, Kind, Metadata, Problem, Resource, check_size, read_field};

/// Stands for the governed namespace in `topicNamePrefix`.
pub(super) const PLACEHOLDER: &str = "{namespace}";

#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    pub metadata: Metadata,
    /// The fields that could be read.
    pub spec: PolicySpec,
    /// What is wrong with it whatever other policies say. Any entry makes it invalid.
    pub problems: Vec<Problem>,
    /// Fields of `spec` that this release does not know, and so does not enforce.
    pub unknown_fields: Vec<String>,
    pub status: PolicyStatus,
}

impl Resource for Policy {
    const KIND: Kind = Kind::Policy;
    type Status = PolicyStatus;

    fn from_json(object: &Value) -> Result<Self, Problem> {
        Self::from_json(object)
    }

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn status(&self) -> &PolicyStatus {
        &self.status
    }
}

impl Policy {
    /// Reads a KafkaTopicPolicy. Only unusable metadata is an error.
    pub fn from_json(object: &Value) -> Result<Self, Problem> {
        let (metadata, excess) = Metadata::from_object(object)?;
        let mut problems: Vec<_> = excess.into_iter().collect();
        let mut readable = serde_json::Map::new();
        // Field by field, so that one bad field does not hide whom the policy protects.
        match &object["spec"] {
            Value::Null => {}
            Value::Object(fields) => {
                for (name, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
                    let read = check_size(value, &format!("spec.{name}"))
                        .and_then(|()| read_field::<PolicySpec>(&json!({ name: value }), "spec"));
                    let value = match read {
                        Ok(_) => Some((name.as_str(), value.clone())),
                        Err(problem) => {
                            problems.push(problem);
                            safest_reading(name)
                        }
                    };
                    readable.extend(value.map(|(name, value)| (name.to_owned(), value)));
                }
            }
            _ => problems.push(Problem::new("spec", "must be a mapping")),
        }
        if problems
            .iter()
            .any(|p| p.field.starts_with("spec.deletion"))
        {
            readable.insert("deletion".into(), json!("Retain"));
        }
        let readable = Value::Object(readable);
        let spec: PolicySpec = read_field(&readable, "spec")?;
        problems.extend(validation::problems(&spec));
        let known = json!(spec);
        let names = readable.as_object().into_iter().flat_map(|f| f.keys());
        Ok(Self {
            metadata,
            unknown_fields: names.filter(|n| known[n].is_null()).cloned().collect(),
            spec,
            problems,
            status: read_field(&object["status"], "status").unwrap_or_default(),
        })
    }

    pub fn key(&self) -> Key {
        self.metadata.key()
    }

    /// Its modules whose source can be read, with their entries.
    pub fn modules(&self) -> impl Iterator<Item = (&ModuleEntry, ModuleSpec)> {
        self.spec.modules.iter().flatten().filter_map(|entry| {
            let spec = ModuleSpec {
                source: entry.source.parse().ok()?,
                sha256: entry.sha256.as_ref().map(|hex| hex.to_lowercase()),
                settings: json!(entry.settings.clone().unwrap_or_default()).to_string(),
            };
            Some((entry, spec))
        })
    }

    /// What its author should know, whatever other policies say.
    pub(super) fn warnings(&self) -> Vec<Problem> {
        let unknown = self.unknown_fields.iter().map(|name| {
            let message = "this release does not know the field, and does not enforce it";
            Problem::new(format!("spec.{name}"), message)
        });
        let nesting = territory::nests_by_itself(self).then(|| {
            let message = "one namespace's prefix can lie inside another's, as for team and \
                           team-a; put '.' or '_' after {namespace}";
            Problem::new("spec.topicNamePrefix", message)
        });
        unknown.chain(nesting).collect()
    }

    /// True when some of its refusals are only warnings.
    pub fn audits(&self) -> bool {
        let mut modules = self.spec.modules.iter().flatten();
        self.mode() == Mode::Audit || modules.any(|entry| entry.mode == Some(Mode::Audit))
    }

    /// The names and globs that it governs. One that lists none governs its own namespace.
    pub(super) fn namespaces(&self) -> &[String] {
        let own = std::slice::from_ref(&self.metadata.namespace);
        self.spec.namespaces.as_deref().unwrap_or(own)
    }

    pub(super) fn prefix_for(&self, namespace: &str) -> Option<String> {
        let template = self.spec.topic_name_prefix.as_ref()?;
        Some(template.replace(PLACEHOLDER, namespace))
    }

    pub(super) fn mode(&self) -> Mode {
        self.spec.mode.unwrap_or_default()
    }
}

/// An unreadable list of namespaces could have named any of them.
fn safest_reading(field: &str) -> Option<(&str, Value)> {
    (field == "namespaces").then(|| (field, json!(["*"])))
}
