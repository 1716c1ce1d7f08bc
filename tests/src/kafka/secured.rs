//! A Kafka as a company runs it for its applications: logins, TLS and an authorizer.

use std::sync::LazyLock;

use topickeeper_core::kafka::principal::Principal;

use super::server::Kafka;
use crate::operator::OperatorBuilder;
use crate::pki::{Identity, file};
use crate::rig::Rig;
use crate::runtime::block_on;

/// The operator and the harness use its plaintext listener, as the super user `ANONYMOUS`.
pub struct Secured {
    pub kafka: Kafka,
    /// The brokers trust it for users' certificates.
    pub clients_ca: Identity,
    cluster_ca: Identity,
}

impl Secured {
    pub fn shared() -> &'static Secured {
        static SHARED: LazyLock<Secured> = LazyLock::new(|| Secured::start(1));
        &SHARED
    }

    pub fn start(brokers: usize) -> Secured {
        let (clients_ca, cluster_ca) = (Identity::root("clients-ca"), Identity::root("cluster-ca"));
        let server = cluster_ca.issue("broker");
        let key_store = file("broker.pem", server.key_pem() + &server.chain_pem());
        let trust_store = file("clients.pem", clients_ca.chain_pem());
        let kafka = Kafka::builder()
            .brokers(brokers)
            .listener("SCRAM", "SASL_SSL")
            .listener("MTLS", "SSL")
            .property("auto.create.topics.enable", false)
            .property(
                "authorizer.class.name",
                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            )
            .property("super.users", "User:ANONYMOUS")
            .property("transaction.state.log.num.partitions", 1)
            .property("ssl.keystore.type", "PEM")
            .property("ssl.keystore.location", key_store.display())
            .property("ssl.truststore.type", "PEM")
            .property("ssl.truststore.location", trust_store.display())
            .property("listener.name.mtls.ssl.client.auth", "required")
            .property(
                "listener.name.scram.sasl.enabled.mechanisms",
                "SCRAM-SHA-512",
            )
            .property(
                "listener.name.scram.scram-sha-512.sasl.jaas.config",
                "org.apache.kafka.common.security.scram.ScramLoginModule required;",
            )
            .start();
        Secured {
            kafka,
            clients_ca,
            cluster_ca,
        }
    }

    /// Stores the CAs as Strimzi does, and gives an operator that takes users.
    pub fn operator(&self, rig: &Rig) -> OperatorBuilder {
        self.store_clients_ca(rig, &self.clients_ca);
        let name = format!("{}-cluster-ca-cert", rig.cluster);
        rig.home
            .put_secret(&name, &[("ca.crt", &self.cluster_ca.chain_pem())]);
        let url = |scheme, listener| format!("{scheme}://{}", self.kafka.listener(listener));
        let operator = rig.operator().users();
        let operator = operator.env("TOPICKEEPER_SCRAM_LISTENER", url("SASL_SSL", "SCRAM"));
        operator.env("TOPICKEEPER_TLS_LISTENER", url("SSL", "MTLS"))
    }

    pub fn store_clients_ca(&self, rig: &Rig, ca: &Identity) {
        let name = format!("{}-clients-ca", rig.cluster);
        rig.home.put_secret(&name, &[("ca.key", &ca.key_pem())]);
        rig.home
            .put_secret(&format!("{name}-cert"), &[("ca.crt", &ca.chain_pem())]);
    }
}

impl Kafka {
    /// What Kafka has for a user, whose name comes without `User:`.
    #[track_caller]
    pub fn principal(&self, name: &str) -> Principal {
        let mut all = block_on(self.admin().principals()).expect("Kafka lists its users");
        all.by_name.remove(name).unwrap_or_default()
    }
}
