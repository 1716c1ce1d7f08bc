//! Every way of installing, on the real API server. No kubelet runs here, so the tests start the
//! operator as its Deployment says, with the token of its ServiceAccount.

mod chart;
mod cluster_wide;
mod gitops;
mod leaving;
mod manifests;
mod modes;
mod monitoring;
#[cfg(target_os = "linux")]
mod packages;
mod publishing;
mod settings;
pub mod users;
mod webhook;

use topickeeper_tests::*;

use crate::common::FINALIZER;

const TOPICS: &str = "kafkatopics.kafka.strimzi.io";
const POLICIES: &str = "kafkatopicpolicies.kafka.strimzi.io";
const ENTRIES: &str = "deletedkafkatopics.kafka.strimzi.io";
const RBAC: &str = "rbac.authorization.k8s.io/v1";

/// Installs into the rig's home. The shared API server has its CRDs already.
fn install(rig: &Rig, args: &[&str]) -> Run {
    rig.cli(["install", "--no-crds"]).args(args).run()
}

fn deployment(rig: &Rig) -> Object {
    rig.kube
        .object("apps/v1", "Deployment", &rig.home.name, "topickeeper")
}

fn pod(deployment: &Value) -> &Value {
    &deployment["spec"]["template"]["spec"]
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn variable<'a>(deployment: &'a Value, name: &str) -> Option<&'a str> {
    items(&pod(deployment)["containers"][0]["env"])
        .iter()
        .find(|found| found["name"] == name)?["value"]
        .as_str()
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects
        .iter()
        .find(|object| object["kind"] == kind)
        .unwrap_or_else(|| panic!("there is no {kind}"))
}

fn account_of(rig: &Rig, deployment: &Value) -> Account {
    let (namespace, name) = (
        text(&deployment["metadata"]["namespace"]),
        text(&pod(deployment)["serviceAccountName"]),
    );
    assert!(
        rig.kube
            .object("v1", "ServiceAccount", namespace, name)
            .exists()
    );
    rig.kube.account(namespace, name)
}

/// Adds the arguments and variables of the Deployment's container.
fn with_container(command: Cli, deployment: &Value) -> Cli {
    let container = &pod(deployment)["containers"][0];
    let command = command.args(items(&container["args"]).iter().map(text));
    items(&container["env"])
        .iter()
        .fold(command, |command, found| {
            command.env(text(&found["name"]), text(&found["value"]))
        })
}

pub fn as_deployed(rig: &Rig, deployment: &Value) -> Operator {
    let command = with_container(cli::<&str>([]), deployment);
    rig.operator()
        .account(&account_of(rig, deployment))
        .command(|_| command)
        .start()
}

/// A new topic in this namespace reaches Kafka under this name.
#[track_caller]
fn reconciles(rig: &Rig, namespace: &Namespace, prefix: &str) -> Object {
    let name = unique("topic");
    let topic = namespace.topic(&name, json!({"partitions": 2}));
    assert_eq!(
        topic.wait_ready()["status"]["topicName"],
        format!("{prefix}{name}")
    );
    assert_eq!(rig.kafka.topic(&format!("{prefix}{name}")).partitions, 2);
    topic
}

/// What no installation may do, in a namespace that it watches.
#[track_caller]
fn assert_least_privilege(account: &Account, watched: &Namespace) {
    let refused = [
        ("create", TOPICS),
        ("delete", TOPICS),
        ("deletecollection", TOPICS),
        ("create", POLICIES),
        ("patch", POLICIES),
        ("get", "secrets"),
        ("list", "secrets"),
        ("list", "configmaps"),
        ("get", "namespaces"),
        ("create", "rolebindings.rbac.authorization.k8s.io"),
    ];
    for (verb, resource) in refused {
        assert!(
            !account.can(verb, resource, &watched.name),
            "it may {verb} {resource}"
        );
    }
    assert!(!account.can("list", "namespaces", ""));
    for verb in ["list", "create", "patch", "delete"] {
        assert!(account.can(verb, ENTRIES, &account.namespace));
        assert_eq!(
            account.can(verb, ENTRIES, &watched.name),
            watched.name == account.namespace
        );
    }
    assert_eq!(
        account.can("get", "configmaps", &watched.name),
        watched.name == account.namespace
    );
    assert!(account.can("patch", &format!("{TOPICS}/status"), &watched.name));
    assert!(account.can("update", &format!("{TOPICS}/finalizers"), &watched.name));
}

/// The roles and bindings among `objects`, in a form that can be compared.
fn rights(objects: &[Value]) -> Vec<Value> {
    let essence = |object: &Value| {
        let (metadata, kind) = (&object["metadata"], &object["kind"]);
        json!([
            kind,
            metadata["namespace"],
            metadata["name"],
            object["rules"],
            object["roleRef"],
            object["subjects"]
        ])
    };
    let mut found: Vec<Value> = objects
        .iter()
        .filter(|object| object["apiVersion"] == RBAC)
        .map(essence)
        .collect();
    found.sort_by_key(|object| format!("{} {} {}", object[0], object[1], object[2]));
    found
}
