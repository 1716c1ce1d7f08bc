//! A Kafka that pods can reach only by name, over TLS and with a password.

use topickeeper_tests::Kafka;
use topickeeper_tests::pki::{Identity, file};

use crate::machine::HOST;

/// As under Strimzi. A pod's search list completes it.
pub const KAFKA_HOST: &str = "my-cluster-kafka-bootstrap.kafka.svc";
/// The listener that also wants a client certificate.
pub const OPERATORS: &str = "OPERATORS";
pub const APPLICATIONS: &str = "APPLICATIONS";
pub const USER: &str = "operator";
pub const PASSWORD: &str = "not-a-secret";

pub fn start(ca: &Identity) -> Kafka {
    let broker = ca.issue_for("broker", KAFKA_HOST);
    let keystore = file("broker.pem", broker.key_pem() + &broker.chain_pem());
    let mut builder = Kafka::builder()
        .property("ssl.keystore.type", "PEM")
        .property("ssl.keystore.location", keystore.display())
        .property("ssl.truststore.type", "PEM")
        .property(
            "ssl.truststore.location",
            file("ca.crt", ca.chain_pem()).display(),
        )
        .property("listener.name.operators.ssl.client.auth", "required")
        .property("sasl.enabled.mechanisms", "SCRAM-SHA-512")
        .property(
            "authorizer.class.name",
            "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        )
        .property("super.users", format!("User:ANONYMOUS;User:{USER}"))
        .format_args(&[
            "--add-scram",
            &format!("SCRAM-SHA-512=[name={USER},password={PASSWORD}]"),
        ]);
    for listener in [OPERATORS, APPLICATIONS] {
        let name = listener.to_lowercase();
        builder = builder
            .listener(listener, "SASL_SSL")
            .reached_at(listener, HOST, KAFKA_HOST)
            .property(
                &format!("listener.name.{name}.scram-sha-512.sasl.jaas.config"),
                "org.apache.kafka.common.security.scram.ScramLoginModule required;",
            );
    }
    builder.start()
}

/// A listener's address, as pods know it.
pub fn address(kafka: &Kafka, listener: &str) -> String {
    kafka.listener(listener).replace("127.0.0.1", KAFKA_HOST)
}
