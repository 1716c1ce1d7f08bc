//! A namespace's name alone wins it no existing topic.

use topickeeper_tests::{Rig, Value, json};

use crate::common::{
    NAME_ANNOTATION, delete_keeping, existing_data, in_force, resyncing, settle, wait_refusals,
};

const CREATE_TOPICS: i16 = 19;

#[test]
fn under_a_bare_star_a_namespace_creates_topics_and_adopts_none_until_it_is_admitted() {
    let rig = Rig::new();
    let prod = rig.tenant("prod");
    let operator = resyncing(rig.operator().watch_all()).start();
    let data = existing_data(
        &rig,
        &prod.prefixed("ledger"),
        1,
        &[("segment.ms", "600000")],
    );
    let before = rig.kafka.topic(&data.topic);
    let policy_to_apply = json!({"namespaces": [prod.name]}).to_string();

    let ledger = prod.topic("ledger", json!({"partitions": 2}));
    wait_refusals(&ledger, &[&rig.home.name, &policy_to_apply]);
    in_force(
        rig.home
            .policy("all", json!({"namespaces": ["*"], "maxPartitions": 9})),
    );
    in_force(prod.policy("own", json!({"maxPartitions": 8})));
    ledger.annotate(NAME_ANNOTATION, data.topic.as_str());
    let own = prod.topic("own", json!({}));
    own.wait_ready();
    settle(&operator);
    ledger.wait_refused("PolicyViolation");
    assert_eq!(ledger.status()["topicId"], Value::Null);
    delete_keeping(&ledger, &data);
    assert_eq!(rig.kafka.topic(&data.topic), before);

    prod.topic("ledger", json!({}))
        .wait_refused("PolicyViolation");
    rig.home.policy("admit", json!({"namespaces": ["prod-*"]}));
    assert_eq!(ledger.wait_ready()["status"]["topicId"], data.id);
    assert!(ledger.wait_event("TopicAdopted").contains(&data.topic));
    assert!(
        own.events()
            .iter()
            .all(|event| event["reason"] != "TopicAdopted")
    );
    data.assert_intact();
}

#[test]
fn a_crash_between_creating_a_topic_and_recording_it_settles_without_admission() {
    let rig = Rig::new();
    let (team, gate) = (rig.tenant("team"), rig.kafka.gate());
    let mut operator = rig.operator().watch_all().through(&gate).start();

    gate.hold_answers_to(CREATE_TOPICS);
    let topic = team.topic("orders", json!({}));
    rig.kafka.topic(&team.prefixed("orders"));
    operator.kill();
    assert_eq!(topic.status()["topicId"], Value::Null);
    let data = rig.kafka.seed(&team.prefixed("orders"));
    gate.open();

    operator.restart();
    assert_eq!(topic.wait_ready()["status"]["topicId"], data.id);
    data.assert_intact();
}
