//! The flags that say where modules come from.

use std::path::PathBuf;

use topickeeper_sandbox::Sandbox;

use crate::variables::Setting;

#[derive(Debug, Clone, Default, clap::Args)]
#[command(next_help_heading = "Policy modules")]
pub struct ModuleSettings {
    /// The folder that `file:NAME` modules are read from
    #[arg(long, value_name = "DIR", variables = [])]
    pub module_dir: Option<PathBuf>,

    /// Where pulled and compiled modules are kept. It holds machine code, so only trusted users
    /// may write there [default: the user's cache folder, if it can be written]
    #[arg(long, value_name = "DIR", variables = [])]
    pub module_cache_dir: Option<PathBuf>,

    /// Secrets of type kubernetes.io/dockerconfigjson in the operator's own namespace, for
    /// `oci://` modules. Docker's own credentials are tried after them
    #[arg(
        long,
        value_name = "NAME",
        value_delimiter = ','
    , variables = [])]
    pub module_pull_secrets: Vec<String>,

    #[command(flatten)]
    pub registry: RegistrySettings,
}

#[derive(Debug, Clone, Default, clap::Args)]
pub struct RegistrySettings {
    /// A PEM file of certificates to trust for registries, beside the system's
    #[arg(long, value_name = "FILE", variables = [])]
    pub registry_ca_file: Option<PathBuf>,

    /// Registries to reach without TLS
    #[arg(
        long,
        value_name = "HOST[:PORT]",
        value_delimiter = ','
    , variables = [])]
    pub plain_http_registries: Vec<String>,
}

impl ModuleSettings {
    /// A sandbox that keeps machine code in the cache, if there is one.
    pub fn sandbox(&self) -> anyhow::Result<Sandbox> {
        Sandbox::new(self.cache("compiled").as_deref())
    }

    pub(super) fn cache(&self, part: &str) -> Option<PathBuf> {
        if let Some(folder) = &self.module_cache_dir {
            return Some(folder.join(part));
        }
        // A container with a read-only root has no cache, and that deserves no warning.
        let folder = dirs::cache_dir()?.join("topickeeper").join(part);
        std::fs::create_dir_all(&folder).ok().map(|()| folder)
    }
}
