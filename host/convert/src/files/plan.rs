//! What is to be done in one document, and what is to be said about it.

use serde_json::Value;
use topickeeper_yaml::{Diagnostic, Document, Edit, FieldPath, Span};

use super::site::Site;
use super::{
    Context, ObjectReport, Offer, Seen, explanation, mentions, old_versions, overlay, retired,
};
use crate::{ConvertError, Converted, Purpose, split_api_version};

/// What became of a document. Spans count from its start.
#[derive(Default)]
pub(crate) struct Outcome {
    pub text: Option<String>,
    pub diagnostics: Vec<(Diagnostic, Span)>,
    pub objects: Vec<(ObjectReport, Span)>,
    /// Each with the span of its diagnostic.
    pub offers: Vec<(Offer, Span)>,
    pub seen: Vec<Seen>,
    /// The whole file must stay as it was.
    pub refused: bool,
    /// Something in it is left for a person.
    pub incomplete: bool,
    /// The files, by number, that must stay as they were too.
    pub held_bases: Vec<usize>,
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

    /// Reports what does not stand in the way of the other changes.
    pub(super) fn leave(&mut self, diagnostic: Diagnostic, span: Span) {
        self.incomplete |= diagnostic.is_error();
        self.diagnostics.push((diagnostic, span));
    }
}

pub(crate) fn plan(text: &str, document: &Document, context: Context) -> Plan {
    let mut plan = Plan::default();
    let objects = document.objects();
    let (operations, others): (Vec<_>, Vec<_>) = objects
        .iter()
        .map(Site::root)
        .partition(|site| site.value["op"].is_string());
    overlay::plan_operations(&operations, context, &mut plan);
    for site in others {
        let api_version = site.value["apiVersion"].as_str().unwrap_or_default();
        if context
            .marker
            .is_some_and(|marker| api_version.contains(marker))
        {
            continue;
        }
        let is_handled = context.converters.kind_of(site.value).is_some();
        if let Some(kind) = site.value["kind"].as_str().filter(|_| context.goal.explain) {
            plan.outcome.seen.push(Seen {
                api_version: api_version.into(),
                kind: kind.into(),
                is_handled,
            });
        }
        if context.purpose == Purpose::Patch && (is_handled || !context.targets.is_empty()) {
            overlay::plan_merge(&site, context, &mut plan);
        } else if is_handled {
            plan.add_object(&site, context);
        }
        if !is_handled {
            plan.name_unknown_kind(&site, context);
            overlay::plan(&site, context, &mut plan);
        }
    }
    if let Some(edit) = relabel_list(document, context) {
        let written = plan
            .uncovered(old_versions(text, context))
            .into_iter()
            .next();
        plan.covered.extend(written.clone());
        plan.add_edit(edit, written.unwrap_or_default());
    }
    for span in plan.uncovered(old_versions(text, context)) {
        let message = format!(
            "{} is named here, but not by a resource that can be converted, so it stays",
            &text[span.clone()]
        );
        let level = mentions::level(text, &span, context);
        plan.outcome
            .leave(Diagnostic::new(level, "old-version", message), span);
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

    pub(super) fn set(&mut self, site: &Site, value: impl Into<Value>) {
        let (path, value) = (site.in_document(), value.into());
        self.add_edit(Edit::Set { path, value }, site.span());
    }

    /// Those of `spans` that nothing has seen to, in the order of the text.
    fn uncovered(&mut self, mut spans: Vec<Span>) -> Vec<Span> {
        self.covered.sort_by_key(|span| span.start);
        spans.sort_by_key(|span| span.start);
        let (mut covered, mut reach) = (self.covered.iter().peekable(), 0);
        spans.retain(|span| {
            while let Some(next) = covered.next_if(|next| next.start <= span.start) {
                reach = reach.max(next.end);
            }
            span.start >= reach
        });
        spans
    }

    fn name_unknown_kind(&mut self, site: &Site, context: Context) {
        let [api_version, kind] =
            ["apiVersion", "kind"].map(|key| site.value[key].as_str().unwrap_or_default());
        let (group, _) = split_api_version(api_version);
        if let Some(meant) = context.converters.meant(group, kind) {
            let message =
                format!("no converter handles the group {group:?}, so this {kind} stays as it is");
            let problem = Diagnostic::error("unknown-group", message)
                .with_help(format!("did you mean {}?", meant.group));
            return self.outcome.leave(problem, site.child("apiVersion").span());
        }
        let problem = if let Some(successor) = retired::successor(group, kind) {
            let message = format!("Strimzi 1.0 has no {kind}, and it cannot be converted");
            Diagnostic::new(context.level_of_left(), "unknown-kind", message)
                .with_help(format!("replace it with a {successor}"))
        } else if !kind.is_empty() && context.left_behind.iter().any(|old| old == api_version) {
            let message =
                format!("no converter handles the kind {kind:?}, so it stays at {api_version}");
            Diagnostic::new(context.level_of_left(), "unknown-kind", message)
                .with_help("check its spelling, or give a converter with --module")
        } else {
            return;
        };
        self.outcome.leave(problem, site.child("kind").span());
        self.covered.push(site.child("apiVersion").span());
    }

    /// Returns the object as it will be, unless it is refused.
    pub(super) fn add_object(&mut self, site: &Site, context: Context) -> Option<Value> {
        let header = site.child("apiVersion");
        self.covered.extend([site.span(), header.span()]);
        let mut converted = match context.convert(site.value) {
            Ok(converted) => converted,
            Err(error) => {
                let mut problem = Diagnostic::error("converter", error.to_string());
                let (group, version) = split_api_version(header.value.as_str().unwrap_or_default());
                if let ConvertError::UnknownVersion { .. } = error {
                    problem.help = retired::way_from(group, version).map(Into::into);
                }
                self.outcome.report(problem, header.span());
                return None;
            }
        };
        if converted.edits.is_empty() && converted.new_objects.is_empty() {
            // At the right version, what seems to be missing may well come from a template's action.
            if let Some(marker) = context.marker {
                converted
                    .findings
                    .retain(|found| !is_open(site.value, &found.path, marker));
            }
            if !converted.is_refused() {
                return Some(converted.value);
            }
        }
        let mut report = describe(site.value, &converted);
        if context.goal.explain {
            report.explained = explanation::changes(site.value, &converted);
            let offers = converted.findings.iter().filter_map(|finding| {
                Some((
                    Offer::of(finding, &site.in_document())?,
                    site.span_of(&finding.path),
                ))
            });
            self.outcome.offers.extend(offers);
        }
        self.outcome.objects.push((report, header.span()));
        self.add_answer(site, &converted);
        if context.marker.is_some() {
            let outside_metadata = || {
                let fields = site.fields().filter(|(key, _)| *key != "metadata");
                fields
                    .map(|(key, field)| format!("{key}{}", field.value))
                    .collect()
            };
            self.depends_on
                .extend(converted.depends_on.take().unwrap_or_else(outside_metadata));
        }
        (!converted.is_refused()).then_some(converted.value)
    }

    pub(super) fn add_answer(&mut self, site: &Site, converted: &Converted) {
        let place = site.in_document();
        for finding in &converted.findings {
            self.outcome
                .report(finding.diagnostic(), site.span_of(&finding.path));
        }
        for edit in converted.steps() {
            self.add_edit(edit.under(&place), site.span_of(edit.subject()));
        }
        let new_objects = converted.new_objects.iter();
        self.new_objects
            .extend(new_objects.map(|new| (place.clone(), new.clone())));
    }
}

/// True when an action may give the field at `path`, or more of it than is written.
fn is_open(object: &Value, path: &FieldPath, marker: &str) -> bool {
    let mut value = object;
    for step in &path.0 {
        match step.get(value) {
            Some(child) if !child.is_null() => value = child,
            _ => break,
        }
    }
    match value {
        Value::String(text) => text.contains(marker),
        Value::Object(fields) => fields.keys().any(|key| key.contains(marker)),
        _ => false,
    }
}

fn describe(object: &Value, converted: &Converted) -> ObjectReport {
    let text = |field: &Value| field.as_str().map(str::to_owned);
    ObjectReport {
        kind: text(&object["kind"]).unwrap_or_default(),
        name: text(&object["metadata"]["name"]),
        namespace: text(&object["metadata"]["namespace"]),
        line: 0,
        from: text(&object["apiVersion"]).unwrap_or_default(),
        to: text(&converted.value["apiVersion"]).unwrap_or_default(),
        converted: false,
        changes: converted.steps().map(Edit::to_string).collect(),
        explained: Vec::new(),
    }
}
