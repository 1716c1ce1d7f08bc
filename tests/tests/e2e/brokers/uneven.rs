//! Partitions of one topic with different numbers of replicas.

use topickeeper_core::kafka::throttle::RATES;
use topickeeper_tests::{Kafka, Object, Rig, block_on, json, unique, wait_eq, wait_until};

use super::replicas::{unthrottled, wait_change, wait_moved, wait_rates};
use super::{three_brokers, wait_agreed};
use crate::common::wait_unconfirmed;
use crate::strimzi::support::cruise_control::CruiseControl;
use crate::strimzi::support::{Install, THROTTLES, conditions, wire};

const LIST_REASSIGNMENTS: i16 = 46;

/// A resource that holds a topic whose two partitions are on broker 0.
fn running(rig: &Rig) -> Object {
    let name = unique("uneven");
    wire::create_on(&rig.kafka, &name, &[&[0], &[0]]);
    wait_agreed(&rig.kafka, &name, Some(&rig.kafka.topic(&name).id));
    let topic = rig.home.topic(&name, json!({"replicas": 1}));
    topic.wait_ready();
    topic
}

#[track_caller]
fn wait_moving(kafka: &Kafka, name: &str, expected: bool) {
    wait_eq("a move", [Ok(Some(expected))], || {
        block_on(kafka.admin().are_moving(&[name.to_owned()]))
    });
}

#[test]
fn anothers_move_is_left_alone_and_what_it_leaves_uneven_is_mended() {
    let (_turn, rig) = &unthrottled();
    let (kafka, install) = (&rig.kafka, Install::on(rig, |operator| operator));
    let topic = running(rig);
    // A follower fetches 1 MiB before its throttle bites, and again every 11 s.
    for _ in 0..10 {
        kafka.produce(&topic.name, &"x".repeat(450_000));
    }
    let throttle = |rate| wire::set_broker_config(kafka, Some(2), RATES[1], rate);
    kafka.alter(&topic.name, THROTTLES[1], Some("*"));
    throttle("1");
    wire::reassign(kafka, &topic.name, &[0, 2]);
    wait_moving(kafka, &topic.name, true);
    wait_until("the operator to ask for moves", || {
        install.gate.requests().contains(&LIST_REASSIGNMENTS)
    });
    install.resync();
    assert_eq!(conditions(&topic.get()), ["Ready=True"]);
    topic.patch_spec(json!({"replicas": 3}));
    wait_change(&topic, "pending", "waits for another reassignment");
    topic.patch_spec(json!({"replicas": 1})).wait_ready();

    // The surplus copy goes only when that is confirmed, and a missing one needs no confirming.
    throttle("1000000000");
    wait_moving(kafka, &topic.name, false);
    wait_unconfirmed(&topic, "replicas=1");
    assert_eq!(install.gate.writes(), 0);
    topic.patch_spec(json!({"replicas": 2}));
    assert_eq!(wait_moved(kafka, &topic, 2), [[0, 2]; 2]);
    wait_rates(kafka, &[("2 follower", "1000000000")]);
    let config = kafka.topic(&topic.name).config;
    assert_eq!(config, [(THROTTLES[1].into(), "*".into())].into());
    assert!(!install.operator.log().contains("cannot be listed"));
}

#[test]
fn cruise_control_is_asked_to_finish_a_change_that_stopped_half_way() {
    let (_turn, rig) = &three_brokers();
    let stand_in = CruiseControl::start();
    let _install = Install::on(rig, |operator| stand_in.connect(operator));
    let topic = running(rig);
    topic.patch_spec(json!({"replicas": 2}));
    let first = stand_in.wait_task();
    wire::reassign(&rig.kafka, &topic.name, &[0, 1]);
    rig.kafka
        .wait_topic(&topic.name, "be uneven", |live| live.replicas == 2);
    wait_moving(&rig.kafka, &topic.name, false);

    stand_in.end(&first, "CompletedWithError");
    let second = stand_in.wait_task();
    assert_eq!(second.factors, first.factors);
    topic.wait_for("follow the second task", |object| {
        object["status"]["replicasChange"]["sessionId"] == second.id
    });
}
