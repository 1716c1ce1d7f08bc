//! The trash: a deletion can be taken back, and one that was wanted still ends.

mod ending;
mod returning;

use topickeeper_tests::*;

use crate::common::{holding_data, in_force, with_tools};

const CONFIRM: &str = "topickeeper/confirm";
const V1: &str = "kafka.strimzi.io/v1";

fn entries(rig: &Rig) -> Vec<Value> {
    rig.kube.list(V1, "DeletedKafkaTopic", &rig.home.name)
}

/// Waits for a topic's entry.
#[track_caller]
fn entry_of(rig: &Rig, data: &Seeded) -> Object {
    wait_for(&format!("{} to be in the trash", data.topic), || {
        let all = entries(rig);
        let found = all.iter().find(|entry| entry["spec"]["topicId"] == data.id);
        found
            .map(|entry| rig.kube.object_for(entry))
            .ok_or_else(|| format!("{all:?}"))
    })
}

/// Deletes a resource, and gives its entry once the operator has looked at that.
#[track_caller]
fn discard(rig: &Rig, topic: &Object, data: &Seeded) -> Object {
    topic.delete().wait_gone();
    let entry = entry_of(rig, data);
    entry.wait_for("have a status", |entry| {
        !condition(entry, "InUse").is_null()
    });
    entry
}

/// The resource is Ready on the very topic, which has its record and is out of the trash.
#[track_caller]
fn assert_taken_back(rig: &Rig, topic: &Object, data: &Seeded) {
    let status = topic.wait_ready()["status"].take();
    assert_eq!(status["topicName"], data.topic);
    assert_eq!(status["topicId"], data.id);
    wait_until("its entry to go", || {
        let all = entries(rig);
        all.iter().all(|entry| entry["spec"]["topicId"] != data.id)
    });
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
