//! Tells templates from manifests, and finds the topics in text that cannot be parsed.

use std::collections::BTreeSet;

use serde_json::Value;
use topickeeper_core::object::GROUP;
use topickeeper_core::tenancy::scope::CLUSTER_NAMESPACE_LABEL;
use topickeeper_yaml::{Diagnostic, Object, Source, Span, split_documents};

use crate::kinds::Kind;

/// Of Go and Jinja, Jinja's statements and comments, envsubst and Flux, Kustomize, ERB, and Terraform.
const OPENERS: [&str; 7] = ["{{", "{%", "{#", "${", "$(", "<%", "%{"];

fn has_opener(text: &str) -> bool {
    OPENERS.iter().any(|opener| text.contains(opener))
}

pub(crate) fn has_actions(text: &str) -> bool {
    let mut lines = text.lines();
    lines.any(|line| !line.trim_start().starts_with('#') && has_opener(line))
}

/// An error for the first topic or policy in a template.
pub(crate) fn unrendered(source: &Source) -> Option<Diagnostic> {
    split_documents(source.text())
        .into_iter()
        .find_map(|document| {
            let (what, span) = find_ours(&source.text()[document.clone()])?;
            let span = document.start + span.start..document.start + span.end;
            Some(render_it(what).at(source, span))
        })
}

/// The same for a template that happens to be valid YAML. Annotations and the settings of modules
/// are free text, and may hold braces for good.
pub(crate) fn placeholder(source: &Source, object: &Object, kind: Kind) -> Option<Diagnostic> {
    let field_of = |parent: &str, wanted: &dyn Fn(&str) -> bool| {
        let mut fields = object.value[parent].as_object()?.iter();
        let (name, _) = fields.find(|(name, value)| wanted(name) && holds_opener(value))?;
        Some(format!("{parent}.{name}"))
    };
    let field = object
        .api_version()
        .is_some_and(has_opener)
        .then(|| "apiVersion".to_owned())
        .or_else(|| {
            field_of("metadata", &|name| {
                matches!(name, "name" | "namespace" | "labels")
            })
        })
        .or_else(|| field_of("spec", &|name| name != "modules"))?;
    Some(render_it(&format!("a {}", kind.name())).at(source, object.span(&field)))
}

fn holds_opener(value: &Value) -> bool {
    match value {
        Value::String(text) => has_opener(text),
        Value::Array(items) => items.iter().any(holds_opener),
        Value::Object(fields) => fields
            .iter()
            .any(|(key, field)| has_opener(key) || holds_opener(field)),
        _ => false,
    }
}

fn render_it(what: &str) -> Diagnostic {
    let message =
        format!("this template holds {what}, which cannot be judged until it is rendered");
    Diagnostic::error("template", message).with_help(
        "render it, as in `helm template CHART | topickeeper check -`, and leave it out here with --exclude",
    )
}

/// The `kind` of one of our resources. CRDs, roles and selectors name our kinds too, but they do so
/// indented, and with no `metadata` beside it.
fn find_ours(document: &str) -> Option<(&'static str, Span)> {
    let columns: BTreeSet<_> = fields(document, "metadata")
        .map(|field| field.column)
        .collect();
    let is_our_group = fields(document, "apiVersion").any(|field| field.value.contains(GROUP));
    fields(document, "kind").find_map(|field| {
        let is_whole = field.column == Some(0) || columns.contains(&field.column);
        let mut words = field.value.split(|c: char| !c.is_ascii_alphanumeric());
        let what = match words.find(|word| !word.is_empty()).and_then(Kind::meant_by) {
            Some(Kind::Topic) => "a KafkaTopic",
            Some(Kind::Policy) => "a KafkaTopicPolicy",
            Some(Kind::Grant) => "a KafkaTopicGrant",
            // Without the second label it is for Strimzi's User Operator.
            Some(Kind::User) if document.contains(CLUSTER_NAMESPACE_LABEL) => "a KafkaUser",
            Some(Kind::User) => return None,
            None if is_our_group && has_opener(field.value) => "what may be a KafkaTopic",
            None => return None,
        };
        is_whole.then_some((what, field.span))
    })
}

struct Field<'a> {
    /// Of a key that starts its line or its list item.
    column: Option<usize>,
    /// The rest of the line.
    value: &'a str,
    span: Span,
}

/// The first place in each line where `key` is written as a key.
fn fields<'a>(document: &'a str, key: &'a str) -> impl Iterator<Item = Field<'a>> {
    let mut next_start = 0;
    document
        .split_inclusive(['\n', '\r'])
        .filter_map(move |line| {
            let start = next_start;
            next_start += line.len();
            let (at, value) = line.match_indices(key).find_map(|(at, _)| {
                let rest = line[at + key.len()..].trim_start_matches(['"', '\'', ' ']);
                Some((at, rest.strip_prefix(':')?))
            })?;
            let before = line[..at].trim_end_matches(['"', '\'']);
            let after_action = before.rsplit_once("}}").or(before.rsplit_once("%}"));
            let indent = after_action.map_or(before, |(_, indent)| indent);
            if before.trim_start().starts_with('#') || before.ends_with(char::is_alphanumeric) {
                return None;
            }
            Some(Field {
                column: indent
                    .chars()
                    .all(|c| " \t-".contains(c))
                    .then_some(indent.len()),
                value,
                span: start + at..start + line.trim_end().len(),
            })
        })
}
