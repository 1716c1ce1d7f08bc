//! The validating webhook, as a real API server calls it.

use std::net::TcpStream;

use base64::prelude::{BASE64_STANDARD, Engine};
use topickeeper_tests::*;

use super::{command, shell, stream};
use crate::common::{CONFIRM, delete_keeping, holding_data, in_force, with_one_label};

pub struct Webhook {
    registration: Object,
    process: Process,
    _port: Port,
}

impl Webhook {
    /// It is sent every write in these namespaces, and fails them all if it does not answer.
    pub fn start(rig: &Rig, team: &Namespace, flags: &[&str]) -> Self {
        Self::start_with(rig, team, |webhook| webhook.args(flags))
    }

    pub fn start_with(rig: &Rig, team: &Namespace, edit: impl FnOnce(Cli) -> Cli) -> Self {
        let (port, (certificate, key)) = (Port::free(), self_signed().unwrap());
        let webhook = command(rig, &[team], &["webhook", "--listen", &port.address()])
            .env(
                "TOPICKEEPER_TLS_CERT_FILE",
                pki::file("tls.crt", &certificate),
            )
            .env("TOPICKEEPER_TLS_KEY_FILE", pki::file("tls.key", key));
        let process = Process::spawn(
            &mut edit(webhook).command(),
            &scratch_dir("admission").join("log"),
        );
        process.wait_started(|| {
            TcpStream::connect(port.address())
                .map(drop)
                .map_err(|error| error.to_string())
        });
        let namespaces = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": [team.name, rig.home.name]});
        let registration = rig.kube.apply(&json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "ValidatingWebhookConfiguration", "metadata": {"name": rig.cluster},
            "webhooks": [{
                "name": "validate.topickeeper.kafka.strimzi.io", "admissionReviewVersions": ["v1"], "sideEffects": "None", "failurePolicy": "Fail",
                "clientConfig": {"url": format!("https://{}/validate", port.address()), "caBundle": BASE64_STANDARD.encode(certificate)},
                "rules": [{"apiGroups": ["kafka.strimzi.io"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*/*"]}],
                "namespaceSelector": {"matchExpressions": [namespaces]},
            }],
        }));
        let outside = team.topic_manifest("probe", json!({"topicName": "outside"}));
        wait_until("the webhook to refuse", || {
            dry_run(rig, &outside).body["code"] == 403
        });
        Self {
            registration,
            process,
            _port: port,
        }
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.process.log());
        } else {
            self.registration.delete();
        }
    }
}

pub fn dry_run(rig: &Rig, manifest: &Value) -> Response {
    let path = format!(
        "{}?fieldManager=tests&force=true&dryRun=All",
        rig.kube.object_for(manifest).path()
    );
    rig.kube.request("PATCH", &path, Some(manifest))
}

#[track_caller]
fn refused(response: Response, words: &str) -> String {
    let message = response.refusal();
    assert!(message.contains(words), "{message}");
    message
}

#[test]
fn a_bad_topic_is_refused_in_the_words_of_its_status_and_nothing_else_is_blocked() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let limits = json!({"namespaces": [team.name], "maxPartitions": 4, "allowedConfigs": ["retention.ms"], "quota": {"partitions": 6}});
    rig.home.policy("platform", limits);
    let _operator = rig.operator().watch(&[&team]).start();
    let bad_spec = json!({"partitions": 9, "config": {"segment.ms": 1000}});
    let bad = team.topic("bad", bad_spec.clone());
    let status = bad.wait_refused("PolicyViolation");
    let _webhook = Webhook::start(&rig, &team, &[]);

    let message = refused(
        rig.kube
            .try_apply(&team.topic_manifest("worse", bad_spec.clone())),
        "denied the request: ",
    );
    assert!(message.ends_with(&status), "{message}\n{status}");
    refused(
        bad.try_patch(json!({"spec": {"partitions": 8}})),
        "max-partitions",
    );
    bad.label("owner", "me")
        .patch_spec(json!({"config": null}))
        .annotate("strimzi.io/pause-reconciliation", "true");
    bad.annotate("strimzi.io/pause-reconciliation", Value::Null)
        .delete()
        .wait_gone();
    team.with_labels(json!({"strimzi.io/cluster": "another"}))
        .topic("not-ours", bad_spec);

    // The operator's finalizer, annotation and status all pass through the webhook.
    let orders = team.topic("orders", json!({}));
    orders.wait_ready();
    rig.kafka.add_partitions(&team.prefixed("orders"), 3);
    refused(
        orders.try_patch(json!({"spec": {"partitions": 2}})),
        "the topic has 3 and spec.partitions is 2",
    );
    refused(
        orders.try_patch(json!({"spec": {"topicName": team.prefixed("renamed")}})),
        "Changing spec.topicName is not supported",
    );

    let waiting = [
        team.topic_manifest("heir", json!({"topicName": team.prefixed("orders")})),
        team.topic_manifest("large", json!({"partitions": 4})),
    ];
    let apply = shell(
        &rig,
        "kubectl create --dry-run=server --validate=false -f -",
    )
    .stdin(stream(&waiting).replace("\n---\n", "\n"));
    wait_for("both warnings", || {
        let said = apply.run().ok().stderr;
        let warned = said.contains(&format!(
            "Warning: it will not be Ready: Managed by {}/orders",
            team.name
        )) && said.contains("quota of 6 partitions");
        warned.then_some(()).ok_or(said)
    });
    orders.delete().wait_gone();
}

#[test]
fn a_bad_policy_is_refused_and_a_new_one_counts_at_once() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let platform = rig.home.policy(
        "platform",
        json!({"namespaces": [team.name], "maxPartitions": 4}),
    );
    let _webhook = Webhook::start(&rig, &team, &[]);
    let own = |spec| dry_run(&rig, &team.policy_manifest("own", spec));
    let nobody = Port::free();
    let unseen = json!({"name": "m", "source": format!("oci://{}/m:1", nobody.address()), "sha256": "0".repeat(64)});
    let pulling = rig.home.policy_manifest(
        "pulling",
        json!({"namespaces": [team.name], "modules": [unseen]}),
    );
    shell(
        &rig,
        "kubectl create --dry-run=server --validate=false -f -",
    )
    .stdin(stream(&[pulling]))
    .run()
    .ok()
    .stderr_has("only once the policy is stored");
    refused(
        own(json!({"maxPartitions": 5})),
        "A namespace policy can only narrow",
    );
    refused(
        own(
            json!({"modules": [{"name": "m", "source": "builtin:durability", "settings": {"typo": 1}}]}),
        ),
        "refuses its settings",
    );
    refused(
        own(json!({"modules": [{"name": "m", "source": "builtin:absent"}]})),
        "is not a built-in",
    );

    for most in 5..10 {
        platform.patch_spec(json!({"maxPartitions": most}));
        dry_run(
            &rig,
            &team.topic_manifest("wide", json!({"partitions": most})),
        )
        .ok();
    }

    let narrow = team.policy("own", json!({"maxPartitions": 8}));
    let later = json!({"name": "m", "source": "configmap:applied-next/m.wasm"});
    let patch = json!({"spec": {"maxPartitions": 2, "modules": [later]}});
    let patch = shell(
        &rig,
        &format!(
            "kubectl patch kafkatopicpolicies platform --dry-run=server --type=merge -p '{patch}'"
        ),
    );
    wait_for("the tenant's policy to be seen", || {
        let said = patch
            .run()
            .ok()
            .stderr_has("applied-next does not exist")
            .stderr;
        said.contains(&format!("it makes the policy {}/own invalid", team.name))
            .then_some(())
            .ok_or(said)
    });
    platform.patch_spec(json!({"maxPartitions": 2}));
    wait_until("the lower limit to count", || {
        !dry_run(
            &rig,
            &team.policy_manifest("probe", json!({"maxPartitions": 3})),
        )
        .is_ok()
    });
    narrow.patch_spec(json!({"deletion": "Retain"})).delete();
}

#[test]
fn without_kafka_a_settled_spec_tells_what_is_live() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (settled, mistaken) = (
        team.topic("settled", json!({"partitions": 3})),
        team.topic("mistaken", json!({"partitions": 3})),
    );
    settled.wait_ready();
    mistaken.wait_ready();
    mistaken
        .patch_spec(json!({"replicas": 7}))
        .wait_refused("NotSupported");
    let _webhook = Webhook::start(&rig, &team, &["--without-kafka"]);
    refused(
        settled.try_patch(json!({"spec": {"partitions": 2}})),
        "Decreasing partitions is not supported",
    );
    mistaken.patch_spec(json!({"replicas": 1})).wait_ready();
}

/// Waits for `kubectl apply` to accept a manifest, as a dry run, with all these words of warning.
#[track_caller]
fn wait_warned(rig: &Rig, manifest: &Value, words: &[&str]) {
    let apply =
        "kubectl apply --server-side --force-conflicts --dry-run=server --validate=false -f -";
    let apply = shell(rig, apply).stdin(manifest.to_string());
    wait_for(&format!("a warning with {words:?}"), || {
        let said = apply.run().ok().stderr;
        let warned = said.contains("Warning:") && words.iter().all(|word| said.contains(word));
        warned.then_some(()).ok_or(said)
    });
}

#[test]
fn it_warns_of_what_needs_confirming_and_admits_whoever_would_save_a_topic() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let spec = |ms: u64| json!({"partitions": 3, "config": {"retention.ms": ms}});
    let (owner, data) = holding_data(&rig, &team, "orders", spec(604_800_000));
    in_force(team.policy("limits", json!({"maxPartitions": 2})));
    let _webhook = Webhook::start(&rig, &team, &[]);

    let slip = team.topic_manifest("orders", spec(604_800));
    wait_warned(&rig, &slip, &[CONFIRM, "retention.ms=604800"]);
    let unlabelled = with_one_label(&rig, &team).topic_manifest("moved", json!({}));
    wait_warned(&rig, &unlabelled, &["strimzi.io/cluster-namespace"]);

    let stranger = team.topic_manifest("stranger", json!({"partitions": 3}));
    refused(dry_run(&rig, &stranger), "max-partitions");
    let heir = team.topic_manifest("heir", json!({"topicName": data.topic, "partitions": 3}));
    wait_warned(&rig, &heir, &["Managed by", "max-partitions"]);
    team.apply(heir).wait_condition("Ready", "False");
    delete_keeping(&owner, &data);
}
