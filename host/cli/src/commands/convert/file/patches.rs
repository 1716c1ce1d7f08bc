//! Finds out which files Kustomize lays over a base.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use topickeeper_convert::patch_files;

use crate::inputs::{Input, gather};

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub(super) fn is_kustomization(input: &Input) -> bool {
    let name = input.path.as_deref().and_then(Path::file_name);
    name.is_some_and(|name| KUSTOMIZATIONS.iter().any(|known| name == *known))
}

/// For each input, whether it is a patch of a kustomization in or above the folder of any input.
pub(super) fn among(inputs: &[Input]) -> Vec<bool> {
    let real: Vec<Option<PathBuf>> = inputs
        .iter()
        .map(|input| input.path.as_ref()?.canonicalize().ok())
        .collect();
    let folders: BTreeSet<&Path> = real
        .iter()
        .flatten()
        .flat_map(|path| path.ancestors().skip(1))
        .collect();
    let candidates = folders
        .iter()
        .flat_map(|folder| KUSTOMIZATIONS.map(|name| folder.join(name)));
    let kustomizations = gather(
        &candidates.filter(|path| path.is_file()).collect::<Vec<_>>(),
        &[],
    );
    let patches_of = |input: &Input| {
        let beside = |patch: String| {
            input
                .path
                .as_ref()?
                .with_file_name(patch)
                .canonicalize()
                .ok()
        };
        patch_files(&input.source)
            .into_iter()
            .filter_map(beside)
            .collect::<Vec<_>>()
    };
    let patches: BTreeSet<_> = kustomizations.files.iter().flat_map(patches_of).collect();
    real.iter()
        .map(|path| path.as_ref().is_some_and(|path| patches.contains(path)))
        .collect()
}
