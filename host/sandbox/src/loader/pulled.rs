//! The folder of pulled modules, from which those that were used longest ago go first.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::time::SystemTime;

use crate::digest;

/// A cache that cannot be written still serves.
pub(super) fn mark_used(file: &Path) {
    let _ = File::open(file).and_then(|file| file.set_modified(SystemTime::now()));
}

/// Writes a module whole, after making room for it within `limit`. A module whose digest `is_held`
/// stays whatever the limit, since a restart must find it while its registry is down.
pub(super) fn keep(
    file: &Path,
    bytes: &[u8],
    limit: u64,
    is_held: impl Fn(&str) -> bool,
) -> io::Result<()> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder)?;
    prune(folder, limit.saturating_sub(bytes.len() as u64), is_held)?;
    // With this ending, what a crash leaves is pruned too.
    let partial = tempfile::NamedTempFile::with_suffix_in(".wasm", folder)?;
    fs::write(&partial, bytes)?;
    Ok(partial.persist(file).map(drop)?)
}

/// Other processes may share the folder, so a file can go at any moment.
fn prune(folder: &Path, limit: u64, is_held: impl Fn(&str) -> bool) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let (path, metadata) = (entry.path(), entry.metadata().ok()?);
        let is_module = metadata.is_file() && path.extension()? == "wasm";
        is_module.then_some((metadata.modified().ok()?, metadata.len(), path))
    };
    let mut files: Vec<_> = folder.read_dir()?.flatten().filter_map(describe).collect();
    files.sort();
    let mut total: u64 = files.iter().map(|(_, size, _)| size).sum();
    for (_, size, path) in files {
        if total <= limit {
            break;
        }
        let is_in_use = fs::read(&path).is_ok_and(|bytes| is_held(&digest(&bytes)));
        if !is_in_use && fs::remove_file(path).is_ok() {
            total -= size;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// Four modules of ten bytes, from `a` the oldest, and what is left once `e` has come.
    fn left_after(limit: u64, used: &str, held: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: char| folder.path().join(format!("{name}.wasm"));
        let content = |name: char| [name as u8; 10];
        for name in 'a'..='d' {
            keep(&path(name), &content(name), u64::MAX, |_| false).unwrap();
            let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(name as u64);
            let file = File::open(path(name)).unwrap();
            file.set_modified(long_ago).unwrap();
        }
        let foreign = folder.path().join("notes.txt");
        fs::write(&foreign, [0; 100]).unwrap();
        used.chars().for_each(|name| mark_used(&path(name)));
        let is_held = |found: &str| held.chars().any(|name| digest(&content(name)) == found);
        keep(&path('e'), &content('e'), limit, is_held).unwrap();
        assert!(foreign.exists());
        ('a'..='e').filter(|&name| path(name).exists()).collect()
    }

    #[test]
    fn room_is_made_by_the_modules_that_were_used_longest_ago_and_run_no_more() {
        for (limit, used, held, left) in [
            (50, "", "", "abcde"),
            (49, "", "", "bcde"),
            (30, "", "", "cde"),
            (30, "a", "", "ade"),
            (30, "", "b", "bde"),
            (0, "", "ac", "ace"),
        ] {
            assert_eq!(left_after(limit, used, held), left, "{limit} {used} {held}");
        }
    }
}
