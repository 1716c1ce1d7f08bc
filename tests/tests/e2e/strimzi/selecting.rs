//! Resources that the operator is told to keep its hands off: by label, unmanaged, or paused.

use topickeeper_tests::{json, unique};

use super::support::*;

const CLUSTER: &str = "strimzi.io/cluster";

#[test]
fn a_resource_is_reconciled_only_while_its_labels_match() {
    let rig = topickeeper_tests::Rig::new();
    let install = Install::on(&rig, |operator| operator);
    install.ready(json!({}));
    let topic = rig
        .home
        .with_labels(json!({CLUSTER: "another"}))
        .topic(&unique("topic"), json!({"partitions": 1}));
    install.resync();
    assert!(!install.kafka.exists(&topic.name));
    assert!(topic.finalizers().is_empty() && topic.status().is_null());

    let status = topic.label(CLUSTER, &*rig.cluster).wait_ready()["status"].take();
    topic
        .label(CLUSTER, "another")
        .patch_spec(json!({"partitions": 2}));
    install.resync();
    assert_eq!(install.kafka.topic(&topic.name).partitions, 1);
    assert_eq!(
        (topic.status(), topic.finalizers()),
        (status, vec![FINALIZER.to_owned()])
    );
}

#[test]
fn a_resource_that_starts_unmanaged_or_paused_gets_no_topic() {
    let install = Install::start();
    for (key, value, condition) in [
        (MANAGED, "false", "Unmanaged"),
        (PAUSED, "TRUE", "ReconciliationPaused"),
    ] {
        let topic = install.annotated(key, value, json!({}));
        let object = topic.wait_condition(condition, "True");
        assert_eq!(conditions(&object), [format!("{condition}=True")]);
        assert_eq!(object["status"]["observedGeneration"], 1);
        assert!(topic.finalizers().is_empty());
    }
    install.assert_settled();
    assert_eq!(install.gate.writes(), 0);

    install
        .annotated(MANAGED, " False", json!({}))
        .wait_condition("Unmanaged", "True");
    install.annotated(MANAGED, "no", json!({})).wait_ready();
    install.annotated(PAUSED, "yes", json!({})).wait_ready();
}

#[test]
fn edits_wait_while_unmanaged_or_paused_and_a_recreated_topic_is_then_followed() {
    let install = Install::start();
    for (key, value, condition) in [
        (MANAGED, "false", "Unmanaged"),
        (PAUSED, "true", "ReconciliationPaused"),
    ] {
        let topic = install.ready(json!({"partitions": 1}));
        topic
            .annotate(key, value)
            .patch_spec(json!({"partitions": 3}));
        let held = topic.wait_condition(condition, "True");
        assert_eq!(held["status"]["topicName"].is_null(), key == MANAGED);
        install.assert_settled();
        assert_eq!(install.kafka.topic(&topic.name).partitions, 1);
        assert_eq!(topic.finalizers(), [FINALIZER]);

        install.kafka.delete(&topic.name);
        let recreated = install.kafka.create(&topic.name, 2, &[]);
        let resumed = topic.annotate(key, json!(null)).wait_ready();
        assert_eq!(resumed["status"]["topicId"], recreated.id);
        install
            .kafka
            .wait_topic(&topic.name, "grow", |live| live.partitions == 3);
    }
}
