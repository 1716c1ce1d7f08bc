//! A policy module in an OCI registry, in the CNCF layout for WebAssembly.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use futures::TryStreamExt;
use oci_client::Reference;
use oci_client::client::{
    Certificate, CertificateEncoding, Client, ClientConfig, ClientProtocol, Config, ImageLayer,
};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciImageManifest};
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
    client: Client,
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
        let client = Client::try_from(ClientConfig {
            protocol: ClientProtocol::HttpsExcept(settings.plain_http_registries.clone()),
            extra_root_certificates: certificates(settings)?,
            connect_timeout: Some(CONNECT_TIMEOUT),
            read_timeout: Some(PULL_TIMEOUT),
            use_monolithic_push: true,
            ..ClientConfig::default()
        })?;
        Ok(Self {
            client,
            reference: parsed,
        })
    }

    pub(super) fn registry(&self) -> &str {
        self.reference.registry()
    }

    pub(super) async fn pull(&self, auth: &RegistryAuth) -> Result<Vec<u8>> {
        let pull = async {
            let pulled = self.client.pull_image_manifest(&self.reference, auth).await;
            let (manifest, _) = pulled.map_err(|error| self.explain(error, auth))?;
            let layer = wasm_layer(&manifest.layers)?;
            ensure!(layer.size <= MAX_MODULE_BYTES as i64, too_large());
            // By digest alone, because a descriptor's `urls` could send us anywhere.
            let mut chunks = self
                .client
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
        let auth = credentials::find(self.registry(), None).await?;
        let pushed = self
            .client
            .push(&self.reference, &layers, config, &auth, Some(manifest))
            .await;
        pushed.map(drop).map_err(|error| self.explain(error, &auth))
    }

    fn explain(&self, error: OciDistributionError, auth: &RegistryAuth) -> anyhow::Error {
        use OciDistributionError::{
            AuthenticationFailure, RequestError, ServerError, UnauthorizedError,
        };
        let registry = self.registry();
        match error {
            AuthenticationFailure(_) | UnauthorizedError { .. } | ServerError { code: 401, .. } => {
                match auth {
                    RegistryAuth::Anonymous => anyhow::anyhow!(
                        "{registry} wants credentials; use `docker login`, or in a cluster --module-pull-secrets"
                    ),
                    _ => anyhow::anyhow!("{registry} refused the credentials"),
                }
            }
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
