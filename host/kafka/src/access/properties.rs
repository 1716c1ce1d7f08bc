//! Turns the settings, and the files and Secrets that they name, into librdkafka's properties.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{bail, ensure};
use topickeeper_settings::{BadSetting, KafkaSettings, NamedObjects, Protocol, Variables, files};

use super::{sasl, stores, tls};
use crate::tokens::Bearer;

pub(super) type Properties = BTreeMap<String, String>;

pub(super) struct Sources {
    pub settings: KafkaSettings,
    pub kube: Option<Arc<dyn NamedObjects>>,
    /// Where the Secrets are.
    pub namespace: String,
    /// What the paths that Strimzi mounts are relative to.
    pub root: PathBuf,
    /// For the variables that are AWS's, and no setting of ours.
    pub env: Variables,
}

/// All that a client is made from. It holds secrets, so it is not `Debug`.
#[derive(PartialEq)]
pub(super) struct Resolved {
    pub properties: Properties,
    pub bearer: Option<Bearer>,
    /// The content of files that librdkafka reads for itself, to notice when it changes.
    files: Vec<Vec<u8>>,
}

impl Resolved {
    pub(crate) fn uses_sasl(&self) -> bool {
        self.properties["security.protocol"].starts_with("sasl")
    }
}

impl Sources {
    pub(super) async fn resolve(&self) -> anyhow::Result<Resolved> {
        let mut overrides = match &self.settings.kafka_config {
            Some(path) => read_properties(path)?,
            None => Properties::new(),
        };
        let settings = &mut self.settings.clone();
        sasl::take_oidc(&mut overrides, &mut settings.oauth)?;
        let protocol = match overrides.remove("security.protocol") {
            Some(protocol) => protocol.to_ascii_lowercase(),
            None => protocol(settings)?.to_owned(),
        };
        let mut properties = sasl::properties(settings)?;
        properties.extend(
            settings
                .bootstrap_servers
                .clone()
                .map(|list| ("bootstrap.servers".into(), list)),
        );
        properties.extend(
            settings
                .client_id
                .clone()
                .map(|id| ("client.id".into(), id)),
        );
        if protocol.ends_with("ssl") {
            let given = |prefix: &str| overrides.keys().any(|key| key.starts_with(prefix));
            if !given("ssl.ca.") {
                properties.extend(tls::trust(self).await?);
            }
            if !given("ssl.certificate.") && !given("ssl.keystore.") {
                properties.extend(tls::identity(self).await?);
            }
            let host_check = settings.tls_host_check.to_ascii_lowercase();
            properties.insert("ssl.endpoint.identification.algorithm".into(), host_check);
        }
        let mut files = Vec::new();
        for (key, path) in &overrides {
            if key.starts_with("ssl.") && key.ends_with(".location") && Path::new(path).is_file() {
                let bytes = files::read(Path::new(path), key)?;
                ensure!(
                    !stores::is_javas(&bytes),
                    BadSetting(format!(
                        "{key}: librdkafka cannot read {path}; name a JKS file with --truststore or --keystore"
                    ))
                );
                files.push(bytes);
            }
        }
        properties.extend(overrides);
        properties.insert("security.protocol".into(), protocol);
        let mut resolved = Resolved {
            properties,
            bearer: None,
            files,
        };
        ensure!(
            resolved.properties.contains_key("bootstrap.servers"),
            BadSetting("STRIMZI_KAFKA_BOOTSTRAP_SERVERS (--bootstrap-servers) is required: it takes host:port pairs, separated by commas".into())
        );
        ensure!(
            !resolved.uses_sasl() || resolved.properties.contains_key("sasl.mechanism"),
            BadSetting("STRIMZI_SECURITY_PROTOCOL asks for SASL, so STRIMZI_SASL_ENABLED (--sasl) must be true, or --kafka-config must set sasl.mechanism".into())
        );
        resolved.bearer = sasl::bearer(settings, &resolved.properties, &self.env)?;
        Ok(resolved)
    }
}

fn protocol(settings: &KafkaSettings) -> anyhow::Result<&'static str> {
    let names_certificates = settings.tls_ca_secret.is_some()
        || settings.tls_secret.is_some()
        || settings.tls_ca.is_some()
        || settings.tls_cert.is_some();
    Ok(match settings.security_protocol {
        Some(Protocol::Plaintext | Protocol::SaslPlaintext) if settings.tls => bail!(BadSetting(
            "STRIMZI_TLS_ENABLED (--tls) is true, so STRIMZI_SECURITY_PROTOCOL takes only SSL or SASL_SSL".into()
        )),
        None if settings.takes_token() => "sasl_ssl",
        None if settings.tls || names_certificates => "ssl",
        None | Some(Protocol::Plaintext) => "plaintext",
        Some(Protocol::Ssl) => "ssl",
        Some(Protocol::SaslPlaintext) => "sasl_plaintext",
        Some(Protocol::SaslSsl) => "sasl_ssl",
    })
}

fn read_properties(path: &Path) -> Result<Properties, BadSetting> {
    let text = files::read_text(path, "TOPICKEEPER_KAFKA_CONFIG (--kafka-config)")?;
    let mut properties = Properties::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim)) {
        if line.is_empty() || line.starts_with(['#', '!']) {
            continue;
        }
        // The line is not quoted, since it may hold a password.
        let problem = |problem: &str| BadSetting(format!("{}:{number}: {problem}", path.display()));
        let pair = line
            .split_once('=')
            .map(|(key, value)| (key.trim(), value.trim()));
        let is_key = |key: &str| {
            !key.is_empty()
                && key
                    .chars()
                    .all(|c| c.is_ascii_alphanumeric() || "._".contains(c))
        };
        let (key, value) = pair
            .filter(|(key, _)| is_key(key))
            .ok_or_else(|| problem("expected key=value"))?;
        // librdkafka has two names for these, and which one won would be left to chance.
        let key = match key {
            "metadata.broker.list" => "bootstrap.servers",
            "sasl.mechanisms" => "sasl.mechanism",
            key if key == "sasl.jaas.config" || key.ends_with(".class") => {
                return Err(problem(&format!(
                    "{key} is a property of Java's client, and these are librdkafka's; give Java's with --sasl-json"
                )));
            }
            key => key,
        };
        properties.insert(key.to_owned(), value.to_owned());
    }
    Ok(properties)
}
