//! A broker that answers from the past. The operator's gate leads it to that one, so that nothing
//! is left to chance.

use topickeeper_core::effects::Sent;
use topickeeper_core::kafka::KafkaErrorKind;
use topickeeper_tests::{
    DEADLINE, Gate, Kafka, Object, Operator, Rig, Value, block_on, json, unique, wait_eq, wait_for,
    wait_until,
};

use super::{delete, id_shown, three_brokers, wait_agreed, witness};
use crate::strimzi::support::wire;

const FRESH: usize = 0;
const LAGGING: usize = 2;
const CREATE_TOPICS: i16 = 19;
const DELETE_TOPICS: i16 = 20;
const RECORD: &str = "somebody else's";

fn operator_at(rig: &Rig, broker: usize) -> (Gate, Operator) {
    let gate = rig.kafka.gate();
    gate.lead_to(broker);
    let operator = rig.operator().through(&gate).start();
    (gate, operator)
}

/// A `Ready` resource whose topic goes with it at once, and that topic's id.
fn doomed(rig: &Rig, spec: Value) -> (Object, String) {
    let mut manifest = rig.home.topic_manifest(&unique("topic"), spec);
    manifest["metadata"]["annotations"]["topickeeper/confirm"] = json!("delete");
    let topic = rig.home.apply(manifest);
    let id = topic.wait_ready()["status"]["topicId"].take();
    (topic, id.as_str().unwrap().to_owned())
}

/// Makes the topic anew, with a record, while one broker goes on showing the old. Gives the new id.
fn replace_unseen(kafka: &Kafka, name: &str, old: &str) -> String {
    wait_agreed(kafka, name, Some(old));
    kafka.lag(LAGGING);
    let (gate, fresh) = witness(kafka, FRESH);
    assert_eq!(block_on(fresh.delete(&[name.to_owned()])), [Ok(())]);
    wire::create_on(kafka, name, &[&[FRESH as i32]]);
    let new = wait_for("the new topic", || {
        id_shown(&fresh, name)
            .filter(|id| id != old)
            .ok_or("none".into())
    });
    kafka
        .produce_at(&gate.bootstrap(), name, RECORD, DEADLINE)
        .unwrap();
    assert_eq!(
        id_shown(&witness(kafka, LAGGING).1, name).as_deref(),
        Some(old)
    );
    new
}

#[track_caller]
fn assert_survives(kafka: &Kafka, name: &str, id: &str) {
    kafka.heal();
    wait_agreed(kafka, name, Some(id));
    assert_eq!(kafka.records(name), [RECORD]);
}

fn sent(gate: &Gate, key: i16) -> usize {
    gate.requests()
        .into_iter()
        .filter(|sent| *sent == key)
        .count()
}

#[test]
fn a_topic_that_replaced_ours_unseen_is_not_deleted() {
    let (_turn, rig) = &three_brokers();
    let (gate, operator) = operator_at(rig, LAGGING);
    let (topic, old) = doomed(rig, json!({}));
    let new = replace_unseen(&rig.kafka, &topic.name, &old);

    topic.delete();
    wait_until("the deletion to be sent", || sent(&gate, DELETE_TOPICS) > 0);
    rig.kafka.heal();
    topic.wait_gone();
    assert_survives(&rig.kafka, &topic.name, &new);
    operator.wait_log("the topic is not the one whose id is on record");
}

#[test]
fn where_kafka_deletes_only_by_name_every_broker_is_asked_for_the_id() {
    let (_turn, rig) = &three_brokers();
    let (kafka, name, gate) = (&rig.kafka, unique("named"), rig.kafka.gate());
    gate.hide_deletion_by_id();
    let admin = gate.admin("by-name");
    wire::create_on(kafka, &name, &[&[0]]);
    let old = kafka.topic(&name).id;
    let new = replace_unseen(kafka, &name, &old);

    let refusal = delete(&admin, &name, &old, true).unwrap_err();
    assert!(refusal.message.contains("do not yet agree"), "{refusal}");
    assert_survives(kafka, &name, &new);
    let refusal = delete(&admin, &name, &old, true).unwrap_err();
    assert_eq!(refusal.kind, KafkaErrorKind::UnknownTopic);
    for admin in [&admin, &kafka.admin()] {
        assert_eq!(delete(admin, &name, &new, false), Ok(Sent::Withdrawn));
    }
    assert_survives(kafka, &name, &new);
    assert_eq!(sent(&gate, DELETE_TOPICS), 0);

    assert_eq!(delete(&admin, &name, &new, true), Ok(Sent::Yes));
    wait_agreed(kafka, &name, None);
}

#[test]
fn a_config_that_is_edited_back_is_written_though_the_broker_still_shows_it() {
    let (_turn, rig) = &three_brokers();
    let _running = operator_at(rig, LAGGING);
    let flush = |ms: &str| json!({"config": {"flush.ms": ms}});
    let (topic, id) = doomed(rig, flush("1000"));
    wait_agreed(&rig.kafka, &topic.name, Some(&id));
    let (fresh, lagging) = (witness(&rig.kafka, FRESH), witness(&rig.kafka, LAGGING));
    let shown = |(_, admin): &(Gate, topickeeper_kafka::Admin)| {
        let live = block_on(admin.describe(std::slice::from_ref(&topic.name))).remove(0);
        live.unwrap().unwrap().config["flush.ms"].value.clone()
    };

    rig.kafka.lag(LAGGING);
    for ms in ["2000", "1000"] {
        topic.patch_spec(flush(ms)).wait_ready();
        wait_eq("flush.ms", ms, || shown(&fresh));
        assert_eq!(shown(&lagging), "1000");
    }
}

#[test]
fn a_topic_that_a_broker_has_not_heard_of_is_not_left_behind() {
    let (_turn, rig) = &three_brokers();
    let (gate, _operator) = operator_at(rig, FRESH);
    rig.kafka.lag(LAGGING);
    let (topic, _) = doomed(rig, json!({}));
    assert_eq!(id_shown(&witness(&rig.kafka, LAGGING).1, &topic.name), None);

    gate.lead_to(LAGGING);
    let before = sent(&gate, CREATE_TOPICS);
    topic.delete();
    wait_until("the controller to be asked, and asked again", || {
        assert!(topic.exists(), "the resource went, and left its topic");
        sent(&gate, CREATE_TOPICS) >= before + 2
    });
    rig.kafka.heal();
    topic.wait_gone();
    wait_agreed(&rig.kafka, &topic.name, None);
}
