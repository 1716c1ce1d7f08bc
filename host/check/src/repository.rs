//! The files that bear on a verdict, with what their kustomizations do to them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use topickeeper_yaml::{Diagnostic, Gathered, Role, Tree, is_kustomization, references};

use crate::files::{File, Placement, unapplied_patch};

/// Those of manifests, then those of templates, which must not hide a topic.
pub const ENDINGS: &[&str] = &[
    "yaml", "yml", "json", "tpl", "tmpl", "gotmpl", "template", "tftpl", "j2", "jinja", "jinja2",
    "erb",
];

/// Overlays multiply, and kustomizations that name each other would do so for ever.
const MOST_PLACEMENTS: usize = 1000;

/// The files that were given and those that their kustomizations build on, and what could not be read.
pub fn arrange(
    inputs: Vec<Gathered>,
    tree: &dyn Tree,
    is_excluded: &dyn Fn(&Path) -> bool,
) -> (Vec<File>, Vec<Diagnostic>) {
    let mut repository = Repository {
        inputs,
        problems: Vec::new(),
        tree,
        is_excluded,
        kustomizations: BTreeMap::new(),
        patches: BTreeSet::new(),
    };
    repository.read_kustomizations();
    let mut placements = repository.placements();
    let files = repository.inputs.into_iter().map(|input| {
        let path = input.real_path.unwrap_or_default();
        let placements = placements.remove(&path).unwrap_or_default();
        File {
            source: input.source,
            is_named: !input.from_folder,
            is_patch: placements.is_empty() && repository.patches.contains(&path),
            placements: placements.into_iter().collect(),
        }
    });
    (
        files.filter(File::may_matter).collect(),
        repository.problems,
    )
}

/// Its paths are real ones, so that a file is the same by whatever way it is reached.
struct Repository<'a> {
    inputs: Vec<Gathered>,
    problems: Vec<Diagnostic>,
    tree: &'a dyn Tree,
    is_excluded: &'a dyn Fn(&Path) -> bool,
    kustomizations: BTreeMap<PathBuf, Kustomization>,
    patches: BTreeSet<PathBuf>,
}

#[derive(Default)]
struct Kustomization {
    settings: Value,
    /// Files, and other kustomizations.
    resources: Vec<PathBuf>,
}

impl Repository<'_> {
    /// Reads those among the inputs, whose resources become inputs too, then those in the folders
    /// above any input.
    fn read_kustomizations(&mut self) {
        let mut known: BTreeSet<_> = self
            .inputs
            .iter()
            .filter_map(|input| input.real_path.clone())
            .collect();
        let given = known
            .iter()
            .filter(|path| is_kustomization(path))
            .cloned()
            .collect();
        for path in self.follow(given, true) {
            if !(self.is_excluded)(&path) && known.insert(path.clone()) {
                match self.tree.read(&path) {
                    Ok(source) => self.inputs.push(Gathered {
                        real_path: Some(path),
                        from_folder: true,
                        source,
                    }),
                    Err(problem) => self.problems.push(*problem),
                }
            }
        }
        let folders: BTreeSet<_> = known
            .iter()
            .flat_map(|path| path.ancestors().skip(1))
            .collect();
        let above = folders
            .into_iter()
            .filter_map(|folder| self.tree.kustomization_in(folder));
        self.follow(above.collect(), false);
    }

    /// Gives the files that they name as resources. What is amiss in one is said if it `is_given`.
    fn follow(&mut self, mut pending: Vec<PathBuf>, is_given: bool) -> Vec<PathBuf> {
        let mut resources = Vec::new();
        while let Some(path) = pending.pop() {
            if self.kustomizations.contains_key(&path) {
                continue;
            }
            let mut remarks = Vec::new();
            let kustomization = self.read(&path, &mut remarks);
            for resource in &kustomization.resources {
                let list = if is_kustomization(resource) {
                    &mut pending
                } else {
                    &mut resources
                };
                list.push(resource.clone());
            }
            if is_given && !(self.is_excluded)(&path) {
                self.problems.extend(remarks);
            }
            self.kustomizations.insert(path, kustomization);
        }
        resources
    }

    fn read(&mut self, path: &Path, remarks: &mut Vec<Diagnostic>) -> Kustomization {
        let Ok(source) = self.tree.read(path) else {
            return Kustomization::default();
        };
        let manifest = source.read();
        if manifest.objects.is_empty() && !manifest.diagnostics.is_empty() {
            let message =
                "this kustomization cannot be read, so its files are judged as they stand";
            remarks.push(Diagnostic::warning("kustomization", message).in_file(source.name()));
        }
        let settings = manifest
            .objects
            .into_iter()
            .next()
            .map(|object| object.value)
            .unwrap_or_default();
        let mut lists = [
            "patches",
            "patchesStrategicMerge",
            "patchesJson6902",
            "replacements",
        ]
        .iter();
        if lists.any(|list| settings[list].to_string().contains("KafkaTopic")) {
            remarks.push(unapplied_patch().in_file(source.name()));
        }

        let mut resources = Vec::new();
        let mut named = references(&source);
        let mut transformers = BTreeSet::new();
        while let Some(reference) = named.pop() {
            let target = path.parent().unwrap_or(path).join(&reference.path);
            let target =
                (self.tree.real_path(&target)).and_then(|target| self.tree.file_at(target));
            match (reference.role, target) {
                (Role::Resource, Some(target)) => resources.push(target),
                (Role::Resource, None) => {
                    remarks.push(unseen(&reference.path).in_file(source.name()))
                }
                (Role::Patch(_), target) => self.patches.extend(target),
                (Role::Settings, Some(target))
                    if !is_kustomization(&target) && transformers.insert(target.clone()) =>
                {
                    named.extend(self.tree.read(&target).iter().flat_map(references));
                }
                (Role::Settings, _) => {}
            }
        }
        resources.reverse();
        Kustomization {
            settings,
            resources,
        }
    }

    /// Walks down from each kustomization that no other builds on.
    fn placements(&mut self) -> BTreeMap<PathBuf, BTreeSet<Placement>> {
        let all = &self.kustomizations;
        let bases: BTreeSet<_> = all
            .values()
            .flat_map(|kustomization| &kustomization.resources)
            .collect();
        let outermost = all
            .keys()
            .filter(|path| !bases.contains(path) && !(self.is_excluded)(path));
        let mut pending: Vec<_> = outermost
            .map(|path| (path, Placement::new(path.display().to_string())))
            .collect();
        let mut placements = BTreeMap::<PathBuf, BTreeSet<_>>::new();
        while let Some((path, placement)) = pending.pop() {
            let known = placements.entry(path.clone()).or_default();
            if known.len() == MOST_PLACEMENTS {
                let message = format!(
                    "kustomizations build this in more than {MOST_PLACEMENTS} ways, or in a circle"
                );
                self.problems
                    .push(Diagnostic::error("limit", message).in_file(self.tree.name(path)));
                return BTreeMap::new();
            }
            if known.insert(placement.clone())
                && let Some(kustomization) = all.get(path)
            {
                let below = placement.below(&kustomization.settings);
                pending.extend(
                    kustomization
                        .resources
                        .iter()
                        .map(|resource| (resource, below.clone())),
                );
            }
        }
        placements
    }
}

fn unseen(resource: &str) -> Diagnostic {
    let is_remote = ["://", "github.com", "git@", "?ref="]
        .iter()
        .any(|mark| resource.contains(mark));
    match is_remote {
        true => Diagnostic::note(
            "kustomization",
            format!("{resource} is not fetched, and so not checked"),
        ),
        false => Diagnostic::warning(
            "kustomization",
            format!("{resource} cannot be found, and so is not checked"),
        ),
    }
}
