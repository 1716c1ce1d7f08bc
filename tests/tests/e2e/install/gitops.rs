//! What Argo CD and Flux make of our resources. Lua runs the one's check, and the API server's CEL
//! the other's.

use super::chart::{helm_program, rendered};
use super::*;
use crate::common::platform_policy;

fn shipped(name: &str) -> Value {
    let path = repository().join("deploy/gitops").join(name);
    documents(&std::fs::read_to_string(path).unwrap()).remove(0)
}

fn as_lua(value: &Value) -> String {
    let table = |fields: Vec<String>| format!("{{{}}}", fields.join(", "));
    match value {
        Value::Null => "nil".into(),
        Value::String(text) => format!("[====[{text}]====]"),
        Value::Array(items) => table(items.iter().map(as_lua).collect()),
        Value::Object(fields) => {
            let field = |(key, value)| format!("[ {} ] = {}", as_lua(&json!(key)), as_lua(value));
            table(fields.iter().map(field).collect())
        }
        other => other.to_string(),
    }
}

/// The status and the message. As in Argo CD, the script has no libraries.
fn argo(object: &Value) -> String {
    let key = format!(
        "resource.customizations.health.kafka.strimzi.io_{}",
        text(&object["kind"])
    );
    let (script, object) = (
        as_lua(&shipped("argocd-cm.yaml")["data"][key]),
        as_lua(object),
    );
    let program = format!(
        "local health = assert(load({script}, 'health', 't', {{obj = {object}, ipairs = ipairs}}))()\n\
         io.write(health.status, ': ', health.message or '')"
    );
    let lua = cli(["-"]).program(tool("lua").join("bin/lua"));
    lua.stdin(program).run().ok().stdout
}

/// A policy of the API server's that refuses a write with the label `ask`, with Flux's verdict.
fn evaluate_flux(rig: &Rig) -> Vec<Object> {
    let mut made = Vec::new();
    for check in items(&shipped("flux.yaml")["spec"]["healthCheckExprs"]) {
        let [waits, failed, current] =
            ["inProgress", "failed", "current"].map(|key| text(&check[key]));
        let verdict = format!(
            "({waits}) ? 'Waits' : ({failed}) ? 'Failed' : ({current}) ? 'Current' : 'Waits'"
        );
        let verdict = format!(
            "'flux: ' + [object.status].map(status, [object.metadata].map(metadata, {verdict})[0])[0]"
        );
        let (version, name) = ("admissionregistration.k8s.io/v1", unique("flux"));
        let rule = json!({"apiGroups": ["kafka.strimzi.io"], "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["*"]});
        let policy = json!({
            "matchConstraints": {"resourceRules": [rule], "objectSelector": {"matchLabels": {"ask": rig.cluster}}},
            // Flux goes on waiting where an expression fails, as it does with no status.
            "validations": [{"expression": format!("object.kind != {}", check["kind"]), "messageExpression": verdict, "message": "flux: Waits"}],
        });
        let binding = json!({"policyName": name, "validationActions": ["Deny"]});
        for (kind, spec) in [
            ("ValidatingAdmissionPolicy", policy),
            ("ValidatingAdmissionPolicyBinding", binding),
        ] {
            made.push(rig.kube.apply(&json!({"apiVersion": version, "kind": kind, "metadata": {"name": name}, "spec": spec})));
        }
    }
    made
}

#[track_caller]
fn assert_health(rig: &Rig, object: &Object, in_argo: &str, in_flux: &str) {
    let flux = wait_for("Flux's verdict", || {
        let ask = json!({"metadata": {"labels": {"ask": rig.cluster}}});
        let answer = rig
            .kube
            .request("PATCH", &(object.path() + "?dryRun=All"), Some(&ask))
            .body;
        let verdict = text(&answer["message"]).split_once("flux: ");
        verdict
            .map(|(_, verdict)| verdict.to_owned())
            .ok_or(answer.to_string())
    });
    let argo = argo(&object.get());
    assert!(
        argo.contains(in_argo) && flux == in_flux,
        "{argo}; {flux}; {}",
        object.get()
    );
}

#[test]
fn a_resource_is_healthy_only_once_it_is_judged_and_never_drifts() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let policies = evaluate_flux(&rig);
    let limits = json!({"maxPartitions": 4, "quota": {"partitions": 6}});
    let policy = platform_policy(&rig, "limits", &[&team], limits);
    let manifest = team.topic_manifest(
        "orders",
        json!({"partitions": 4, "config": {"retention.ms": 86400000}}),
    );
    let topic = rig.kube.apply(&manifest);
    for new in [&policy, &topic] {
        assert_health(&rig, new, "Progressing: Waiting", "Waits");
    }

    let operator = rig.operator().watch(&[&team]).start();
    for judged in [&policy, &topic] {
        judged.wait_ready();
        assert_health(&rig, judged, "Healthy", "Current");
    }
    assert_no_drift(&rig, &manifest.to_string());
    let large = team.topic("large", json!({"partitions": 5}));
    large.wait_refused("PolicyViolation");
    assert_health(&rig, &large, "Degraded: ", "Failed");
    assert!(argo(&large.get()).contains("max-partitions"));
    large
        .patch_spec(json!({"partitions": 3}))
        .wait_refused("QuotaExceeded");
    assert_health(&rig, &large, "Progressing: ", "Waits");
    large
        .annotate("strimzi.io/managed", "false")
        .wait_condition("Unmanaged", "True");
    assert_health(&rig, &large, "Healthy", "Current");
    large.annotate("strimzi.io/managed", Value::Null);
    large
        .annotate("strimzi.io/pause-reconciliation", "true")
        .wait_condition("ReconciliationPaused", "True");
    assert_health(&rig, &large, "Suspended", "Current");

    operator.kill();
    topic.patch_spec(json!({"partitions": 9}));
    assert_health(&rig, &topic, "Progressing: Waiting", "Waits");
    for policy in policies {
        policy.delete();
    }
}

/// Applying the manifests again, with no force, would change nothing.
#[track_caller]
pub fn assert_no_drift(rig: &Rig, manifests: &str) {
    let kubectl =
        cli(["diff", "--server-side", "-f", "-"]).program(tool("kubectl").join("bin/kubectl"));
    kubectl
        .env("KUBECONFIG", rig.kube.kubeconfig(&rig.home.name))
        .env("KUBECACHEDIR", scratch_dir("kubectl"))
        .stdin(manifests)
        .run()
        .ok();
}

#[test]
fn a_render_has_the_topic_crd_unless_the_cluster_is_known_to_have_one() {
    let find = |objects: Vec<Value>| {
        objects
            .into_iter()
            .find(|object| object["metadata"]["name"] == TOPICS)
    };
    let notes = find(rendered(json!({}))).unwrap()["metadata"]["annotations"].take();
    assert_eq!(
        notes["argocd.argoproj.io/sync-options"],
        "Prune=false,Delete=false"
    );
    assert_eq!(
        notes["argocd.argoproj.io/compare-options"],
        "IgnoreExtraneous"
    );
    // Argo CD deletes a hook before it makes it again, and every topic would go with this one.
    assert!(notes["helm.sh/hook"].is_null());
    assert_eq!(
        find(rendered(json!({"crds": {"strimziKinds": false}}))),
        None
    );
    for version in ["v1", "v1beta2"] {
        let served = format!("--api-versions=kafka.strimzi.io/{version}/KafkaTopic");
        let template = helm_program("helm").args(["template", "deploy/helm/topickeeper", &served]);
        assert_eq!(find(documents(&template.run().ok().stdout)), None);
    }
}

#[test]
fn a_blind_render_takes_no_version_and_no_field_from_strimzis_resources() {
    fn fields(schema: &Value, path: &str) -> Vec<String> {
        let schema = schema.get("items").unwrap_or(schema);
        let below = schema["properties"].as_object().into_iter().flatten();
        let below = below.flat_map(|(key, field)| fields(field, &format!("{path}.{key}")));
        below.chain([path.to_owned()]).collect()
    }
    let fields_of = |crd: &Value| {
        let schema = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
        fields(schema, "")
    };
    let [Some(older), Some(newer)] = ["0.51.0", "1.2.0"].map(strimzi_crds) else {
        return;
    };
    let kube = Kube::builder(Crds::Files(vec![older])).start();
    let objects = rendered(json!({"users": {"enabled": true}}));
    for (kind, file) in [
        ("KafkaTopic", "043-Crd-kafkatopic.yaml"),
        ("KafkaUser", "044-Crd-kafkauser.yaml"),
    ] {
        let is_it = |object: &&Value| object["spec"]["names"]["kind"] == kind;
        let ours = objects.iter().find(is_it).unwrap();
        let apply = cli(["apply", "--server-side", "--force-conflicts", "-f", "-"])
            .program(tool("kubectl").join("bin/kubectl"))
            .env("KUBECONFIG", kube.kubeconfig("default"))
            .env("KUBECACHEDIR", scratch_dir("kubectl"));
        let applied = apply.stdin(ours.to_string()).run();
        applied.exits(1).stderr_has("storedVersions");

        let theirs = documents(&std::fs::read_to_string(newer.join(file)).unwrap()).remove(0);
        let (mut lost, kept) = (fields_of(&theirs), fields_of(ours));
        lost.retain(|field| !kept.contains(field));
        assert_eq!(lost, [""; 0]);
    }
}
