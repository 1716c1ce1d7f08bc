//! Helm templates. A document is converted when no value and no branch could make the result
//! wrong. Otherwise it stays as it is, and what remains to do is listed by line.

mod actions;
mod branches;
mod lines;
mod mask;

use serde_json::Value;
use topickeeper_manifest::{Diagnostic, Document, Edit, Reader, Span};

use self::branches::{Branch, omissions};
use self::mask::{MARKER, Masked};
use crate::files::document::{self, Outcome, Plan, plan, rewrite};
use crate::files::{Context, kind_lines, old_versions};

/// Each branch costs a conversion, and each action a look at its line.
const MAX_BRANCHES: usize = 200;
const MAX_ACTIONS: usize = 5000;

pub(crate) fn is_template(text: &str) -> bool {
    text.contains("{{")
}

pub(crate) fn convert(text: &str, reader: &mut Reader, context: Context) -> Outcome {
    // No other object sees this one, so none could take over a value from it.
    let neighbours = context
        .neighbours
        .filter(|_| !context.goal.apply_suggestions);
    let context = Context {
        neighbours,
        ..context
    };
    let masked = (text.matches("{{").count() <= MAX_ACTIONS)
        .then(|| Masked::new(text))
        .flatten();
    let parsed = masked.and_then(|masked| {
        Some((
            reader.parse(&masked.text, 0..masked.text.len()).ok()?,
            masked,
        ))
    });
    let Some((document, masked)) = parsed else {
        // The braces may be mere text, as in an alert rule.
        let is_plain = reader.parse(text, 0..text.len()).is_ok();
        return if is_plain {
            document::convert(text, reader, context)
        } else {
            list_unread(text, context)
        };
    };
    let mut plan = plan(&masked.text, &document, context, Some(MARKER));
    let mut doubts: Vec<_> = plan
        .depends_on
        .iter()
        .flat_map(|marked| masked.actions_in(marked))
        .map(|span| (span, "the conversion depends on what this gives"))
        .collect();
    let mut edited = None;
    if doubts.is_empty() && !plan.outcome.refused && !plan.is_empty() {
        match verified(&masked, &document, &plan, context) {
            Ok(text) => edited = Some(text),
            Err(doubt) => doubts.push(doubt),
        }
    }
    if !doubts.is_empty() {
        list_edits(&mut plan);
    }
    let mut outcome = restore(plan.outcome, &masked);
    outcome.text = edited;
    for (key, span) in document.repeated_keys() {
        if key == "apiVersion"
            && doubts.is_empty()
            && !old_versions(outcome.text.as_deref().unwrap_or(text), context).is_empty()
        {
            doubts.push((
                masked.original_span(span.clone()),
                "the template chooses between API versions",
            ));
        }
    }
    doubts.sort_by_key(|(span, _)| span.start);
    doubts.dedup();
    if !doubts.is_empty() {
        (outcome.text, outcome.refused, outcome.uncertain) = (None, false, true);
    }
    for (span, doubt) in doubts {
        outcome.diagnostics.push((
            Diagnostic::error(
                "template",
                format!("{doubt}, so this document is left for you to convert"),
            ),
            span,
        ));
    }
    list_hidden(text, &masked, &document, context, &mut outcome);
    outcome
}

/// The edited template, if it is right whichever branches are taken.
fn verified(
    masked: &Masked,
    document: &Document,
    plan: &Plan,
    context: Context,
) -> Result<String, (Span, &'static str)> {
    let first_edit = masked.original_span(plan.edit_spans.first().cloned().unwrap_or_default());
    if let Some(span) = lines::stray_control(masked.original) {
        return Err((
            span,
            "this shares its line with text, and its branch runs over several",
        ));
    }
    if let Some(span) = lines::pulling_trim(masked.original) {
        return Err((span, "the `-}}` of this moves the next line"));
    }
    let branches = masked.branches();
    if branches.len() > MAX_BRANCHES {
        return Err((
            first_edit,
            "the template has more than the limit of 200 branches",
        ));
    }
    if let (Some(&branch), false) = (branches.first(), plan.new_objects.is_empty()) {
        return Err((
            masked.branch_span(branch),
            "a new object is needed, perhaps only when this holds",
        ));
    }
    let edited = rewrite(&masked.text, document, plan)
        .ok()
        .filter(|edited| !edited.expanded_aliases);
    let edited = edited
        .ok_or((
            first_edit.clone(),
            "an alias or a repeated key is in the way of the changes",
        ))?
        .text;
    if let Some(span) = masked.displaced_action(&edited) {
        return Err((
            span,
            "the changes would remove this, or move it to another branch or indentation",
        ));
    }
    let mut omissions = omissions(&branches).into_iter();
    if let Some(omitted) = omissions.find(|omitted| !agrees(masked, &edited, omitted, context)) {
        let span = omitted
            .first()
            .map_or(first_edit, |&branch| masked.branch_span(branch));
        return Err((span, "the conversion depends on whether this holds"));
    }
    let template = masked.unmask(&edited);
    match lines::pulling_trim(&template) {
        Some(_) => Err((
            first_edit,
            "after the changes, a `-}}` would move the next line",
        )),
        None => Ok(template),
    }
}

/// True when converting without the branches gives what the edited text gives without them.
fn agrees(masked: &Masked, edited: &str, omitted: &[Branch], context: Context) -> bool {
    let before = masked.without(&masked.text, omitted);
    let (Ok(document), Ok(after)) = (
        Document::parse(&before),
        Document::parse(&masked.without(edited, omitted)),
    ) else {
        return false;
    };
    let plan = plan(&before, &document, context, Some(MARKER));
    let mut expected = document.value();
    let is_certain = plan
        .depends_on
        .iter()
        .all(|marked| !marked.contains(MARKER));
    let needs_person = plan
        .outcome
        .diagnostics
        .iter()
        .any(|(diagnostic, _)| diagnostic.is_error() && diagnostic.code != "no-spec");
    is_certain
        && !needs_person
        && plan
            .edits
            .iter()
            .all(|edit| edit.apply(&mut expected).is_ok())
        && substance(expected) == substance(after.value())
}

/// A value without its nulls and empty mappings, which is what a branch not taken leaves behind.
fn substance(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(substance).collect(),
        Value::Object(fields) => {
            let fields = fields
                .into_iter()
                .map(|(key, value)| (key, substance(value)));
            let fields: serde_json::Map<_, _> =
                fields.filter(|(_, value)| !value.is_null()).collect();
            if fields.is_empty() {
                Value::Null
            } else {
                fields.into()
            }
        }
        scalar => scalar,
    }
}

/// Turns the plan into a list of things to do. Its notes would claim that they are done.
fn list_edits(plan: &mut Plan) {
    plan.outcome
        .diagnostics
        .retain(|(diagnostic, _)| diagnostic.is_error());
    for (edit, span) in plan.edits.iter().zip(&plan.edit_spans) {
        let step = match edit {
            Edit::Set { value, .. } => format!("{edit} to {value}"),
            _ => edit.to_string(),
        };
        plan.outcome.diagnostics.push((
            Diagnostic::note("to-do", format!("going by what is written here: {step}")),
            span.clone(),
        ));
    }
}

/// Takes the markers out of everything that is said about the document.
fn restore(mut outcome: Outcome, masked: &Masked) -> Outcome {
    let unmask = |text: &mut String| *text = masked.unmask_words(text);
    for (diagnostic, span) in &mut outcome.diagnostics {
        std::iter::once(&mut diagnostic.message)
            .chain(&mut diagnostic.help)
            .for_each(unmask);
        *span = masked.original_span(span.clone());
    }
    for (object, span) in &mut outcome.objects {
        object
            .changes
            .iter_mut()
            .chain(&mut object.name)
            .chain(&mut object.namespace)
            .for_each(unmask);
        *span = masked.original_span(span.clone());
    }
    outcome
}

/// Points out the versions that the converter never saw, because an action holds or gives them.
fn list_hidden(
    text: &str,
    masked: &Masked,
    document: &Document,
    context: Context,
    outcome: &mut Outcome,
) {
    let actions = masked.actions_in(&masked.text);
    let hidden = old_versions(text, context)
        .into_iter()
        .filter(|span| actions.iter().any(|action| action.contains(&span.start)));
    for span in hidden {
        let message = format!(
            "{} is named inside a template action, so it stays",
            &text[span.clone()]
        );
        outcome
            .diagnostics
            .push((Diagnostic::warning("template", message), span));
    }
    for object in document.objects() {
        let is_handled = context
            .converters
            .kinds()
            .any(|kind| object.kind() == Some(&kind.kind));
        let [unknown_version, unknown_kind] = [object.api_version(), object.kind()]
            .map(|field| field.is_none_or(|text| text.contains(MARKER)));
        if is_handled && unknown_version && !unknown_kind {
            let message = "the template gives this resource its version, so it is not converted; render the chart and check the result";
            outcome.diagnostics.push((
                Diagnostic::warning("template", message),
                masked.original_span(object.span("kind")),
            ));
        }
    }
}

/// For a template that is not YAML even with its actions masked.
fn list_unread(text: &str, context: Context) -> Outcome {
    let mut outcome = Outcome::default();
    for span in old_versions(text, context) {
        let message = "this template cannot be read as YAML, so it is left for you to convert";
        outcome
            .diagnostics
            .push((Diagnostic::error("template", message), span));
        outcome.uncertain = true;
    }
    let unversioned = context
        .converters
        .kinds()
        .filter(|kind| !text.contains(&format!("{}/v", kind.group)));
    for span in unversioned.flat_map(|kind| kind_lines(text, &kind.kind)) {
        let message = "this template cannot be read as YAML; render the chart and check the result";
        outcome
            .diagnostics
            .push((Diagnostic::warning("template", message), span));
    }
    outcome
}
