//! Finds the certificates to trust and the client's own, and gives them to librdkafka as PEM.
//!
//! For each, the first source that is set counts: a Secret, a PEM file, a store, and last the
//! files that Strimzi 0.51 and older mount.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use openssl::pkey::{PKey, Private};
use openssl::x509::X509;
use topickeeper_settings::files::{read, read_text};
use topickeeper_settings::{BadSetting, Masked};

use super::properties::{Properties, Sources};
use super::stores::{Store, is_store};

const MOUNTED_CA_FOLDERS: [&str; 2] = ["etc/cluster-ca-certs", "etc/tls-sidecar/cluster-ca-certs"];
const MOUNTED_CERT: &str = "etc/eto-certs/entity-operator.crt";
pub(super) const MOUNTED_KEY: &str = "etc/eto-certs/entity-operator.key";

pub(super) async fn trust(sources: &Sources) -> anyhow::Result<Properties> {
    let settings = &sources.settings;
    ensure!(
        settings.truststore.is_some() || settings.truststore_password.is_none(),
        BadSetting(
            "STRIMZI_TRUSTSTORE_PASSWORD is set, which needs STRIMZI_TRUSTSTORE_LOCATION".into()
        )
    );
    let mounted = MOUNTED_CA_FOLDERS
        .iter()
        .map(|folder| sources.root.join(folder))
        .find(|folder| folder.is_dir());
    let certificates = if let Some(name) = &settings.tls_ca_secret {
        let setting = "STRIMZI_TLS_TRUSTED_CERTS_SECRET_NAME (--tls-ca-secret)";
        let mut entries = secret(sources, name, setting).await?;
        entries.retain(|entry, _| entry.ends_with(".crt"));
        ensure!(
            !entries.is_empty(),
            BadSetting(format!(
                "{setting}: the Secret {name} has no entry that ends in .crt"
            ))
        );
        let mut all = Vec::new();
        for (entry, pem) in entries {
            all.extend(certificates(
                &pem,
                &format!("{setting}: {entry} in the Secret {name}"),
            )?);
        }
        all
    } else if let Some(path) = &settings.tls_ca {
        certificates_at(path, "TOPICKEEPER_TLS_CA (--tls-ca)")?
    } else if let Some(path) = &settings.truststore {
        let store = Store {
            path,
            password: settings.truststore_password.as_ref(),
            setting: "STRIMZI_TRUSTSTORE_LOCATION (--truststore)",
        };
        store.trusted()?
    } else if let Some(folder) = mounted.filter(|_| settings.public_ca.as_deref() != Some("true")) {
        certificates_at(
            &folder,
            "the mounted cluster CA (STRIMZI_PUBLIC_CA=true ignores it)",
        )?
    } else {
        return Ok(system_roots());
    };
    Ok([("ssl.ca.pem".into(), to_pem(&certificates)?)].into())
}

/// OpenSSL is linked in, so it does not know where this system keeps its roots.
fn system_roots() -> Properties {
    let found = openssl_probe::probe();
    let location = found.cert_file.into_iter().chain(found.cert_dir).next();
    location
        .map(|path| ("ssl.ca.location".into(), path.display().to_string()))
        .into_iter()
        .collect()
}

pub(super) async fn identity(sources: &Sources) -> anyhow::Result<Properties> {
    let settings = &sources.settings;
    let mounted_cert = sources.root.join(MOUNTED_CERT);
    let (chain, key) = if let Some(name) = &settings.tls_secret {
        let entries = secret(sources, name, "STRIMZI_TLS_SECRET_NAME (--tls-secret)").await?;
        let entry = |entry: &Option<String>, setting: &str| {
            entry
                .as_ref()
                .and_then(|entry| entries.get(entry))
                .ok_or_else(|| {
                    let names: Vec<_> = entries.keys().map(String::as_str).collect();
                    BadSetting(format!(
                        "{setting} must name an entry of the Secret {name}, which has: {}",
                        names.join(", ")
                    ))
                })
        };
        let (cert_setting, key_setting) = (
            "STRIMZI_TLS_CERT_NAME (--tls-secret-cert)",
            "STRIMZI_TLS_KEY_NAME (--tls-secret-key)",
        );
        let chain = certificates(
            entry(&settings.tls_secret_cert, cert_setting)?,
            cert_setting,
        )?;
        (
            chain,
            private_key(entry(&settings.tls_secret_key, key_setting)?, key_setting)?,
        )
    } else if settings.tls_cert.is_some() || settings.tls_key.is_some() {
        let (Some(cert), Some(key)) = (&settings.tls_cert, &settings.tls_key) else {
            bail!(BadSetting("TOPICKEEPER_TLS_CERT (--tls-cert) and TOPICKEEPER_TLS_KEY (--tls-key) need each other".into()));
        };
        (
            certificates_at(cert, "TOPICKEEPER_TLS_CERT (--tls-cert)")?,
            key_at(key, "TOPICKEEPER_TLS_KEY (--tls-key)")?,
        )
    } else if let (Some(path), Some(password)) = (&settings.keystore, &settings.keystore_password) {
        let store = Store {
            path,
            password: Some(password),
            setting: "STRIMZI_KEYSTORE_LOCATION (--keystore)",
        };
        store.identity()?
    } else if mounted_cert.exists() && settings.tls_auth.as_deref() != Some("false") {
        let setting = "the mounted client certificate (STRIMZI_TLS_AUTH_ENABLED=false ignores it)";
        (
            certificates_at(&mounted_cert, setting)?,
            key_at(&sources.root.join(MOUNTED_KEY), setting)?,
        )
    } else {
        return Ok(Properties::new());
    };
    ensure!(
        chain[0].public_key()?.public_eq(&key),
        BadSetting(
            "the client's TLS key does not belong to the first certificate of its chain".into()
        )
    );
    let key = String::from_utf8(key.private_key_to_pem_pkcs8()?)?;
    Ok([
        ("ssl.certificate.pem".into(), to_pem(&chain)?),
        ("ssl.key.pem".into(), key),
    ]
    .into())
}

async fn secret(
    sources: &Sources,
    name: &str,
    setting: &str,
) -> anyhow::Result<BTreeMap<String, Vec<u8>>> {
    let namespace = &sources.namespace;
    let Some(kube) = &sources.kube else {
        bail!(BadSetting(format!(
            "{setting} names a Secret, which needs a Kubernetes cluster"
        )));
    };
    match kube.secret(namespace, name).await {
        Ok(Some(entries)) => Ok(entries),
        Ok(None) => bail!(BadSetting(format!(
            "{setting}: there is no Secret {name} in the cluster namespace, {namespace} (STRIMZI_CLUSTER_NAMESPACE)"
        ))),
        Err(error) => Err(error)
            .with_context(|| format!("{setting}: cannot get the Secret {namespace}/{name}")),
    }
}

/// At least one, from a PEM file or from the `*.crt` files of a folder.
fn certificates_at(path: &Path, setting: &str) -> Result<Vec<X509>, BadSetting> {
    let mut files: Vec<PathBuf> = match path.read_dir() {
        Ok(entries) => entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|file| file.extension() == Some("crt".as_ref()))
            .collect(),
        Err(_) => vec![path.to_owned()],
    };
    if files.is_empty() {
        return Err(BadSetting(format!(
            "{setting}: {} has no *.crt file",
            path.display()
        )));
    }
    files.sort();
    let mut all = Vec::new();
    for file in files {
        all.extend(certificates(
            read_text(&file, setting)?.as_bytes(),
            &format!("{setting}: {}", file.display()),
        )?);
    }
    Ok(all)
}

/// At least one.
fn certificates(pem: &[u8], source: &str) -> Result<Vec<X509>, BadSetting> {
    let parsed = X509::stack_from_pem(pem).ok().filter(|all| !all.is_empty());
    parsed.ok_or_else(|| BadSetting(format!("{source} is not a PEM certificate")))
}

fn key_at(path: &Path, setting: &str) -> Result<PKey<Private>, BadSetting> {
    private_key(
        read_text(path, setting)?.as_bytes(),
        &format!("{setting}: {}", path.display()),
    )
}

fn private_key(pem: &[u8], source: &str) -> Result<PKey<Private>, BadSetting> {
    // With no passphrase given, OpenSSL would ask for one on the terminal.
    PKey::private_key_from_pem_passphrase(pem, b"")
        .map_err(|_| BadSetting(format!("{source} is not an unencrypted PEM key")))
}

fn to_pem(certificates: &[X509]) -> anyhow::Result<String> {
    certificates
        .iter()
        .map(|certificate| Ok(String::from_utf8(certificate.to_pem()?)?))
        .collect()
}

/// The certificates of a PEM file or of a store, as PEM.
pub(super) fn roots(
    path: &Path,
    password: Option<&Masked>,
    setting: &str,
) -> anyhow::Result<String> {
    let store = Store {
        path,
        password,
        setting,
    };
    to_pem(&match is_store(&read(path, setting)?) {
        true => store.trusted()?,
        false => certificates_at(path, setting)?,
    })
}
