//! The flags and variables that say how to reach Kafka.

use std::path::PathBuf;
use std::time::Duration;

use crate::variables::{Masked, Setting, duration};

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Kafka", about = None, long_about = None)]
pub struct KafkaSettings {
    /// Brokers to ask first, as `host:port`, separated by commas. Required
    #[arg(long, value_name = "LIST", value_parser = servers, variables = ["STRIMZI_KAFKA_BOOTSTRAP_SERVERS"])]
    pub bootstrap_servers: Option<String>,

    /// A file of librdkafka properties, one `key=value` a line. They override all other Kafka settings
    #[arg(long, value_name = "FILE", variables = [])]
    pub(super) kafka_config: Option<PathBuf>,

    /// The Kafka client id. By default, `strimzi-topic-operator-` and a random UUID
    #[arg(long, value_name = "ID", variables = ["STRIMZI_CLIENT_ID"])]
    pub(super) client_id: Option<String>,

    /// By default `SSL` when `--tls` is on or a TLS Secret or PEM file is named, else `PLAINTEXT`
    #[arg(long, value_name = "PROTOCOL", ignore_case = true, variables = ["STRIMZI_SECURITY_PROTOCOL"])]
    pub(super) security_protocol: Option<Protocol>,

    /// Use TLS. With no certificates named, those that Strimzi 0.51 and older mount are used, else the system's roots
    #[arg(long, switch = false, variables = ["STRIMZI_TLS_ENABLED"])]
    pub(super) tls: bool,

    /// A Secret in the cluster namespace. Each of its entries that ends in `.crt` is trusted
    #[arg(long, value_name = "NAME", variables = ["STRIMZI_TLS_TRUSTED_CERTS_SECRET_NAME"])]
    pub(super) tls_ca_secret: Option<String>,

    /// A Secret in the cluster namespace with the client's key and certificate
    #[arg(long, value_name = "NAME", variables = ["STRIMZI_TLS_SECRET_NAME"])]
    pub(super) tls_secret: Option<String>,

    /// The entry of that Secret with the PEM key
    #[arg(long, value_name = "ENTRY", variables = ["STRIMZI_TLS_KEY_NAME"])]
    pub(super) tls_secret_key: Option<String>,

    /// The entry of that Secret with the PEM certificate chain
    #[arg(long, value_name = "ENTRY", variables = ["STRIMZI_TLS_CERT_NAME"])]
    pub(super) tls_secret_cert: Option<String>,

    /// A PEM file of certificates to trust, or a folder whose `*.crt` files are
    #[arg(long, value_name = "PATH", variables = [])]
    pub(super) tls_ca: Option<PathBuf>,

    /// A PEM file with the client's certificate chain
    #[arg(long, value_name = "FILE", variables = [])]
    pub(super) tls_cert: Option<PathBuf>,

    /// A PEM file with the client's key
    #[arg(long, value_name = "FILE", variables = [])]
    pub(super) tls_key: Option<PathBuf>,

    /// A PKCS#12 file of certificates to trust
    #[arg(long, value_name = "FILE", variables = ["STRIMZI_TRUSTSTORE_LOCATION"])]
    pub(super) truststore: Option<PathBuf>,

    /// The truststore's password
    #[arg(long, value_name = "PASSWORD", variables = ["STRIMZI_TRUSTSTORE_PASSWORD"])]
    pub(super) truststore_password: Option<Masked>,

    /// A PKCS#12 file with the client's key and certificate. It is used only with its password
    #[arg(long, value_name = "FILE", variables = ["STRIMZI_KEYSTORE_LOCATION"])]
    pub(super) keystore: Option<PathBuf>,

    /// The keystore's password
    #[arg(long, value_name = "PASSWORD", variables = ["STRIMZI_KEYSTORE_PASSWORD"])]
    pub(super) keystore_password: Option<Masked>,

    /// Exactly `true` trusts the system's roots, even where Strimzi has mounted its cluster CA
    #[arg(long, value_name = "TEXT", variables = ["STRIMZI_PUBLIC_CA"])]
    pub(super) public_ca: Option<String>,

    /// Exactly `false` leaves the client certificate that Strimzi has mounted unused
    #[arg(long, value_name = "TEXT", variables = ["STRIMZI_TLS_AUTH_ENABLED"])]
    pub(super) tls_auth: Option<String>,

    /// Whether a broker's certificate must name its host
    #[arg(long, value_name = "CHECK", ignore_case = true, value_parser = ["HTTPS", "none"], default_value = "HTTPS",
        variables = ["STRIMZI_SSL_ENDPOINT_IDENTIFICATION_ALGORITHM"])]
    pub(super) tls_host_check: String,

    /// Log in with SASL. The protocol must be `SASL_SSL` or `SASL_PLAINTEXT` too
    #[arg(long, switch = false, variables = ["STRIMZI_SASL_ENABLED"])]
    pub(super) sasl: bool,

    /// How to log in
    #[arg(long, value_name = "MECHANISM", value_parser = ["plain", "scram-sha-256", "scram-sha-512"],
        variables = ["STRIMZI_SASL_MECHANISM"])]
    pub(super) sasl_mechanism: Option<String>,

    /// The user to log in as
    #[arg(long, value_name = "NAME", variables = ["STRIMZI_SASL_USERNAME"])]
    pub(super) sasl_username: Option<String>,

    /// That user's password
    #[arg(long, value_name = "PASSWORD", variables = ["STRIMZI_SASL_PASSWORD"])]
    pub(super) sasl_password: Option<Masked>,

    /// Java's `sasl.mechanism` and `sasl.jaas.config` as a JSON object, for PLAIN or SCRAM. It replaces the three settings above
    #[arg(long, value_name = "JSON", variables = ["STRIMZI_SASL_CUSTOM_CONFIG_JSON"])]
    pub(super) sasl_json: Option<Masked>,

    /// How often the Secrets and files above are read again, to pick up rotated certificates
    #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "30s", variables = [])]
    pub(super) credentials_reload_interval: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Protocol {
    Plaintext,
    Ssl,
    SaslPlaintext,
    SaslSsl,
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
