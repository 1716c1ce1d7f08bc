//! A dangerous change that nobody wrote is held, and what was written stays whatever the broker says.

use topickeeper_tests::{Kafka, Kube, Namespace, Object, Rig, Seeded, json, unique, wait_until};

use crate::common::{existing_data, holding_data};
use crate::strimzi::support::wire;

#[track_caller]
fn assert_held(rig: &Rig, topic: &Object, data: &Seeded, (key, value): (&str, &str)) {
    let message = topic.wait_warning("RetentionHeld");
    assert!(message.contains(key), "{message}");
    topic.wait_ready();
    // This shows that the operator's write has arrived.
    let live = rig
        .kafka
        .wait_config(&data.topic, "segment.ms", Some("600000"));
    assert_eq!(live.get(key), Some(value));
    data.assert_intact();
}

fn adopting_or_dropping_a_key_is_held(rig: &Rig, namespace: &Namespace) {
    let without_key = || json!({"config": {"segment.ms": 600_000}});
    for entry @ (key, value) in [
        ("min.compaction.lag.ms", "3600000"),
        ("message.timestamp.type", "LogAppendTime"),
        ("retention.ms", "-1"),
        ("cleanup.policy", "compact"),
        ("delete.retention.ms", "604800000"),
        ("min.insync.replicas", "2"),
    ] {
        let name = namespace.prefixed(&unique("adopted"));
        let data = existing_data(rig, &name, 1, &[entry]);
        assert_held(rig, &namespace.topic(&name, without_key()), &data, entry);

        let name = namespace.prefixed(&unique("dropped"));
        let (_, data) = holding_data(rig, namespace, &name, json!({"config": {key: value}}));
        assert_held(rig, &namespace.topic(&name, without_key()), &data, entry);
    }

    let name = namespace.prefixed("blank");
    let (_, data) = holding_data(
        rig,
        namespace,
        &name,
        json!({"config": {"retention.ms": -1}}),
    );
    let blank = json!({"config": {"retention.ms": null, "segment.ms": 600_000}});
    // A server-side apply stores the null, and the patch of a client-side one drops the key.
    let topic = namespace.topic(&name, blank.clone());
    assert!(topic.wait_warning("RetentionHeld").contains("retention.ms"));
    assert_held(rig, topic.patch_spec(blank), &data, ("retention.ms", "-1"));
}

#[test]
fn what_nobody_wrote_is_held_for_a_tenant() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    adopting_or_dropping_a_key_is_held(&rig, &team);
}

#[test]
fn what_nobody_wrote_is_held_in_home_after_a_change_of_image() {
    let rig = Rig::new();
    let _operator = rig.operator().as_strimzi(&rig.home).start();
    adopting_or_dropping_a_key_is_held(&rig, &rig.home);
}

#[test]
fn a_value_that_equals_the_brokers_default_outlasts_that_default() {
    let kafka = Kafka::builder()
        .property("log.retention.ms", -1)
        .property("log.retention.check.interval.ms", 200)
        .property("log.initial.task.delay.ms", 0);
    let rig = Rig::starting(Kube::shared, || kafka.start());
    let _operator = rig.operator().as_strimzi(&rig.home).start();
    let [ledger, inheriting] =
        ["ledger", "inheriting"].map(|name| existing_data(&rig, name, 1, &[]));
    rig.home
        .topic("ledger", json!({"config": {"retention.ms": -1}}))
        .wait_ready();

    wire::set_broker_config(&rig.kafka, None, "log.retention.ms", "1");
    wait_until("the new default to discard a record", || {
        rig.kafka.records(&inheriting.topic).is_empty()
    });
    ledger.assert_intact();
    assert_eq!(rig.kafka.topic("ledger").get("retention.ms"), Some("-1"));
}
