//! Builds every guest in `guest-modules/` into `guest-modules/built/`. `./dev guests` runs it.
//!
//! Arguments, when given, name the guests to build.

mod sources;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

const TARGET: &str = "wasm32-unknown-unknown";

/// The sandbox resets a small memory that never grows with no system call, but wipes all of it.
/// `standard` is called for every topic, and nothing that it reads is nested.
fn small_memory(guest: &str) -> [String; 2] {
    let stack = 1024 * if guest == "standard" { 48 } else { 128 };
    [
        format!("-Clink-arg=-zstack-size={stack}"),
        "-Clink-arg=--initial-heap=65536".into(),
    ]
}

fn main() -> Result<()> {
    let root = repository()?;
    let wanted: Vec<String> = env::args().skip(1).collect();
    let metadata = metadata(&root)?;
    let target_dir = metadata["target_directory"]
        .as_str()
        .context("no target directory")?;
    let output = Path::new(target_dir).join(TARGET).join("release");
    let mut guests = guests(&metadata);
    for name in &wanted {
        ensure!(
            guests.contains(name),
            "no guest is called {name}; the guests are {}",
            guests.join(", ")
        );
    }
    guests.retain(|name| wanted.is_empty() || wanted.contains(name));

    for name in guests {
        let flags = small_memory(&name).into_iter();
        let flags = flags
            .chain(path_remapping(&root, &metadata))
            .collect::<Vec<_>>()
            .join("\x1f");
        // One at a time, so that no guest gets the features that another one asks for.
        let status = cargo(&root)
            .args([
                "build",
                "--quiet",
                "--release",
                "--target",
                TARGET,
                "--package",
                &name,
            ])
            .env("CARGO_ENCODED_RUSTFLAGS", &flags)
            .status()?;
        ensure!(status.success(), "{name} did not build");

        let module = output.join(name.replace('-', "_")).with_extension("wasm");
        let component = wit_component::ComponentEncoder::default()
            .validate(true)
            .module(&fs::read(&module)?)?
            .encode()?;
        let dep_info = fs::read_to_string(module.with_extension("d"))?;
        let built = root.join("guest-modules/built").join(&name);
        fs::write(built.with_extension("wasm"), &component)?;
        fs::write(
            built.with_extension("sources"),
            sources::record(&root, &name, &dep_info)?,
        )?;
        eprintln!("built {name}.wasm, {} KB", component.len() / 1000);
    }
    Ok(())
}

fn repository() -> Result<PathBuf> {
    Ok(Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../..")
        .canonicalize()?)
}

/// The cargo on the PATH, which may have the wasm target where the one that built us has not.
fn cargo(root: &Path) -> Command {
    let mut cargo = Command::new("cargo");
    cargo.current_dir(root.join("guest-modules"));
    // Lets several checkouts share the guests' dependencies.
    if let Some(target_dir) = env::var_os("GUEST_TARGET_DIR") {
        cargo.env("CARGO_TARGET_DIR", target_dir);
    }
    cargo
}

fn metadata(root: &Path) -> Result<Value> {
    let output = cargo(root)
        .args([
            "metadata",
            "--format-version=1",
            "--filter-platform",
            TARGET,
        ])
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run cargo")?;
    ensure!(output.status.success(), "cargo metadata failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The workspace's `cdylib` packages.
fn guests(metadata: &Value) -> Vec<String> {
    let is_cdylib = |target: &Value| items(&target["kind"]).any(|kind| kind == "cdylib");
    items(&metadata["packages"])
        .filter(|package| items(&metadata["workspace_members"]).any(|id| *id == package["id"]))
        .filter(|package| items(&package["targets"]).any(is_cdylib))
        .filter_map(|package| Some(package["name"].as_str()?.to_owned()))
        .collect()
}

/// Panic messages name source files. These flags keep the builder's folders out of them.
fn path_remapping(root: &Path, metadata: &Value) -> Vec<String> {
    let mut folders: Vec<&Path> = items(&metadata["packages"])
        .filter(|package| !package["source"].is_null())
        .filter_map(|package| {
            Path::new(package["manifest_path"].as_str()?)
                .ancestors()
                .nth(2)
        })
        .collect();
    folders.sort();
    folders.dedup();
    let flags = [root].into_iter().chain(folders);
    let flags = flags.map(|folder| format!("--remap-path-prefix={}=", folder.display()));
    flags.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn committed_guests_match_their_sources() {
        let root = repository().unwrap();
        let guests = guests(&metadata(&root).unwrap());
        assert!(guests.iter().any(|name| name == "standard"));
        for name in guests {
            let path = root.join(format!("guest-modules/built/{name}.sources"));
            let record = fs::read_to_string(path).expect("run ./dev guests");
            let changed = sources::changed(&root, &record);
            assert!(
                changed.is_empty(),
                "{name}.wasm is stale against {changed:?}; run ./dev guests"
            );
        }
    }
}
