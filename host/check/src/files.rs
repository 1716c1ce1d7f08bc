//! Reads the files of a repository, of which many are templates, patches or none of our business.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use topickeeper_core::object::GROUP;
use topickeeper_core::tenancy::scope::CLUSTER_NAMESPACE_LABEL;
use topickeeper_yaml::{Diagnostic, FieldPath, Object, Source, Span, split_documents};

use crate::kinds::{Kind, intended_kind};
use crate::remarks::locate;
use crate::{configs, templates};

/// A file, and what the files around it say of it.
pub struct File {
    pub source: Source,
    /// False when it was only found in a folder, where any kind of YAML is to be expected.
    pub is_named: bool,
    /// Kustomize lays it over other resources.
    pub is_patch: bool,
    /// One for each way in which Kustomize builds it.
    pub placements: Vec<Placement>,
}

/// What kustomizations do to each resource below them.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Placement {
    /// Names the outermost kustomization.
    build: String,
    namespace: Option<String>,
    labels: BTreeMap<String, String>,
    prefix: String,
    suffix: String,
}

/// Files that are applied together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Unit<'a> {
    Build(&'a str),
    Folder(&'a str),
}

impl Placement {
    pub fn new(build: String) -> Self {
        Self {
            build,
            ..Self::default()
        }
    }

    /// The placement below one more kustomization. The outer ones have the last word.
    pub fn below(&self, kustomization: &Value) -> Self {
        let text = |field: &str| {
            kustomization[field]
                .as_str()
                .filter(|text| !text.is_empty())
        };
        let listed = kustomization["labels"].as_array().into_iter().flatten();
        let maps = listed
            .map(|entry| &entry["pairs"])
            .chain([&kustomization["commonLabels"]]);
        let own = maps.filter_map(Value::as_object).flatten();
        let own = own.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())));
        Self {
            build: self.build.clone(),
            namespace: self
                .namespace
                .as_deref()
                .or(text("namespace"))
                .map(Into::into),
            labels: own.chain(self.labels.clone()).collect(),
            prefix: [&self.prefix, text("namePrefix").unwrap_or_default()].concat(),
            suffix: [text("nameSuffix").unwrap_or_default(), &self.suffix].concat(),
        }
    }

    fn apply(&self, mut object: Object) -> Object {
        let Some(Value::Object(metadata)) = object.value.get_mut("metadata") else {
            return object;
        };
        if let Some(Value::String(name)) = metadata.get_mut("name") {
            *name = format!("{}{name}{}", self.prefix, self.suffix);
        }
        if let Some(namespace) = &self.namespace {
            metadata.insert("namespace".into(), namespace.as_str().into());
        }
        let labels = metadata.entry("labels").or_insert(Value::Null);
        if labels.is_null() {
            *labels = Map::new().into();
        }
        if let Value::Object(labels) = labels {
            let added = self.labels.iter();
            labels.extend(added.map(|(key, value)| (key.clone(), value.as_str().into())));
        }
        object
    }
}

impl From<Source> for File {
    fn from(source: Source) -> Self {
        Self {
            source,
            is_named: true,
            is_patch: false,
            placements: Vec::new(),
        }
    }
}

impl File {
    /// False for a file that cannot bear on a verdict, which saves parsing it.
    pub fn may_matter(&self) -> bool {
        let text = self.source.text();
        self.is_named
            || may_hide_ours(text)
            || text.contains("strimzi")
            || text.contains("binaryData")
    }

    /// What `take` makes of each object as it would be applied, and what keeps one from being seen.
    /// The span is as for [`Source::read_each`].
    pub fn read_each<'a, T: Send>(
        &'a self,
        take: impl Fn(Object, Option<Span>, Unit<'a>) -> T + Sync,
    ) -> (Vec<T>, Vec<Diagnostic>) {
        let source = &self.source;
        let folder = source.name().trim_start_matches("./").rsplit_once('/');
        let folder = Unit::Folder(folder.map_or("", |(folder, _)| folder));
        let (read, problems) = source.read_each(|object, document| {
            let found = match intended_kind(&object) {
                Some(kind) if self.is_patch => return (Vec::new(), patch(source, &object, kind)),
                Some(kind) => match templates::placeholder(source, &object, kind) {
                    Some(unrendered) => return (Vec::new(), vec![unrendered]),
                    None => Vec::new(),
                },
                None if self.is_patch => return (Vec::new(), Vec::new()),
                None => embedded(source, &object).into_iter().collect(),
            };
            if self.placements.is_empty() {
                return (vec![take(object, document, folder)], found);
            }
            let placed = self.placements.iter().map(|placement| {
                let unit = Unit::Build(&placement.build);
                take(placement.apply(object.clone()), document.clone(), unit)
            });
            (placed.collect(), found)
        });
        let mut diagnostics = match self.sift(problems) {
            Sifted::Template => {
                return (
                    Vec::new(),
                    templates::unrendered(source).into_iter().collect(),
                );
            }
            Sifted::Ours(problems) => problems,
        };
        let mut taken = Vec::new();
        for (objects, found) in read {
            taken.extend(objects);
            diagnostics.extend(found);
        }
        (taken, diagnostics)
    }

    /// Keeps the reader's problems that may hide a topic or a policy, or stop one being applied.
    fn sift(&self, mut problems: Vec<Diagnostic>) -> Sifted {
        if problems.is_empty() {
            return Sifted::Ours(problems);
        }
        let text = self.source.text();
        let documents = split_documents(text);
        let first_lines: Vec<_> = documents
            .iter()
            .map(|span| self.source.line_number(span.start))
            .collect();
        let number_of = |problem: &Diagnostic| {
            let line = problem.position?.line;
            first_lines
                .partition_point(|first| *first <= line)
                .checked_sub(1)
        };
        let text_of = |number: usize| &text[documents[number].clone()];
        let is_repeat = |problem: &Diagnostic| problem.code == "repeated-key";

        let broken = problems.iter().filter(|problem| !is_repeat(problem));
        let broken: BTreeSet<_> = broken.filter_map(number_of).collect();
        if broken
            .into_iter()
            .any(|number| templates::has_actions(text_of(number)))
        {
            return Sifted::Template;
        }
        let file_counts =
            self.is_named || may_hide_ours(text) || templates::unrendered(&self.source).is_some();
        let mut counts = BTreeMap::new();
        problems.retain(|problem| match number_of(problem) {
            Some(number) if is_repeat(problem) => *counts.entry(number).or_insert_with(|| {
                may_hide_ours(text_of(number)) || text_of(number).contains(GROUP)
            }),
            _ => file_counts,
        });
        Sifted::Ours(problems)
    }
}

enum Sifted {
    Template,
    Ours(Vec<Diagnostic>),
}

/// Text with NULs is in an encoding in which no word can be found.
fn may_hide_ours(text: &str) -> bool {
    let has_user = || text.contains(Kind::User.name()) && text.contains(CLUSTER_NAMESPACE_LABEL);
    text.contains(Kind::Topic.name()) || text.contains('\0') || has_user()
}

/// A patch is no whole resource, but a bad value in it is bad in whatever it is laid over.
fn patch(source: &Source, object: &Object, kind: Kind) -> Vec<Diagnostic> {
    let mut remarks = configs::lint(&object.value, kind);
    if kind == Kind::Topic {
        remarks.extend(configs::bad_values(&object.value, kind));
    }
    let mut found = locate(remarks, source, object);
    found.push(unapplied_patch().at(source, object.span("kind")));
    found
}

/// Says that the verdicts are on the resources before their patches.
pub(crate) fn unapplied_patch() -> Diagnostic {
    Diagnostic::note(
        "patch",
        "patches are not applied, so what this one does is not checked",
    )
    .with_help("to check the result, run `kustomize build FOLDER | topickeeper check -`")
}

/// A whole resource inside another object, as in a chart's `extraObjects`.
fn embedded(source: &Source, object: &Object) -> Option<Diagnostic> {
    let (kind, mut steps) = find_embedded(&object.value)?;
    steps.0.reverse();
    let message = format!(
        "this {} lies inside another object, and is not checked",
        kind.name()
    );
    let warning = Diagnostic::warning("embedded", message).at(source, object.span_of(&steps));
    Some(warning.with_help("check the manifests that are made from this file"))
}

/// The path is innermost first.
fn find_embedded(value: &Value) -> Option<(Kind, FieldPath)> {
    let is_it = |kind: &Kind| {
        let is_strimzis = || value["metadata"]["labels"][CLUSTER_NAMESPACE_LABEL].is_null();
        value["kind"] == kind.name()
            && value["metadata"].is_object()
            && !(*kind == Kind::User && is_strimzis())
    };
    let is_ours = value["apiVersion"]
        .as_str()
        .is_some_and(|version| version.starts_with(GROUP));
    if let Some(kind) = Kind::ALL.into_iter().find(is_it).filter(|_| is_ours) {
        return Some((kind, FieldPath::default()));
    }
    let (step, (kind, mut path)) = match value {
        Value::Object(fields) => fields.iter().find_map(|(key, field)| {
            find_embedded(field).map(|found| (key.as_str().into(), found))
        })?,
        Value::Array(items) => items
            .iter()
            .enumerate()
            .find_map(|(index, item)| find_embedded(item).map(|found| (index.into(), found)))?,
        _ => return None,
    };
    path.0.push(step);
    Some((kind, path))
}
