//! The host's view of a converter. These types mirror `wit/convert/convert.wit`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use topickeeper_yaml::{Diagnostic, Edit, FieldPath, Level, to_yaml};

/// A loaded `topickeeper:convert` component. Calls block until it returns or meets a limit.
pub trait Converter: Send + Sync {
    fn kinds(&self) -> &[HandledKind];

    /// The error completes the sentence "The converter ...".
    fn convert(&self, request: &Request) -> Result<Conversion, String>;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HandledKind {
    pub group: String,
    pub kind: String,
    /// Oldest first. The last one is the default.
    pub versions: Vec<String>,
    /// Kinds of the same group that the converter wants to see beside this one.
    pub related: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Purpose {
    /// A whole object, in a file or in a cluster.
    Manifest,
    /// A part of an object, which must get no defaults.
    Patch,
    /// An object that the API server is waiting for, and which cannot be refused.
    Serve,
}

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Request<'a> {
    pub object: &'a Value,
    pub to_version: &'a str,
    pub purpose: Purpose,
    pub apply_suggestions: bool,
    pub related: Option<&'a [&'a Value]>,
    pub unknown_marker: Option<&'a str>,
    pub options: &'a BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conversion {
    pub edits: Vec<Edit>,
    pub new_objects: Vec<Value>,
    pub findings: Vec<Finding>,
    /// For a template, the marked strings that could change this answer, if the converter can tell.
    pub depends_on: Option<Vec<String>>,
    /// Each explains the edits from the one of its number up to the next reason.
    #[serde(default)]
    pub reasons: Vec<(usize, String)>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub rule: String,
    pub path: FieldPath,
    pub message: String,
    pub suggestion: Option<Suggestion>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Refuse,
    Warn,
    Note,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
pub struct Suggestion {
    pub replacement: Value,
    pub mechanical: bool,
    #[serde(default)]
    pub merge: Option<Merge>,
}

/// How to work a suggestion into the object as it was given.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Merge {
    pub edits: Vec<Edit>,
    /// What a person must still see to.
    pub to_decide: Vec<String>,
}

impl Finding {
    /// The finding as it is shown, with no place yet.
    pub fn diagnostic(&self) -> Diagnostic {
        let level = match self.severity {
            Severity::Refuse => Level::Error,
            Severity::Warn => Level::Warning,
            Severity::Note => Level::Note,
        };
        let diagnostic = Diagnostic::new(level, &self.rule, &self.message);
        let Some(Suggestion {
            replacement,
            mechanical,
            ..
        }) = &self.suggestion
        else {
            return diagnostic;
        };
        let place = match replacement["kind"].as_str() {
            Some(kind) => format!("in a {kind}"),
            None => "merged into the resource, without the fields that they replace".into(),
        };
        let lead = match mechanical {
            true => format!(
                "use these fields, {place} (`convert-file --apply-suggestions` does it for you):"
            ),
            false => format!("start from these fields, {place}:"),
        };
        diagnostic.with_help(format!("{lead}\n{}", to_yaml(replacement)))
    }
}
