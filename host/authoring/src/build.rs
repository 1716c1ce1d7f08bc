//! Runs the language's own toolchain, and leaves a component in the project.

use std::ffi::OsStr;
use std::fs;
use std::io::{self};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use topickeeper_sandbox::Outline;
use topickeeper_settings::BadSetting;
use topickeeper_terminal::tell;

use crate::language::Language;
use crate::shown;

/// What a build of a policy makes, in every language.
pub const POLICY_FILE: &str = "policy.wasm";

const RUST_TARGET: &str = "wasm32-unknown-unknown";
const GET_RUST: &str = "install Rust 1.95 or later";
const GET_NODE: &str = "install Node.js 20 or later";
const GET_PYTHON: &str = "install Python 3.11 or later, with its venv module";

/// The project's component, built anew if any source is younger.
pub(crate) fn if_stale(folder: &Path) -> Result<PathBuf> {
    let file = folder.join(POLICY_FILE);
    match modified(&file) {
        Some(built) if Language::of(folder).is_none() || newest_source(folder) < Some(built) => {
            Ok(file)
        }
        _ => build_policy(folder),
    }
}

fn newest_source(folder: &Path) -> Option<SystemTime> {
    let is_source = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_made = ["target", "node_modules", "__pycache__", POLICY_FILE].contains(&&*name);
        let is_prose_or_cases = [".md", ".yaml", ".yml"]
            .iter()
            .any(|ending| name.ends_with(ending));
        entry.depth() == 0 || !(name.starts_with('.') || is_made || is_prose_or_cases)
    };
    let entries = walkdir::WalkDir::new(folder)
        .into_iter()
        .filter_entry(is_source)
        .flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .filter_map(|entry| modified(entry.path()))
        .max()
}

fn modified(file: &Path) -> Option<SystemTime> {
    file.metadata()
        .and_then(|metadata| metadata.modified())
        .ok()
}

pub fn build_policy(folder: &Path) -> Result<PathBuf> {
    let language = Language::of(folder).ok_or_else(|| {
        BadSetting(format!(
            "{} has no Cargo.toml, package.json or policy.py; `topickeeper policy new NAME` starts a project",
            std::path::absolute(folder).unwrap_or(folder.into()).display()
        ))
    })?;
    let project = Project(folder.canonicalize()?);
    match language {
        Language::Rust => fs::write(folder.join(POLICY_FILE), project.build_rust()?)?,
        Language::Js => project.build_js()?,
        Language::Python => project.build_python()?,
    }
    let file = folder.join(POLICY_FILE);
    let bytes = fs::read(&file).with_context(|| {
        format!("the build left no {POLICY_FILE}; the project's build script must write it")
    })?;
    let checked = Outline::read(&bytes).and_then(|outline| outline.require_policy());
    checked.map_err(|cause| anyhow!("{} {cause}", shown(&file)))?;
    Ok(file)
}

/// Builds a Rust project into a component of any interface.
pub(crate) fn rust_component(folder: &Path) -> Result<Vec<u8>> {
    Project(folder.canonicalize()?).build_rust()
}

struct Project(PathBuf);

impl Project {
    fn build_rust(&self) -> Result<Vec<u8>> {
        let libraries = self.output(
            "rustc",
            &["--print", "target-libdir", "--target", RUST_TARGET],
            GET_RUST,
        )?;
        if !Path::new(libraries.trim()).is_dir() {
            let remedy = format!("install Rust's standard library for {RUST_TARGET}");
            self.run("rustup", &["target", "add", RUST_TARGET], &remedy)?;
        }
        let arguments = [
            "build",
            "--release",
            "--lib",
            "--target",
            RUST_TARGET,
            "--message-format=json-render-diagnostics",
        ];
        let messages = self.output("cargo", &arguments, GET_RUST)?;
        let module = messages
            .lines()
            .rev()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok())
            .filter(|message| {
                message["manifest_path"].as_str().map(Path::new) == Some(&self.0.join("Cargo.toml"))
            })
            .flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default())
            .find_map(|file| {
                file.as_str()
                    .filter(|file| file.ends_with(".wasm"))
                    .map(PathBuf::from)
            })
            .context(
                "cargo made no .wasm file; set crate-type = [\"cdylib\"] under [lib] in Cargo.toml",
            )?;
        let mut encoder = wit_component::ComponentEncoder::default()
            .validate(true)
            .module(&fs::read(module)?)?;
        encoder.encode()
    }

    fn build_js(&self) -> Result<()> {
        self.install_once("package.json", "node_modules", || {
            self.run(
                "npm",
                &["install", "--include=dev", "--no-audit", "--no-fund"],
                GET_NODE,
            )
        })?;
        self.run("npm", &["run", "--silent", "build"], GET_NODE)
    }

    fn build_python(&self) -> Result<()> {
        let tool = |name: &str| self.0.join(".venv/bin").join(name);
        self.install_once("requirements.txt", ".venv", || {
            self.run("python3", &["-m", "venv", ".venv"], GET_PYTHON)?;
            let arguments = [
                "install",
                "--quiet",
                "--disable-pip-version-check",
                "-r",
                "requirements.txt",
            ];
            self.run(tool("pip"), &arguments, GET_PYTHON)
        })?;
        let arguments = [
            "--quiet",
            "-d",
            "sdk/wit/policy",
            "-w",
            "policy-module",
            "componentize",
            "sdk.component",
            "-o",
            POLICY_FILE,
        ];
        self.run(
            tool("componentize-py"),
            &arguments,
            "remove .venv, and build again",
        )
    }

    /// Calls `install` unless it has succeeded with this very `list` of packages.
    fn install_once(
        &self,
        list: &str,
        folder: &str,
        install: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let wanted = fs::read(self.0.join(list)).with_context(|| format!("cannot read {list}"))?;
        let marker = self.0.join(folder).join(".topickeeper-installed");
        if fs::read(&marker).ok().as_ref() != Some(&wanted) {
            tell!("Installing the packages of {list} into {folder}");
            install()?;
            fs::create_dir_all(self.0.join(folder))?;
            fs::write(marker, wanted)?;
        }
        Ok(())
    }

    /// What a tool prints is progress, so it goes to stderr.
    fn run(&self, program: impl AsRef<OsStr>, arguments: &[&str], remedy: &str) -> Result<()> {
        self.start(program.as_ref(), arguments, io::stderr().into(), remedy)
            .map(drop)
    }

    fn output(&self, program: &str, arguments: &[&str], remedy: &str) -> Result<String> {
        self.start(program.as_ref(), arguments, Stdio::piped(), remedy)
    }

    /// `remedy` is for a program that is not there.
    fn start(
        &self,
        program: &OsStr,
        arguments: &[&str],
        stdout: Stdio,
        remedy: &str,
    ) -> Result<String> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.0)
            .stdout(stdout)
            .stderr(Stdio::inherit());
        // componentize-py takes packages from here, and not from whichever one is active.
        let venv = self.0.join(".venv");
        if venv.is_dir() {
            command.env("VIRTUAL_ENV", venv);
        }
        let program = program.display();
        let output = command
            .output()
            .map_err(|error| anyhow!("cannot run {program} ({error}); {remedy}"))?;
        ensure!(
            output.status.success(),
            "`{program} {}` failed; its messages are above",
            arguments.join(" ")
        );
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}
