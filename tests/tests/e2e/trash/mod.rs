//! The trash: a deletion can be taken back, and one that was wanted still ends.

mod admission;
mod commands;
mod crashes;
mod ending;
mod returning;
mod slips;
mod tenants;
mod upgrading;

use std::time::Duration;

use topickeeper_tests::*;

use crate::common::{
    CONFIRM, FINALIZER, NAME_ANNOTATION, holding_data, in_force, kafka_name, platform_policy,
    resyncing, settle, with_tools,
};
use crate::inspect::command;

const V1: &str = "kafka.strimzi.io/v1";

fn entries(rig: &Rig) -> Vec<Value> {
    rig.kube.list(V1, "DeletedKafkaTopic", &rig.home.name)
}

fn has_entry(rig: &Rig, data: &Seeded) -> bool {
    entries(rig)
        .iter()
        .any(|entry| entry["spec"]["topicId"] == data.id)
}

/// Waits for a topic's entry.
#[track_caller]
fn entry_of(rig: &Rig, data: &Seeded) -> Object {
    entry_with_id(rig, &data.id)
}

#[track_caller]
fn entry_with_id(rig: &Rig, id: &str) -> Object {
    wait_for(&format!("the topic {id} to be in the trash"), || {
        let all = entries(rig);
        let found = all.iter().find(|entry| entry["spec"]["topicId"] == id);
        found
            .map(|entry| rig.kube.object_for(entry))
            .ok_or_else(|| format!("{all:?}"))
    })
}

#[track_caller]
fn looked_at(entry: Object) -> Object {
    entry.wait_for("have a status", |entry| {
        !condition(entry, "InUse").is_null()
    });
    entry
}

/// Deletes a resource, and gives its entry once the operator has looked at that.
#[track_caller]
pub fn discard(rig: &Rig, topic: &Object, data: &Seeded) -> Object {
    topic.delete().wait_gone();
    looked_at(entry_of(rig, data))
}

/// Stands in for the 72 hours.
#[track_caller]
pub fn make_due(entry: &Object) -> &Object {
    entry.patch_spec(json!({"due": "2020-01-01T00:00:00Z"}))
}

/// A naming rule, a prefix and a limit, under each of which a topic of 4 partitions would be another.
fn newer_policies() -> [Value; 3] {
    let template = json!({"name": "names", "source": "builtin:name-template", "settings": {"template": "{name}.v1"}});
    [
        json!({"modules": [template]}),
        json!({"topicNamePrefix": format!("{}.", unique("newer"))}),
        json!({"maxPartitions": 2}),
    ]
}

/// The resource is Ready on the very topic, which has its record and is out of the trash.
#[track_caller]
pub fn assert_taken_back(rig: &Rig, topic: &Object, data: &Seeded) {
    let status = topic.wait_ready()["status"].take();
    assert_eq!(status["topicName"], data.topic);
    assert_eq!(status["topicId"], data.id);
    wait_until("its entry to go", || !has_entry(rig, data));
    data.assert_intact();
}

fn time(value: &Value) -> jiff::Timestamp {
    value.as_str().expect("a time").parse().unwrap()
}

/// How long an entry's topic stays in the trash, in hours.
fn hours(entry: &Value) -> i64 {
    let spec = &entry["spec"];
    let stay = time(&spec["due"]).duration_since(time(&spec["deletedAt"]));
    stay.as_hours()
}

/// Runs a line as an administrator would, with `kubectl` and `helm` on the path.
fn shell(rig: &Rig, line: &str) -> Cli {
    with_tools(rig.cli(["-ec", line]), &["kubectl", "helm"])
        .program("sh")
        .env("HOME", scratch_dir("home"))
}
