//! Steps that tests of several subjects share.

use std::time::Duration;

use topickeeper_tests::{
    Cli, Namespace, Object, Operator, OperatorBuilder, Rig, Seeded, Value, binary, condition, json,
    tool, wait_until,
};

pub const FINALIZER: &str = "strimzi.io/topic-operator";
pub const MANAGED: &str = "strimzi.io/managed";
pub const CONFIRM: &str = "topickeeper/confirm";
pub const NAME_ANNOTATION: &str = "topickeeper/topic-name";

/// For tests that need [`settle`]. The others keep the default, so that no resync can stand in
/// for an event that was missed.
pub fn resyncing(operator: OperatorBuilder) -> OperatorBuilder {
    operator.resync(Duration::from_millis(400))
}

/// Waits out two whole resyncs, after which what has not happened will not.
#[track_caller]
pub fn settle(operator: &Operator) {
    let read = |name: &str| operator.metrics().sum(name, &[]);
    for _ in 0..2 {
        let resyncs = read("topickeeper_resyncs_total");
        wait_until("a resync to start", || {
            read("topickeeper_resyncs_total") > resyncs
        });
        // On a slow machine the next resync starts before this one ends, so the queue is never empty.
        let enough = read("topickeeper_passes_total") + read("topickeeper_topics");
        wait_until("a resync to end", || {
            let busy = read("topickeeper_queue_depth") + read("topickeeper_passes_in_flight");
            busy == 0.0 || read("topickeeper_passes_total") >= enough
        });
    }
}

/// A command whose PATH starts with the binary under test and these tools.
pub fn with_tools(command: Cli, tools: &[&str]) -> Cli {
    let own = binary().parent().unwrap().to_owned();
    let tools = tools.iter().map(|name| tool(name).join("bin"));
    let inherited = std::env::var_os("PATH").unwrap();
    let path = [own]
        .into_iter()
        .chain(tools)
        .chain(std::env::split_paths(&inherited));
    command.env("PATH", std::env::join_paths(path).unwrap())
}

/// A `Ready` resource whose topic holds a record.
#[track_caller]
pub fn holding_data(rig: &Rig, namespace: &Namespace, name: &str, spec: Value) -> (Object, Seeded) {
    let topic = namespace.topic(name, spec);
    let data = rig.kafka.seed(&kafka_name(&topic));
    (topic, data)
}

/// The same, with its deletion confirmed, so that the trash hides no deletion, right or wrong.
#[track_caller]
pub fn deletable_data(
    rig: &Rig,
    namespace: &Namespace,
    name: &str,
    spec: Value,
) -> (Object, Seeded) {
    let (topic, data) = holding_data(rig, namespace, name, spec);
    topic.annotate(CONFIRM, "delete");
    (topic, data)
}

/// A topic that no resource has made, with a record in it.
#[track_caller]
pub fn existing_data(rig: &Rig, name: &str, partitions: u32, config: &[(&str, &str)]) -> Seeded {
    rig.kafka.create(name, partitions, config);
    rig.kafka.seed(name)
}

/// Deletes a resource, and sees its topic kept for good: a topic whose deletion is only put off
/// has its id and its record too.
#[track_caller]
pub fn delete_keeping(topic: &Object, data: &Seeded) {
    let before = topic.get()["metadata"].take();
    topic.delete().wait_gone();
    data.assert_intact();
    // With no finalizer, the operator has no say in it.
    if !before["finalizers"].is_null() {
        topic.wait_event_where("TopicKept", |event| {
            event["reason"] == "TopicKept" && event["regarding"]["uid"] == before["uid"]
        });
    }
}

/// Waits for `Ready=False` with a message that has all these parts.
#[track_caller]
pub fn wait_refusals(topic: &Object, parts: &[&str]) {
    topic.wait_for(&format!("be refused with {parts:?}"), |topic| {
        let ready = condition(topic, "Ready");
        let message = ready["message"].as_str().unwrap_or_default();
        ready["status"] == "False" && parts.iter().all(|part| message.contains(part))
    });
}

/// Waits for `ConfirmationNeeded`, with the annotation to paste.
#[track_caller]
pub fn wait_unconfirmed(topic: &Object, item: &str) {
    topic.wait_refused("ConfirmationNeeded");
    wait_refusals(topic, &[CONFIRM, item]);
}

/// The namespace of a user who forgets `strimzi.io/cluster-namespace`.
pub fn with_one_label(rig: &Rig, namespace: &Namespace) -> Namespace {
    namespace.with_labels(json!({"strimzi.io/cluster": rig.cluster}))
}

/// Waits for `Ready`, and gives the pinned name.
#[track_caller]
pub fn kafka_name(topic: &Object) -> String {
    topic.wait_ready()["status"]["topicName"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Applies a platform policy for these namespaces.
#[track_caller]
pub fn platform_policy(
    rig: &Rig,
    name: &str,
    namespaces: &[&Namespace],
    mut spec: Value,
) -> Object {
    spec["namespaces"] = json!(namespaces.iter().map(|n| &n.name).collect::<Vec<_>>());
    rig.home.policy(name, spec)
}

/// A policy that the operator has taken up.
#[track_caller]
pub fn in_force(policy: Object) -> Object {
    policy.wait_ready();
    policy
}
