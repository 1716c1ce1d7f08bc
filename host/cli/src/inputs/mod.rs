//! Gathers the files that a command is given: files, folders, and `-` for standard input.

mod exclusions;

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use topickeeper_migrate::BACKUP_PREFIX;
use topickeeper_yaml::limits::MAX_FILE_BYTES;
use topickeeper_yaml::{Diagnostic, FOREIGN_FOLDERS, Gathered, Source, Tree};
use walkdir::{DirEntry, WalkDir};

pub use self::exclusions::Exclusions;

/// The name of standard input.
pub const STDIN: &str = "<stdin>";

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

impl Input {
    /// The same by whatever way the file is reached.
    pub fn real_path(&self) -> Option<PathBuf> {
        self.path.as_ref()?.canonicalize().ok()
    }
}

/// The files that kustomizations name.
pub struct Disk;

impl Tree for Disk {
    fn real_path(&self, path: &Path) -> Option<PathBuf> {
        path.canonicalize().ok()
    }

    fn is_file(&self, path: &Path) -> bool {
        path.is_file()
    }

    /// From the current folder, if it lies below that.
    fn name(&self, path: &Path) -> String {
        let here = std::env::current_dir().unwrap_or_default();
        path.strip_prefix(here)
            .unwrap_or(path)
            .display()
            .to_string()
    }

    fn read(&self, path: &Path) -> Result<Source, Box<Diagnostic>> {
        read(&self.name(path), File::open(path))
    }
}

/// The files in `paths` and those that their kustomizations build on, and what could not be read.
pub fn topics_and_policies(
    paths: &[PathBuf],
    exclusions: &Exclusions,
) -> (Vec<topickeeper_check::File>, Vec<Diagnostic>) {
    let search = Search {
        endings: topickeeper_check::ENDINGS,
        exclusions,
        follows_links: true,
    };
    let Inputs {
        files,
        mut problems,
    } = search.gather(paths);
    let gathered = files.into_iter().map(|input| Gathered {
        real_path: input.real_path(),
        from_folder: input.from_folder,
        source: input.source,
    });
    let is_excluded = |path: &Path| exclusions.cover_or_hold(path);
    let (files, more) = topickeeper_check::arrange(gathered.collect(), &Disk, &is_excluded);
    problems.extend(more);
    (files, problems)
}

/// Reads `paths` in order. Folders are searched in name order, without the likes of `.git` and
/// `node_modules`. A file that is reached twice, through a link too, is read once.
pub fn gather(paths: &[PathBuf], endings: &[&str]) -> Inputs {
    let search = Search {
        endings,
        exclusions: &Exclusions::default(),
        follows_links: false,
    };
    search.gather(paths)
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

struct Search<'a> {
    endings: &'a [&'a str],
    exclusions: &'a Exclusions,
    /// To folders. A command that writes must not leave those that it was given.
    follows_links: bool,
}

impl Search<'_> {
    fn gather(&self, paths: &[PathBuf]) -> Inputs {
        let mut inputs = Inputs::default();
        let mut seen = HashSet::new();
        let mut first_visit =
            |path: &Path| seen.insert(path.canonicalize().unwrap_or_else(|_| path.into()));
        for path in paths {
            if path.as_os_str() == "-" {
                if first_visit(path) {
                    inputs.add(None, false, Ok(io::stdin().lock()));
                }
            } else if self.exclusions.cover_or_hold(path) {
                continue;
            } else if path.is_dir() {
                self.search(path, &mut first_visit, &mut inputs);
            } else if first_visit(path) {
                inputs.add(Some(path), false, File::open(path));
            }
        }
        inputs
    }

    /// Links come last, so that a file goes by its own name where it can.
    fn search(
        &self,
        folder: &Path,
        first_visit: &mut impl FnMut(&Path) -> bool,
        inputs: &mut Inputs,
    ) {
        let mut folders = VecDeque::from([folder.to_owned()]);
        while let Some(folder) = folders.pop_front() {
            if !first_visit(&folder) {
                continue;
            }
            let is_searched = |entry: &DirEntry| {
                entry.depth() == 0
                    || !(is_skipped_folder(entry) || self.exclusions.cover(entry.path()))
            };
            for entry in WalkDir::new(&folder)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(is_searched)
            {
                let entry = match entry {
                    Ok(entry) if entry.depth() == 0 => continue,
                    Ok(entry) => entry,
                    Err(error) => {
                        let name = error.path().unwrap_or(&folder).display().to_string();
                        inputs.problems.push(unreadable(&name, error));
                        continue;
                    }
                };
                let (path, is_wanted) = (entry.path(), is_wanted(entry.path(), self.endings));
                let may_be_folder = self.follows_links && entry.path_is_symlink();
                if !is_wanted && !may_be_folder {
                    continue;
                }
                match path.metadata() {
                    Ok(target) if target.is_dir() => {
                        folders.extend(may_be_folder.then(|| path.into()))
                    }
                    Ok(target) if is_wanted && target.is_file() && first_visit(path) => {
                        inputs.add(Some(path), true, File::open(path));
                    }
                    // A link that leads nowhere may have led to the policies.
                    Err(error) if is_wanted || path.extension().is_none() => {
                        inputs
                            .problems
                            .push(unreadable(&path.display().to_string(), error));
                    }
                    _ => {}
                }
            }
        }
    }
}

impl Inputs {
    fn add(&mut self, path: Option<&Path>, from_folder: bool, reader: io::Result<impl Read>) {
        let name = path.map_or(STDIN.into(), |path| path.display().to_string());
        match read(&name, reader) {
            Ok(source) => self.files.push(Input {
                path: path.map(Path::to_owned),
                from_folder,
                source,
            }),
            Err(problem) => self.problems.push(*problem),
        }
    }
}

fn read(name: &str, reader: io::Result<impl Read>) -> Result<Source, Box<Diagnostic>> {
    let mut bytes = Vec::new();
    // One byte more than the limit is enough to refuse the file.
    let most = MAX_FILE_BYTES as u64 + 1;
    let read = reader.and_then(|reader| reader.take(most).read_to_end(&mut bytes));
    read.map_err(|error| unreadable(name, error))?;
    Source::decode(name, &bytes)
}

fn unreadable(name: &str, error: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error("unreadable", format!("cannot read {name}: {error}")).in_file(name)
}

/// A mounted volume keeps its copies in folders that start with `..`.
fn is_skipped_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    entry.depth() > 0
        && !entry.file_type().is_file()
        && (FOREIGN_FOLDERS.contains(&&*name) || name.starts_with(".."))
}

fn is_wanted(path: &Path, endings: &[&str]) -> bool {
    let matches = |ending: &std::ffi::OsStr| {
        endings
            .iter()
            .any(|wanted| ending.eq_ignore_ascii_case(wanted))
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    path.extension().is_some_and(matches) && !name.starts_with(BACKUP_PREFIX)
}
