//! Connects to Kafka as the settings say, and again when certificates are rotated.

mod java;
mod jks;
mod properties;
mod sasl;
mod stores;
#[cfg(test)]
mod tests;
mod tls;

use std::path::Path;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;
use topickeeper_settings::{AWS_MSK_IAM, BadSetting, KafkaSettings, NamedObjects, Variables};

pub use self::java::translate_java;
use self::properties::{Resolved, Sources};
use crate::Admin;

/// Hands out the current Kafka client. Clones share it.
#[derive(Clone)]
pub struct KafkaAccess {
    admin: Arc<RwLock<Arc<Admin>>>,
}

impl KafkaAccess {
    /// Reads the credentials, and does not wait for a broker. `kube` is needed only for Secrets.
    pub async fn open(
        settings: &KafkaSettings,
        kube: Option<Arc<dyn NamedObjects>>,
        cluster_namespace: &str,
    ) -> anyhow::Result<Self> {
        let mut settings = settings.clone();
        settings.client_id.get_or_insert_with(default_client_id);
        let env = Variables::of_process();
        translate_java(&mut settings, &env)?;
        let sources = Sources {
            settings,
            kube,
            namespace: cluster_namespace.to_owned(),
            root: Path::new("/").into(),
            env,
        };
        let resolved = sources.resolve().await?;
        if (sources.settings.sasl || sources.settings.takes_token()) && !resolved.uses_sasl() {
            tracing::warn!(
                "STRIMZI_SASL_ENABLED has no effect unless STRIMZI_SECURITY_PROTOCOL is SASL_SSL or SASL_PLAINTEXT"
            );
        }
        let admin = Arc::new(RwLock::new(connect(&resolved)?));
        tokio::spawn(follow_rotation(sources, resolved, Arc::downgrade(&admin)));
        Ok(Self { admin })
    }

    /// Ask again for each call. One that is kept goes on using the old certificates.
    pub fn admin(&self) -> Arc<Admin> {
        Arc::clone(&self.admin.read())
    }
}

/// Whether a login could come of these settings: from a password, a key, a token, a file of
/// properties, AWS's variables, or the certificate that Strimzi mounts.
pub fn has_credentials(settings: &KafkaSettings) -> bool {
    let passwords = [
        &settings.sasl_password,
        &settings.sasl_json,
        &settings.keystore_password,
        &settings.oauth.oauth_token,
        &settings.oauth.oauth_client_secret,
    ];
    let files = [
        &settings.tls_key,
        &settings.keystore,
        &settings.kafka_config,
        &settings.oauth.oauth_token_file,
        &settings.oauth.oauth_assertion_file,
    ];
    passwords.iter().any(|password| password.is_some())
        || files.iter().any(|file| file.is_some())
        || settings.tls_secret.is_some()
        || settings.sasl_mechanism.as_deref() == Some(AWS_MSK_IAM)
        || Path::new("/").join(tls::MOUNTED_KEY).exists()
}

fn connect(resolved: &Resolved) -> anyhow::Result<Arc<Admin>> {
    let admin = Admin::with_login(&resolved.properties, resolved.bearer.clone())
        .map_err(|error| BadSetting(format!("{error:#}")))?;
    Ok(Arc::new(admin))
}

/// Polls, because Strimzi's Role may `get` Secrets but not watch them.
async fn follow_rotation(sources: Sources, mut current: Resolved, admin: Weak<RwLock<Arc<Admin>>>) {
    let mut last_problem = String::new();
    loop {
        tokio::time::sleep(sources.settings.credentials_reload_interval).await;
        let Some(admin) = admin.upgrade() else { return };
        let reloaded = sources.resolve().await.and_then(|resolved| {
            if resolved != current {
                *admin.write() = connect(&resolved)?;
                current = resolved;
                tracing::info!("the Kafka credentials changed, and the new ones are in use");
            }
            Ok(())
        });
        let problem = reloaded
            .err()
            .map(|error| format!("{error:#}"))
            .unwrap_or_default();
        if !problem.is_empty() && problem != last_problem {
            tracing::warn!("keeping the Kafka credentials in use: {problem}");
        }
        last_problem = problem;
    }
}

fn default_client_id() -> String {
    let [a, b, c, d, e, f, g, h] = std::array::from_fn(|_| fastrand::u16(..));
    let (version, variant) = (d & 0x0fff | 0x4000, e & 0x3fff | 0x8000);
    format!(
        "strimzi-topic-operator-{a:04x}{b:04x}-{c:04x}-{version:04x}-{variant:04x}-{f:04x}{g:04x}{h:04x}"
    )
}
