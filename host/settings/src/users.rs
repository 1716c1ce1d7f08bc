//! The settings for KafkaUsers.

use std::collections::BTreeSet;

use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, Scope};
use topickeeper_core::user::{Listener, UserOptions};

group! {
    pub struct UserSettings under "Users" {
        /// Where applications log in with a password, such as SASL_SSL://host:9093
        scram_listener: Option<Listener> { value: "URL", check: with_sasl },

        /// Where applications log in with a certificate, such as SSL://host:9094
        tls_listener: Option<Listener> { value: "URL", check: with_certificates },

        /// The Secrets, in the cluster namespace, with the CA that signs users' certificates:
        /// ca.crt and ca.key, or tls.crt and tls.key [default: Strimzi's clients CA]
        clients_ca: Vec<String> { value: "SECRETS" },

        /// The Secret, in the cluster namespace, whose *.crt entries verify those listeners
        /// [default: Strimzi's cluster CA, if there is one]
        listener_ca: Option<String> { value: "SECRET" },

        /// Principals that no KafkaUser may take, with ; between them as in Kafka's super.users
        super_users: Option<String> { value: "PRINCIPALS" },
    }
}

impl UserSettings {
    pub fn options(&self) -> UserOptions {
        let names = self.super_users.iter().flat_map(|names| names.split(';'));
        UserOptions {
            super_users: names.map(|name| name.trim().to_owned()).collect(),
            scram_listener: self.scram_listener.clone(),
            tls_listener: self.tls_listener.clone(),
        }
    }

    pub fn clients_ca_secrets(&self, scope: &Scope) -> Vec<String> {
        match scope.selector.get(CLUSTER_LABEL) {
            Some(cluster) if self.clients_ca.is_empty() => {
                vec![
                    format!("{cluster}-clients-ca-cert"),
                    format!("{cluster}-clients-ca"),
                ]
            }
            _ => self.clients_ca.clone(),
        }
    }

    /// `None` where no listener is encrypted.
    pub fn listener_ca_secret(&self, scope: &Scope) -> Option<String> {
        let mut listeners = self.scram_listener.iter().chain(&self.tls_listener);
        let strimzis = scope.selector.get(CLUSTER_LABEL);
        let strimzis = strimzis.map(|cluster| format!("{cluster}-cluster-ca-cert"));
        let name = self.listener_ca.clone().or(strimzis);
        name.filter(|_| listeners.any(Listener::is_encrypted))
    }

    /// The Secrets that are read in the cluster namespace.
    pub fn authority_secrets(&self, scope: &Scope) -> BTreeSet<String> {
        let names = self.clients_ca_secrets(scope).into_iter();
        let names = names.chain(self.listener_ca_secret(scope));
        names.filter(|_| scope.users).collect()
    }
}

fn with_sasl(text: &str) -> Result<String, String> {
    match text.parse::<Listener>()?.protocol {
        "SSL" => Err("it takes SASL_SSL:// or SASL_PLAINTEXT://".into()),
        _ => Ok(text.to_owned()),
    }
}

fn with_certificates(text: &str) -> Result<String, String> {
    match text.parse::<Listener>()?.protocol {
        "SSL" => Ok(text.to_owned()),
        _ => Err("it takes SSL://".into()),
    }
}
