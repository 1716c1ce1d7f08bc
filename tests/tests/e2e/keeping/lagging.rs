//! Nothing is skipped or called `Ready` on the word of a broker that lacks our own writes.

use topickeeper_tests::{Gate, Namespace, Operator, Rig, condition, json, wait_until};

use crate::common::{holding_data, kafka_name, resyncing, settle};

/// With one resource, the operator asks the same questions each time, as [`Gate::lag`] needs.
fn start(rig: &Rig) -> (Namespace, Gate, Operator) {
    let (team, gate) = (rig.tenant("team"), rig.kafka.gate());
    let operator = resyncing(rig.operator().watch(&[&team]).through(&gate)).start();
    (team, gate, operator)
}

#[test]
fn an_edit_that_is_taken_back_is_taken_back_in_kafka() {
    let rig = Rig::new();
    let (team, gate, operator) = start(&rig);
    let retention = |ms: &str| json!({"config": {"retention.ms": ms}});
    let (topic, data) = holding_data(&rig, &team, "orders", retention("604800000"));
    gate.lag();
    settle(&operator);

    for ms in ["86400000", "604800000", "-1"] {
        topic.patch_spec(retention(ms));
        rig.kafka.wait_config(&data.topic, "retention.ms", Some(ms));
    }
    // By the broker's word this is no change, but it is one from unlimited.
    topic
        .patch_spec(retention("604800000"))
        .wait_refused("ConfirmationNeeded");
    assert_eq!(rig.kafka.topic(&data.topic).get("retention.ms"), Some("-1"));
    assert_ne!(gate.counts().stale, 0);
    data.assert_intact();
}

#[test]
fn a_topic_that_we_deleted_is_not_adopted() {
    let rig = Rig::new();
    let (team, gate, operator) = start(&rig);
    let topic = team.topic("orders", json!({}));
    let name = kafka_name(&topic);
    let deleted_id = topic.status()["topicId"].take();
    gate.lag();
    settle(&operator);
    topic.delete().wait_gone();
    rig.kafka.wait_gone(&name);

    let stale = gate.counts().stale;
    team.topic("orders", json!({}));
    wait_until("some stale answers", || gate.counts().stale > stale + 3);
    let misled = topic.get();
    assert_ne!(misled["status"]["topicId"], deleted_id);
    assert!(condition(&misled, "Ready")["status"] != "True" || rig.kafka.exists(&name));
    gate.open();
    assert_eq!(
        topic.wait_ready()["status"]["topicId"],
        rig.kafka.topic(&name).id
    );
}

#[test]
fn a_topic_that_we_created_is_not_left_behind() {
    let rig = Rig::new();
    let (team, gate, _operator) = start(&rig);
    gate.lag();
    let topic = team.topic("orders", json!({}));
    rig.kafka.topic(&team.prefixed("orders"));
    gate.open();
    let name = kafka_name(&topic);

    // It is back to saying that there is no such topic.
    let stale = gate.counts().stale;
    gate.lag();
    topic.delete();
    wait_until("some stale answers", || {
        gate.counts().stale > stale + 1 || !topic.exists()
    });
    gate.open();
    topic.wait_gone();
    rig.kafka.wait_gone(&name);
}
