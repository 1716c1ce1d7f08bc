//! A resource for a topic that does not exist yet.

use topickeeper_tests::{json, unique, wait_eq, wait_until};

use super::support::hosted::Hosted;
use super::support::*;

#[test]
fn a_full_spec_gives_a_matching_topic_and_strimzis_status() {
    let install = Install::start();
    let name = unique("Exact_Name");
    let topic = install.topic(json!({"topicName": name, "partitions": 3, "replicas": 1, "config": {"retention.ms": 7000}}));

    let ready = topic.wait_ready();
    let live = install.kafka.topic(&name);
    assert_eq!(
        (live.partitions, live.replicas, live.config.len()),
        (3, 1, 1)
    );
    assert_eq!(live.get("retention.ms"), Some("7000"));
    let since = &ready["status"]["conditions"][0]["lastTransitionTime"];
    assert!(since.as_str().unwrap().ends_with('Z'));
    let condition = json!({"type": "Ready", "status": "True", "lastTransitionTime": since});
    let status = json!({"conditions": [condition], "observedGeneration": 1, "topicName": name, "topicId": live.id});
    assert_eq!(ready["status"], status);
    assert_eq!(topic.finalizers(), [FINALIZER]);
    assert!(ready["metadata"]["annotations"].is_null());
    install.assert_settled();
}

#[test]
fn the_brokers_defaults_fill_what_the_spec_leaves_out() {
    let install = Install::on(&Hosted::rig(), |operator| operator);
    for (spec, partitions, overrides) in [
        (json!({"partitions": 5}), 5, 0),
        (json!({"replicas": 1}), 2, 0),
        (json!({"config": {"flush.ms": 1000}}), 2, 1),
        (json!({}), 2, 0),
    ] {
        let live = install.kafka.topic(&install.ready(spec).name);
        assert_eq!(
            (live.partitions, live.replicas, live.config.len()),
            (partitions, 1, overrides)
        );
    }
}

#[test]
fn what_kafka_refuses_is_reported_and_can_be_corrected() {
    let install = Install::start();
    let cases = [
        (json!({"replicas": 5}), "InvalidReplicationFactorException"),
        (
            json!({"config": {"no.such.key": 1}}),
            "InvalidConfigurationException",
        ),
        (
            json!({"config": {"retention.ms": null}}),
            "InvalidConfigurationException",
        ),
        (
            json!({"config": {"retention.ms": "1\u{0}"}}),
            "InvalidConfigurationException",
        ),
        (json!({"topicName": "not legal!"}), "InvalidTopicException"),
        (json!({"partitions": 20_000}), "PolicyViolationException"),
        (
            json!({"partitions": i32::MAX}),
            "InvalidPartitionsException",
        ),
    ];
    let refused = cases.map(|(spec, class)| (install.topic(spec), class));
    install.ready(json!({}));
    for (topic, class) in &refused {
        wait_exception(topic, class);
        assert!(!install.kafka.exists(&topic.name));
        // Strimzi would now hold the resource to its mistyped name.
        assert!(topic.status()["topicName"].is_null());
        install
            .home
            .topic(&topic.name, json!({"replicas": 1}))
            .wait_ready();
        install.kafka.topic(&topic.name);
    }
}

#[test]
fn an_object_as_a_value_fails_its_own_resource_only() {
    let install = Install::start();
    let existing = install.ready(json!({}));
    let bad = json!({"config": {"retention.ms": {"days": 7}}});
    for topic in [existing.patch_spec(bad.clone()), &install.topic(bad)] {
        assert_has(&topic.wait_refused("InternalError"), "retention.ms");
    }
    install.ready(json!({}));
}

#[test]
fn a_topic_that_appears_between_looking_and_creating_is_adopted() {
    const METADATA: i16 = 3;
    const CREATE_TOPICS: i16 = 19;
    let install =
        Install::with(|operator| operator.env("STRIMZI_FULL_RECONCILIATION_INTERVAL_MS", ""));
    install.ready(json!({}));
    let count = |key| {
        install
            .gate
            .requests()
            .iter()
            .filter(|&&sent| sent == key)
            .count()
    };
    // The request that is held up may be the client's own refresh, and then the race is run again.
    wait_until("a create that comes second", || {
        let (looks, creates) = (count(METADATA), count(CREATE_TOPICS));
        install.gate.hold_answers();
        let topic = install.topic(json!({"partitions": 2}));
        wait_until("the operator to look", || count(METADATA) > looks);
        let id = install.kafka.create(&topic.name, 1, &[]).id;
        install.gate.open();
        assert_eq!(topic.wait_ready()["status"]["topicId"], id);
        install
            .kafka
            .wait_topic(&topic.name, "grow", |live| live.partitions == 2);
        count(CREATE_TOPICS) > creates
    });
}

#[test]
fn a_name_can_be_created_deleted_and_created_again() {
    let install = Install::start();
    let topic = install.ready(json!({"partitions": 3}));
    let first = install.kafka.topic(&topic.name);
    topic.delete().wait_gone();
    install.kafka.wait_gone(&topic.name);

    install
        .home
        .topic(&topic.name, json!({"partitions": 1}))
        .wait_ready();
    let second = install.kafka.topic(&topic.name);
    assert!(second.id != first.id && second.partitions == 1);

    install.kafka.delete(&topic.name);
    let third = install
        .kafka
        .wait_topic(&topic.name, "come back", |live| live.id != second.id);
    wait_eq("the recorded id", third.id, || {
        topic.status()["topicId"].take()
    });
}

#[test]
fn a_small_queue_size_does_not_end_the_operator() {
    let rig = topickeeper_tests::Rig::new();
    let topics: Vec<_> = (0..12)
        .map(|_| rig.home.topic(&unique("topic"), json!({})))
        .collect();
    let install = Install::on(&rig, |operator| {
        operator
            .env("STRIMZI_MAX_QUEUE_SIZE", "1")
            .env("STRIMZI_MAX_BATCH_SIZE", "2")
    });
    for topic in topics {
        topic.wait_ready();
    }
    assert!(install.operator.is_ready());
    let largest = install
        .operator
        .metrics()
        .sum("strimzi_reconciliations_max_batch_size", &[]);
    assert!((1.0..=2.0).contains(&largest), "{largest}");
}
