//! `topickeeper:convert`.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use topickeeper_convert::{
    Conversion, Converter, Finding, HandledKind, Request, Severity, Suggestion,
};
use topickeeper_guest_replies::converter as replies;
use topickeeper_yaml::{Edit, FieldPath, Step};

use super::{Guest, pairs};

pub(crate) struct GuestConverter {
    guest: Guest,
    kinds: Vec<HandledKind>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WitConversion {
    edits: Vec<WitEdit>,
    new_objects: Vec<String>,
    findings: Vec<WitFinding>,
    depends_on: Option<Vec<String>>,
    extra: Vec<(String, String)>,
}

#[derive(Deserialize)]
#[serde(tag = "tag", content = "val", rename_all = "lowercase")]
enum WitEdit {
    Set { path: WitPath, value: String },
    Remove(WitPath),
    Move { source: WitPath, target: WitPath },
    Copy { source: WitPath, target: WitPath },
}

type WitPath = Vec<WitStep>;

#[derive(Deserialize)]
struct WitStep {
    val: Step,
}

#[derive(Deserialize)]
struct WitFinding {
    severity: Severity,
    rule: String,
    path: WitPath,
    message: String,
    suggestion: Option<WitSuggestion>,
    extra: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct WitSuggestion {
    replacement: String,
    mechanical: bool,
}

impl GuestConverter {
    pub(crate) fn new(guest: Guest) -> Result<Self, String> {
        let kinds = lift_all(call(&guest, "describe", json!([]))?, replies::handled_kind)?;
        Ok(Self { guest, kinds })
    }
}

impl Converter for GuestConverter {
    fn kinds(&self) -> &[HandledKind] {
        &self.kinds
    }

    fn convert(&self, request: &Request) -> Result<Conversion, String> {
        let related = request
            .related
            .map(|all| all.iter().map(|o| o.to_string()).collect::<Vec<_>>());
        let request = json!({
            "object": request.object.to_string(),
            "toVersion": request.to_version,
            "purpose": request.purpose,
            "applySuggestions": request.apply_suggestions,
            "related": related,
            "unknownMarker": request.unknown_marker,
            "options": pairs(request.options),
            "extra": [],
        });
        let answer: WitConversion = call(&self.guest, "convert", json!([request]))?;
        Ok(Conversion {
            edits: lift_all(answer.edits, edit)?,
            new_objects: lift_all(answer.new_objects, |text| replies::json(&text))?,
            findings: lift_all(answer.findings, finding)?,
            depends_on: answer.depends_on,
            reasons: replies::reasons(&answer.extra)?,
        })
    }
}

fn call<T: DeserializeOwned>(guest: &Guest, name: &str, arguments: Value) -> Result<T, String> {
    let answer = guest.call(name, arguments);
    (answer.map_err(|error| error.to_string())?).map_err(replies::error)
}

fn lift_all<T, U>(items: Vec<T>, lift: impl Fn(T) -> Result<U, String>) -> Result<Vec<U>, String> {
    items.into_iter().map(lift).collect()
}

fn edit(edit: WitEdit) -> Result<Edit, String> {
    Ok(match edit {
        WitEdit::Set { path: at, value } => Edit::Set {
            path: path(at),
            value: replies::json(&value)?,
        },
        WitEdit::Remove(at) => Edit::Remove { path: path(at) },
        WitEdit::Move { source, target } => Edit::Move {
            source: path(source),
            target: path(target),
        },
        WitEdit::Copy { source, target } => Edit::Copy {
            source: path(source),
            target: path(target),
        },
    })
}

fn finding(finding: WitFinding) -> Result<Finding, String> {
    let merge = replies::merge(&finding.extra)?;
    let suggestion = |given: WitSuggestion| {
        replies::json(&given.replacement).map(|replacement| Suggestion {
            replacement,
            mechanical: given.mechanical,
            merge,
        })
    };
    Ok(replies::finding(Finding {
        severity: finding.severity,
        rule: finding.rule,
        path: path(finding.path),
        message: finding.message,
        suggestion: finding.suggestion.map(suggestion).transpose()?,
    }))
}

fn path(steps: WitPath) -> FieldPath {
    FieldPath(steps.into_iter().map(|step| step.val).collect())
}
