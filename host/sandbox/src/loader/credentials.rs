//! Finds the credentials for an artifact: in pull secrets first, then wherever Docker keeps them.

use std::time::Duration;

use anyhow::{Context, Result};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;
use serde_json::{Value, json};
use topickeeper_settings::NamedObjects;

use super::keyring::{DOCKER_HUB, Key};

const CONFIG_KEY: &str = ".dockerconfigjson";
/// Of the type `kubernetes.io/dockercfg`, which holds the entries with nothing around them.
const OLDER_CONFIG_KEY: &str = ".dockercfg";
/// A helper may be waiting for somebody to unlock a key ring.
const HELPER_TIMEOUT: Duration = Duration::from_secs(120);

pub(super) struct PullSecrets<'a> {
    pub(super) kube: &'a dyn NamedObjects,
    pub(super) namespace: &'a str,
    pub(super) names: &'a [String],
}

/// The logins to try, in order. There is at least one.
pub(super) async fn find(
    image: &Reference,
    secrets: Option<PullSecrets<'_>>,
) -> Result<Vec<RegistryAuth>> {
    let mut logins = Vec::new();
    if let Some(PullSecrets {
        kube,
        namespace,
        names,
    }) = secrets
    {
        let mut unusable = None;
        for name in names.iter().filter(|name| !name.is_empty()) {
            let read = async {
                let secret = kube.secret(namespace, name).await?;
                let secret = secret.context("it was not found")?;
                // A parser's error could quote the secret.
                let parse = |bytes: &[u8]| {
                    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
                    let parsed = serde_json::from_slice::<Value>(text);
                    parsed.ok().context("it is not JSON")
                };
                match (secret.get(CONFIG_KEY), secret.get(OLDER_CONFIG_KEY)) {
                    (Some(config), _) => matching(&parse(config)?["auths"], image),
                    (_, Some(entries)) => matching(&parse(entries)?, image),
                    _ => anyhow::bail!("it has no key {CONFIG_KEY}"),
                }
            };
            let found = read.await;
            match found.with_context(|| format!("cannot use the pull secret {name}")) {
                Ok(found) => logins.extend(found),
                Err(error) => unusable = unusable.or(Some(error)),
            }
        }
        // One that cannot be read matters only if it could be the one that is needed.
        if let Some(error) = unusable.filter(|_| logins.is_empty()) {
            return Err(error);
        }
    }
    if logins.is_empty() {
        logins.push(of_docker(image.registry()).await?);
    }
    Ok(logins)
}

pub(super) async fn of_docker(registry: &str) -> Result<RegistryAuth> {
    let server = docker_key(registry).to_owned();
    let asking = tokio::task::spawn_blocking(move || docker_credential::get_credential(&server));
    let found = tokio::time::timeout(HELPER_TIMEOUT, asking).await;
    let found = found.context("Docker's credential helper did not answer")??;
    // Docker may not be installed, and its helpers fail for a registry that they do not know.
    Ok(found.map_or(RegistryAuth::Anonymous, auth))
}

/// The name under which `docker login` keeps a registry, and so the one that a helper knows.
fn docker_key(registry: &str) -> &str {
    match Key::new(DOCKER_HUB).matches(registry, "") {
        true => "https://index.docker.io/v1/",
        false => registry,
    }
}

/// The most exact first.
fn matching(entries: &Value, image: &Reference) -> Result<Vec<RegistryAuth>> {
    let entries = entries.as_object().into_iter().flatten();
    let mut entries: Vec<_> = entries
        .map(|(key, entry)| (Key::new(key), entry))
        .filter(|(key, _)| key.matches(image.registry(), image.repository()))
        .collect();
    entries.sort_by(|(a, _), (b, _)| b.cmp(a));
    let login = |(_, entry): (_, &Value)| {
        // Only this entry, because the other fields of a config name programs to run.
        let config = json!({"auths": {"registry": entry}}).to_string();
        match docker_credential::get_credential_from_reader(config.as_bytes(), "registry") {
            Ok(found) => Some(Ok(auth(found))),
            Err(Failure::NoCredentialConfigured) => None,
            Err(_) => Some(Err(anyhow::anyhow!(
                "its entry for {} is not in Docker's format",
                image.registry()
            ))),
        }
    };
    entries.into_iter().filter_map(login).collect()
}

fn auth(credential: DockerCredential) -> RegistryAuth {
    match credential {
        DockerCredential::UsernamePassword(user, password) => RegistryAuth::Basic(user, password),
        // Azure's registries, which issue these, take one as the password of this user.
        DockerCredential::IdentityToken(token) => {
            RegistryAuth::Basic("00000000-0000-0000-0000-000000000000".into(), token)
        }
    }
}

#[cfg(test)]
mod tests {
    use futures::future::BoxFuture;
    use topickeeper_settings::Entries;

    use super::*;

    /// Each Secret's name is its content: `KEY=VALUE`.
    struct Literal;

    impl NamedObjects for Literal {
        fn secret<'a>(&'a self, _: &'a str, name: &'a str) -> BoxFuture<'a, Entries> {
            let entry = name.split_once('=');
            Box::pin(
                async move { Ok(entry.map(|(key, value)| [(key.into(), value.into())].into())) },
            )
        }

        fn config_map<'a>(&'a self, _: &'a str, _: &'a str) -> BoxFuture<'a, Entries> {
            unreachable!()
        }
    }

    async fn users(secrets: &[String]) -> Result<String, String> {
        let secrets = PullSecrets {
            kube: &Literal,
            namespace: "ops",
            names: secrets,
        };
        let image = "eu.a.test/org/naming:1".parse().unwrap();
        let found = find(&image, Some(secrets)).await;
        let user = |login| match login {
            RegistryAuth::Basic(user, _) => user,
            _ => "nobody".into(),
        };
        let logins = found.map_err(|error| error.root_cause().to_string())?;
        Ok(logins.into_iter().map(user).collect::<Vec<_>>().join(" "))
    }

    fn login(user: &str) -> Value {
        json!({"username": user, "password": "p"})
    }

    #[tokio::test]
    async fn every_entry_for_the_image_is_found_and_the_most_exact_comes_first() {
        let auths = json!({
            "*.a.test": login("glob"),
            "eu.a.test": {"auth": "aG9zdDpw"},
            "eu.a.test/org": login("path"),
            "eu.a.test/org/naming": {},
            "https://eu.a.test/other": login("other"),
            "b.test": {"auth": "broken!"},
        });
        let config = json!({"auths": auths, "credsStore": "absent"});
        let secrets = [
            "missing".to_owned(),
            format!("{CONFIG_KEY}=\u{feff}{config}\r\n"),
            format!(
                "{OLDER_CONFIG_KEY}={}",
                json!({"eu.a.test": login("older")})
            ),
        ];
        assert_eq!(users(&secrets).await.unwrap(), "path host glob older");
    }

    #[tokio::test]
    async fn a_broken_secret_is_named_and_not_quoted() {
        for (config, problem) in [
            (r#""hunter2"x"#, "it is not JSON"),
            (
                r#"{"auths": {"eu.a.test": {"auth": "hunter2!"}}}"#,
                "its entry for eu.a.test is not in Docker's format",
            ),
        ] {
            let found = users(&[format!("{CONFIG_KEY}={config}")]).await;
            assert_eq!(found, Err(problem.into()));
        }
    }

    #[test]
    fn a_helper_is_asked_for_docker_hub_by_the_name_that_docker_uses() {
        for registry in ["docker.io", "index.docker.io", "registry-1.docker.io"] {
            assert_eq!(docker_key(registry), "https://index.docker.io/v1/");
        }
        assert_eq!(docker_key("a.test:5000"), "a.test:5000");
    }
}
