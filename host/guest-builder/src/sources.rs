//! The record of what a guest was built from, in the format of `sha256sum`.
//!
//! Compilers differ in the bytes that they emit, so staleness is judged by the sources.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

/// Hashes the files that cargo's `dep_info` lists, their manifests, the lock file and the guest.
pub(crate) fn record(root: &Path, guest: &str, dep_info: &str) -> Result<String> {
    let mut files: BTreeSet<PathBuf> = ["Cargo.toml", "Cargo.lock", &format!("built/{guest}.wasm")]
        .iter()
        .map(|file| root.join("guest-modules").join(file))
        .collect();
    let (_, inputs) = dep_info
        .split_once(": ")
        .context("no dependencies are listed")?;
    for input in inputs.replace("\\ ", "\0").split_whitespace() {
        let file = Path::new(&input.replace('\0', " ")).canonicalize()?;
        let manifests = file.ancestors().map(|folder| folder.join("Cargo.toml"));
        let manifest = manifests.into_iter().find(|manifest| manifest.is_file());
        files.extend(manifest.filter(|manifest| *manifest != root.join("Cargo.toml")));
        files.insert(file);
    }
    let mut record = String::new();
    for file in files.iter().filter(|file| file.is_file()) {
        let path = file.strip_prefix(root);
        let path = path.with_context(|| format!("{} is outside the repository", file.display()))?;
        record += &format!("{}  {}\n", digest(file)?, path.display());
    }
    Ok(record)
}

/// The files that are no longer as `record` has them.
#[cfg(test)]
pub(crate) fn changed<'a>(root: &Path, record: &'a str) -> Vec<&'a str> {
    record
        .lines()
        .map(|line| line.split_once("  ").unwrap_or(("", line)))
        .filter(|(recorded, path)| digest(&root.join(path)).ok().as_deref() != Some(recorded))
        .map(|(_, path)| path)
        .collect()
}

fn digest(file: &Path) -> Result<String> {
    Ok(hex::encode(Sha256::digest(fs::read(file)?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edited_or_missing_file_makes_the_record_stale() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let guest = root.join("my guest");
        fs::create_dir(&guest).unwrap();
        fs::write(guest.join("Cargo.toml"), "").unwrap();
        fs::write(guest.join("lib.rs"), "").unwrap();
        let dep_info = format!("guest.wasm: {}/my\\ guest/lib.rs\n", root.display());
        let record = record(&root, "guest", &dep_info).unwrap();
        assert!(changed(&root, &record).is_empty());

        fs::write(guest.join("lib.rs"), "// edited").unwrap();
        fs::remove_file(guest.join("Cargo.toml")).unwrap();
        assert_eq!(
            changed(&root, &record),
            ["my guest/Cargo.toml", "my guest/lib.rs"]
        );
    }
}
