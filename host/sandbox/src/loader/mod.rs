//! Fetches policy modules, checks their digests and compiles each digest once.

mod compiled;
mod credentials;
pub mod gzip;
mod keyring;
pub mod oci;
mod pulled;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use tokio::io::AsyncReadExt;
use tokio::task::spawn_blocking;
use topickeeper_core::modules::ModuleSource;
use topickeeper_settings::{ModuleSettings, NamedObjects};

use crate::limits::MAX_CACHE_BYTES;
use crate::{CompiledPolicy, MAX_MODULE_BYTES, Sandbox, builtin_policy_bytes, clean, digest};

/// A sandbox that keeps machine code in the cache, if there is one.
pub fn sandbox(settings: &ModuleSettings) -> Result<Sandbox> {
    Sandbox::new(settings.cache("compiled").as_deref())
}

/// Loads do not wait for one another, unless they are of the same bytes. Clones share their work.
#[derive(Clone)]
pub struct ModuleLoader {
    settings: ModuleSettings,
    sandbox: Sandbox,
    kube: Option<Arc<dyn NamedObjects>>,
    namespace: String,
    compiled: Arc<compiled::Compiled>,
}

impl ModuleLoader {
    /// Without `kube`, ConfigMaps and pull secrets cannot be read.
    pub fn new(
        settings: &ModuleSettings,
        sandbox: Sandbox,
        kube: Option<Arc<dyn NamedObjects>>,
        operator_namespace: &str,
    ) -> Self {
        Self {
            settings: settings.clone(),
            sandbox,
            kube,
            namespace: operator_namespace.into(),
            compiled: Arc::default(),
        }
    }

    /// Fetches the module afresh, unless it is a built-in or a cached `oci://` one.
    /// An error completes the sentence "The module ...".
    pub async fn load(
        &self,
        source: &ModuleSource,
        sha256: Option<&str>,
    ) -> Result<Arc<CompiledPolicy>, String> {
        let ModuleSource::Builtin(name) = source else {
            if matches!(source, ModuleSource::Oci(_)) && sha256.is_none() {
                return Err("needs a sha256, because a tag can be moved".into());
            }
            return self
                .load_bytes(self.fetch(source, sha256).await?, sha256)
                .await;
        };
        let (sandbox, name, pin) = (self.sandbox.clone(), name.clone(), sha256.map(String::from));
        blocking(move || {
            if pin.is_some() {
                verify(&digest(builtin_policy_bytes(&name)?), pin.as_deref())?;
            }
            Ok(sandbox.builtin_policy(&name)?)
        })
        .await
    }

    /// Checks the digest of bytes that the caller fetched, and only then compiles them.
    pub async fn load_bytes(
        &self,
        bytes: Vec<u8>,
        sha256: Option<&str>,
    ) -> Result<Arc<CompiledPolicy>, String> {
        let (sandbox, compiled) = (self.sandbox.clone(), self.compiled.clone());
        let pin = sha256.map(String::from);
        blocking(move || {
            let bytes = gzip::unpacked(bytes)?;
            let actual = digest(&bytes);
            verify(&actual, pin.as_deref())?;
            Ok(compiled.get_or_compile(actual, || sandbox.load_policy(&bytes))?)
        })
        .await
    }

    /// The bytes at `source`. `sha256` lets the cache answer for a registry.
    pub async fn fetch(
        &self,
        source: &ModuleSource,
        sha256: Option<&str>,
    ) -> Result<Vec<u8>, String> {
        let fetched = match source {
            ModuleSource::Builtin(name) => builtin_policy_bytes(name)
                .map(Vec::from)
                .map_err(Into::into),
            ModuleSource::ConfigMap { name, key } => self.read_config_map(name, key).await,
            ModuleSource::File(name) => match &self.settings.module_dir {
                Some(folder) => read_file(&folder.join(name)).await,
                None => Err(anyhow::anyhow!(
                    "cannot be read, because --module-dir is not set"
                )),
            },
            ModuleSource::Oci(reference) => self.pull(reference, sha256).await,
        };
        fetched.map_err(describe)
    }

    async fn read_config_map(&self, name: &str, key: &str) -> Result<Vec<u8>> {
        let client = self
            .kube
            .as_ref()
            .context("is in a ConfigMap, and there is no cluster to ask")?;
        let place = format!("the ConfigMap {}/{name}", self.namespace);
        let mut entries = client
            .config_map(&self.namespace, name)
            .await
            .with_context(|| format!("cannot be read from {place}"))?
            .with_context(|| format!("cannot be read, because {place} does not exist"))?;
        match entries.remove(key) {
            Some(bytes) => unpacked(bytes).await,
            None => bail!("cannot be read, because {place} has no binaryData key {key}"),
        }
    }

    /// A pinned module never changes, so the cache is asked first and serves while a registry is down.
    async fn pull(&self, reference: &str, sha256: Option<&str>) -> Result<Vec<u8>> {
        let cached = sha256.and_then(|pin| self.cache_file(reference, pin));
        if let Some(file) = &cached
            && let Ok(bytes) = read_file(file).await
            && let (bytes, Ok(())) = verified(bytes, sha256).await?
        {
            pulled::mark_used(file);
            return Ok(bytes);
        }
        let pull = async {
            let artifact = oci::Artifact::new(reference, &self.settings.registry)?;
            let secrets = self.kube.as_deref().map(|kube| credentials::PullSecrets {
                kube,
                namespace: &self.namespace,
                names: &self.settings.module_pull_secrets,
            });
            let logins = credentials::find(artifact.reference(), secrets).await?;
            artifact.pull(&logins).await
        };
        let bytes = unpacked(pull.await.context("cannot be pulled")?).await?;
        let (bytes, verdict) = verified(bytes, sha256).await?;
        verdict?;
        let Some(file) = cached else { return Ok(bytes) };
        let compiled = self.compiled.clone();
        let keep = move || {
            let is_held = |digest: &str| compiled.is_held(digest);
            if let Err(error) = pulled::keep(&file, &bytes, MAX_CACHE_BYTES, is_held) {
                tracing::warn!(
                    "a pulled module is not cached in {}: {error}",
                    file.display()
                );
            }
            bytes
        };
        Ok(spawn_blocking(keep).await?)
    }

    /// The reference is part of the key, so that a new tag with the old digest is noticed.
    fn cache_file(&self, reference: &str, pin: &str) -> Option<PathBuf> {
        let key = digest(format!("{reference} {pin}").as_bytes());
        Some(
            self.settings
                .cache("pulled")?
                .join(key)
                .with_extension("wasm"),
        )
    }
}

/// Reads a module from any path and unpacks it, up to the size limit.
pub async fn read_file(path: &Path) -> Result<Vec<u8>> {
    let read = async {
        let metadata = tokio::fs::metadata(path).await?;
        ensure!(metadata.is_file(), "it is not a file");
        ensure!(metadata.len() <= MAX_MODULE_BYTES as u64, too_large());
        let mut bytes = Vec::new();
        let file = tokio::fs::File::open(path).await?;
        file.take(MAX_MODULE_BYTES as u64)
            .read_to_end(&mut bytes)
            .await?;
        Ok(bytes)
    };
    let place = path.display();
    let bytes = read
        .await
        .with_context(|| format!("cannot be read from {place}"))?;
    unpacked(bytes)
        .await
        .map_err(|error| anyhow::anyhow!("in {place} {error:#}"))
}

async fn unpacked(bytes: Vec<u8>) -> Result<Vec<u8>> {
    spawn_blocking(|| gzip::unpacked(bytes)).await?
}

fn too_large() -> String {
    format!(
        "it is larger than the limit of {} MiB",
        MAX_MODULE_BYTES >> 20
    )
}

fn verify(actual: &str, pin: Option<&str>) -> Result<()> {
    crate::verify(actual, pin).map_err(anyhow::Error::msg)
}

/// Hashes off the async threads, and hands the bytes back with the verdict.
async fn verified(bytes: Vec<u8>, pin: Option<&str>) -> Result<(Vec<u8>, Result<()>)> {
    let (actual, bytes) = spawn_blocking(|| (digest(&bytes), bytes)).await?;
    Ok((bytes, verify(&actual, pin)))
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T, String> {
    let ended = spawn_blocking(work).await.context("could not be compiled");
    ended.flatten().map_err(describe)
}

/// Errors may quote a registry, and they end up in a status.
fn describe(error: anyhow::Error) -> String {
    let mut text = String::new();
    for cause in error.chain().map(ToString::to_string) {
        // Many errors already print their source.
        if !text.contains(&cause) {
            text += if text.is_empty() { "" } else { ": " };
            text += &cause;
        }
    }
    clean(&text, 1000)
}
