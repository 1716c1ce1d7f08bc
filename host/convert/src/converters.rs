//! Picks the converter for an object, and holds its answer to the contract.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use topickeeper_yaml::{Edit, FieldPath};

use crate::allowance::Allowance;
use crate::{Converter, Finding, HandledKind, Purpose, Request, Severity};

/// What no conversion may change.
const IDENTITY: [&str; 5] = [
    "/apiVersion",
    "/kind",
    "/metadata/name",
    "/metadata/namespace",
    "/metadata/uid",
];

/// The converters in use. Of several that handle a kind, the first has it.
#[derive(Clone)]
pub struct Converters(Vec<Arc<dyn Converter>>);

/// What the user asked for.
#[derive(Debug, Clone, Default)]
pub struct Goal {
    /// Without the group. When absent, each kind goes to its newest version.
    pub version: Option<String>,
    pub apply_suggestions: bool,
    pub options: BTreeMap<String, String>,
    /// Reports also hold what a page shows: values, reasons, offers and every resource that was seen.
    pub explain: bool,
}

#[derive(Debug, Clone)]
pub struct Converted {
    /// The object after the edits. It is of no use when the conversion is refused.
    pub value: Value,
    /// Every change, the one to `apiVersion` included.
    pub edits: Vec<Edit>,
    pub new_objects: Vec<Value>,
    pub findings: Vec<Finding>,
    pub(crate) depends_on: Option<Vec<String>>,
    reasons: Vec<(usize, String)>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ConvertError {
    #[error("no converter handles {0}; give one with --module")]
    UnknownKind(String),
    #[error("{kind} has no version {version}; it has {known}")]
    UnknownVersion {
        kind: String,
        version: String,
        known: String,
    },
    #[error("the converter {0}")]
    Converter(String),
}

/// The group, which is empty for the core one, and the version.
pub fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.rsplit_once('/').unwrap_or(("", api_version))
}

impl HandledKind {
    pub fn api_version(&self, version: &str) -> String {
        if self.group.is_empty() {
            version.into()
        } else {
            format!("{}/{version}", self.group)
        }
    }
}

impl Goal {
    pub fn to(version: &str) -> Self {
        Self {
            version: Some(version.into()),
            ..Self::default()
        }
    }

    pub fn version_for<'a>(&'a self, kind: &'a HandledKind) -> &'a str {
        self.version
            .as_ref()
            .or(kind.versions.last())
            .map_or("", String::as_str)
    }
}

impl Converted {
    /// Why the edit of this number is made, if the converter says.
    pub fn reason(&self, edit: usize) -> Option<&str> {
        let later = self.reasons.partition_point(|(first, _)| *first <= edit);
        let (_, reason) = self.reasons.get(later.checked_sub(1)?)?;
        (!reason.is_empty()).then_some(reason)
    }

    /// The edits that are of use to a person.
    pub(crate) fn steps(&self) -> impl Iterator<Item = &Edit> {
        self.edits
            .iter()
            .filter(|edit| !self.only_clears_the_way(edit))
    }

    /// True for the removal of a field that is refused. That is for an API server, which cannot
    /// refuse. A person who did the same would lose the setting.
    pub(crate) fn only_clears_the_way(&self, edit: &Edit) -> bool {
        let Edit::Remove { path } = edit else {
            return false;
        };
        let mut refused = self.findings.iter().filter(|finding| {
            // A refusal of the whole spec is about none of its fields.
            finding.severity == Severity::Refuse && finding.path.0.len() > 1
        });
        refused.any(|finding| path.0.starts_with(&finding.path.0))
    }

    pub fn is_refused(&self) -> bool {
        self.findings
            .iter()
            .any(|finding| finding.severity == Severity::Refuse)
    }
}

impl Converters {
    pub fn new(converters: Vec<Arc<dyn Converter>>) -> Self {
        Self(converters)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &HandledKind> {
        self.0.iter().flat_map(|converter| converter.kinds())
    }

    pub(crate) fn kind_of(&self, object: &Value) -> Option<&HandledKind> {
        self.find(object).map(|(_, kind)| kind)
    }

    /// The kind of this name, in a group that `group` looks like a slip for.
    pub(crate) fn meant(&self, group: &str, kind: &str) -> Option<&HandledKind> {
        self.kinds().find(|known| {
            let is_near = group.len().abs_diff(known.group.len()) <= 3
                && strsim::osa_distance(&group.to_lowercase(), &known.group) <= 3;
            let is_cut_short = group.contains('.')
                && (known.group.ends_with(group) || known.group.starts_with(group));
            known.kind == kind && (is_near || is_cut_short)
        })
    }

    /// Of `others`, those that the converter of `object` wants to see.
    pub fn related<'a>(
        &self,
        object: &Value,
        others: impl IntoIterator<Item = &'a Value>,
    ) -> Vec<&'a Value> {
        let Some(own) = self.kind_of(object).filter(|own| !own.related.is_empty()) else {
            return Vec::new();
        };
        let is_related = |other: &&Value| {
            let namespaces = [object, other].map(|object| object["metadata"]["namespace"].as_str());
            own.related.iter().any(|kind| other["kind"] == *kind)
                && group_of(other) == Some(&own.group)
                && !matches!(namespaces, [Some(one), Some(another)] if one != another)
        };
        others.into_iter().filter(is_related).collect()
    }

    /// Converts one object. `related` is absent when there is no telling what else there is.
    pub fn convert(
        &self,
        object: &Value,
        goal: &Goal,
        purpose: Purpose,
        related: Option<&[&Value]>,
    ) -> Result<Converted, ConvertError> {
        self.convert_marked(object, goal, purpose, related, None)
    }

    pub(crate) fn convert_marked(
        &self,
        object: &Value,
        goal: &Goal,
        purpose: Purpose,
        related: Option<&[&Value]>,
        unknown_marker: Option<&str>,
    ) -> Result<Converted, ConvertError> {
        let [api_version, kind_name] =
            ["apiVersion", "kind"].map(|key| object[key].as_str().unwrap_or_default());
        let (converter, kind) = self
            .find(object)
            .ok_or_else(|| ConvertError::UnknownKind(format!("{kind_name} of {api_version}")))?;
        let (from, to_version) = (split_api_version(api_version).1, goal.version_for(kind));
        if let Some(version) = [from, to_version]
            .into_iter()
            .find(|&version| kind.versions.iter().all(|known| known != version))
        {
            return Err(ConvertError::UnknownVersion {
                kind: kind.kind.clone(),
                version: version.into(),
                known: kind.versions.join(", "),
            });
        }
        let request = Request {
            object,
            to_version,
            purpose,
            apply_suggestions: goal.apply_suggestions,
            related,
            unknown_marker,
            options: &goal.options,
        };
        let mut answer = converter
            .convert(&request)
            .map_err(ConvertError::Converter)?;
        let mut value = object.clone();
        let mut allowance = Allowance::default();
        for edit in &answer.edits {
            allowance
                .spend(edit, &value)
                .map_err(ConvertError::Converter)?;
            edit.apply(&mut value).map_err(|error| {
                ConvertError::Converter(format!("gave an edit that does not fit: {error}"))
            })?;
        }
        let has_changed = |field: &&&str| value.pointer(field) != object.pointer(field);
        if !answer.edits.is_empty()
            && let Some(field) = IDENTITY.iter().find(has_changed)
        {
            return Err(ConvertError::Converter(format!(
                "tried to change {}",
                field[1..].replace('/', ".")
            )));
        }
        if answer
            .new_objects
            .iter()
            .any(|new| !new["apiVersion"].is_string() || !new["kind"].is_string())
        {
            return Err(ConvertError::Converter(
                "gave a new object with no apiVersion or kind".into(),
            ));
        }
        if from != to_version {
            value["apiVersion"] = kind.api_version(to_version).into();
            let reason = "this is the version that was asked for";
            answer.reasons.push((answer.edits.len(), reason.into()));
            answer.edits.push(Edit::Set {
                path: api_version_path(),
                value: value["apiVersion"].clone(),
            });
        }
        Ok(Converted {
            value,
            edits: answer.edits,
            new_objects: answer.new_objects,
            findings: answer.findings,
            depends_on: answer.depends_on,
            reasons: answer.reasons,
        })
    }

    fn find(&self, object: &Value) -> Option<(&dyn Converter, &HandledKind)> {
        let group = group_of(object)?;
        self.0.iter().find_map(|converter| {
            let mut kinds = converter.kinds().iter();
            Some((
                converter.as_ref(),
                kinds.find(|kind| kind.group == group && object["kind"] == kind.kind)?,
            ))
        })
    }
}

fn group_of(object: &Value) -> Option<&str> {
    Some(split_api_version(object["apiVersion"].as_str()?).0)
}

fn api_version_path() -> FieldPath {
    FieldPath(vec!["apiVersion".into()])
}
