//! Text in, new text and a report out.

mod document;
mod kustomize;
mod mentions;
mod template;

use std::collections::HashSet;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;
use topickeeper_manifest::{Diagnostic, Reader, Source, Span, map_documents, split_documents};

pub use self::kustomize::patch_files;
pub(crate) use self::mentions::{kind_lines, old_versions};
use crate::{Converters, Goal, Purpose};

pub struct File<'a> {
    pub source: &'a Source,
    /// It is laid over a base, as a Kustomize patch is, and so gets no defaults.
    pub is_patch: bool,
}

#[derive(Debug, Clone, Serialize)]
pub struct FileReport {
    pub file: String,
    pub status: Status,
    /// The new text, when there is one.
    #[serde(skip)]
    pub text: Option<String>,
    pub objects: Vec<ObjectReport>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Unchanged,
    Converted,
    /// A template, of which the uncertain documents are left as they were. It may have new text.
    Incomplete,
    /// It is left as it was.
    Refused,
}

/// An object that needed converting.
#[derive(Debug, Clone, Serialize)]
pub struct ObjectReport {
    pub kind: String,
    pub name: Option<String>,
    pub namespace: Option<String>,
    pub line: usize,
    pub from: String,
    pub to: String,
    pub converted: bool,
    /// Each edit, in words.
    pub changes: Vec<String>,
}

/// What every step needs to know.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub converters: &'a Converters,
    pub goal: &'a Goal,
    pub purpose: Purpose,
    /// The API versions that this run leaves behind.
    pub left_behind: &'a [String],
    /// The objects of this run that some converter wants to see beside another.
    pub neighbours: Option<&'a [&'a Value]>,
}

/// Converts the files of one run, and gives a report for each in the same order.
pub fn convert_files(files: &[File], converters: &Converters, goal: &Goal) -> Vec<FileReport> {
    let wanted: HashSet<&str> = converters
        .kinds()
        .flat_map(|kind| &kind.related)
        .map(String::as_str)
        .collect();
    let neighbours: Vec<_> = files
        .par_iter()
        .map(|file| neighbours_in(file, &wanted))
        .collect();
    let all: Vec<_> = neighbours.iter().flatten().collect();
    let left_behind = &mentions::left_behind(converters, goal);
    let convert = |file: &File, goal: &Goal| {
        let purpose = if file.is_patch {
            Purpose::Patch
        } else {
            Purpose::Manifest
        };
        convert_file(
            file.source,
            Context {
                converters,
                goal,
                purpose,
                left_behind,
                neighbours: Some(&all),
            },
        )
    };
    let mut reports: Vec<_> = files.par_iter().map(|file| convert(file, goal)).collect();
    if !goal.apply_suggestions {
        return reports;
    }
    let cautious = Goal {
        apply_suggestions: false,
        ..goal.clone()
    };
    for index in held_back(&reports, &neighbours, converters) {
        let mut report = convert(&files[index], &cautious);
        if report.status == Status::Refused {
            let message =
                "suggestions are not applied here until the related resources can be converted too";
            report
                .diagnostics
                .push(Diagnostic::note("related", message).in_file(&report.file));
        }
        reports[index] = report;
    }
    reports
}

/// The files in which no suggestion may be applied. One can move a value from an object to a
/// related one, and while the one that takes it stays as it was, the one that gives must not let go.
fn held_back(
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

fn neighbours_in(file: &File, kinds: &HashSet<&str>) -> Vec<Value> {
    let text = file.source.text();
    let names_one = |part: &str| {
        kinds
            .iter()
            .any(|kind| mentions::words(part, kind).next().is_some())
    };
    let is_wanted = |part: &str| names_one(part) && !template::is_template(part);
    let mut reader = Reader::default();
    let spans = split_documents(text)
        .into_par_iter()
        .filter(|span| !file.is_patch && is_wanted(&text[span.clone()]));
    let objects = (spans.collect::<Vec<_>>().into_iter())
        .filter_map(|span| reader.parse(text, span).ok())
        .flat_map(|document| document.objects());
    objects
        .filter(|object| object.kind().is_some_and(|kind| kinds.contains(kind)))
        .map(|object| object.value)
        .collect()
}

pub(crate) fn convert_file(source: &Source, context: Context) -> FileReport {
    let mut report = FileReport {
        file: source.name().into(),
        status: Status::Unchanged,
        text: None,
        objects: Vec::new(),
        diagnostics: Vec::new(),
    };
    let mut text = String::with_capacity(source.text().len());
    let (mut refused, mut incomplete) = (false, false);
    let outcomes = map_documents(source.text(), |span, reader| {
        let original = &source.text()[span.clone()];
        let outcome = if template::is_template(original) {
            template::convert(original, reader, context)
        } else {
            document::convert(original, reader, context)
        };
        (span, original, outcome)
    });
    for (span, original, outcome) in outcomes {
        refused |= outcome.refused;
        incomplete |= outcome.uncertain;
        text += outcome.text.as_deref().unwrap_or(original);
        let moved = |inner: Span| span.start + inner.start..span.start + inner.end;
        report.diagnostics.extend(
            outcome
                .diagnostics
                .into_iter()
                .map(|(diagnostic, at)| diagnostic.at(source, moved(at))),
        );
        report.objects.extend(
            outcome
                .objects
                .into_iter()
                .map(|(object, at)| ObjectReport {
                    line: source.line_number(moved(at).start),
                    converted: outcome.text.is_some(),
                    ..object
                }),
        );
    }
    report
        .diagnostics
        .sort_by_key(|diagnostic| diagnostic.position);
    report.text = Some(text).filter(|text| !refused && text != source.text());
    report
        .objects
        .iter_mut()
        .for_each(|object| object.converted &= !refused);
    report.status = match (refused, incomplete, &report.text) {
        (true, _, _) => Status::Refused,
        (_, true, _) => Status::Incomplete,
        (_, _, Some(_)) => Status::Converted,
        (_, _, None) => Status::Unchanged,
    };
    report
}

impl Converters {
    /// False for text that surely holds nothing to convert, so that it need not even be YAML.
    pub fn may_concern(&self, text: &str) -> bool {
        let names_kind = |kind| mentions::kind_lines(text, kind).next().is_some();
        self.kinds()
            .any(|kind| text.contains(&kind.group) || names_kind(&kind.kind))
    }
}
