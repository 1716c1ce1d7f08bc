//! Follows kustomizations from file to file, to learn which are patches and which the run lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;
use topickeeper_yaml::{Diagnostic, Role, Source, Tree, is_kustomization, references};

use super::{File, FileReport, Status, convert_files};
use crate::{Converters, Goal};

/// The files that kustomizations use, by their real paths.
#[derive(Default)]
pub struct Overlays(BTreeMap<PathBuf, Use>);

#[derive(Default)]
struct Use {
    is_patch: bool,
    targets: Vec<Value>,
    /// A kustomization, or its transformers, replacements or field specs.
    is_settings: bool,
    /// For a file that is not among the inputs.
    outside: Option<Source>,
    /// The input kustomization that leads to it. There is none for what only lies above the inputs.
    needed_by: Option<PathBuf>,
}

impl Overlays {
    /// Starts from the kustomizations among the inputs, and from those in or above their folders.
    /// `given` holds the inputs by their real paths.
    pub fn around(given: &BTreeMap<PathBuf, &Source>, tree: &dyn Tree) -> Self {
        let mut overlays = Self::default();
        for path in given.keys().filter(|path| is_kustomization(path)) {
            overlays.follow(path, Some(path), given, tree);
        }
        let folders: BTreeSet<_> = given
            .keys()
            .flat_map(|path| path.ancestors().skip(1))
            .collect();
        for path in folders
            .into_iter()
            .filter_map(|folder| tree.kustomization_in(folder))
        {
            overlays.follow(&path, None, given, tree);
        }
        overlays
    }

    fn follow(
        &mut self,
        start: &Path,
        needed_by: Option<&PathBuf>,
        given: &BTreeMap<PathBuf, &Source>,
        tree: &dyn Tree,
    ) {
        let mut pending = vec![(start.to_owned(), Role::Settings, PathBuf::new())];
        while let Some((path, role, mut folder)) = pending.pop() {
            let Some(file) = tree.file_at(path) else {
                continue;
            };
            let Some(path) = tree.real_path(&file) else {
                continue;
            };
            let is_new = !self.0.contains_key(&path);
            let used = self.0.entry(path.clone()).or_default();
            used.is_settings |= role == Role::Settings || is_kustomization(&file);
            if let Role::Patch(target) = role {
                used.is_patch = true;
                used.targets.extend(target);
            }
            if !is_new {
                continue;
            }
            used.needed_by = needed_by.cloned();
            if !given.contains_key(&path)
                && (needed_by.is_some() || used.is_patch || used.is_settings)
            {
                used.outside = tree.read(&path).ok();
            }
            let Some(source) = given.get(&path).copied().or(used.outside.as_ref()) else {
                continue;
            };
            // A transformer's paths start at its kustomization.
            if is_kustomization(&file) {
                folder = file.parent().unwrap_or(&file).to_owned();
            } else if !source.text().contains("builtin") {
                continue;
            }
            let named = references(source).into_iter();
            pending
                .extend(named.map(|named| (folder.join(named.path), named.role, folder.clone())));
        }
    }

    pub fn file<'a>(
        &'a self,
        real_path: Option<&Path>,
        source: &'a Source,
        all_are_patches: bool,
    ) -> File<'a> {
        let used = real_path.and_then(|path| self.0.get(path));
        File {
            source,
            is_patch: all_are_patches || used.is_some_and(|used| used.is_patch),
            targets: used.map_or(&[], |used| &used.targets),
        }
    }

    /// True for a file that may point into a resource without naming its group or kind.
    pub fn may_point(&self, real_path: Option<&Path>, converters: &Converters) -> bool {
        real_path
            .and_then(|path| self.0.get(path))
            .is_some_and(|used| used.may_point(converters))
    }

    /// A base and its overlays work only when they are converted together. This names what the run
    /// lacks: in the report of a kustomization that needs it, or else in the warnings it returns.
    pub fn name_missing(
        &self,
        real_paths: &[Option<PathBuf>],
        reports: &mut [FileReport],
        converters: &Converters,
        goal: &Goal,
    ) -> Vec<Diagnostic> {
        let outside = self.0.values().filter_map(|used| {
            let source = used.outside.as_ref()?;
            let file = File {
                source,
                is_patch: used.is_patch,
                targets: &used.targets,
            };
            (used.may_point(converters) || converters.may_concern(source.text()))
                .then_some((used, file))
        });
        let (uses, files): (Vec<_>, Vec<_>) = outside.unzip();
        let has_changes = reports.iter().any(|report| report.text.is_some());
        let numbers: BTreeMap<_, _> = real_paths
            .iter()
            .enumerate()
            .filter_map(|(number, path)| Some((path.as_ref()?, number)))
            .collect();
        let mut warnings = Vec::new();
        for (used, missing) in uses
            .into_iter()
            .zip(convert_files(&files, converters, goal))
        {
            let help = "give it to the same run, or run this on a folder that holds both";
            match used.needed_by.as_ref().and_then(|path| numbers.get(path)) {
                _ if missing.status == Status::Unchanged => {}
                Some(&number) => {
                    let message = format!(
                        "this builds on {}, which needs converting and is not in this run",
                        missing.file
                    );
                    reports[number].leave(Diagnostic::error("overlay", message).with_help(help));
                }
                None if has_changes => {
                    let message = "this may patch what is converted now, and needs converting too";
                    warnings.push(
                        Diagnostic::warning("overlay", message)
                            .in_file(missing.file)
                            .with_help(help),
                    );
                }
                None => {}
            }
        }
        warnings
    }
}

impl Use {
    fn may_point(&self, converters: &Converters) -> bool {
        self.is_settings
            || self
                .targets
                .iter()
                .any(|target| converters.may_select(target))
    }
}
