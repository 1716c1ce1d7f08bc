//! Finds the credentials for a registry: in pull secrets first, then wherever Docker keeps them.

use anyhow::{Context, Result, bail};
use docker_credential::{CredentialRetrievalError as Failure, DockerCredential};
use oci_client::secrets::RegistryAuth;
use serde_json::{Value, json};
use topickeeper_settings::NamedObjects;

const CONFIG_KEY: &str = ".dockerconfigjson";

pub(super) struct PullSecrets<'a> {
    pub(super) kube: &'a dyn NamedObjects,
    pub(super) namespace: &'a str,
    pub(super) names: &'a [String],
}

pub(super) async fn find(registry: &str, secrets: Option<PullSecrets<'_>>) -> Result<RegistryAuth> {
    if let Some(PullSecrets {
        kube,
        namespace,
        names,
    }) = secrets
    {
        for name in names.iter().filter(|name| !name.is_empty()) {
            let read = async {
                let mut entries = kube
                    .secret(namespace, name)
                    .await?
                    .context("it was not found")?;
                let config = entries.remove(CONFIG_KEY);
                from_secret(
                    &config.with_context(|| format!("it has no key {CONFIG_KEY}"))?,
                    registry,
                )
            };
            let found = read
                .await
                .with_context(|| format!("cannot use the pull secret {name}"))?;
            if let Some(auth) = found {
                return Ok(auth);
            }
        }
    }
    let registry = registry.to_owned();
    let found =
        tokio::task::spawn_blocking(move || docker_credential::get_credential(&registry)).await?;
    // Docker may not be installed, and its helpers fail for a registry that they do not know.
    Ok(found.map_or(RegistryAuth::Anonymous, auth))
}

fn from_secret(config: &[u8], registry: &str) -> Result<Option<RegistryAuth>> {
    // A parser's error could quote the secret.
    let config: Value = serde_json::from_slice(config)
        .ok()
        .context("it is not JSON")?;
    // The other fields name programs to run.
    let auths = json!({"auths": config.get("auths")}).to_string();
    match docker_credential::get_credential_from_reader(auths.as_bytes(), registry) {
        Ok(found) => Ok(Some(auth(found))),
        Err(Failure::NoCredentialConfigured) => Ok(None),
        Err(_) => bail!("its entry for {registry} is not in Docker's format"),
    }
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
    use super::*;

    #[test]
    fn a_secret_gives_only_its_own_registry_and_runs_no_helper() {
        let config = br#"{"auths": {"a.test": {"auth": "dTpw"}}, "credsStore": "absent"}"#;
        let basic = RegistryAuth::Basic("u".into(), "p".into());
        assert_eq!(from_secret(config, "a.test").unwrap(), Some(basic));
        assert_eq!(from_secret(config, "b.test").unwrap(), None);
    }

    #[test]
    fn a_broken_secret_is_not_quoted() {
        for config in [
            r#""hunter2"x"#,
            r#"{"auths": {"a.test": {"auth": "hunter2!"}}}"#,
        ] {
            let error = from_secret(config.as_bytes(), "a.test").unwrap_err();
            assert!(!format!("{error:#}").contains("hunter2"));
        }
    }
}
