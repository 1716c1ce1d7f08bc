//! Replacing a file so that a reader sees the old content or the new, and never a part.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

use anyhow::Context;
use tempfile::TempPath;
use topickeeper_yaml::one_line;

/// New content that waits beside its file. Dropping it removes it.
pub(super) struct Replacement {
    staged: TempPath,
    target: PathBuf,
}

/// A pipe or a device, such as /dev/stdout, is not.
pub(super) fn is_replaceable(path: &Path) -> bool {
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    !is_device && (path.is_file() || !path.exists())
}

fn shown(path: &Path) -> String {
    one_line(&path.to_string_lossy())
}

pub(super) fn write(path: &Path, bytes: &[u8]) -> anyhow::Result<()> {
    if !is_replaceable(path) {
        return fs::write(path, bytes).with_context(|| format!("cannot write {}", shown(path)));
    }
    Replacement::stage(path, bytes)?.commit()
}

impl Replacement {
    /// A link is followed, so it stays a link. The file keeps its mode and, where allowed, its owner.
    pub fn stage(path: &Path, bytes: &[u8]) -> anyhow::Result<Self> {
        let stage = || -> io::Result<Self> {
            let target = path.canonicalize().or_else(|_| std::path::absolute(path))?;
            let old = fs::metadata(&target).ok();
            let mut builder = tempfile::Builder::new();
            builder
                .prefix(".topickeeper-")
                .permissions(Permissions::from_mode(if old.is_some() {
                    0o600
                } else {
                    0o666
                }));
            let mut file = builder.tempfile_in(target.parent().unwrap_or(&target))?;
            file.write_all(bytes)?;
            if let Some(old) = old {
                // Only root may give a file away, but anybody may keep one of their own groups.
                let _ = fchown(&file, Some(old.uid()), Some(old.gid()))
                    .or_else(|_| fchown(&file, None, Some(old.gid())));
                file.as_file().set_permissions(old.permissions())?;
            }
            file.as_file().sync_all()?;
            Ok(Self {
                staged: file.into_temp_path(),
                target,
            })
        };
        stage().with_context(|| format!("cannot write {}", shown(path)))
    }

    pub fn commit(self) -> anyhow::Result<()> {
        self.staged
            .persist(&self.target)
            .with_context(|| format!("cannot replace {}", shown(&self.target)))
    }
}
