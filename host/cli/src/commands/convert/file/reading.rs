//! Picks out of a folder the files that a conversion bears on.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use topickeeper_convert::{Converters, ENDINGS, Goal, Overlays, mentions_in};
use topickeeper_yaml::{Diagnostic, Source, is_kustomization};

use super::writing::is_report;
use crate::inputs::{Disk, Input, Inputs, files_in, gather};

/// A larger file is neither a script nor a page.
const MAX_OTHER_BYTES: u64 = 1 << 20;

pub(super) struct Reading {
    pub inputs: Vec<Input>,
    /// An error for each file that could not be read.
    pub problems: Vec<Diagnostic>,
    pub overlays: Overlays,
    /// A warning for each script, page or the like that names an old version.
    pub mentions: Vec<Diagnostic>,
}

pub(super) fn has_manifest_ending(path: &Path) -> bool {
    let ending = path.extension().unwrap_or_default();
    ENDINGS
        .iter()
        .any(|known| ending.eq_ignore_ascii_case(known))
}

/// A folder holds all sorts of files. Those that name no kind or group of ours are left out,
/// whether or not they can be read.
pub(super) fn read(paths: &[PathBuf], converters: &Converters, goal: &Goal) -> Reading {
    let mut seen: HashSet<_> = paths
        .iter()
        .filter_map(|path| path.canonicalize().ok())
        .collect();
    let (kustomizations, others): (Vec<_>, Vec<_>) = paths
        .iter()
        .filter(|path| path.is_dir())
        .flat_map(|folder| files_in(folder))
        .filter(|path| {
            !has_manifest_ending(path) && path.canonicalize().is_ok_and(|real| seen.insert(real))
        })
        .partition(|path| is_kustomization(path));
    let Inputs {
        mut files,
        mut problems,
    } = gather(&[paths, &kustomizations].concat(), ENDINGS);
    let given = files
        .iter()
        .filter_map(|input| Some((input.real_path()?, &input.source)));
    let overlays = Overlays::around(&given.collect(), &Disk);
    files.retain(|input| {
        let text = input.source.text();
        !input.from_folder
            || (converters.may_concern(text) && !is_report(text.as_bytes()))
            || overlays.may_point(input.real_path().as_deref(), converters)
    });
    problems.retain(|problem| !is_foreign(problem, paths, converters));
    let mention = |path: &PathBuf| {
        path.metadata()
            .ok()
            .filter(|about| about.len() <= MAX_OTHER_BYTES)?;
        let source =
            Source::decode(&path.display().to_string(), &std::fs::read(path).ok()?).ok()?;
        mentions_in(&source, converters, goal)
    };
    Reading {
        inputs: files,
        problems,
        overlays,
        mentions: others.iter().filter_map(mention).collect(),
    }
}

fn is_foreign(problem: &Diagnostic, paths: &[PathBuf], converters: &Converters) -> bool {
    let path = Path::new(problem.file.as_deref().unwrap_or_default());
    problem.code == "encoding"
        && !paths.iter().any(|named| named == path)
        && std::fs::read(path)
            .is_ok_and(|bytes| !converters.may_concern(&String::from_utf8_lossy(&bytes)))
}
