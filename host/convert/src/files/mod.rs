//! Text in, new text and a report out.

mod context;
mod document;
mod explanation;
mod kustomize;
mod mentions;
mod neighbours;
mod offer;
mod overlay;
mod plan;
mod retired;
mod site;
mod substance;
mod template;

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;
use topickeeper_yaml::{Diagnostic, Source, Span, map_documents};

pub(crate) use self::context::Context;
pub use self::explanation::{Change, Seen};
pub use self::kustomize::Overlays;
pub use self::mentions::mentions_in;
pub(crate) use self::mentions::{kind_lines, old_versions};
pub use self::offer::Offer;
use self::overlay::Bases;
use crate::{Converters, Goal, Purpose};

/// Those of the files in a folder that may hold something to convert.
pub const ENDINGS: &[&str] = &[
    "yaml", "yml", "json", "tpl", "tmpl", "gotmpl", "tftpl", "j2", "jinja", "jinja2",
];

pub struct File<'a> {
    pub source: &'a Source,
    /// It is laid over a base, as a Kustomize patch is, and so gets no defaults.
    pub is_patch: bool,
    /// For a patch, the `target` that each kustomization gives it.
    pub targets: &'a [Value],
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
    /// These two are empty without [`Goal::explain`].
    #[serde(skip)]
    pub offers: Vec<Offer>,
    #[serde(skip)]
    pub seen: Vec<Seen>,
    /// The files that must stay as they are for the sake of an overlay in this one.
    #[serde(skip)]
    held_bases: Vec<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Unchanged,
    Converted,
    /// Something in it is left for a person. The rest is converted, so it may have new text.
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
    /// The same with values and reasons, under [`Goal::explain`].
    #[serde(skip)]
    pub explained: Vec<Change>,
}

/// Converts the files of one run, and gives a report for each in the same order.
pub fn convert_files(files: &[File], converters: &Converters, goal: &Goal) -> Vec<FileReport> {
    let wanted = neighbours::wanted_kinds(converters);
    let neighbours: Vec<_> = files
        .par_iter()
        .map(|file| neighbours::objects_in(file, &wanted))
        .collect();
    let in_templates = neighbours::outlines(files, &wanted, template::is_template);
    let all: Vec<_> = neighbours.iter().flatten().chain(&in_templates).collect();
    // No other object sees a template, so none could take over a value that a suggestion moves.
    let outlines = match goal.apply_suggestions {
        true => neighbours::outlines(files, &wanted, |_| true),
        false => Vec::new(),
    };
    let outlines: Vec<_> = outlines.iter().collect();
    let (left_behind, bases) = (&mentions::left_behind(converters, goal), &Bases::new(files));
    let convert = |file: &File, goal: &Goal| {
        let context = Context {
            converters,
            goal,
            purpose: if file.is_patch {
                Purpose::Patch
            } else {
                Purpose::Manifest
            },
            targets: file.targets,
            marker: None,
            nesting: 0,
            left_behind,
            neighbours: &all,
            neighbours_of_templates: if goal.apply_suggestions {
                &outlines
            } else {
                &all
            },
            bases,
        };
        convert_file(file.source, context)
    };
    let mut reports: Vec<_> = files.par_iter().map(|file| convert(file, goal)).collect();
    let overlays = |(index, report): (usize, &FileReport)| {
        report
            .held_bases
            .iter()
            .map(|&base| (base, index))
            .collect::<Vec<_>>()
    };
    let held: BTreeMap<_, _> = reports.iter().enumerate().flat_map(overlays).collect();
    for (base, overlay) in held {
        reports[base].hold_for(files[overlay].source.name());
    }
    if !goal.apply_suggestions {
        return reports;
    }
    let cautious = Goal {
        apply_suggestions: false,
        ..goal.clone()
    };
    for index in neighbours::held_back(&reports, &neighbours, converters) {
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

impl FileReport {
    /// Adds something that a person has to do, and that does not stop the rest.
    pub fn leave(&mut self, problem: Diagnostic) {
        self.diagnostics.push(problem.in_file(&self.file));
        if self.status != Status::Refused {
            self.status = Status::Incomplete;
        }
    }

    fn hold_for(&mut self, overlay: &str) {
        let message = format!(
            "this stays as it was, because converting it would change what {overlay} builds"
        );
        self.diagnostics
            .push(Diagnostic::error("overlay", message).in_file(&self.file));
        (self.status, self.text) = (Status::Refused, None);
        self.objects
            .iter_mut()
            .for_each(|object| object.converted = false);
    }
}

pub(crate) fn convert_file(source: &Source, context: Context) -> FileReport {
    let mut report = FileReport {
        file: source.name().into(),
        status: Status::Unchanged,
        text: None,
        objects: Vec::new(),
        diagnostics: Vec::new(),
        offers: Vec::new(),
        seen: Vec::new(),
        held_bases: Vec::new(),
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
        incomplete |= outcome.incomplete;
        report.held_bases.extend(outcome.held_bases);
        text += outcome.text.as_deref().unwrap_or(original);
        let moved = |inner: Span| span.start + inner.start..span.start + inner.end;
        report.seen.extend(outcome.seen);
        let placed = |(offer, at): (Offer, Span)| {
            offer.placed(source.position(moved(at).start), span.clone())
        };
        report.offers.extend(outcome.offers.into_iter().map(placed));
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
    // Text inside a string has been searched with its file.
    for mark in offer::undecided(source).filter(|_| context.nesting == 0) {
        incomplete = true;
        report.diagnostics.push(mark);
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
