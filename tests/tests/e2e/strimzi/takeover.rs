//! Taking over from Strimzi's operator, and leaving things so that it can take them back.

use topickeeper_tests::{Object, Rig, Value, json, unique};

use super::support::*;

/// A resource as Strimzi's operator leaves it: only its one label, and a time with nanoseconds.
pub fn left_by_strimzi(rig: &Rig, version: &str, spec: Value, mut conditions: Value) -> Object {
    let name = unique("inherited");
    let config = spec["config"].as_object().into_iter().flatten();
    let config: Vec<_> = config
        .map(|(key, value)| (key.as_str(), value.as_str().unwrap()))
        .collect();
    let id = rig.kafka.create(&name, 2, &config).id;
    let home = rig
        .home
        .at_version(version)
        .with_labels(json!({"strimzi.io/cluster": rig.cluster}));
    let mut manifest = home.topic_manifest(&name, spec);
    manifest["metadata"]["finalizers"] = json!([FINALIZER]);
    for condition in conditions.as_array_mut().unwrap() {
        condition["status"] = json!("True");
        condition["lastTransitionTime"] = json!("2026-03-04T05:06:07.123456789Z");
    }
    let mut status = json!({"conditions": conditions, "observedGeneration": 1, "topicName": name, "topicId": id});
    if conditions[0]["type"] == "ReconciliationPaused" {
        manifest["metadata"]["annotations"] = json!({PAUSED: "true"});
        status["topicId"] = Value::Null;
    } else if conditions[0]["type"] == "Unmanaged" {
        manifest["metadata"]["annotations"] = json!({MANAGED: "false"});
        (status["topicId"], status["topicName"]) = (Value::Null, Value::Null);
    }
    let topic = home.apply(manifest);
    topic.patch_status(status);
    topic
}

#[test]
fn taking_over_writes_nothing_anywhere() {
    let rig = Rig::new();
    let inherit = |spec, conditions| left_by_strimzi(&rig, "v1", spec, conditions);
    let plain = inherit(json!({}), json!([{"type": "Ready"}]));
    let config = json!({"cleanup.policy": "compact, delete", "retention.ms": "7000", "min.cleanable.dirty.ratio": "1"});
    inherit(
        json!({"partitions": 2, "replicas": 1, "config": config}),
        json!([{"type": "Ready"}]),
    );
    inherit(
        json!({"partitions": 5}),
        json!([{"type": "ReconciliationPaused"}]),
    );
    inherit(json!({"partitions": 5}), json!([{"type": "Unmanaged"}]));
    let before = rig.home.topics();

    let install = Install::on(&rig, |operator| operator);
    install.resync();
    assert_eq!(
        (install.gate.writes(), install.operator.writes()),
        (0, Vec::new())
    );
    assert_eq!(rig.home.topics(), before);

    plain.delete().wait_gone();
    rig.kafka.wait_gone(&plain.name);
}

#[test]
fn a_warning_in_strimzis_words_is_put_in_ours_and_kafka_is_left_alone() {
    let rig = Rig::new();
    let warning =
        json!({"type": "Warning", "reason": "InvalidConfig", "message": "In other words"});
    let spec = json!({"config": {THROTTLES[0]: "*"}});
    let topic = left_by_strimzi(&rig, "v1", spec, json!([{"type": "Ready"}, warning]));
    let install = Install::on(&rig, |operator| operator);
    install.assert_settled();
    assert_has(&topic.wait_warning("InvalidConfig"), THROTTLES[0]);
    assert_eq!(conditions(&topic.get()), ["Ready=True", "Warning=True"]);
    assert_eq!(install.gate.writes(), 0);
}

#[test]
fn going_from_one_namespace_to_many_renames_nothing() {
    let rig = Rig::new();
    let (apps, team) = (
        Rig {
            home: rig.tenant("apps"),
            ..rig.clone()
        },
        rig.tenant("team"),
    );
    let inherited = left_by_strimzi(&apps, "v1", json!({}), json!([{"type": "Ready"}]));
    let (before, seeded) = (inherited.get(), rig.kafka.seed(&inherited.name));

    let _operator = rig
        .operator()
        .watch(&[&apps.home, &team])
        .args(["--home-namespace", &apps.home.name])
        .start();
    assert_eq!(
        team.topic("orders", json!({})).wait_ready()["status"]["topicName"],
        team.prefixed("orders")
    );
    let name = unique("later");
    assert_eq!(
        apps.home.topic(&name, json!({})).wait_ready()["status"]["topicName"],
        name
    );
    assert_eq!(inherited.get(), before);
    seeded.assert_intact();
}
