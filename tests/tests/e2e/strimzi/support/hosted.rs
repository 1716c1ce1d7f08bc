//! One broker that is as unlike the shared one as can be, as a hosted Kafka would be.
//!
//! It has a listener for each way of connecting, ACLs, defaults of its own, and never deletes.

use std::sync::LazyLock;

use topickeeper_tests::{Kafka, Kube, Rig};

use super::wire;
use topickeeper_tests::pki::{Identity, file};

/// The user of every login and client certificate. It may not read the broker's configs.
pub const USER: &str = "operator";
pub const PASSWORD: &str = "s3cret-pa55word";
/// The user may do anything to the topics with this prefix.
pub const OPEN: &str = "open.";
/// The user may only look at the topics with this prefix.
pub const READ_ONLY: &str = "read-only.";

pub struct Hosted {
    pub kafka: Kafka,
    /// Signs the broker's certificate, and is trusted for those of clients.
    pub ca: Identity,
}

impl Hosted {
    pub fn get() -> &'static Hosted {
        static HOSTED: LazyLock<Hosted> = LazyLock::new(Hosted::start);
        &HOSTED
    }

    pub fn rig() -> Rig {
        Rig::starting(Kube::shared, || Hosted::get().kafka.clone())
    }

    fn start() -> Hosted {
        let ca = Identity::root("cluster-ca");
        let keystore =
            |identity: Identity| file("broker.pem", identity.key_pem() + &identity.chain_pem());
        let plain = format!(
            "org.apache.kafka.common.security.plain.PlainLoginModule required user_{USER}=\"{PASSWORD}\";"
        );
        let scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;";
        let mut builder = Kafka::builder()
            .listener("TLS", "SSL")
            .listener("MUTUAL", "SSL")
            .listener("MISNAMED", "SSL")
            .listener("SASL", "SASL_PLAINTEXT")
            .listener("SASLTLS", "SASL_SSL")
            .property("ssl.keystore.type", "PEM")
            .property(
                "ssl.keystore.location",
                keystore(ca.issue("broker")).display(),
            )
            .property(
                "listener.name.misnamed.ssl.keystore.location",
                keystore(ca.issue_for("other", "127.0.0.2")).display(),
            )
            .property("ssl.truststore.type", "PEM")
            .property(
                "ssl.truststore.location",
                file("ca.crt", ca.chain_pem()).display(),
            )
            .property("listener.name.mutual.ssl.client.auth", "required")
            .property("ssl.principal.mapping.rules", "RULE:^CN=(.*)$/$1/")
            .property(
                "sasl.enabled.mechanisms",
                "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            )
            .property(
                "authorizer.class.name",
                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            )
            .property("super.users", "User:ANONYMOUS")
            .property("auto.create.topics.enable", "false")
            .property("delete.topic.enable", "false")
            .property("num.partitions", 2)
            .property("log.retention.minutes", 90);
        for listener in ["sasl", "sasltls"] {
            for (mechanism, jaas) in [
                ("plain", &*plain),
                ("scram-sha-256", scram),
                ("scram-sha-512", scram),
            ] {
                builder = builder.property(
                    &format!("listener.name.{listener}.{mechanism}.sasl.jaas.config"),
                    jaas,
                );
            }
        }
        for bits in [256, 512] {
            builder = builder.format_args(&[
                "--add-scram",
                &format!("SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]"),
            ]);
        }
        let kafka = builder.start();
        wire::allow(&kafka, USER, wire::DESCRIBE, READ_ONLY);
        wire::allow(&kafka, USER, wire::DESCRIBE_CONFIGS, READ_ONLY);
        wire::allow(&kafka, USER, wire::ALL, OPEN);
        Hosted { kafka, ca }
    }
}
