//! A pin does not move by itself to another topic that holds records.

use topickeeper_tests::{Kafka, Rig, Value, json};

use crate::common::{
    CONFIRM, delete_keeping, existing_data, holding_data, kafka_name, resyncing, settle,
    wait_unconfirmed,
};

const NO_ID: &str = "AAAAAAAAAAAAAAAAAAAAAA";

#[test]
fn a_namesake_with_records_is_left_alone_until_its_id_is_confirmed() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = resyncing(rig.operator().watch(&[&team])).start();
    let spec = json!({"partitions": 2, "config": {"retention.ms": 86_400_000}});
    let [(left, old), (taken, _)] =
        ["left", "taken"].map(|name| holding_data(&rig, &team, name, spec.clone()));

    operator.stop();
    let [left_data, taken_data] = ["left", "taken"].map(|name| {
        rig.kafka.delete(&team.prefixed(name));
        existing_data(
            &rig,
            &team.prefixed(name),
            1,
            &[("retention.ms", "604800000")],
        )
    });
    let before = rig.kafka.topic(&left_data.topic);
    operator.restart();

    left.annotate(CONFIRM, format!("topicId={}", old.id));
    settle(&operator);
    assert_eq!(left.status()["topicId"], old.id);
    wait_unconfirmed(&left, &format!("topicId={}", left_data.id));
    delete_keeping(&left, &left_data);
    assert_eq!(rig.kafka.topic(&left_data.topic), before);

    let item = format!("topicId={}", taken_data.id);
    wait_unconfirmed(&taken, &item);
    assert_eq!(
        taken.annotate(CONFIRM, item).wait_ready()["status"]["topicId"],
        taken_data.id
    );
    rig.kafka
        .wait_config(&taken_data.topic, "retention.ms", Some("86400000"));
    taken_data.assert_intact();
}

#[test]
fn after_a_fail_over_one_command_confirms_every_topic() {
    let first = Rig::new();
    let teams = [first.tenant("a"), first.tenant("b")];
    let operator = |rig: &Rig| rig.operator().watch(&teams.each_ref()).start();
    let running = operator(&first);
    let spec = json!({"config": {"retention.ms": 86_400_000}});
    let held = teams
        .each_ref()
        .map(|team| holding_data(&first, team, "orders", spec.clone()));
    running.stop();

    let rig = Rig {
        kafka: Kafka::builder().start(),
        ..first
    };
    let mirrored = held
        .each_ref()
        .map(|(_, data)| existing_data(&rig, &data.topic, 1, &[]));
    let _operator = operator(&rig);
    for ((topic, _), data) in held.iter().zip(&mirrored) {
        wait_unconfirmed(topic, &format!("topicId={}", data.id));
        assert_eq!(rig.kafka.topic(&data.topic).get("retention.ms"), None);
    }

    rig.cli(["confirm", "-A", "--cluster", &rig.cluster, "--yes"])
        .run()
        .ok();
    for ((topic, _), data) in held.iter().zip(&mirrored) {
        assert_eq!(topic.wait_ready()["status"]["topicId"], data.id);
        data.assert_intact();
    }
}

#[test]
fn a_topic_that_vanishes_or_is_replaced_by_an_empty_one_is_reported() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let held = ["vanished", "emptied"].map(|name| holding_data(&rig, &team, name, json!({})));

    operator.stop();
    for (_, old) in &held {
        rig.kafka.delete(&old.topic);
    }
    rig.kafka.create(&team.prefixed("emptied"), 1, &[]);
    operator.restart();
    for (topic, old) in &held {
        assert!(topic.wait_warning("TopicReplaced").contains(&old.topic));
        assert!(topic.wait_event("TopicReplaced").contains(&old.topic));
        let id = topic.wait_ready()["status"]["topicId"].take();
        assert_eq!(id, rig.kafka.topic(&old.topic).id);
        assert_ne!(id, old.id);
    }
}

#[test]
fn an_id_of_all_zeros_matches_nothing() {
    let rig = Rig::new();
    let (team, gate) = (rig.tenant("team"), rig.kafka.gate());
    let mut operator = rig.operator().watch(&[&team]).through(&gate).start();
    let [new, upgraded] = ["new", "upgraded"].map(|name| {
        gate.hide_topic_id(&team.prefixed(name));
        let topic = team.topic(name, json!({}));
        let name = kafka_name(&topic);
        (topic, name)
    });
    assert_eq!(new.0.status()["topicId"], Value::Null);

    operator.stop();
    // As an earlier release recorded it.
    upgraded.0.patch_status(json!({"topicId": NO_ID}));
    let replaced = [new, upgraded].map(|(topic, name)| {
        rig.kafka.delete(&name);
        (topic, existing_data(&rig, &name, 1, &[]))
    });
    replaced[1].0.delete();
    operator.restart();
    delete_keeping(&replaced[0].0, &replaced[0].1);
    replaced[1].0.wait_event("TopicKept");
    replaced[1].1.assert_intact();
}
