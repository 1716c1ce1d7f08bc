//! Gathers the files that a command is given: files, folders, and `-` for standard input.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use topickeeper_manifest::limits::MAX_FILE_BYTES;
use topickeeper_manifest::{Diagnostic, Source};
use walkdir::{DirEntry, WalkDir};

/// Folders that tools fill. So is any that starts with `..`, where a mounted volume keeps its copies.
const FOREIGN_FOLDERS: &[&str] = &[".git", ".hg", ".svn", ".terraform", ".venv", "node_modules"];

/// How the default name of a backup starts. It lands in the current folder, which may be the
/// repository, and must be neither converted nor judged with it.
pub const BACKUP_PREFIX: &str = "topickeeper-backup-";

#[derive(Default)]
pub struct Inputs {
    pub files: Vec<Input>,
    /// An error for each path that could not be read.
    pub problems: Vec<Diagnostic>,
}

pub struct Input {
    /// Absent for standard input.
    pub path: Option<PathBuf>,
    /// True when it was found in a folder, where files that are not manifests are to be expected.
    pub from_folder: bool,
    pub source: Source,
}

/// Reads `paths` in order. Folders are searched in name order, without the likes of `.git` and
/// `node_modules`. A file that is reached twice, through a link too, is read once.
pub fn gather(paths: &[PathBuf], endings: &[&str]) -> Inputs {
    let mut inputs = Inputs::default();
    let mut seen = HashSet::new();
    let mut first_visit =
        |path: &Path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.into()));
    for path in paths {
        if path.as_os_str() == "-" {
            if first_visit(path) {
                inputs.add(None, false, Ok(io::stdin().lock()));
            }
        } else if path.is_dir() {
            let walk = WalkDir::new(path).sort_by_file_name().into_iter();
            for entry in walk.filter_entry(|entry| !is_skipped_folder(entry)) {
                match entry {
                    Ok(entry) if is_wanted(entry.path(), endings) && first_visit(entry.path()) => {
                        inputs.add(Some(entry.path()), true, File::open(entry.path()));
                    }
                    Ok(_) => {}
                    Err(error) => inputs
                        .problems
                        .push(unreadable(&path.display().to_string(), error)),
                }
            }
        } else if first_visit(path) {
            inputs.add(Some(path), false, File::open(path));
        }
    }
    inputs
}

/// Every file that a search of the folder passes, whatever its ending.
pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    let entries = walk
        .filter_entry(|entry| !is_skipped_folder(entry))
        .flatten();
    entries
        .map(DirEntry::into_path)
        .filter(|path| path.is_file())
}

/// The files in `paths` that bear on a verdict, and an error for each that could not be read.
/// A folder may hold any kind of YAML and JSON, and a mistake in the rest is not ours to report.
pub fn topics_and_policies(paths: &[PathBuf]) -> (Vec<Source>, Vec<Diagnostic>) {
    let Inputs { files, problems } = gather(paths, &["yaml", "yml", "json"]);
    let may_matter = |input: &Input| {
        let words = ["KafkaTopic", "strimzi", "binaryData"];
        !input.from_folder || words.iter().any(|word| input.source.text().contains(word))
    };
    let sources = files.into_iter().filter(may_matter);
    (sources.map(|input| input.source).collect(), problems)
}

impl Inputs {
    fn add(&mut self, path: Option<&Path>, from_folder: bool, reader: io::Result<impl Read>) {
        let name = path.map_or("<stdin>".into(), |path| path.display().to_string());
        let mut bytes = Vec::new();
        // One byte more than the limit is enough to refuse the file.
        let read = reader.and_then(|reader| {
            reader
                .take(MAX_FILE_BYTES as u64 + 1)
                .read_to_end(&mut bytes)
        });
        match read.map(|_| Source::decode(&name, &bytes)) {
            Ok(Ok(source)) => self.files.push(Input {
                path: path.map(Path::to_owned),
                from_folder,
                source,
            }),
            Ok(Err(problem)) => self.problems.push(*problem),
            Err(error) => self.problems.push(unreadable(&name, error)),
        }
    }
}

fn unreadable(name: &str, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("unreadable", format!("cannot read {name}: {error}")).in_file(name)
}

fn is_skipped_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() > 0
        && entry.file_type().is_dir()
        && (FOREIGN_FOLDERS.contains(&&*name) || name.starts_with(".."))
}

fn is_wanted(path: &Path, endings: &[&str]) -> bool {
    let matches = |ending: &std::ffi::OsStr| {
        endings
            .iter()
            .any(|wanted| ending.eq_ignore_ascii_case(wanted))
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.extension().is_some_and(matches) && !name.starts_with(BACKUP_PREFIX) && path.is_file()
}
