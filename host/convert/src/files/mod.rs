//! Text in, new text and a report out.

pub(crate) mod document;
mod kustomize;
mod mentions;

use std::collections::HashSet;

use serde::Serialize;
use serde_json::Value;
use topickeeper_manifest::{Diagnostic, Reader, Source, Span, split_documents};

pub use self::kustomize::patch_files;
pub(crate) use self::mentions::{kind_lines, old_versions};
use crate::{Converters, Goal, Purpose, template};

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
        .iter()
        .map(|file| neighbours_in(file, &wanted))
        .collect();
    let all: Vec<_> = neighbours.iter().flatten().collect();
    let run = |neighbours| {
        let convert = |file: &File| {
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
                    neighbours,
                },
            )
        };
        files.iter().map(convert).collect::<Vec<_>>()
    };
    let reports = run(Some(&all));
    // A suggestion can move a value from one object to another. If the one that takes it stays as
    // it was, the one that gives it must not let go.
    let left_out = reports
        .iter()
        .zip(&neighbours)
        .filter(|(report, _)| matches!(report.status, Status::Refused | Status::Incomplete));
    let left_out: Vec<&Value> = left_out.flat_map(|(_, objects)| objects).collect();
    if !goal.apply_suggestions || left_out.is_empty() {
        return reports;
    }
    let holds_back = |objects: &[Value]| {
        objects.iter().any(|object| {
            !converters
                .related(object, left_out.iter().copied())
                .is_empty()
        })
    };
    let cautious = Goal {
        apply_suggestions: false,
        ..goal.clone()
    };
    let files = files.iter().zip(&neighbours).zip(reports);
    files.map(|((file, objects), report)| {
        if report.text.is_none() || !holds_back(objects) {
            return report;
        }
        let context = Context { converters, goal: &cautious, purpose: Purpose::Manifest, neighbours: Some(&all) };
        let mut report = convert_file(file.source, context);
        if report.status == Status::Refused {
            let message = "suggestions are not applied here until the related resources can be converted too";
            report.diagnostics.push(Diagnostic::note("related", message).in_file(file.source.name()));
        }
        report
    })
    .collect()
}

fn neighbours_in(file: &File, kinds: &HashSet<&str>) -> Vec<Value> {
    let text = file.source.text();
    let names_one = |part: &str| {
        kinds
            .iter()
            .any(|kind| mentions::words(part, kind).next().is_some())
    };
    let mut reader = Reader::default();
    let spans = split_documents(text)
        .into_iter()
        .filter(|span| !file.is_patch && names_one(&text[span.clone()]));
    let objects = spans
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
    let (mut text, mut reader) = (String::new(), Reader::default());
    let (mut refused, mut incomplete) = (false, false);
    let documents = split_documents(source.text());
    for span in &documents {
        let original = &source.text()[span.clone()];
        let outcome = if template::is_template(original) {
            template::convert(original, &mut reader, context)
        } else {
            document::convert(original, &mut reader, context)
        };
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
                    line: source.position(moved(at).start).line,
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
