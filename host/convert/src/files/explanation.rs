//! What a page shows beside a result. It holds values, which may be secret, so no report prints it.

use serde::Serialize;
use serde_json::Value;
use topickeeper_yaml::{Edit, printable};

use crate::Converted;

const MOST_CHARACTERS: usize = 160;

/// One edit, with its values as JSON, cut short.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    /// `set`, `remove`, `move` or `copy`.
    pub verb: &'static str,
    pub path: String,
    pub target: Option<String>,
    /// What was at `path`.
    pub old: Option<String>,
    /// What is set there.
    pub new: Option<String>,
    pub reason: Option<String>,
}

/// A resource that was read, whether or not it needed converting.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Seen {
    pub api_version: String,
    pub kind: String,
    /// Some converter knows its group and kind.
    pub is_handled: bool,
}

pub(super) fn changes(object: &Value, converted: &Converted) -> Vec<Change> {
    let mut object = object.clone();
    let mut changes = Vec::new();
    for (number, edit) in converted.edits.iter().enumerate() {
        let (verb, target, new) = match edit {
            Edit::Set { value, .. } => ("set", None, Some(value)),
            Edit::Remove { .. } => ("remove", None, None),
            Edit::Move { target, .. } => ("move", Some(target), None),
            Edit::Copy { target, .. } => ("copy", Some(target), None),
        };
        if !converted.only_clears_the_way(edit) {
            changes.push(Change {
                verb,
                path: edit.subject().to_string(),
                target: target.map(ToString::to_string),
                old: edit.subject().get(&object).map(short),
                new: new.map(short),
                reason: converted.reason(number).map(Into::into),
            });
        }
        // They have all been applied once already.
        let _ = edit.apply(&mut object);
    }
    changes
}

fn short(value: &Value) -> String {
    let text = printable(&value.to_string());
    match text.char_indices().nth(MOST_CHARACTERS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}

impl Change {
    pub(super) fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let optional = [&mut self.target, &mut self.old, &mut self.new];
        optional.into_iter().flatten().chain([&mut self.path])
    }
}
