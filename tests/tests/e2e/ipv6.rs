//! A cluster in which every address is IPv6, and the causes of failed TLS handshakes.

use std::net::{Shutdown, TcpListener, TcpStream};

use topickeeper_tests::pki::{Identity, file};
use topickeeper_tests::*;

use crate::https;
use crate::modules::registry::Registry;

/// Passes connections from a port on `host` to the API server, until the tests end. Gives its URL.
fn api_server_at(rig: &Rig, host: &str) -> String {
    let listener = TcpListener::bind(format!("{host}:0")).unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let server = rig.kube.url().replace("https://", "");
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let server = TcpStream::connect(&server).unwrap();
            for (from, to) in [(&client, &server), (&server, &client)] {
                let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                std::thread::spawn(move || {
                    let _ = std::io::copy(&mut from, &mut to);
                    let _ = to.shutdown(Shutdown::Both);
                });
            }
        }
    });
    url
}

#[test]
fn the_operator_works_with_the_api_server_kafka_and_a_registry_on_ipv6() {
    let ca = Identity::root("cluster-ca");
    let broker = ca.issue_for("broker", "::1");
    let keystore = file("broker.pem", broker.key_pem() + &broker.chain_pem());
    let kafka = Kafka::builder()
        .ipv6_listener("SIX", "SSL")
        .property("ssl.keystore.type", "PEM")
        .property("ssl.keystore.location", keystore.display());
    let rig = Rig::starting(Kube::shared, || kafka.start());
    let registry = Registry::on_ipv6();
    let (source, module) = (
        registry.source("1"),
        "guest-modules/released/policy-1.0.0.wasm",
    );
    assert!(source.starts_with("oci://[::1]:"));
    registry
        .logged_in(cli(["policy", "push", &source, module]))
        .run()
        .ok();

    let operator = rig
        .operator()
        .api_proxy(&api_server_at(&rig, "[::1]"))
        .command(|command| registry.logged_in(command))
        .env("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", rig.kafka.listener("SIX"))
        .env("TOPICKEEPER_TLS_CA", file("ca.crt", ca.chain_pem()))
        .start();
    let topic = rig.home.topic("orders", json!({}));
    topic.wait_ready();
    topic.delete().wait_gone();
    rig.kafka.wait_gone("orders");
    assert!(!operator.log().contains("by name"), "{}", operator.log());
    let digest = openssl::sha::sha256(&std::fs::read(repository().join(module)).unwrap());
    let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
    let modules = json!({"namespaces": [rig.home.name], "modules": [{"name": "pulled", "source": source, "sha256": digest}]});
    rig.home.policy("pulled", modules).wait_ready();
}

#[test]
fn the_probes_and_the_webhook_answer_on_both_families_by_default() {
    for command in ["run", "webhook"] {
        let help = cli([command, "--help"]).run().ok().stdout;
        assert!(help.contains("[::]:"), "{help}");
    }
    let rig = Rig::new();
    let [probes, webhook] = [Port::free(), Port::free()];
    let (certificate, key) = self_signed().unwrap();
    let servers = [
        rig.cli(["run", "--listen", &probes.number.to_string()]),
        cli(["webhook", "--listen", &format!("[::]:{}", webhook.number)])
            .env("TOPICKEEPER_TLS_CERT_FILE", file("tls.crt", certificate))
            .env("TOPICKEEPER_TLS_KEY_FILE", file("tls.key", key)),
    ];
    let _running = servers
        .map(|server| Process::spawn(&mut server.command(), &scratch_dir("server").join("log")));
    for host in ["127.0.0.1", "[::1]"] {
        let ready = format!("http://{host}:{}/ready", probes.number);
        wait_until(&ready, || matches!(http_get(&ready), Ok((200..300, _))));
        let address = format!("{host}:{}", webhook.number);
        wait_until(&address, || TcpStream::connect(&address).is_ok());
        let answer = https::finish(https::begin(&address, "GET /healthz", 0), "");
        assert!(answer.starts_with("HTTP/1.1 200"), "{answer}");
    }
}

#[test]
fn a_failed_handshake_with_the_api_server_names_its_cause() {
    let rig = Rig::new();
    let stranger = file("ca.crt", Identity::root("stranger").chain_pem());
    for (url, authority, cause) in [
        (
            api_server_at(&rig, "127.0.0.2"),
            None,
            "IP address mismatch",
        ),
        (
            api_server_at(&rig, "[::1]"),
            Some(&stranger),
            "self-signed certificate",
        ),
    ] {
        let config = std::fs::read(rig.kube.kubeconfig_via(&url, "default")).unwrap();
        let mut config: Value = serde_json::from_slice(&config).unwrap();
        if let Some(authority) = authority {
            config["clusters"][0]["cluster"]["certificate-authority"] = json!(authority);
        }
        let topics = cli(["topics"]).env("KUBECONFIG", file("kubeconfig", config.to_string()));
        topics
            .run()
            .exits(1)
            .stderr_has("the TLS handshake failed")
            .stderr_has(cause);
    }
}
