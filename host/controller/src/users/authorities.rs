//! Follows the Secrets of the clients CA, and of the CA that verifies the listeners.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use topickeeper_core::object::Key;
use topickeeper_core::user::Authorities;
use topickeeper_kube::secrets;
use topickeeper_settings::UserSettings;

use super::certificates::Ca;
use crate::Operator;

/// The operator may only get these Secrets, by name, so it cannot watch them.
const POLL: Duration = Duration::from_secs(10);

pub(super) struct Signers {
    pub authorities: Arc<Authorities>,
    pub ca: Result<Ca, String>,
}

type Entries = BTreeMap<String, Vec<u8>>;

pub(super) async fn follow(operator: Arc<Operator>, settings: UserSettings) {
    let scope = operator.index.lock().scope().clone();
    let read = async |name: &str| {
        let key = Key::new(&scope.cluster_namespace, name);
        let secret = secrets::read(&operator.client, &key).await;
        let secret = secret.map_err(|error| format!("cannot read the Secret {key}: {error}"))?;
        Ok::<_, String>(secret.map(|secret| secret.data))
    };
    let (ca_names, listener_name) = (
        settings.clients_ca_secrets(&scope),
        settings.listener_ca_secret(&scope),
    );
    let named = settings.listener_ca.as_deref();
    let named = named.filter(|_| listener_name.is_some());
    let (mut ca_entries, mut listener_entries) = (Err(String::new()), Err(String::new()));
    loop {
        let found = futures::future::try_join_all(ca_names.iter().map(|name| read(name))).await;
        update(&mut ca_entries, found);
        let found = match &listener_name {
            Some(name) => read(name).await,
            None => Ok(None),
        };
        update(&mut listener_entries, found);
        let ca = ca_entries.clone();
        let ca = ca.and_then(|found| clients_ca(&ca_names, found));
        let trusted = listener_entries.clone();
        let authorities = Arc::new(Authorities {
            clients_ca: ca.as_ref().map(|ca| ca.pem.clone()).map_err(String::clone),
            listener_ca: trusted.and_then(|found| listener_ca(named, found)),
        });
        publish(&operator, Signers { authorities, ca });
        tokio::time::sleep(POLL).await;
    }
}

/// An API server that does not answer has not changed a CA.
fn update<T>(known: &mut Result<T, String>, read: Result<T, String>) {
    match read {
        Err(error) if known.is_ok() => tracing::warn!(error, "a CA is used as it was last read"),
        read => *known = read,
    }
}

fn publish(operator: &Operator, new: Signers) {
    let new = Arc::new(new);
    let old = operator.users.signers.send_replace(Some(Arc::clone(&new)));
    operator
        .metrics
        .clients_ca_ends(new.ca.as_ref().ok().and_then(Ca::end));
    if old.is_some_and(|old| old.authorities != new.authorities) {
        tracing::info!("a CA has changed, so every user's Secret is looked at");
        operator.update(|index| {
            index.doubt_secrets(None);
            index.enqueue_users(None);
        });
    }
}

fn clients_ca(names: &[String], found: Vec<Option<Entries>>) -> Result<Ca, String> {
    let entries: Entries = found.into_iter().flatten().flatten().collect();
    let parts = |stem| {
        let [certificate, key] = ["crt", "key"].map(|end| entries.get(&format!("{stem}.{end}")));
        certificate.zip(key)
    };
    let ca = match parts("tls").or_else(|| parts("ca")) {
        Some((certificate, key)) => Ca::read(certificate, key),
        None => Err("is missing; the platform team names one with --clients-ca"),
    };
    let ca = ca.and_then(|ca| match ca.end() > Some(Timestamp::now()) {
        true => Ok(ca),
        false => Err("has expired"),
    });
    ca.map_err(|why| format!("the clients CA {names:?} {why}"))
}

/// While Strimzi replaces its CA, the old certificate is there under another name.
fn listener_ca(named: Option<&str>, found: Option<Entries>) -> Result<Option<Vec<u8>>, String> {
    let entries = found
        .into_iter()
        .flatten()
        .filter(|(key, _)| key.ends_with(".crt"));
    let certificates: Vec<_> = entries
        .map(|(_, pem)| [pem.trim_ascii(), b"\n"].concat())
        .collect();
    match named {
        Some(name) if certificates.is_empty() => Err(format!(
            "the Secret {name:?} of --listener-ca is missing, or has no *.crt"
        )),
        _ => Ok((!certificates.is_empty()).then(|| certificates.concat())),
    }
}
