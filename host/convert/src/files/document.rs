//! Converting one document.

use serde_json::Value;
use topickeeper_manifest::{
    Diagnostic, Document, Edit, EditError, Edited, FieldPath, Object, Reader, Span, Step,
    edit_text, to_yaml,
};

use super::{Context, ObjectReport, kustomize, old_versions};
use crate::Converted;

/// What became of a document. Spans count from its start.
#[derive(Default)]
pub(crate) struct Outcome {
    pub text: Option<String>,
    pub diagnostics: Vec<(Diagnostic, Span)>,
    pub objects: Vec<(ObjectReport, Span)>,
    /// The whole file must stay as it was.
    pub refused: bool,
    /// This document of a template must stay as it was.
    pub uncertain: bool,
}

/// What the converters want done in a document.
#[derive(Default)]
pub(crate) struct Plan {
    pub outcome: Outcome,
    pub edits: Vec<Edit>,
    /// Where each of the edits starts from.
    pub edit_spans: Vec<Span>,
    /// Each with the place of the object that needs it.
    pub new_objects: Vec<(FieldPath, Value)>,
    /// The marked strings that could change the plan.
    pub depends_on: Vec<String>,
    /// The text that has been seen to, so that an old version in it needs no warning.
    pub covered: Vec<Span>,
}

impl Outcome {
    pub(super) fn report(&mut self, diagnostic: Diagnostic, span: Span) {
        self.refused |= diagnostic.is_error();
        self.diagnostics.push((diagnostic, span));
    }
}

pub(crate) fn convert(text: &str, reader: &mut Reader, context: Context) -> Outcome {
    let document = match reader.parse(text, 0..text.len()) {
        Ok(document) => document,
        Err(error) => {
            let mut outcome = Outcome::default();
            outcome.report(Diagnostic::error(error.code, error.message), error.span);
            return outcome;
        }
    };
    let mut plan = plan(text, &document, context, None);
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
            for (key, span) in document.repeated_keys() {
                plan.outcome.report(
                    Diagnostic::note("repeated-key", format!("`{key}` is given twice")),
                    span.clone(),
                );
            }
        }
    }
    plan.outcome
}

pub(crate) fn plan(
    text: &str,
    document: &Document,
    context: Context,
    marker: Option<&str>,
) -> Plan {
    let mut plan = Plan::default();
    for object in document.objects() {
        let is_unknown = marker
            .zip(object.api_version())
            .is_some_and(|(marker, version)| version.contains(marker));
        if context.converters.kind_of(&object.value).is_some() && !is_unknown {
            plan.add_object(&object, context, marker);
        } else if kustomize::is_kustomization(&object.value) {
            kustomize::plan(&object, context, &mut plan);
        } else if let (Some(kind), Some(version)) = (object.kind(), object.api_version())
            && !old_versions(version, context).is_empty()
        {
            let message =
                format!("no converter handles the kind {kind:?}, so it stays at {version}");
            plan.outcome.report(
                Diagnostic::warning("unknown-kind", message),
                object.span("kind"),
            );
            plan.covered.push(object.span("apiVersion"));
        }
    }
    if let Some(edit) = relabel_list(document, context) {
        let written = old_versions(text, context)
            .into_iter()
            .find(|span| !plan.covers(span))
            .unwrap_or_default();
        plan.covered.push(written.clone());
        plan.add_edit(edit, written);
    }
    plan.covered.sort_by_key(|span| span.start);
    for span in old_versions(text, context) {
        let nearest = plan
            .covered
            .partition_point(|covered| covered.start <= span.start);
        if !plan.covered[..nearest]
            .iter()
            .rev()
            .any(|covered| covered.contains(&span.start))
        {
            let message = format!(
                "{} is named here, but not by a resource that can be converted, so it stays",
                &text[span.clone()]
            );
            plan.outcome
                .report(Diagnostic::warning("old-version", message), span);
        }
    }
    plan
}

/// A typed list, such as a `KafkaTopicList`, has the version of its items.
fn relabel_list(document: &Document, context: Context) -> Option<Edit> {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| document.field(key));
    let item = serde_json::json!({"apiVersion": api_version, "kind": kind.as_str()?.strip_suffix("List")?});
    let kind = context.converters.kind_of(&item)?;
    let value = Value::from(kind.api_version(context.goal.version_for(kind)));
    (value != api_version).then(|| Edit::Set {
        path: FieldPath(vec!["apiVersion".into()]),
        value,
    })
}

impl Plan {
    pub(super) fn is_empty(&self) -> bool {
        self.edits.is_empty() && self.new_objects.is_empty()
    }

    pub(super) fn add_edit(&mut self, edit: Edit, span: Span) {
        self.edits.push(edit);
        self.edit_spans.push(span);
    }

    fn covers(&self, span: &Span) -> bool {
        self.covered
            .iter()
            .any(|covered| covered.contains(&span.start))
    }

    fn add_object(&mut self, object: &Object, context: Context, marker: Option<&str>) {
        let Context {
            converters,
            goal,
            purpose,
            neighbours,
            ..
        } = context;
        let header = object.span("apiVersion");
        self.covered.extend([object.span(""), header.clone()]);
        let related = neighbours.map(|all| converters.related(&object.value, all.iter().copied()));
        let converted = match converters.convert_marked(
            &object.value,
            goal,
            purpose,
            related.as_deref(),
            marker,
        ) {
            Ok(converted) => converted,
            Err(error) => {
                return self
                    .outcome
                    .report(Diagnostic::error("converter", error.to_string()), header);
            }
        };
        // At the right version, what seems to be missing may well come from a template's action.
        let rests_on_template = converted
            .depends_on
            .as_ref()
            .is_some_and(|marked| !marked.is_empty());
        if converted.edits.is_empty()
            && converted.new_objects.is_empty()
            && (rests_on_template || !converted.is_refused())
        {
            return;
        }
        for finding in &converted.findings {
            self.outcome
                .report(finding.diagnostic(), object.span_of(&finding.path));
        }
        self.outcome
            .objects
            .push((describe(object, &converted), header));
        for edit in &converted.edits {
            self.add_edit(edit.under(&object.path), object.span_of(edit.subject()));
        }
        if marker.is_some() {
            let outside_metadata = || {
                let fields = object
                    .value
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter(|(key, _)| *key != "metadata");
                fields.map(|(key, value)| format!("{key}{value}")).collect()
            };
            self.depends_on
                .extend(converted.depends_on.unwrap_or_else(outside_metadata));
        }
        self.new_objects.extend(
            converted
                .new_objects
                .into_iter()
                .map(|new| (object.path.clone(), new)),
        );
    }
}

fn describe(object: &Object, converted: &Converted) -> ObjectReport {
    ObjectReport {
        kind: object.kind().unwrap_or_default().into(),
        name: object.name().map(str::to_owned),
        namespace: object.namespace().map(str::to_owned),
        line: 0,
        from: object.api_version().unwrap_or_default().into(),
        to: converted.value["apiVersion"]
            .as_str()
            .unwrap_or_default()
            .into(),
        converted: false,
        changes: converted.edits.iter().map(Edit::to_string).collect(),
    }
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
