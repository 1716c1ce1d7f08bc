//! Finds the module that an author means.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow};
use topickeeper_core::modules::ModuleSource;
use topickeeper_sandbox::CompiledPolicy;
use topickeeper_sandbox::loader::{ModuleLoader, read_file};
use topickeeper_settings::{BadSetting, ModuleSettings};

use crate::build;

/// A module as the command line names it.
#[derive(Debug, Clone)]
pub enum Module {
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
pub struct Fetched {
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Module {
    /// A project is built first, if its sources have changed.
    pub async fn fetch(&self, settings: &ModuleSettings) -> Result<Fetched> {
        let (name, bytes) = match self {
            Self::Path(path) => {
                let file = if path.is_dir() {
                    build::if_stale(path)?
                } else {
                    path.clone()
                };
                let bytes = read_file(&file).await;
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
                let bytes = loader.fetch(source, None).await;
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
    pub fn compile(&self, settings: &ModuleSettings) -> Result<Arc<CompiledPolicy>> {
        let progress = indicatif::ProgressBar::new_spinner()
            .with_message(format!("Compiling {}", self.name))
            .with_finish(indicatif::ProgressFinish::AndClear);
        progress.enable_steady_tick(std::time::Duration::from_millis(100));
        let policy = topickeeper_sandbox::loader::sandbox(settings)?.load_policy(&self.bytes);
        policy.map_err(|cause| anyhow!("{} {cause}", self.name))
    }
}

/// A path without a leading `./`.
pub fn shown(path: &Path) -> String {
    path.strip_prefix(".").unwrap_or(path).display().to_string()
}
