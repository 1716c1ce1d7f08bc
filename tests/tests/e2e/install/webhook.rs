//! The chart's webhook.

use std::io::{Read, Write};
use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use openssl::ssl::{SslConnector, SslMethod};
use openssl::x509::X509;

use super::chart::{helm, rendered};
use super::*;
use crate::common::platform_policy;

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

fn webhook_deployment(objects: &[Value]) -> &Value {
    let is_webhook = |object: &&Value| pod(object)["containers"][0]["args"][0] == "webhook";
    objects.iter().find(is_webhook).unwrap()
}

/// Starts the webhook as its Deployment says, with these entries in its Secret.
fn serve(command: Cli, deployment: &Value, secret: &Value) -> (Process, Port) {
    let mounted = scratch_dir("secret");
    for (name, content) in secret.as_object().unwrap() {
        std::fs::write(mounted.join(name), decoded(content)).unwrap();
    }
    let mount_path = text(&pod(deployment)["containers"][0]["volumeMounts"][1]["mountPath"]);
    let here = deployment
        .to_string()
        .replace(mount_path, mounted.to_str().unwrap());
    let port = Port::free();
    let command = with_container(command, &serde_json::from_str(&here).unwrap());
    let command = command.args(["--listen", &port.address()]);
    let server = Process::spawn(&mut command.command(), &mounted.join("log"));
    server.wait_started(|| {
        TcpStream::connect(port.address())
            .map(drop)
            .map_err(|error| error.to_string())
    });
    (server, port)
}

#[test]
fn under_the_charts_rights_and_registration_it_refuses_a_bad_topic() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let values = format!(
        "crds.install=false,cluster={},kafka.bootstrapServers={},watchedNamespaces={{{}}},\
         webhook.enabled=true,webhook.allowFrom={{192.0.2.0/24}}",
        rig.cluster,
        rig.kafka.bootstrap(),
        team.name
    );
    let mut objects = documents(
        &helm(&rig, &["template", "topickeeper", "--set", &values])
            .ok()
            .stdout,
    );
    let mut registration = of_kind(&objects, "ValidatingWebhookConfiguration").clone();
    objects.retain(|object| *object != registration);
    let deployment = webhook_deployment(&objects);
    let account = rig
        .kube
        .account(&rig.home.name, text(&pod(deployment)["serviceAccountName"]));
    account.install(&objects);

    let fence = rig
        .kube
        .object_for(of_kind(&objects, "NetworkPolicy"))
        .get()["spec"]
        .take();
    assert_eq!(fence["podSelector"], deployment["spec"]["selector"]);
    assert_eq!(
        fence["ingress"][0]["from"],
        json!([{"ipBlock": {"cidr": "192.0.2.0/24"}}])
    );
    assert_eq!(
        fence["ingress"][0]["ports"][0]["port"],
        pod(deployment)["containers"][0]["ports"][0]["name"]
    );

    // No Service leads anywhere here, so the API server gets an address and a certificate for it.
    let authority = pki::Identity::root("webhook-ca");
    let own = authority.issue("webhook");
    let encode = |pem: String| BASE64_STANDARD.encode(pem);
    let secret = json!({"tls.crt": encode(own.chain_pem()), "tls.key": encode(own.key_pem())});
    let command = cli::<&str>([]).env("KUBECONFIG", account.kubeconfig(&rig.home.name));
    let (_server, port) = serve(command, deployment, &secret);
    let client = &mut registration["webhooks"][0]["clientConfig"];
    let url = format!(
        "https://{}{}",
        port.address(),
        text(&client["service"]["path"])
    );
    *client = json!({"url": url, "caBundle": encode(authority.chain_pem())});
    let registered = rig.kube.apply(&registration);

    platform_policy(&rig, "limit", &[&team], json!({"maxPartitions": 3}));
    wait_for("a refusal at the door", || {
        let greedy = team.topic_manifest(&unique("greedy"), json!({"partitions": 4}));
        let answer = rig.kube.try_apply(&greedy).body.to_string();
        answer
            .contains("over the limit of 3")
            .then_some(())
            .ok_or(answer)
    });
    team.topic("modest", json!({"partitions": 3}));
    registered.delete();
}

#[test]
fn it_serves_the_generated_certificate_under_its_services_name() {
    let rig = Rig::new();
    let objects = with_webhook(&rig);
    let deployment = webhook_deployment(&objects);
    let container = &pod(deployment)["containers"][0];
    let secret = &of_kind(&objects, "Secret")["data"];
    let (_server, port) = serve(rig.cli::<&str>([]), deployment, secret);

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
