//! The conversion webhook, as a real API server uses it.

use std::fs;
use std::io::Write;
use std::net::TcpStream;
use std::path::PathBuf;

use nix::sys::signal::Signal;
use topickeeper_tests::{
    Api, Crds, Kube, Port, Process, Run, Value, cli, json, scratch_dir, self_signed, strimzi_crds,
    wait_eq, wait_for, wait_until,
};

use super::{BACKUPS, backup_crd, command, example_converter, object};
use crate::https;

struct Webhook {
    folder: PathBuf,
    port: Port,
    process: Process,
}

impl Webhook {
    fn start() -> Self {
        let (folder, port) = (scratch_dir("webhook"), Port::free());
        let (certificate, key) = self_signed().unwrap();
        fs::write(folder.join("tls.crt"), certificate).unwrap();
        fs::write(folder.join("tls.key"), key).unwrap();
        let flags = [
            "webhook",
            "--tls-cert-file",
            "tls.crt",
            "--tls-key-file",
            "tls.key",
            "--listen",
            &port.address(),
            "--module",
            &example_converter(),
        ];
        let process = Process::spawn(&mut cli(flags).dir(&folder).command(), &folder.join("log"));
        process.wait_started(|| {
            TcpStream::connect(port.address())
                .map(drop)
                .map_err(|error| error.to_string())
        });
        Self {
            folder,
            port,
            process,
        }
    }

    fn enable(&self, kube: &Api, crds: &str) -> Run {
        command(
            kube,
            &format!(
                "webhook enable {crds} --url https://{} --ca-file",
                self.port.address()
            ),
        )
        .args([self.folder.join("tls.crt")])
        .run()
    }

    fn certificate_in_use(&self) -> Vec<u8> {
        https::certificate(&self.port.address()).into_bytes()
    }
}

#[test]
fn a_renewed_certificate_is_used_once_its_key_is_there_too() {
    let webhook = Webhook::start();
    let first = webhook.certificate_in_use();
    let (certificate, key) = self_signed().unwrap();
    fs::write(webhook.folder.join("tls.crt"), &certificate).unwrap();
    assert_eq!(webhook.certificate_in_use(), first);
    cli([
        "webhook",
        "--tls-cert-file",
        "tls.crt",
        "--tls-key-file",
        "tls.key",
        "--listen",
        "127.0.0.1:0",
    ])
    .dir(&webhook.folder)
    .run()
    .exits(2)
    .stderr_has("is not the key of");
    fs::write(webhook.folder.join("tls.key"), key).unwrap();
    assert_eq!(webhook.certificate_in_use(), certificate);
}

fn review() -> Value {
    let backup = object(
        "example.com/v1alpha1",
        "Backup",
        "b",
        json!({"cron": "@daily"}),
    );
    json!({"request": {"uid": "u", "desiredAPIVersion": "example.com/v1", "objects": [backup]}})
}

#[test]
fn callers_that_stall_block_neither_probes_nor_conversion() {
    let webhook = Webhook::start();
    let address = webhook.port.address();
    // More than it has places for, and then more than it converts at once.
    let _silent: Vec<_> = (0..520).map(|_| https::connect(&address)).collect();
    let paths = ["POST /convert", "POST /validate"].repeat(10).into_iter();
    let stalled: Vec<_> = paths
        .map(|path| https::begin(&address, path, 100))
        .collect();
    let probe = https::finish(https::begin(&address, "GET /healthz", 0), "");
    assert!(probe.starts_with("HTTP/1.1 200"), "{probe}");
    assert!(https::post(&address, "/convert", &review()).contains("Success"));
    for caller in stalled {
        assert!(https::finish(caller, "").starts_with("HTTP/1.1 408"));
    }
}

#[test]
fn told_to_stop_it_takes_callers_for_a_while_and_finishes_what_has_begun() {
    let webhook = Webhook::start();
    let (address, body) = (webhook.port.address(), review().to_string());
    https::connect(&address);
    webhook.process.signal(Signal::SIGTERM);
    wait_until("the signal to arrive", || {
        webhook.process.log().contains("stopping")
    });
    // JSON may start with any number of spaces, which keep the request from counting as stalled.
    let mut spaces = 100_000;
    let mut late = https::begin(&address, "POST /convert", spaces + body.len());
    wait_until("the port to close", || {
        spaces -= late.write(b" ").unwrap();
        TcpStream::connect(&address).is_err()
    });
    assert!(https::finish(late, &(" ".repeat(spaces) + &body)).contains("Success"));
    assert!(webhook.process.wait_exit().success());
}

/// `large` was stored before the webhook was on.
fn no_write_loses_what_is_too_large_to_keep(kube: &Api, large: &Value) {
    let mut another = large.clone();
    another["metadata"]["name"] = json!("another");
    let path = kube.object_for(&another).path() + "?fieldManager=tests&dryRun=All";
    wait_for("a refusal", || {
        let answer = kube.request("PATCH", &path, Some(&another)).body["message"].to_string();
        answer
            .contains("conversion would lose them")
            .then_some(())
            .ok_or(answer)
    });
    let (old, new) = (
        kube.object_for(large),
        kube.object("example.com/v1", "Backup", "default", "large"),
    );
    let refusal = new
        .try_patch(json!({"metadata": {"labels": {"a": "b"}}}))
        .refusal();
    assert!(
        refusal.contains("Write it as example.com/v1alpha1"),
        "{refusal}"
    );
    assert!(old.label("a", "b").get()["spec"] == large["spec"]);
    new.annotate("kept.topickeeper/too-large", Value::Null);
    assert!(old.get()["spec"]["tape"].is_null());
}

#[test]
fn both_versions_can_be_read_and_written_with_nothing_lost() {
    let kube = Kube::builder(Crds::None).without_audit().start();
    let webhook = Webhook::start();
    let crd = kube.apply(&backup_crd(&["v1alpha1", "v1"]));
    let old = kube.apply(&object(
        "example.com/v1alpha1",
        "Backup",
        "b",
        json!({"cron": "@daily", "keepDays": 2, "tape": true}),
    ));
    let new = kube.object("example.com/v1", "Backup", "default", "b");

    let noise: String = (0..400_000).map(|_| fastrand::alphanumeric()).collect();
    let large = json!({"cron": "@daily", "keepDays": 2, "tape": noise});
    let large = object("example.com/v1alpha1", "Backup", "large", large);
    kube.apply(&large);

    let nobody = Port::free();
    let dead = command(
        &kube,
        &format!(
            "webhook enable {BACKUPS} --url https://{} --ca-file",
            nobody.address()
        ),
    );
    dead.args([webhook.folder.join("tls.crt")])
        .run()
        .exits(1)
        .stderr_has("is as it was");
    assert_eq!(crd.get()["spec"]["conversion"], json!({"strategy": "None"}));

    webhook.enable(&kube, BACKUPS).ok();
    assert_eq!(
        new.get()["spec"],
        json!({"schedule": {"cron": "@daily"}, "retentionHours": 48})
    );
    new.patch_spec(json!({"retentionHours": 25}));
    assert_eq!(
        old.get()["spec"],
        json!({"cron": "@daily", "keepDays": 2, "tape": true})
    );
    assert_eq!(new.get()["spec"]["retentionHours"], 25);
    old.patch_spec(json!({"keepDays": 5}));
    assert_eq!(new.get()["spec"]["retentionHours"], 120);
    no_write_loses_what_is_too_large_to_keep(&kube, &large);

    if let Some(crds) = strimzi_crds("0.51.0") {
        for file in [
            "041-Crd-kafkaconnect.yaml",
            "042-Crd-strimzipodset.yaml",
            "048-Crd-kafkamirrormaker2.yaml",
        ] {
            kube.apply_path(&crds.join(file));
        }
        webhook.enable(&kube, "kafkaconnects.kafka.strimzi.io strimzipodsets.core.strimzi.io kafkamirrormaker2s.kafka.strimzi.io").ok();
        two_managers_apply_in_different_versions(&kube);
        odd_objects_do_not_fail_a_list(&kube);
    }

    crd.annotate("cert-manager.io/inject-ca-from", "a/b");
    webhook.process.kill();
    command(&kube, &format!("webhook disable {BACKUPS}"))
        .run()
        .ok();
    assert_eq!(crd.get()["spec"]["conversion"], json!({"strategy": "None"}));
    assert_eq!(crd.get()["metadata"]["annotations"], Value::Null);
    let guard = format!("topickeeper.convert.{BACKUPS}");
    let guard = kube.object(
        "admissionregistration.k8s.io/v1",
        "ValidatingWebhookConfiguration",
        "",
        &guard,
    );
    assert!(!guard.exists());
    wait_eq("a read with no webhook", 200, || {
        kube.request("GET", &new.path(), None).code
    });
}

fn two_managers_apply_in_different_versions(kube: &Api) {
    let manifest = |version: &str, spec| {
        object(
            &format!("kafka.strimzi.io/{version}"),
            "KafkaConnect",
            "c",
            spec,
        )
    };
    let mut spec = json!({"bootstrapServers": "b", "config": {"group.id": "mine"}, "externalConfiguration": {"env": [], "volumes": []}, "tracing": {"type": "jaeger"}});
    let old = kube.apply(&manifest("v1beta2", spec.clone()));
    let new = kube.object("kafka.strimzi.io/v1", "KafkaConnect", "default", "c");
    assert_eq!(new.get()["spec"]["groupId"], "mine");
    assert!(
        new.get()["metadata"]["annotations"]
            .to_string()
            .contains("kept.topickeeper/")
    );

    // With no webhook, either of these erases the fields that v1 does not have.
    new.label("team", "a").patch_status(json!({"replicas": 1}));
    assert_eq!(
        (&old.get()["spec"], &old.get()["metadata"]["annotations"]),
        (&spec, &Value::Null)
    );

    kube.try_apply_as("scaler", &manifest("v1", json!({"replicas": 7})))
        .ok();
    spec["config"]["group.id"] = json!("renamed");
    spec.as_object_mut().unwrap().remove("tracing");
    spec["externalConfiguration"] = json!({"env": []});
    kube.apply(&manifest("v1beta2", spec.clone()));
    kube.try_apply_as("scaler", &manifest("v1", json!({"replicas": 8})))
        .ok();
    spec["replicas"] = json!(8);
    assert_eq!(old.get()["spec"], spec);
    assert_eq!(new.get()["spec"]["groupId"], "renamed");
}

fn odd_objects_do_not_fail_a_list(kube: &Api) {
    let spec = json!({"connectCluster": "nowhere", "clusters": [], "mirrors": [{"sourceCluster": "gone"}]});
    let broken = kube.apply(&object(
        "kafka.strimzi.io/v1beta2",
        "KafkaMirrorMaker2",
        "broken",
        spec.clone(),
    ));
    assert_eq!(
        kube.list("kafka.strimzi.io/v1", "KafkaMirrorMaker2", "")
            .len(),
        1
    );
    assert_eq!(broken.get()["spec"], spec);

    let deep = (0..200).fold(json!({}), |inner, _| json!({"a": inner}));
    kube.try_apply(&object(
        "core.strimzi.io/v1beta2",
        "StrimziPodSet",
        "deep",
        json!({"selector": {}, "pods": [deep]}),
    ));
    let list = kube.request("GET", "/apis/core.strimzi.io/v1/strimzipodsets", None);
    assert!(list.is_ok() && list.body.to_string().contains("deep"));
}
