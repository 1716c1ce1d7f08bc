//! The objects of a run that a converter wants to see beside another.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use topickeeper_yaml::{Reader, split_documents};

use super::{File, FileReport, Status, kind_lines, mentions, template};
use crate::{Converters, HandledKind};

pub(super) fn wanted_kinds(converters: &Converters) -> Vec<&HandledKind> {
    let is_wanted = |kind: &&HandledKind| {
        let mut others = converters.kinds();
        others.any(|other| other.group == kind.group && other.related.contains(&kind.kind))
    };
    converters.kinds().filter(is_wanted).collect()
}

/// The objects of these kinds, outside templates and patches.
pub(super) fn objects_in(file: &File, kinds: &[&HandledKind]) -> Vec<Value> {
    if file.is_patch {
        return Vec::new();
    }
    let text = file.source.text();
    let kinds: Vec<_> = kinds
        .iter()
        .map(|kind| kind.kind.as_str())
        .filter(|kind| text.contains(kind))
        .collect();
    if kinds.is_empty() {
        return Vec::new();
    }
    let is_wanted = |part: &str| {
        kinds
            .iter()
            .any(|kind| mentions::words(part, kind).next().is_some())
            && !template::is_template(part)
    };
    let mut reader = Reader::default();
    split_documents(text)
        .into_iter()
        .filter(|span| is_wanted(&text[span.clone()]))
        .filter_map(|span| reader.parse(text, span).ok())
        .flat_map(|document| document.objects())
        .filter(|object| object.kind().is_some_and(|kind| kinds.contains(&kind)))
        .map(|object| object.value)
        .collect()
}

/// A nameless object for each of the kinds that some part of the files holds. It tells a converter
/// that there is one, where it can neither read that one nor hand a value to it.
pub(super) fn outlines(
    files: &[File],
    kinds: &[&HandledKind],
    is_part: fn(&str) -> bool,
) -> Vec<Value> {
    let mut found = BTreeMap::new();
    for text in files
        .iter()
        .map(|file| file.source.text())
        .filter(|text| is_part(text))
    {
        let parts = split_documents(text).into_iter().map(|span| &text[span]);
        for part in parts.filter(|part| is_part(part)) {
            for kind in kinds
                .iter()
                .filter(|kind| kind_lines(part, &kind.kind).next().is_some())
            {
                found.insert(&kind.kind, kind);
            }
        }
    }
    let outline = |kind: &&HandledKind| {
        let version = kind.versions.last().map_or("", String::as_str);
        json!({"apiVersion": kind.api_version(version), "kind": kind.kind, "metadata": {}})
    };
    found.into_values().map(outline).collect()
}

/// The files in which no suggestion may be applied. One can move a value from an object to a
/// related one, and while the one that takes it stays as it was, the one that gives must not let go.
pub(super) fn held_back(
    reports: &[FileReport],
    neighbours: &[Vec<Value>],
    converters: &Converters,
) -> Vec<usize> {
    let is_left_out =
        |&index: &usize| matches!(reports[index].status, Status::Refused | Status::Incomplete);
    let (mut blocking, mut free): (Vec<_>, Vec<_>) = (0..reports.len())
        .filter(|&index| !neighbours[index].is_empty())
        .partition(is_left_out);
    let mut held = Vec::new();
    while let Some(blocker) = blocking.pop() {
        let depends = |object| !converters.related(object, &neighbours[blocker]).is_empty();
        for index in free.extract_if(.., |index| neighbours[*index].iter().any(depends)) {
            blocking.push(index);
            held.push(index);
        }
    }
    held
}
