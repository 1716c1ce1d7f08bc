//! Edits to the partitions, name and replicas of a topic that exists.

use topickeeper_tests::{json, unique, wait_eq};

use super::support::*;

#[test]
fn partitions_grow_and_never_shrink() {
    let install = Install::start();
    let topic = install.ready(json!({"partitions": 2}));
    topic.patch_spec(json!({"partitions": 3})).wait_ready();
    let id = install
        .kafka
        .wait_topic(&topic.name, "grow", |live| live.partitions == 3)
        .id;

    topic.patch_spec(json!({"partitions": 1, "config": {"flush.ms": 1000}}));
    assert_has(&topic.wait_refused("NotSupported"), "Decreasing partitions");
    assert_eq!(
        install
            .kafka
            .wait_config(&topic.name, "flush.ms", Some("1000"))
            .partitions,
        3
    );
    assert_eq!(topic.status()["topicId"], id);
    install.ready(json!({}));
    install.assert_settled();
}

#[test]
fn a_rename_is_refused_until_it_is_reverted() {
    let install = Install::start();
    let (topic, other) = (install.ready(json!({})), unique("other"));
    topic.patch_spec(json!({"topicName": other}));
    assert_has(
        &topic.wait_refused("NotSupported"),
        "Changing spec.topicName",
    );
    assert!(install.kafka.exists(&topic.name) && !install.kafka.exists(&other));
    assert_eq!(topic.status()["topicName"], topic.name);
    topic.patch_spec(json!({"topicName": null})).wait_ready();
}

#[test]
fn replicas_do_not_change_without_the_brokers_for_them() {
    let install = Install::start();
    let topic = install.ready(json!({"partitions": 2, "replicas": 1}));
    topic.patch_spec(json!({"replicas": 2, "config": {"flush.ms": 1000}}));
    let message = topic.wait_refused("NotSupported");
    assert!(
        message.contains("Replication factor change from 1 to 2 needs 2 running brokers")
            && message.ends_with("[0, 1]"),
        "{message}"
    );
    assert_eq!(
        install
            .kafka
            .wait_config(&topic.name, "flush.ms", Some("1000"))
            .replicas,
        1
    );
}

#[test]
fn an_existing_topic_is_adopted_and_its_drift_corrected() {
    let install = Install::start();
    let name = unique("adopted");
    install
        .kafka
        .create(&name, 1, &[("flush.ms", "5"), ("segment.ms", "90000")]);
    let seeded = install.kafka.seed(&name);
    let topic = install
        .home
        .topic(&name, json!({"config": {"segment.ms": 70000}}));
    assert_eq!(topic.wait_ready()["status"]["topicId"], seeded.id);
    install.kafka.wait_config(&name, "flush.ms", None);
    install
        .kafka
        .wait_config(&name, "segment.ms", Some("70000"));

    install.kafka.alter(&name, "segment.ms", Some("80000"));
    install.kafka.add_partitions(&name, 2);
    install
        .kafka
        .wait_config(&name, "segment.ms", Some("70000"));
    install.assert_settled();
    topic.wait_ready();
    seeded.assert_intact();
}

#[test]
fn the_finalizer_comes_back_and_others_are_left_alone() {
    let install = Install::start();
    let topic = install.ready(json!({}));
    topic.patch(json!({"metadata": {"finalizers": ["example.com/other"]}}));
    wait_eq("the finalizers", ["example.com/other", FINALIZER], || {
        topic.finalizers()
    });
    topic.delete();
    wait_eq("the finalizers", ["example.com/other"], || {
        topic.finalizers()
    });
    install.kafka.wait_gone(&topic.name);
}
