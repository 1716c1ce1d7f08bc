//! `policy`: a module author's loop.

mod build;
mod cases;
mod diff;
mod inspect;
mod language;
mod new;
mod push;
mod test;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use topickeeper_core::modules::ModuleSource;
use topickeeper_sandbox::CompiledPolicy;
use topickeeper_sandbox::loader::{ModuleLoader, read_file};
use topickeeper_settings::ModuleSettings;

pub(super) use self::build::rust_component;
pub(super) use self::new::write_project;
use crate::exit::{BadSetting, Outcome};
use crate::runtime::block_on;

/// What `policy build` makes, in every language.
const COMPONENT: &str = "policy.wasm";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start a policy project, with a working policy and its tests
    New(new::Args),
    /// Build a project into policy.wasm, fetching the tools that it needs
    Build(build::Args),
    /// Run a file of cases through the operator's own sandbox
    Test(test::Args),
    /// Show a module's interface, digest, size and imports
    Inspect(inspect::Args),
    /// Push a module to an OCI registry, and print its entry for spec.modules
    Push(push::Args),
}

impl Command {
    pub fn run(self) -> Result<Outcome> {
        match self {
            Self::New(args) => new::run(&args),
            Self::Build(args) => build::run(&args),
            Self::Test(args) => test::run(&args),
            Self::Inspect(args) => inspect::run(&args),
            Self::Push(args) => push::run(&args),
        }
    }
}

/// A module as the command line names it.
#[derive(Debug, Clone)]
enum Module {
    /// A .wasm file, or a project's folder.
    Path(PathBuf),
    Source(ModuleSource),
}

impl std::str::FromStr for Module {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once(':') {
            Some(("builtin" | "oci" | "file" | "configmap", _)) => text
                .parse()
                .map(Self::Source)
                .map_err(|bad| bad.to_string()),
            _ => Ok(Self::Path(text.into())),
        }
    }
}

/// A module's bytes, and the words that name it in a message.
struct Fetched {
    name: String,
    bytes: Vec<u8>,
}

impl Module {
    /// A project is built first, if its sources have changed.
    fn fetch(&self, settings: &ModuleSettings) -> Result<Fetched> {
        let (name, bytes) = match self {
            Self::Path(path) => {
                let file = if path.is_dir() {
                    build::if_stale(path)?
                } else {
                    path.clone()
                };
                let bytes = block_on(read_file(&file));
                (
                    shown(&file),
                    bytes.map_err(|error| BadSetting(format!("the module {error:#}")))?,
                )
            }
            Self::Source(source) => {
                let loader = ModuleLoader::new(
                    settings,
                    topickeeper_sandbox::loader::sandbox(settings)?,
                    None,
                    "",
                );
                let bytes = block_on(async { Ok(loader.fetch(source, None).await) })?;
                (
                    source.to_string(),
                    bytes.map_err(|cause| anyhow!("{source} {cause}"))?,
                )
            }
        };
        Ok(Fetched { name, bytes })
    }
}

impl Fetched {
    fn compile(&self, settings: &ModuleSettings) -> Result<Arc<CompiledPolicy>> {
        let progress = indicatif::ProgressBar::new_spinner()
            .with_message(format!("Compiling {}", self.name))
            .with_finish(indicatif::ProgressFinish::AndClear);
        progress.enable_steady_tick(std::time::Duration::from_millis(100));
        let policy = topickeeper_sandbox::loader::sandbox(settings)?.load_policy(&self.bytes);
        policy.map_err(|cause| anyhow!("{} {cause}", self.name))
    }
}

/// A path without a leading `./`.
fn shown(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}

fn size(bytes: usize) -> String {
    indicatif::HumanBytes(bytes as u64).to_string()
}
