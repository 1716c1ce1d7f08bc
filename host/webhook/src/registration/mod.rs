//! The webhook keeps its own secret path and certificate in a Secret, and writes both into its
//! ValidatingWebhookConfiguration. Only the API server then knows where verdicts are given.

mod credentials;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::Mutex;
use serde_json::{Value, json};
use topickeeper_kube::json::{items, text};
use topickeeper_kube::{Client, Write, path};

use self::credentials::Credentials;
use crate::validation;

/// The entry of the registration that gets the secret path. All its entries get the certificate.
const ENTRY: &str = "validate.topickeeper.kafka.strimzi.io";
const MANAGER: &str = "topickeeper-webhook";
/// It polls, so that it needs no right but to get and update the two objects.
const INTERVAL: Duration = Duration::from_secs(5);
const RETRY: Duration = Duration::from_secs(1);

pub struct Registration {
    client: Client,
    name: String,
    secret: String,
    /// False when files hold the certificate, and whoever made it writes the CA bundle.
    keeps_certificate: bool,
    current: Mutex<Arc<Credentials>>,
}

impl Registration {
    /// Waits until there are credentials, since an installer may create the objects after the pod.
    pub async fn keep(
        client: Client,
        name: &str,
        secret: &str,
        keeps_certificate: bool,
    ) -> Arc<Self> {
        let registration = Arc::new(Self {
            client,
            name: name.to_owned(),
            secret: secret.to_owned(),
            keeps_certificate,
            current: Mutex::default(),
        });
        let mut problem = registration.try_round(String::new()).await;
        while registration.current().path.is_empty() {
            tokio::time::sleep(RETRY).await;
            problem = registration.try_round(problem).await;
        }
        let kept = registration.clone();
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(if problem.is_empty() { INTERVAL } else { RETRY }).await;
                problem = kept.try_round(problem).await;
            }
        });
        registration
    }

    pub(crate) fn current(&self) -> Arc<Credentials> {
        self.current.lock().clone()
    }

    /// Gives its problem, which is logged if it is not the last one.
    async fn try_round(&self, last: String) -> String {
        let problem = self.round().await.err();
        let problem = problem.map_or(String::new(), |error| format!("{error:#}"));
        if !problem.is_empty() && problem != last {
            tracing::warn!("cannot register the webhook yet: {problem}");
        }
        problem
    }

    async fn round(&self) -> anyhow::Result<()> {
        let (version, plural) = (
            "admissionregistration.k8s.io/v1",
            "validatingwebhookconfigurations",
        );
        let at = path::object(version, None, plural, &self.name);
        // Conversion must start also when somebody has deleted the registration.
        let found = self.client.get(&at).await;
        let credentials = self
            .agree(found.as_ref().map(hosts).unwrap_or_default())
            .await?;
        let found = found?;
        let wanted = registered(&found, &credentials, self.keeps_certificate)?;
        if wanted != found {
            let written = self
                .client
                .write(&at, Write::Replace(&wanted), MANAGER, false);
            // The API server's refusal could quote the path.
            let hide = |error: topickeeper_kube::RequestError| {
                error.message.replace(&credentials.path, "...")
            };
            written.await.map_err(hide).map_err(anyhow::Error::msg)?;
            tracing::info!(registration = self.name, "registered the webhook");
        }
        Ok(())
    }

    /// Takes what the Secret has, and adds what it lacks. Of replicas that race, the first wins.
    async fn agree(&self, hosts: Vec<String>) -> anyhow::Result<Arc<Credentials>> {
        let namespace = Some(self.client.default_namespace());
        let at = path::object("v1", namespace, "secrets", &self.secret);
        let mut secret = self.client.get(&at).await?;
        let stored = Credentials::read(&secret["data"]);
        let mut wanted = stored.clone().with_path()?;
        if self.keeps_certificate && !wanted.certifies(&hosts) {
            // CRDs that convert here trust the one in use, so it outlives an emptied Secret.
            let current = self.current();
            wanted.pair = match current.certifies(&hosts) {
                true => current.pair.clone(),
                false if hosts.is_empty() => {
                    bail!("cannot read a host from the registration {}", self.name)
                }
                false => credentials::self_signed(&hosts).context("cannot make a certificate")?,
            };
        }
        if wanted != stored {
            wanted.write(&mut secret["data"]);
            self.client
                .write(&at, Write::Replace(&secret), MANAGER, false)
                .await?;
        }
        let wanted = Arc::new(wanted);
        *self.current.lock() = wanted.clone();
        Ok(wanted)
    }
}

/// The scheme and the authority.
fn origin(url: &str) -> &str {
    let end = url.match_indices('/').nth(2);
    &url[..end.map_or(url.len(), |(at, _)| at)]
}

/// The names that the API server expects in the certificate.
fn hosts(registration: &Value) -> Vec<String> {
    let host = |entry: &Value| match &entry["clientConfig"]["service"] {
        Value::Null => {
            let url: axum::http::Uri = text(&entry["clientConfig"]["url"]).parse().ok()?;
            Some(url.host()?.trim_matches(['[', ']']).to_owned())
        }
        service => Some(format!(
            "{}.{}.svc",
            text(&service["name"]),
            text(&service["namespace"])
        )),
    };
    let mut hosts: Vec<_> = items(&registration["webhooks"])
        .iter()
        .filter_map(host)
        .collect();
    hosts.dedup();
    hosts
}

fn registered(
    found: &Value,
    credentials: &Credentials,
    with_bundle: bool,
) -> anyhow::Result<Value> {
    let mut wanted = found.clone();
    let mut has_entry = false;
    for entry in wanted["webhooks"].as_array_mut().into_iter().flatten() {
        if with_bundle {
            entry["clientConfig"]["caBundle"] = json!(BASE64_STANDARD.encode(&credentials.pair[0]));
        }
        if entry["name"] != ENTRY {
            continue;
        }
        has_entry = true;
        ensure!(
            entry["failurePolicy"] == "Ignore",
            "{ENTRY} needs failurePolicy: Ignore, or a failed call would show tenants the secret \
             path; to refuse writes while the webhook is down, add an entry for /available with Fail"
        );
        let path = format!("{}/{}", validation::PATH, credentials.path);
        let config = &mut entry["clientConfig"];
        match config["url"].as_str().map(origin) {
            Some(origin) => config["url"] = json!(format!("{origin}{path}")),
            None => config["service"]["path"] = json!(path),
        }
    }
    ensure!(has_entry, "the registration has no webhook named {ENTRY}");
    Ok(wanted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_goes_only_where_no_failure_can_show_it() {
        let credentials = Credentials {
            path: "s".into(),
            pair: [b"ca".into(), Vec::new()],
        };
        let entry = |name, policy, url| json!({"name": name, "failurePolicy": policy, "clientConfig": {"url": url}});
        let other = entry("available.example", "Fail", "https://[::1]:9/available");
        let found = json!({"webhooks": [entry(ENTRY, "Ignore", "https://[::1]:9"), other]});
        assert_eq!(hosts(&found), ["::1"]);
        let wanted = registered(&found, &credentials, false).unwrap();
        let ours = entry(ENTRY, "Ignore", "https://[::1]:9/validate/s");
        assert_eq!(wanted, json!({"webhooks": [ours, other]}));
        assert_eq!(registered(&wanted, &credentials, false).unwrap(), wanted);
        for entries in [json!([entry(ENTRY, "Fail", "https://a")]), json!([other])] {
            assert!(registered(&json!({"webhooks": entries}), &credentials, true).is_err());
        }
    }
}
