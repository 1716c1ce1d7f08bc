//! What a conversion does to one field, found out on an object that has nothing else.

use serde_json::{Value, json};
use topickeeper_yaml::{Diagnostic, Edit, FieldPath, Step};

use super::pointer::Pointer;
use crate::files::Context;
use crate::files::substance::substance;
use crate::{Converted, HandledKind, Purpose, Severity};

/// Stands for a value that is not known.
const ANY: &str = "(any value)";

#[derive(PartialEq)]
pub(super) enum Fate {
    Stays,
    Becomes { text: String, value: Value },
    Left(Box<Diagnostic>),
}

impl Fate {
    /// In each of `kinds`. `value` is what is written there, if that is known.
    pub(super) fn of(
        pointer: &Pointer,
        value: Option<&Value>,
        kinds: &[&HandledKind],
        context: Context,
    ) -> Self {
        let in_kind = |kind: &&HandledKind| {
            let probe = Probe { kind, context };
            let mut filters = pointer
                .filters
                .iter()
                .map(|filter| probe.fate(pointer, filter, None));
            match filters.find(|fate| *fate != Self::Stays) {
                Some(Self::Becomes { .. }) => {
                    probe.left(pointer, "picks items by a field that moves", &[])
                }
                Some(left) => left,
                None => probe.fate(pointer, &pointer.path, value),
            }
        };
        let mut fates: Vec<_> = kinds.iter().map(in_kind).collect();
        let Some(index) = fates.iter().position(|fate| *fate != Self::Stays) else {
            return Self::Stays;
        };
        if matches!(fates[index], Self::Left(_)) || fates.iter().all(|fate| *fate == fates[index]) {
            return fates.swap_remove(index);
        }
        let message = format!(
            "{} changes in a {}, but not in every kind that is selected here",
            pointer.text, kinds[index].kind
        );
        let help = "select one kind, and run this again";
        Self::Left(Box::new(
            Diagnostic::error("pointer", message).with_help(help),
        ))
    }
}

struct Probe<'a> {
    kind: &'a HandledKind,
    context: Context<'a>,
}

impl Probe<'_> {
    fn fate(&self, pointer: &Pointer, path: &FieldPath, known: Option<&Value>) -> Fate {
        let value = known.cloned().unwrap_or(ANY.into());
        // One that writes the whole spec leaves nothing of its base.
        let purpose = match known {
            Some(_) if path.0.len() == 1 => Purpose::Manifest,
            _ => Purpose::Patch,
        };
        let Some(converted) = self.convert(holding(&path.0, value.clone()), purpose) else {
            return Fate::Stays;
        };
        let mut refusals = converted
            .findings
            .iter()
            .filter(|found| found.severity == Severity::Refuse);
        let refusal = match (known, path.0.split_last()) {
            // An object with one field is refused for much that the field has no part in.
            (Some(_), Some((last, parent))) if converted.is_refused() => {
                let empty = if matches!(last, Step::Key(_)) {
                    json!({})
                } else {
                    json!([])
                };
                let anyway = self.convert(holding(parent, empty), Purpose::Patch);
                refusals.find(|found| anyway.iter().all(|anyway| !anyway.findings.contains(found)))
            }
            (None, Some((Step::Key(_), _))) => {
                refusals.find(|found| found.path == *path && found.suggestion.is_none())
            }
            _ => None,
        };
        if let (Some(refusal), Some(_)) = (refusal, known) {
            return Fate::Left(Box::new(refusal.diagnostic()));
        }
        let moved = converted
            .edits
            .iter()
            .fold(path.clone(), |at, edit| match edit {
                Edit::Move { source, target } if at.0.starts_with(&source.0) => {
                    target.join(&FieldPath(at.0[source.0.len()..].to_vec()))
                }
                _ => at,
            });
        let new = moved.get(&converted.value).filter(|_| refusal.is_none());
        if moved == *path && new == Some(&value) {
            return Fate::Stays;
        }
        let is_all_there = |new: &&Value| {
            let alone = self.object(holding(&moved.0, (*new).clone()), self.wanted());
            (known.is_some() || **new == value)
                && converted.new_objects.is_empty()
                && substance(alone) == substance(converted.value.clone())
        };
        let text = if moved == *path {
            Some(pointer.text.to_owned())
        } else {
            pointer.moved_to(&moved)
        };
        if let (Some(new), Some(text)) = (new.filter(is_all_there), text) {
            return Fate::Becomes {
                text,
                value: new.clone(),
            };
        }
        let touches = |edit: &&Edit| {
            edit.subject().0.starts_with(&path.0) || path.0.starts_with(&edit.subject().0)
        };
        let edits: Vec<_> = converted.edits.iter().filter(touches).collect();
        self.left(pointer, "points at what moves or goes", &edits)
    }

    fn left(&self, pointer: &Pointer, problem: &str, edits: &[&Edit]) -> Fate {
        let (kind, wanted) = (&self.kind.kind, self.wanted());
        let mut help =
            format!("point it at the field of a {wanted} {kind} that does the same, or remove it");
        for edit in edits {
            help += &format!("\nthe conversion will {edit}");
        }
        let message = format!(
            "{} {problem} in a {kind}, so it is left for you to convert",
            pointer.text
        );
        Fate::Left(Box::new(
            Diagnostic::error("pointer", message).with_help(help),
        ))
    }

    fn wanted(&self) -> &str {
        self.context.goal.version_for(self.kind)
    }

    fn convert(&self, content: Value, purpose: Purpose) -> Option<Converted> {
        let object = self.object(content, self.context.version_before(self.kind));
        let context = Context {
            purpose,
            marker: Some(ANY),
            ..self.context
        };
        context.convert(&object).ok()
    }

    fn object(&self, mut content: Value, version: &str) -> Value {
        content["apiVersion"] = self.kind.api_version(version).into();
        content["kind"] = self.kind.kind.as_str().into();
        content
    }
}

/// `value`, at the end of `path`.
fn holding(path: &[Step], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, step| match step {
        Step::Key(key) => json!({key: inner}),
        Step::Index(_) => json!([inner]),
    })
}
