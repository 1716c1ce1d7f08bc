//! A copy of the originals, on disk before the first write.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::Context;
use serde_json::Value;
use topickeeper_yaml::to_yaml;

/// How the default name of a backup starts. It lands in the current folder, which may be the
/// repository, and must be neither converted nor judged with it.
pub const BACKUP_PREFIX: &str = "topickeeper-backup-";

#[derive(clap::Args)]
pub(crate) struct BackupFlags {
    /// Where the originals go; a file that exists is added to [default: topickeeper-backup-TIME.yaml]
    #[arg(long, value_name = "FILE")]
    backup: Option<PathBuf>,

    /// Keep no copy of the originals
    #[arg(long, conflicts_with = "backup")]
    no_backup: bool,
}

pub(crate) struct Backup {
    path: Option<PathBuf>,
    file: RefCell<Option<File>>,
    /// The uid and resource version of each object that is in it.
    saved: RefCell<HashSet<String>>,
}

impl Backup {
    pub(crate) fn new(flags: &BackupFlags, dry_run: bool) -> Self {
        let default = || {
            format!(
                "{BACKUP_PREFIX}{}.yaml",
                jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ")
            )
            .into()
        };
        Self {
            path: (!flags.no_backup && !dry_run)
                .then(|| flags.backup.clone().unwrap_or_else(default)),
            file: RefCell::default(),
            saved: RefCell::default(),
        }
    }

    /// The file, once something is in it.
    pub(crate) fn path(&self) -> Option<&PathBuf> {
        self.path.as_ref().filter(|_| self.file.borrow().is_some())
    }

    /// Adds the objects that it does not hold yet, in a form that `kubectl replace` takes.
    pub(crate) fn save<'a>(
        &self,
        objects: impl IntoIterator<Item = &'a Value>,
    ) -> anyhow::Result<()> {
        let Some(path) = &self.path else {
            return Ok(());
        };
        let identity = |object: &Value| {
            format!(
                "{}{}",
                object["metadata"]["uid"], object["metadata"]["resourceVersion"]
            )
        };
        let mut saved = self.saved.borrow_mut();
        let new: Vec<_> = objects
            .into_iter()
            .filter(|object| !saved.contains(&identity(object)))
            .collect();
        if new.is_empty() {
            return Ok(());
        }
        if self.file.borrow().is_none() && path.to_string_lossy().starts_with(BACKUP_PREFIX) {
            hide_from_git().context(
                "cannot keep the backup out of Git; pass --backup FILE with a place outside the repository",
            )?;
        }
        let append = || {
            let mut slot = self.file.borrow_mut();
            let file = match &mut *slot {
                Some(file) => file,
                // Connector configs can hold passwords.
                None => slot.insert(
                    OpenOptions::new()
                        .create(true)
                        .append(true)
                        .mode(0o600)
                        .open(path)?,
                ),
            };
            file.write_all(
                new.iter()
                    .map(|object| document(object))
                    .collect::<String>()
                    .as_bytes(),
            )?;
            if file.metadata()?.is_file() {
                file.sync_all()
            } else {
                Ok(())
            }
        };
        append().with_context(|| {
            format!(
                "cannot write the backup {}; pass --backup FILE or --no-backup",
                path.display()
            )
        })?;
        saved.extend(new.into_iter().map(identity));
        Ok(())
    }
}

/// Otherwise the commit of the converted files would take the passwords along.
fn hide_from_git() -> std::io::Result<()> {
    let asked = Command::new("git")
        .args(["rev-parse", "--git-path", "info/exclude"])
        .output();
    // With no Git or no repository, nothing can be committed here.
    let Some(answer) = asked.ok().filter(|answer| answer.status.success()) else {
        return Ok(());
    };
    let file = PathBuf::from(String::from_utf8_lossy(&answer.stdout).trim_end());
    let pattern = format!("{BACKUP_PREFIX}*.yaml");
    let patterns = std::fs::read_to_string(&file).unwrap_or_default();
    if patterns.lines().any(|line| line == pattern) {
        return Ok(());
    }
    file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    let mut file = OpenOptions::new().create(true).append(true).open(file)?;
    writeln!(file, "\n{pattern}")
}

fn document(object: &Value) -> String {
    let mut object = object.clone();
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.retain(|key, _| key != "resourceVersion" && key != "managedFields");
    }
    format!("---\n{}", to_yaml(&object))
}
