//! The chart's webhook, which the API server reaches under the name of its Service.

use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::chart::{helm, rendered};
use super::gitops::assert_no_drift;
use super::*;
use crate::common::platform_policy;
use crate::https;

const WEBHOOK: &str = "topickeeper-webhook";
const ADMISSION: &str = "admissionregistration.k8s.io/v1";
const REGISTRATION: &str = "ValidatingWebhookConfiguration";

/// A release with the webhook, for one team whose topics may have three partitions.
struct Release {
    rig: Rig,
    team: Namespace,
    values: String,
    port: Port,
}

impl Release {
    fn install(values: &str) -> Release {
        let rig = Rig::new();
        let team = rig.tenant("team");
        platform_policy(&rig, "limit", &[&team], json!({"maxPartitions": 3}));
        let values = format!(
            "crds.install=false,cluster={},kafka.bootstrapServers={},watchedNamespaces={{{}}},\
             webhook.enabled=true,{values}",
            rig.cluster,
            rig.kafka.bootstrap(),
            team.name
        );
        let port = Port::free();
        let release = Release {
            rig,
            team,
            values,
            port,
        };
        release.helm("install", &[]);
        // There are no pods here, so the Service leads to a port on loopback.
        let outside = json!({"type": "ExternalName", "externalName": "localhost"});
        release.object("v1", "Service").patch_spec(outside);
        let port = |entry| json!({"op": "add", "path": format!("/webhooks/{entry}/clientConfig/service/port"), "value": release.port.number});
        release.registration().patch(json!([port(0), port(1)]));
        release
    }

    fn helm(&self, command: &str, more: &[&str]) -> Run {
        let args = [command, "topickeeper", "--set", &self.values];
        helm(&self.rig, &[&args, more].concat()).ok()
    }

    fn object(&self, version: &str, kind: &str) -> Object {
        self.rig
            .kube
            .object(version, kind, &self.rig.home.name, WEBHOOK)
    }

    fn registration(&self) -> Object {
        let name = format!("topickeeper.{}.topickeeper.admission", self.rig.home.name);
        self.rig.kube.object(ADMISSION, REGISTRATION, "", &name)
    }

    fn secret(&self, entry: &str) -> String {
        let data = self.object("v1", "Secret").get()["data"].take();
        String::from_utf8(BASE64_STANDARD.decode(text(&data[entry])).unwrap()).unwrap()
    }

    /// As its Deployment says, and under its account. `mounted` stands for its volume.
    fn start(&self, port: &Port, mounted: Option<&std::path::Path>) -> Process {
        let mut deployment = self.object("apps/v1", "Deployment").get().to_string();
        if let Some(folder) = mounted {
            deployment = deployment.replace("/etc/webhook", folder.to_str().unwrap());
        }
        let deployment = serde_json::from_str(&deployment).unwrap();
        let kubeconfig = account_of(&self.rig, &deployment).kubeconfig(&self.rig.home.name);
        let command = with_container(cli::<&str>([]), &deployment)
            .env("KUBECONFIG", kubeconfig)
            .args(["--listen", &port.address(), "--log-level=TRACE"]);
        Process::spawn(&mut command.command(), &scratch_dir("webhook").join("log"))
    }

    fn greedy(&self) -> Value {
        self.team
            .topic_manifest(&unique("greedy"), json!({"partitions": 4}))
    }

    #[track_caller]
    fn wait_refusing(&self, words: &str) -> String {
        wait_for("a refusal at the door", || {
            let answer = self.rig.kube.try_apply(&self.greedy()).body.to_string();
            answer.contains(words).then(|| answer.clone()).ok_or(answer)
        })
    }

    /// What a pod gets when it asks about a topic.
    fn ask(&self, port: &Port, path: &str) -> String {
        let request = json!({"uid": "u", "operation": "CREATE", "object": self.greedy()});
        https::post(&port.address(), path, &json!({"request": request}))
    }
}

impl Drop for Release {
    fn drop(&mut self) {
        self.rig
            .kube
            .request("DELETE", &self.registration().path(), None);
    }
}

fn wait_listening(server: &Process, port: &Port) {
    let connect = || TcpStream::connect(port.address()).map_err(|error| error.to_string());
    server.wait_started(|| connect().map(drop));
}

const REFUSAL: &str = "over the limit of 3";

#[test]
fn it_gives_verdicts_to_the_api_server_and_tells_nobody_else_anything() {
    let release = Release::install("");
    let other = Port::free();
    let replicas = [&release.port, &other].map(|port| (release.start(port, None), port));
    release.wait_refusing(REFUSAL);
    release.team.topic("modest", json!({"partitions": 3}));

    let (secret, certificate) = (release.secret("path"), release.secret("tls.crt"));
    for (replica, port) in &replicas {
        wait_listening(replica, port);
        assert_eq!(https::certificate(&port.address()), certificate);
        assert!(
            release
                .ask(port, &format!("/validate/{secret}"))
                .contains(REFUSAL)
        );
        let near = format!("/validate/{}", &secret[1..]);
        let wrong = format!("/validate/{}", "0".repeat(secret.len()));
        for path in ["/validate", "/validate/", "/available", &near, &wrong] {
            let answer = release.ask(port, path);
            assert!(
                !answer.contains("limit") && !answer.contains(r#""allowed":false"#),
                "{path}: {answer}"
            );
        }
        assert!(!replica.log().contains(&secret));
    }

    assert_no_drift(&release.rig, &release.helm("template", &[]).stdout);

    // Neither an upgrade nor a roll-back touches what the webhook wrote, or conflicts with it.
    let written = || release.registration().get()["webhooks"][0]["clientConfig"].take();
    let before = written();
    release.helm("upgrade", &["--set", "webhook.failurePolicy=Fail"]);
    helm(&release.rig, &["rollback", "topickeeper", "1"]).ok();
    assert_eq!(
        (written(), release.secret("path")),
        (before, secret.clone())
    );

    // An emptied Secret brings a new path, and keeps the certificate that CRDs may trust.
    release.object("v1", "Secret").patch(json!({"data": null}));
    wait_until("the old path to close", || {
        !release
            .ask(&release.port, &format!("/validate/{secret}"))
            .contains(REFUSAL)
    });
    release.wait_refusing(REFUSAL);
    assert_eq!(release.secret("tls.crt"), certificate);
}

#[test]
fn set_to_fail_and_down_it_shows_no_path_and_a_topic_can_still_be_released() {
    let release = Release::install("webhook.failurePolicy=Fail");
    let (rig, team) = (&release.rig, &release.team);
    let server = release.start(&release.port, None);
    release.wait_refusing(REFUSAL);
    let topic = team.topic("orders", json!({"partitions": 1}));
    server.kill();
    let refusal = release.wait_refusing("failed calling webhook");
    assert!(!refusal.contains(&release.secret("path")), "{refusal}");

    topic
        .patch(json!({"metadata": {"finalizers": [FINALIZER]}}))
        .patch_status(json!({"topicName": "orders"}));
    topic.delete();
    rig.cli(["release", "-n", &team.name]).run().ok();
    topic.wait_gone();
    team.with_labels(json!({"strimzi.io/cluster": "another"}))
        .topic("not-ours", json!({}));
}

#[test]
fn an_upgrade_keeps_the_certificate_that_an_earlier_chart_made() {
    let release = Release::install("");
    let home = &release.rig.home;
    let authority = pki::Identity::root("webhook-ca");
    let own = authority.issue_for("webhook", &format!("{WEBHOOK}.{}.svc", home.name));
    let files = json!({"ca.crt": authority.chain_pem(), "tls.crt": own.chain_pem(), "tls.key": own.key_pem()});
    let metadata = json!({
        "name": format!("{WEBHOOK}-tls"),
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {"meta.helm.sh/release-name": "topickeeper", "meta.helm.sh/release-namespace": home.name},
    });
    home.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "type": "kubernetes.io/tls", "stringData": files}));
    release.helm("upgrade", &[]);

    let folder = scratch_dir("secret");
    for (name, content) in files.as_object().unwrap() {
        std::fs::write(folder.join(name), text(content)).unwrap();
    }
    let _server = release.start(&release.port, Some(&folder));
    release.wait_refusing(REFUSAL);
    assert_eq!(https::certificate(&release.port.address()), own.chain_pem());
    assert!(!release.ask(&release.port, "/validate").contains(REFUSAL));
}

#[test]
fn unregistered_and_open_to_the_network_it_gives_no_verdict_unless_told_to() {
    let release = Release::install("");
    let (certificate, key) = self_signed().unwrap();
    let webhook = (release.rig.cli(["webhook", "--watch", &release.team.name]))
        .env(
            "TOPICKEEPER_TLS_CERT_FILE",
            pki::file("tls.crt", certificate),
        )
        .env("TOPICKEEPER_TLS_KEY_FILE", pki::file("tls.key", key));
    for (flags, words) in [(&[][..], "--registration"), (&["--trust-callers"], REFUSAL)] {
        let port = Port::free();
        let everywhere = format!("0.0.0.0:{}", port.number);
        let command = webhook.clone().args(["--listen", &everywhere]).args(flags);
        let server = Process::spawn(&mut command.command(), &scratch_dir("webhook").join("log"));
        wait_listening(&server, &port);
        wait_until(words, || release.ask(&port, "/validate").contains(words));
    }
}

#[test]
fn it_may_change_only_its_own_secret_and_registration_and_can_be_fenced_off() {
    let release = Release::install("webhook.allowFrom={192.0.2.0/24}");
    let deployment = release.object("apps/v1", "Deployment").get();
    let account = account_of(&release.rig, &deployment);
    let registrations = "validatingwebhookconfigurations.admissionregistration.k8s.io";
    for (resource, namespace, own) in [
        ("secrets", &*release.rig.home.name, WEBHOOK),
        (registrations, "", &release.registration().name),
    ] {
        wait_until("its rights", || {
            account.can_by_name("update", resource, namespace, own)
        });
        for verb in ["get", "list", "create", "update", "delete"] {
            assert!(
                !account.can_by_name(verb, resource, namespace, "another"),
                "{verb} {resource}"
            );
        }
    }
    let fence = release
        .object("networking.k8s.io/v1", "NetworkPolicy")
        .get()["spec"]
        .take();
    assert_eq!(fence["podSelector"], deployment["spec"]["selector"]);
    let port = &pod(&deployment)["containers"][0]["ports"][0]["name"];
    let rule = json!({"from": [{"ipBlock": {"cidr": "192.0.2.0/24"}}], "ports": [{"port": port, "protocol": "TCP"}]});
    assert_eq!(fence["ingress"], json!([rule]));
}

#[test]
fn two_renders_are_equal() {
    let render = || rendered(json!({"webhook": {"enabled": true}}));
    assert_eq!(render(), render());
}
