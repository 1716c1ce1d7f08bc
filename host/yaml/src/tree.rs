//! Files in folders, on a disk or in a browser, for following kustomizations through them.

use std::path::{Path, PathBuf};

use crate::{Diagnostic, Source};

pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Folders that tools fill, and that a search does not enter.
pub const FOREIGN_FOLDERS: &[&str] =
    &[".git", ".hg", ".svn", ".terraform", ".venv", "node_modules"];

pub trait Tree {
    /// The same by whatever way a file or a folder is reached.
    fn real_path(&self, path: &Path) -> Option<PathBuf>;

    fn is_file(&self, path: &Path) -> bool;

    /// What a message calls the file at a real path.
    fn name(&self, path: &Path) -> String;

    fn read(&self, path: &Path) -> Result<Source, Box<Diagnostic>>;

    fn kustomization_in(&self, folder: &Path) -> Option<PathBuf> {
        let mut paths = KUSTOMIZATIONS.iter().map(|name| folder.join(name));
        paths.find(|path| self.is_file(path))
    }

    /// The file itself, or a folder's kustomization.
    fn file_at(&self, path: PathBuf) -> Option<PathBuf> {
        match self.is_file(&path) {
            true => Some(path),
            false => self.kustomization_in(&path),
        }
    }
}

/// A file that a run was given.
pub struct Gathered {
    /// Absent for standard input.
    pub real_path: Option<PathBuf>,
    /// True when it was found in a folder, where files that are not manifests are to be expected.
    pub from_folder: bool,
    pub source: Source,
}

pub fn is_kustomization(path: &Path) -> bool {
    KUSTOMIZATIONS.iter().any(|name| path.ends_with(name))
}
