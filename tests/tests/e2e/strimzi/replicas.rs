//! Replicas that move between three real brokers, by hand or through Cruise Control's stand-in.

use topickeeper_tests::{Kafka, Kube, Object, Rig, Value, json, unique, wait_eq};

use super::support::cruise_control::{CruiseControl, Mood};
use super::support::*;
use crate::common::{CONFIRM, wait_unconfirmed};

/// One test, so that the three brokers end with it.
#[test]
fn replicas_move_between_three_brokers() {
    let rig = Rig::starting(Kube::shared, || Kafka::builder().brokers(3).start());
    a_reassignment_is_no_replica_change(&rig);
    cruise_control_raises_and_lowers_the_factor(&Rig::on(&rig.kube, &rig.kafka));
}

fn a_reassignment_is_no_replica_change(rig: &Rig) {
    let kafka = &rig.kafka;
    let name = unique("moved");
    kafka.create(&name, 1, &[]);
    let move_to = |broker, replicas| {
        wire::reassign(kafka, &name, &[broker]);
        kafka.wait_topic(&name, "move", |live| live.replicas == replicas);
    };
    let throttle = |rate| {
        (0..3).for_each(|broker| {
            wire::set_broker_config(
                kafka,
                Some(broker),
                "follower.replication.throttled.rate",
                rate,
            )
        })
    };
    move_to(0, 1);
    // A follower fetches 1 MiB before its throttle bites.
    for _ in 0..4 {
        kafka.produce(&name, &"x".repeat(450_000));
    }
    let install = Install::on(rig, |operator| operator);
    let topic = rig.home.topic(&name, json!({"replicas": 1}));
    topic.wait_ready();
    let writes = install.operator.writes().len();

    kafka.alter(&name, THROTTLES[1], Some("*"));
    throttle("1");
    move_to(1, 2);
    install.resync();
    let live = kafka.topic(&name);
    assert_eq!((live.replicas, live.get(THROTTLES[1])), (2, Some("*")));

    throttle("1000000000");
    kafka.wait_topic(&name, "arrive", |live| live.replicas == 1);
    install.resync();
    assert_eq!(conditions(&topic.get()), ["Ready=True"]);
    assert!(
        install.operator.writes().len() <= writes.max(2),
        "only the finalizer and the first status"
    );
    assert_eq!(install.gate.writes(), 0);
}

fn cruise_control_raises_and_lowers_the_factor(rig: &Rig) {
    let stand_in = CruiseControl::start();
    let mut install = Install::on(rig, |operator| stand_in.connect(operator));
    let topic = rig.home.topic(
        "team.orders",
        json!({"replicas": 1, "config": {"min.insync.replicas": 3}}),
    );
    topic.wait_ready();

    topic.patch_spec(json!({"replicas": 3}));
    let forgotten = stand_in.wait_task();
    assert_eq!(forgotten.factors, json!({"3": r"team\.orders"}));
    assert_eq!(
        forgotten.query,
        "skip_rack_awareness_check=true&dryrun=false&json=true"
    );
    wait_change(
        &topic,
        json!({"state": "ongoing", "targetReplicas": 3, "sessionId": forgotten.id}),
    );

    stand_in.restart();
    let task = stand_in.wait_task();
    wait_change(
        &topic,
        json!({"state": "ongoing", "targetReplicas": 3, "sessionId": task.id}),
    );
    install.operator.restart();
    install.resync();
    assert_eq!(
        stand_in.tasks().len(),
        1,
        "the restarted operator follows the same task"
    );

    let finish = |task, brokers: &[i32]| {
        wire::reassign(&rig.kafka, &topic.name, brokers);
        rig.kafka
            .wait_topic(&topic.name, "have its replicas", |live| {
                live.replicas == brokers.len()
            });
        stand_in.end(&task, "Completed");
        wait_change(&topic, Value::Null);
    };
    finish(task, &[0, 1, 2]);

    let data = rig.kafka.seed(&topic.name);
    let asked = stand_in.tasks().len();
    wait_unconfirmed(topic.patch_spec(json!({"replicas": 2})), "replicas=2");
    topic.annotate(CONFIRM, "replicas=1");
    install.resync();
    wait_unconfirmed(&topic, "replicas=2");
    assert_eq!(stand_in.tasks().len(), asked);
    topic.annotate(CONFIRM, "replicas=2").wait_ready();
    let task = stand_in.wait_task();
    assert_eq!(task.factors, json!({"2": r"team\.orders"}));
    install.operator.wait_log("min.insync.replicas");
    wait_change(
        &topic,
        json!({"state": "ongoing", "targetReplicas": 2, "sessionId": task.id}),
    );
    finish(task, &[0, 1]);
    data.assert_intact();
    install.assert_settled();
}

#[test]
fn trouble_with_cruise_control_is_reported_and_a_revert_clears_it() {
    let stand_in = CruiseControl::start();
    let install = Install::with(|operator| {
        stand_in
            .connect(operator)
            .env("TOPICKEEPER_CRUISE_CONTROL_TIMEOUT", "1s")
    });
    let topic = install.ready(json!({"replicas": 1}));
    let wait_message = |text: &str| {
        let says = |object: &Value| {
            object["status"]["replicasChange"]["message"]
                .as_str()
                .is_some_and(|message| message.contains(text))
        };
        let object = topic.wait_for(&format!("report {text:?}"), says);
        assert_eq!(conditions(&object), ["Ready=True"]);
        assert!(object["status"]["replicasChange"]["sessionId"].is_null());
        assert_eq!(object["status"]["replicasChange"]["state"], "pending");
    };
    for (mood, text) in [
        (Mood::HangingUp, "unreachable"),
        (Mood::Silent, "did not answer within 1s"),
        (Mood::RefusingLogins, "refused the login"),
        (Mood::Failing, "NotEnoughValidWindowsException"),
    ] {
        stand_in.be(mood);
        topic.patch_spec(json!({"replicas": 9}));
        wait_message(text);
    }

    stand_in.be(Mood::Working);
    let task = stand_in.wait_task();
    wait_change(
        &topic,
        json!({"state": "ongoing", "targetReplicas": 9, "sessionId": task.id}),
    );
    stand_in.be(Mood::Failing);
    stand_in.end(&task, "CompletedWithError");
    topic.patch_spec(json!({"replicas": 1}));
    stand_in.be(Mood::Working);
    wait_change(&topic, Value::Null);
    assert_eq!(stand_in.tasks().len(), 1);
}

#[track_caller]
fn wait_change(topic: &Object, expected: Value) {
    wait_eq("status.replicasChange", expected, || {
        let mut object = topic.get();
        assert_eq!(conditions(&object)[0], "Ready=True");
        object["status"]["replicasChange"].take()
    });
}
