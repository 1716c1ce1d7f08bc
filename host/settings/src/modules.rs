//! Where modules come from.

use std::path::PathBuf;

group! {
    pub struct ModuleSettings under "Policy modules" {
        /// The folder that `file:NAME` modules are read from
        module_dir: Option<PathBuf> { value: "DIR" },

        /// Where pulled and compiled modules are kept. It holds machine code, so only trusted users
        /// may write there [default: the user's cache folder, if it can be written]
        module_cache_dir: Option<PathBuf> { value: "DIR" },

        /// Secrets of type kubernetes.io/dockerconfigjson in the operator's own namespace, for
        /// `oci://` modules. Docker's own credentials are tried after them
        module_pull_secrets: Vec<String> { value: "NAME" },

        ..registry: RegistrySettings,
    }
}

group! {
    pub struct RegistrySettings under "Policy modules" {
        /// A PEM file of certificates to trust for registries, beside the system's
        registry_ca_file: Option<PathBuf> { value: "FILE" },

        /// Registries to reach without TLS
        plain_http_registries: Vec<String> { value: "HOST[:PORT]" },
    }
}

impl ModuleSettings {
    /// A folder of the cache, if there is one.
    pub fn cache(&self, part: &str) -> Option<PathBuf> {
        if let Some(folder) = &self.module_cache_dir {
            return Some(folder.join(part));
        }
        // A container with a read-only root has no cache, and that deserves no warning.
        let folder = dirs::cache_dir()?.join("topickeeper").join(part);
        std::fs::create_dir_all(&folder).ok().map(|()| folder)
    }
}
