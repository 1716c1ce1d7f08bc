//! Converting one document.

use serde_json::Value;
use topickeeper_yaml::{
    Diagnostic, Document, Edit, EditError, Edited, FieldPath, Reader, Step, edit_text,
    repeated_key, to_yaml,
};

use super::Context;
use super::plan::{Outcome, Plan, plan};

pub(crate) fn convert(text: &str, reader: &mut Reader, context: Context) -> Outcome {
    let document = match reader.parse(text, 0..text.len()) {
        Ok(document) => document,
        Err(error) => {
            let mut outcome = Outcome::default();
            outcome.report(Diagnostic::error(error.code, error.message), error.span);
            return outcome;
        }
    };
    let mut plan = plan(text, &document, context);
    for (key, span) in document.repeated_keys() {
        plan.outcome.report(repeated_key(key), span.clone());
    }
    if plan.outcome.refused || plan.is_empty() {
        return plan.outcome;
    }
    let start = plan.edit_spans.first().cloned().unwrap_or_default();
    match rewrite(text, &document, &plan) {
        Ok(edited) => {
            if edited.expanded_aliases {
                let message = "an alias in this document is written out, because what it shared is no longer the same everywhere";
                plan.outcome
                    .report(Diagnostic::note("alias", message), start);
            }
            plan.outcome.text = Some(edited.text);
        }
        Err(error) => {
            let steps: Vec<_> = plan.edits.iter().map(Edit::to_string).collect();
            let help = format!(
                "simplify the YAML here, or make these changes by hand:\n{}",
                steps.join("\n")
            );
            plan.outcome.report(
                Diagnostic::error("cannot-edit", error.to_string()).with_help(help),
                start,
            );
        }
    }
    plan.outcome
}

/// Carries out a plan. A new object joins the list that holds its owner, or else follows the document.
pub(crate) fn rewrite(text: &str, document: &Document, plan: &Plan) -> Result<Edited, EditError> {
    let mut edits = plan.edits.clone();
    let mut following = Vec::new();
    let mut data = if plan.new_objects.is_empty() {
        Value::Null
    } else {
        document.value()
    };
    for (owner, value) in &plan.new_objects {
        let Some((Step::Index(_), list)) = owner.0.split_last() else {
            following.push(value);
            continue;
        };
        let list = FieldPath(list.to_vec());
        let length = list
            .get(&data)
            .and_then(Value::as_array)
            .map_or(0, Vec::len);
        let append = Edit::Set {
            path: list.child(length),
            value: value.clone(),
        };
        append.apply(&mut data)?;
        edits.push(append);
    }
    let mut edited = edit_text(text, document, &edits)?;
    if !following.is_empty() {
        edited.text = with_following(&edited.text, &following);
    }
    Ok(edited)
}

fn with_following(text: &str, objects: &[&Value]) -> String {
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let own_break = if text.ends_with('\n') { "" } else { newline };
    if serde_json::from_str::<serde::de::IgnoredAny>(text).is_err() {
        let documents: String = objects
            .iter()
            .map(|object| format!("---\n{}", to_yaml(object)))
            .collect();
        return [text, own_break, &documents.replace('\n', newline)].concat();
    }
    // A JSON file holds one value, so it becomes a List.
    let items: String = objects
        .iter()
        .map(|object| format!(",\n{object:#}"))
        .collect();
    let opening = "{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [";
    [
        opening,
        newline,
        text.trim_end(),
        &items.replace('\n', newline),
        newline,
        "]}",
        newline,
    ]
    .concat()
}
