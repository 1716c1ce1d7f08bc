//! Partitions of one topic with different numbers of replicas.

use topickeeper_tests::{Kafka, Object, Rig, block_on, json, unique, wait_eq, wait_until};

use super::{three_brokers, wait_agreed};
use crate::strimzi::support::cruise_control::CruiseControl;
use crate::strimzi::support::{Install, assert_has, conditions, wire};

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
fn uneven_replicas_are_ready_only_while_a_move_is_under_way() {
    let (_turn, rig) = &three_brokers();
    let (kafka, install) = (&rig.kafka, Install::on(rig, |operator| operator));
    install.gate.lead_to(0);
    let topic = running(rig);
    // A broker that does not hear of a move cannot finish it.
    kafka.lag(2);
    wire::reassign(kafka, &topic.name, &[0, 2]);
    wait_moving(kafka, &topic.name, true);
    wait_until("the operator to ask for moves", || {
        install.gate.requests().contains(&LIST_REASSIGNMENTS)
    });
    install.resync();
    assert_eq!(conditions(&topic.get()), ["Ready=True"]);

    kafka.heal();
    wait_moving(kafka, &topic.name, false);
    assert_has(&topic.wait_refused("NotSupported"), "partitions [0]");
    topic.patch_spec(json!({"replicas": 3}));
    install.resync();
    let message = topic.wait_refused("NotSupported");
    assert_has(&message, "from between 1 and 2 to 3");
    assert_has(&message, "partitions [0, 1]");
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
