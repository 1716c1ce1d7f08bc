//! A policy module in an OCI registry, in the CNCF layout for WebAssembly.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::TryStreamExt;
use oci_client::Reference;
use oci_client::client::{
    Certificate, CertificateEncoding, Client, ClientConfig, ClientProtocol, Config, ImageLayer,
    current_platform_resolver,
};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{
    ImageIndexEntry, OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest,
};
use oci_client::secrets::RegistryAuth;
use serde_json::json;
use topickeeper_core::modules::is_ipv6_registry;
use topickeeper_settings::RegistrySettings;

use super::{credentials, too_large};
use crate::{MAX_MODULE_BYTES, Outline};

const CONFIG_TYPE: &str = "application/vnd.wasm.config.v0+json";
const LAYER_TYPE: &str = "application/wasm";
const OLDER_LAYER_TYPE: &str = "application/vnd.wasm.content.layer.v1+wasm";

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PULL_TIMEOUT: Duration = Duration::from_secs(300);

pub struct Artifact {
    settings: RegistrySettings,
    reference: Reference,
}

impl Artifact {
    /// `reference` is `REGISTRY/REPOSITORY:TAG`, without the `oci://`.
    pub fn new(reference: &str, settings: &RegistrySettings) -> Result<Self> {
        let parsed: Reference =
            parse(reference).with_context(|| format!("{reference} is not an image reference"))?;
        // Docker would take `policies/naming` to Docker Hub, which nobody asked for.
        let registry = reference.split('/').next().unwrap_or_default();
        ensure!(
            reference.contains('/') && (registry.contains(['.', ':']) || registry == "localhost"),
            "{reference} does not start with a registry's host name"
        );
        Ok(Self {
            settings: settings.clone(),
            reference: parsed,
        })
    }

    /// A client keeps the first login that it is given, so each attempt needs its own.
    fn client(&self) -> Result<Client> {
        Ok(Client::try_from(ClientConfig {
            protocol: ClientProtocol::HttpsExcept(self.settings.plain_http_registries.clone()),
            extra_root_certificates: certificates(&self.settings)?,
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(PULL_TIMEOUT),
            use_monolithic_push: true,
            platform_resolver: Some(Box::new(wasm_entry)),
            ..ClientConfig::default()
        })?)
    }

    pub(super) fn reference(&self) -> &Reference {
        &self.reference
    }

    fn registry(&self) -> &str {
        self.reference.registry()
    }

    /// Tries each login, as the kubelet does, so that a new one can be added before the old one ends.
    async fn manifest(&self, logins: &[RegistryAuth]) -> Result<(Client, OciImageManifest)> {
        use OciDistributionError::{RegistryError, ServerError};
        let (mut answered, mut refused) = (None, None);
        for auth in logins {
            let client = self.client()?;
            let error = match client.pull_image_manifest(&self.reference, auth).await {
                Ok((manifest, _)) => return Ok((client, manifest)),
                Err(error) => error,
            };
            let failure = match &error {
                error if refuses_login(error) => &mut refused,
                // A login that lacks the right gets 403 or 404, so the next may do better.
                RegistryError { .. }
                | ServerError {
                    code: 403 | 404, ..
                } => &mut answered,
                _ => return Err(self.explain(error, auth)),
            };
            failure.get_or_insert(self.explain(error, auth));
        }
        Err(answered.or(refused).context("there is no login to try")?)
    }

    pub(super) async fn pull(&self, logins: &[RegistryAuth]) -> Result<Vec<u8>> {
        let pull = async {
            let (client, manifest) = self.manifest(logins).await?;
            let layer = wasm_layer(&manifest.layers)?;
            ensure!(layer.size <= MAX_MODULE_BYTES as i64, too_large());
            // By digest alone, because a descriptor's `urls` could send us anywhere.
            let mut chunks = client
                .pull_blob_stream(&self.reference, layer.digest.as_str())
                .await?;
            let mut bytes = Vec::new();
            while let Some(chunk) = chunks.try_next().await? {
                ensure!(bytes.len() + chunk.len() <= MAX_MODULE_BYTES, too_large());
                bytes.extend_from_slice(&chunk);
            }
            Ok(bytes)
        };
        let pulled = tokio::time::timeout(PULL_TIMEOUT, pull).await;
        pulled.with_context(|| format!("{} was too slow", self.registry()))?
    }

    /// Pushes a component with Docker's credentials. `title` names the file for `oras pull`.
    pub async fn push(&self, component: Vec<u8>, title: &str) -> Result<()> {
        let outline = Outline::read(&component)?;
        let title = BTreeMap::from([("org.opencontainers.image.title".into(), title.into())]);
        let layers = [ImageLayer::new(component, LAYER_TYPE.into(), Some(title))];
        let config = json!({
            "created": jiff::Timestamp::now(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layers[0].sha256_digest()],
            "component": {"exports": outline.exports, "imports": outline.imports},
        });
        let config = Config::new(config.to_string(), CONFIG_TYPE.into(), None);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
        let auth = credentials::of_docker(self.registry()).await?;
        let pushed = self
            .client()?
            .push(&self.reference, &layers, config, &auth, Some(manifest))
            .await;
        pushed.map(drop).map_err(|error| self.explain(error, &auth))
    }

    fn explain(&self, error: OciDistributionError, auth: &RegistryAuth) -> anyhow::Error {
        use OciDistributionError::{ImageManifestNotFoundError, RequestError};
        let registry = self.registry();
        match error {
            error if refuses_login(&error) => match auth {
                RegistryAuth::Anonymous => anyhow::anyhow!(
                    "{registry} wants credentials; use `docker login`, or in a cluster --module-pull-secrets"
                ),
                _ => anyhow::anyhow!("{registry} refused the credentials"),
            },
            RequestError(error) => {
                let error = anyhow::Error::new(error);
                let cause = error.root_cause().to_string();
                let hint = match &cause {
                    cause if cause.contains("certificate") => {
                        "; --registry-ca-file names a private CA"
                    }
                    cause if cause.contains("SSL") => {
                        "; --plain-http-registries names a registry without TLS"
                    }
                    _ => "",
                };
                anyhow::anyhow!("no answer from {registry}: {cause}{hint}")
            }
            ImageManifestNotFoundError(_) => {
                anyhow::anyhow!("it is an index with no manifest for the architecture wasm")
            }
            error => error.into(),
        }
    }
}

/// The client's parser takes no IPv6 address, so it is shown the rest under another host.
fn parse(text: &str) -> Result<Reference> {
    let split = text.split_once('/');
    let Some((registry, rest)) = split.filter(|(registry, _)| is_ipv6_registry(registry)) else {
        return Ok(text.parse()?);
    };
    let rest: Reference = format!("localhost/{rest}").parse()?;
    let tag = rest.tag().unwrap_or_default();
    let tagged = Reference::with_tag(registry.into(), rest.repository().into(), tag.into());
    Ok(match rest.digest() {
        Some(digest) => tagged.clone_with_digest(digest.into()),
        None => tagged,
    })
}

fn refuses_login(error: &OciDistributionError) -> bool {
    use OciDistributionError::{AuthenticationFailure, ServerError, UnauthorizedError};
    matches!(
        error,
        AuthenticationFailure(_) | UnauthorizedError { .. } | ServerError { code: 401, .. }
    )
}

/// The digest of the module in an index: the entry for WebAssembly, the only entry, or this machine's.
fn wasm_entry(entries: &[ImageIndexEntry]) -> Option<String> {
    let platform = |entry: &ImageIndexEntry| match &entry.platform {
        Some(platform) => format!("{}/{}", platform.os, platform.architecture),
        None => String::new(),
    };
    let ending = |text| entries.iter().find(|entry| platform(entry).ends_with(text));
    // Docker lists attestations under this platform.
    let mut modules = entries
        .iter()
        .filter(|entry| platform(entry) != "unknown/unknown");
    let only = modules.next().filter(|_| modules.next().is_none());
    // A component is for wasip2, and a core module beside it for wasip1.
    let found = ending("wasip2/wasm").or(ending("/wasm")).or(only);
    found
        .map(|entry| entry.digest.clone())
        .or_else(|| current_platform_resolver(entries))
}

/// `oras push FILE` gives a layer no wasm type, so a lone layer is taken whatever it calls itself.
fn wasm_layer(layers: &[OciDescriptor]) -> Result<&OciDescriptor> {
    let is_wasm =
        |layer: &&OciDescriptor| [LAYER_TYPE, OLDER_LAYER_TYPE].contains(&&*layer.media_type);
    let wasm: Vec<_> = layers.iter().filter(is_wasm).collect();
    match (&wasm[..], layers) {
        (&[layer], _) | (_, [layer]) => Ok(layer),
        _ => bail!(
            "the artifact has {} layers of type {LAYER_TYPE}, and needs one",
            wasm.len()
        ),
    }
}

/// Read for every pull, so that a renewed CA needs no restart.
fn certificates(settings: &RegistrySettings) -> Result<Vec<Certificate>> {
    let Some(file) = &settings.registry_ca_file else {
        return Ok(Vec::new());
    };
    let read = || {
        let bundle = openssl::x509::X509::stack_from_pem(&std::fs::read(file)?)?;
        ensure!(!bundle.is_empty(), "it holds no PEM certificate");
        let der = |data| Certificate {
            encoding: CertificateEncoding::Der,
            data,
        };
        bundle
            .iter()
            .map(|one| Ok(der(one.to_der()?)))
            .collect::<Result<_>>()
    };
    read().with_context(|| format!("cannot use --registry-ca-file {}", file.display()))
}
