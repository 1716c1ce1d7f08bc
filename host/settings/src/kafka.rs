//! How to reach Kafka.

use std::path::PathBuf;
use std::time::Duration;

use crate::tokens::{AWS_MSK_IAM, AwsSettings, OAUTHBEARER, OAuthSettings};
use crate::value::{Masked, Protocol};

group! {
    pub struct KafkaSettings under "Kafka" {
        /// Brokers to ask first, as `host:port`, separated by commas. Required
        bootstrap_servers: Option<String> {
            value: "LIST",
            strimzi: "STRIMZI_KAFKA_BOOTSTRAP_SERVERS",
            check: servers,
        },

        /// A file of librdkafka properties, one `key=value` a line. They override all other Kafka settings
        kafka_config: Option<PathBuf> { value: "FILE" },

        /// The Kafka client id. By default, `strimzi-topic-operator-` and a random UUID
        client_id: Option<String> { value: "ID", strimzi: "STRIMZI_CLIENT_ID" },

        /// By default `SASL_SSL` for a login with a token, else `SSL` when `--tls` is on or a TLS Secret or PEM file is named, else `PLAINTEXT`
        security_protocol: Option<Protocol> {
            value: "PROTOCOL",
            strimzi: "STRIMZI_SECURITY_PROTOCOL",
            choices: &["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"],
            ignore_case: true,
        },

        /// Use TLS. With no certificates named, those that Strimzi 0.51 and older mount are used, else the system's roots
        tls: bool { strimzi: "STRIMZI_TLS_ENABLED" },

        /// A Secret in the cluster namespace. Each of its entries that ends in `.crt` is trusted
        tls_ca_secret: Option<String> { value: "NAME", strimzi: "STRIMZI_TLS_TRUSTED_CERTS_SECRET_NAME" },

        /// A Secret in the cluster namespace with the client's key and certificate
        tls_secret: Option<String> { value: "NAME", strimzi: "STRIMZI_TLS_SECRET_NAME" },

        /// The entry of that Secret with the PEM key
        tls_secret_key: Option<String> { value: "ENTRY", strimzi: "STRIMZI_TLS_KEY_NAME" },

        /// The entry of that Secret with the PEM certificate chain
        tls_secret_cert: Option<String> { value: "ENTRY", strimzi: "STRIMZI_TLS_CERT_NAME" },

        /// A PEM file of certificates to trust, or a folder whose `*.crt` files are
        tls_ca: Option<PathBuf> { value: "PATH" },

        /// A PEM file with the client's certificate chain
        tls_cert: Option<PathBuf> { value: "FILE" },

        /// A PEM file with the client's key
        tls_key: Option<PathBuf> { value: "FILE" },

        /// A PKCS#12 or JKS file of certificates to trust
        truststore: Option<PathBuf> { value: "FILE", strimzi: "STRIMZI_TRUSTSTORE_LOCATION" },

        /// The truststore's password
        truststore_password: Option<Masked> { value: "PASSWORD", strimzi: "STRIMZI_TRUSTSTORE_PASSWORD" },

        /// A PKCS#12 or JKS file with the client's key and certificate. It is used only with its password
        keystore: Option<PathBuf> { value: "FILE", strimzi: "STRIMZI_KEYSTORE_LOCATION" },

        /// The keystore's password
        keystore_password: Option<Masked> { value: "PASSWORD", strimzi: "STRIMZI_KEYSTORE_PASSWORD" },

        /// Exactly `true` trusts the system's roots, even where Strimzi has mounted its cluster CA
        public_ca: Option<String> { value: "TEXT", strimzi: "STRIMZI_PUBLIC_CA" },

        /// Exactly `false` leaves the client certificate that Strimzi has mounted unused
        tls_auth: Option<String> { value: "TEXT", strimzi: "STRIMZI_TLS_AUTH_ENABLED" },

        /// Whether a broker's certificate must name its host
        tls_host_check: String {
            value: "CHECK",
            default: "HTTPS",
            strimzi: "STRIMZI_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM",
            choices: &["HTTPS", "none"],
            ignore_case: true,
        },

        /// Log in with SASL. The protocol must be `SASL_SSL` or `SASL_PLAINTEXT` too
        sasl: bool { strimzi: "STRIMZI_SASL_ENABLED" },

        /// How to log in. `oauthbearer` and `aws-msk-iam` take a token, and need no `--sasl`
        sasl_mechanism: Option<String> {
            value: "MECHANISM",
            strimzi: "STRIMZI_SASL_MECHANISM",
            choices: &["plain", "scram-sha-256", "scram-sha-512", OAUTHBEARER, AWS_MSK_IAM],
        },

        /// The user to log in as
        sasl_username: Option<String> { value: "NAME", strimzi: "STRIMZI_SASL_USERNAME" },

        /// That user's password
        sasl_password: Option<Masked> { value: "PASSWORD", strimzi: "STRIMZI_SASL_PASSWORD" },

        /// Java's `sasl.*` properties as a JSON object. What it says replaces the other settings of the login
        sasl_json: Option<Masked> { value: "JSON", strimzi: "STRIMZI_SASL_CUSTOM_CONFIG_JSON" },

        /// How often the Secrets and files above are read again, to pick up rotated certificates
        credentials_reload_interval: Duration { value: "DURATION", default: "30s" },

        ..oauth: OAuthSettings,
        ..aws: AwsSettings,
    }
}

impl KafkaSettings {
    /// Whether `--sasl-mechanism` names a login with a token.
    pub fn takes_token(&self) -> bool {
        matches!(
            self.sasl_mechanism.as_deref(),
            Some(OAUTHBEARER | AWS_MSK_IAM)
        )
    }
}

fn servers(list: &str) -> Result<String, String> {
    let servers: Vec<_> = list
        .split(',')
        .map(str::trim)
        .filter(|server| !server.is_empty())
        .collect();
    let is_address = |server: &&str| {
        server
            .rsplit_once(':')
            .is_some_and(|(host, port)| !host.is_empty() && port.parse::<u16>().is_ok())
    };
    if servers.is_empty() || !servers.iter().all(is_address) {
        return Err("it takes host:port pairs, separated by commas".into());
    }
    // Java ignores a listener's name in front of the host, and librdkafka would not.
    let addresses = servers.iter().map(|server| {
        server
            .split_once("://")
            .map_or(*server, |(_, address)| address)
    });
    Ok(addresses.collect::<Vec<_>>().join(","))
}
