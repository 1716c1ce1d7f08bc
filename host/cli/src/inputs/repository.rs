//! The files that bear on a verdict, with what their kustomizations do to them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use topickeeper_check::{File, Placement, unapplied_patch};
use topickeeper_convert::{Role, references};
use topickeeper_yaml::Diagnostic;

use super::{Exclusions, Input, Inputs, Search, gather, is_kustomization, kustomization_in};

/// Those of manifests, then those of templates, which must not hide a topic.
const ENDINGS: &[&str] = &[
    "yaml", "yml", "json", "tpl", "tmpl", "gotmpl", "template", "tftpl", "j2", "jinja", "jinja2",
    "erb",
];

/// Overlays multiply, and kustomizations that name each other would do so for ever.
const MOST_PLACEMENTS: usize = 1000;

/// The files in `paths` and those that their kustomizations build on, and what could not be read.
pub fn topics_and_policies(
    paths: &[PathBuf],
    exclusions: &Exclusions,
) -> (Vec<File>, Vec<Diagnostic>) {
    let search = Search {
        endings: ENDINGS,
        exclusions,
        follows_links: true,
    };
    let mut repository = Repository {
        inputs: search.gather(paths),
        exclusions,
        kustomizations: BTreeMap::new(),
        patches: BTreeSet::new(),
    };
    let mut real_paths = repository.read_kustomizations().into_iter();
    let mut placements = repository.placements();
    let files = repository.inputs.files.into_iter().map(|input| {
        let path = real_paths.next().flatten().unwrap_or_default();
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
        repository.inputs.problems,
    )
}

/// Its paths are real ones, so that a file is the same by whatever way it is reached.
struct Repository<'a> {
    inputs: Inputs,
    exclusions: &'a Exclusions,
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
    /// above any input. Gives the real path of each input.
    fn read_kustomizations(&mut self) -> Vec<Option<PathBuf>> {
        let mut real_paths: Vec<_> = self.inputs.files.iter().map(Input::real_path).collect();
        let mut known: BTreeSet<_> = real_paths.iter().flatten().cloned().collect();
        let given = known
            .iter()
            .filter(|path| is_kustomization(path))
            .cloned()
            .collect();
        for path in self.follow(given, true) {
            if !self.exclusions.cover_or_hold(&path) && known.insert(path.clone()) {
                let Inputs { files, problems } = gather(&[shown(&path)], &[]);
                real_paths.extend(files.iter().map(|_| Some(path.clone())));
                self.inputs
                    .files
                    .extend(files.into_iter().map(|input| Input {
                        from_folder: true,
                        ..input
                    }));
                self.inputs.problems.extend(problems);
            }
        }
        let folders: BTreeSet<_> = known
            .iter()
            .flat_map(|path| path.ancestors().skip(1))
            .collect();
        self.follow(
            folders.into_iter().filter_map(kustomization_in).collect(),
            false,
        );
        real_paths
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
            if is_given && !self.exclusions.cover_or_hold(&path) {
                self.inputs.problems.extend(remarks);
            }
            self.kustomizations.insert(path, kustomization);
        }
        resources
    }

    fn read(&mut self, path: &Path, remarks: &mut Vec<Diagnostic>) -> Kustomization {
        let Some(Input { source, .. }) = gather(&[shown(path)], &[]).files.pop() else {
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
            let target = path
                .parent()
                .unwrap_or(path)
                .join(&reference.path)
                .canonicalize()
                .ok();
            let target = target.and_then(|target| match target.is_dir() {
                true => kustomization_in(&target),
                false => target.is_file().then_some(target),
            });
            match (reference.role, target) {
                (Role::Resource, Some(target)) => resources.push(target),
                (Role::Resource, None) => {
                    remarks.push(unseen(&reference.path).in_file(source.name()))
                }
                (Role::Patch(_), target) => self.patches.extend(target),
                (Role::Settings, Some(target))
                    if !is_kustomization(&target) && transformers.insert(target.clone()) =>
                {
                    let files = gather(&[target], &[]).files;
                    named.extend(files.iter().flat_map(|input| references(&input.source)));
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
            .filter(|path| !bases.contains(path) && !self.exclusions.cover_or_hold(path));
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
                self.inputs.problems.push(
                    Diagnostic::error("limit", message).in_file(shown(path).display().to_string()),
                );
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

/// From the current folder, if it lies below that.
fn shown(path: &Path) -> PathBuf {
    let here = std::env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).into()
}
