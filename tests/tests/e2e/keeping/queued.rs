//! A deletion that has passed its checks, and waits for Kafka, can still be called off.

use topickeeper_tests::{Namespace, Object, Rig, Seeded, json, wait_until};

use crate::common::{MANAGED, holding_data, in_force, platform_policy};

const DELETE_TOPICS: i16 = 20;

/// Runs `save` while the deletion of `orders` waits for the broker that is to take it.
fn saved_while_queued(save: impl FnOnce(&Rig, &Namespace, &Seeded)) -> Object {
    let rig = Rig::new();
    let (team, gate) = (rig.tenant("team"), rig.kafka.gate());
    let _operator = rig.operator().watch(&[&team]).through(&gate).start();
    in_force(platform_policy(
        &rig,
        "at-once",
        &[&team],
        json!({"deletionDelay": "0s"}),
    ));
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));

    gate.hold_answers_except_about(&data.topic);
    topic.delete();
    wait_until("the deletion to wait", || gate.counts().held > 0);
    save(&rig, &team, &data);
    // This one needs no Kafka, and the watch shows it after all that `save` did.
    let mut later = team.topic_manifest("later", json!({}));
    later["metadata"]["annotations"] = json!({MANAGED: "false"});
    team.apply(later).wait_condition("Unmanaged", "True");
    gate.open();

    topic.wait_gone();
    // Writes go to Kafka in turn, so the deletion has had its own.
    team.topic("last", json!({})).wait_ready();
    assert!(!gate.requests().contains(&DELETE_TOPICS));
    data.assert_intact();
    topic
}

#[test]
fn release_saves_the_topic() {
    let topic = saved_while_queued(|rig, team, data| {
        rig.cli(["release", "-n", &team.name])
            .run()
            .ok()
            .stdout_has(&data.topic);
    });
    assert!(
        topic
            .events()
            .iter()
            .all(|event| event["reason"] != "TopicDeleted")
    );
}

#[test]
fn a_rival_saves_the_topic() {
    let topic = saved_while_queued(|_, team, data| {
        team.topic("rival", json!({"topicName": data.topic}));
    });
    topic.wait_event("TopicKept");
}
