//! Adopting is all or nothing.

use topickeeper_tests::{Rig, Value, json, unique};

use crate::common::{
    NAME_ANNOTATION, delete_keeping, existing_data, in_force, platform_policy, resyncing, settle,
};

#[test]
fn a_refused_adoption_pins_changes_and_deletes_nothing() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team, &rig.home]).start();
    let overrides = [("segment.ms", "600000"), ("max.message.bytes", "5000")];

    for namespace in [&team, &rig.home] {
        for (mut spec, reason) in [
            (
                json!({"partitions": 3, "config": {"flush.ms": 1000}}),
                "NotSupported",
            ),
            (json!({"partitions": 7, "replicas": 2}), "NotSupported"),
            (
                json!({"partitions": 7, "config": {"retention.ms": "7d"}}),
                "KafkaError",
            ),
            (
                json!({"partitions": 7, "config": {"retention.ms": 60000}}),
                "ConfirmationNeeded",
            ),
        ] {
            let name = unique("legacy");
            let data = existing_data(&rig, &namespace.prefixed(&name), 6, &overrides);
            let before = rig.kafka.topic(&data.topic);
            spec["topicName"] = json!(data.topic);
            let topic = namespace.topic(&name, spec.clone());
            topic.wait_refused(reason);
            assert_eq!(topic.status()["topicId"], Value::Null, "{spec}");
            delete_keeping(&topic, &data);
            assert_eq!(rig.kafka.topic(&data.topic), before, "{spec}");
        }
    }
}

#[test]
fn the_name_annotation_gets_no_adoption_past_a_policy() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = resyncing(rig.operator().watch(&[&team])).start();
    in_force(platform_policy(
        &rig,
        "limits",
        &[&team],
        json!({"maxPartitions": 2}),
    ));
    let data = existing_data(&rig, &team.prefixed("wide"), 6, &[("segment.ms", "600000")]);
    let before = rig.kafka.topic(&data.topic);

    let topic = team.topic("wide", json!({"partitions": 6}));
    topic.wait_refused("PolicyViolation");
    topic.annotate(NAME_ANNOTATION, data.topic.as_str());
    settle(&operator);
    assert_eq!(topic.status()["topicId"], Value::Null);
    assert!(
        topic
            .wait_refused("PolicyViolation")
            .contains("max-partitions")
    );
    delete_keeping(&topic, &data);
    assert_eq!(rig.kafka.topic(&data.topic), before);
}
