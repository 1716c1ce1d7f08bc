//! Where things are: the repository, the binary, tools and scratch space.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use parking_lot::Mutex;

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("the crate is inside the repository")
}

/// `label-` and six characters. No such name is a prefix of another with the same label.
pub fn unique(label: &str) -> String {
    static NEXT: LazyLock<AtomicU32> = LazyLock::new(|| AtomicU32::new(fastrand::u32(..0x80_0000)));
    format!("{label}-{:06x}", NEXT.fetch_add(1, Ordering::Relaxed))
}

/// A new directory, removed when this process ends.
pub fn scratch_dir(label: &str) -> PathBuf {
    let dir = crate::process::scratch_root().join(unique(label));
    std::fs::create_dir_all(&dir).expect("a scratch directory");
    dir
}

/// The directory of a pinned tool, as `./dev tools NAME` prints it. Programs are in its `bin/`.
pub fn tool(name: &str) -> PathBuf {
    static FOUND: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    let fetch = || {
        let mut dev = Command::new(repository().join("dev"));
        let output = dev
            .args(["tools", name])
            .stderr(Stdio::inherit())
            .output()
            .expect("./dev runs");
        assert!(output.status.success(), "./dev tools {name} failed");
        PathBuf::from(String::from_utf8_lossy(&output.stdout).trim())
    };
    FOUND
        .lock()
        .entry(name.to_owned())
        .or_insert_with(fetch)
        .clone()
}

/// The folder of one Strimzi release's CRDs, which are not part of this repository. Where it is
/// missing this says so, and the test should return.
pub fn strimzi_crds(version: &str) -> Option<PathBuf> {
    let dir = repository().join("../shared/strimzi/crds").join(version);
    if !dir.is_dir() {
        // The test runner swallows what `eprintln!` prints, but not this.
        let test = std::thread::current().name().unwrap_or("a test").to_owned();
        let notice = format!(
            "\nSKIPPED, wholly or in part: {test} needs {}\n",
            dir.display()
        );
        std::io::stderr()
            .write_all(notice.as_bytes())
            .expect("stderr is open");
        return None;
    }
    Some(dir)
}

/// `target/debug` or `target/release`, whichever holds the running program.
pub(crate) fn profile_dir() -> PathBuf {
    let program = std::env::current_exe().expect("the running program has a path");
    let is_profile = |dir: &&Path| !dir.ends_with("deps") && !dir.ends_with("examples");
    program
        .ancestors()
        .skip(1)
        .find(is_profile)
        .expect("a target directory")
        .to_owned()
}

/// The `topickeeper` binary: `TOPICKEEPER_TEST_BINARY`, else the one built beside this program.
pub fn binary() -> PathBuf {
    static BINARY: LazyLock<Result<PathBuf, String>> = LazyLock::new(|| {
        if let Some(path) = std::env::var_os("TOPICKEEPER_TEST_BINARY") {
            return Ok(path.into());
        }
        let path = profile_dir().join("topickeeper");
        check_fresh(&path).map(|()| path)
    });
    BINARY.clone().unwrap_or_else(|problem| {
        panic!("{problem}: run `cargo build` first, or use `./dev test FILTER`")
    })
}

/// Cargo does not rebuild another package's binary for a test, and a stale one would mislead.
fn check_fresh(binary: &Path) -> Result<(), String> {
    let modified = |path: &Path| {
        path.metadata()
            .and_then(|metadata| metadata.modified())
            .ok()
    };
    let built = modified(binary).ok_or_else(|| format!("{} is missing", binary.display()))?;
    let sources = std::fs::read_to_string(binary.with_extension("d")).unwrap_or_default();
    let newer =
        |source: &&str| source.ends_with(".rs") && modified(Path::new(source)) > Some(built);
    match sources.split_whitespace().find(newer) {
        Some(source) => Err(format!("{source} is newer than {}", binary.display())),
        None => Ok(()),
    }
}
