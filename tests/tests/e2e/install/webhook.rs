//! The chart's webhook.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::ssl::{SslConnector, SslMethod};
use openssl::x509::X509;

use super::chart::rendered;
use super::*;

fn decoded(value: &Value) -> Vec<u8> {
    BASE64_STANDARD.decode(text(value)).unwrap()
}

fn with_webhook(rig: &Rig) -> Vec<Value> {
    rendered(json!({
        "cluster": rig.cluster,
        "kafka": {"bootstrapServers": rig.kafka.bootstrap()},
        "webhook": {"enabled": true, "failurePolicy": "Fail"},
    }))
}

#[test]
fn it_serves_the_generated_certificate_under_its_services_name() {
    let rig = Rig::new();
    let objects = with_webhook(&rig);
    let is_webhook = |object: &&Value| pod(object)["containers"][0]["args"][0] == "webhook";
    let deployment = objects.iter().find(is_webhook).unwrap();
    let container = &pod(deployment)["containers"][0];

    let mounted = scratch_dir("secret");
    for (name, content) in of_kind(&objects, "Secret")["data"].as_object().unwrap() {
        std::fs::write(mounted.join(name), decoded(content)).unwrap();
    }
    let mount_path = text(&container["volumeMounts"][1]["mountPath"]);
    let here = deployment
        .to_string()
        .replace(mount_path, mounted.to_str().unwrap());
    let port = Port::free();
    let command = with_container(rig.cli::<&str>([]), &serde_json::from_str(&here).unwrap());
    let command = command.args(["--listen", &port.address()]);
    let server = Process::spawn(&mut command.command(), &mounted.join("log"));
    server.wait_started(|| {
        TcpStream::connect(port.address())
            .map(drop)
            .map_err(|error| error.to_string())
    });

    let client =
        &of_kind(&objects, "ValidatingWebhookConfiguration")["webhooks"][0]["clientConfig"];
    let host = format!(
        "{}.{}.svc",
        text(&client["service"]["name"]),
        text(&client["service"]["namespace"])
    );
    let mut tls = SslConnector::builder(SslMethod::tls_client()).unwrap();
    tls.cert_store_mut()
        .add_cert(X509::from_pem(&decoded(&client["caBundle"])).unwrap())
        .unwrap();
    let mut stream = tls
        .build()
        .connect(&host, TcpStream::connect(port.address()).unwrap())
        .unwrap();
    let probe = text(&container["readinessProbe"]["httpGet"]["path"]);
    stream
        .write_all(format!("GET {probe} HTTP/1.1\r\nhost: {host}\r\n\r\n").as_bytes())
        .unwrap();
    let mut status = [0; 12];
    stream.read_exact(&mut status).unwrap();
    assert_eq!(&status, b"HTTP/1.1 200");
}

#[test]
fn while_it_is_down_a_topic_can_still_be_released_and_deleted() {
    let rig = Rig::new();
    let topic = rig.home.topic("orders", json!({}));
    let nobody = Port::free();
    let mut registration = of_kind(&with_webhook(&rig), "ValidatingWebhookConfiguration").clone();
    registration["metadata"]["name"] = json!(rig.cluster);
    registration["webhooks"][0]["clientConfig"] =
        json!({"url": format!("https://{}", nobody.address())});
    rig.kube.apply(&registration);
    let mut partitions = 1..;
    wait_until("edits to need the webhook", || {
        let answer = topic.try_patch(json!({"spec": {"partitions": partitions.next()}}));
        answer.body.to_string().contains("failed calling webhook")
    });

    topic
        .patch(json!({"metadata": {"finalizers": [FINALIZER]}}))
        .patch_status(json!({"topicName": "orders"}));
    topic.delete();
    rig.cli(["release"]).run().ok();
    topic.wait_gone();
    rig.home
        .with_labels(json!({"strimzi.io/cluster": "another"}))
        .topic("not-ours", json!({}));
}
