//! Only the deletion of a topic's managed, running owner deletes it, and that one does.

use topickeeper_tests::{Rig, json};

use crate::common::{FINALIZER, MANAGED, deletable_data};

#[test]
fn a_rival_takes_the_topic_over_and_a_losers_deletion_changes_nothing() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (owner, data) = deletable_data(&rig, &team, "orders", json!({}));
    let [loser, heir] =
        ["loser", "heir"].map(|name| team.topic(name, json!({"topicName": data.topic})));
    assert!(
        loser
            .wait_refused("ResourceConflict")
            .contains(&format!("Managed by {}/orders", team.name))
    );

    loser
        .patch(json!({"metadata": {"finalizers": [FINALIZER]}}))
        .delete()
        .wait_gone();
    data.assert_intact();
    owner.delete().wait_gone();
    assert_eq!(heir.wait_ready()["status"]["topicId"], data.id);
    data.assert_intact();
}

#[test]
fn a_paused_resource_keeps_its_pin_and_its_deletion_keeps_the_topic() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = deletable_data(&rig, &team, "orders", json!({}));
    topic.annotate("strimzi.io/pause-reconciliation", "true");
    assert_eq!(
        topic.wait_condition("ReconciliationPaused", "True")["status"]["topicId"],
        data.id
    );
    topic.delete().wait_gone();
    data.assert_intact();
}

#[test]
fn with_kafka_down_an_unmanaged_resource_goes_and_a_plain_delete_waits_for_it() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let gate = rig.kafka.gate();
    let operator = rig.operator().watch(&[&team]).through(&gate).start();
    let [
        (up, up_data),
        (down, down_data),
        (plain, plain_data),
        (idle, _),
    ] = ["up", "down", "plain", "idle"].map(|name| deletable_data(&rig, &team, name, json!({})));
    up.annotate(MANAGED, "false").delete().wait_gone();

    gate.close();
    down.annotate(MANAGED, "false").delete().wait_gone();
    let before = idle.label("touched", "yes").status();
    plain.delete().wait_refused("KafkaError");
    operator.wait_log("Kafka cannot be reached");
    plain_data.assert_intact();

    gate.open();
    plain.wait_gone();
    rig.kafka.wait_gone(&plain_data.topic);
    up_data.assert_intact();
    down_data.assert_intact();
    let status_writes = operator
        .writes()
        .into_iter()
        .filter(|w| w.name == "idle" && w.resource == "kafkatopics/status");
    assert_eq!((idle.status(), status_writes.count()), (before, 1));
}
