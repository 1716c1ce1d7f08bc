//! Replicas that move between three real brokers, by hand or through Cruise Control's stand-in.

use topickeeper_tests::{Object, Value, json, unique, wait_eq};

use super::support::cruise_control::{CruiseControl, Mood};
use super::support::*;
use crate::brokers::three_brokers;
use crate::common::{CONFIRM, wait_unconfirmed};

const MIN_IN_SYNC: &str = "min.insync.replicas";

#[test]
fn a_reassignment_is_no_replica_change() {
    let (_turn, rig) = &three_brokers();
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
    // A follower fetches 1 MiB before its throttle bites, and again every 11 s.
    for _ in 0..12 {
        kafka.produce(&name, &"x".repeat(450_000));
    }
    let install = Install::on(rig, |operator| operator);
    let topic = rig.home.topic(&name, json!({"replicas": 1}));
    topic.wait_ready();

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
    let mut writes = install.operator.writes();
    writes.retain(|write| write.resource != "events");
    assert!(writes.len() <= 2, "only the finalizer and the first status");
    assert_eq!(install.gate.writes(), 0);
}

#[test]
fn cruise_control_raises_and_lowers_the_factor() {
    let (_turn, rig) = &three_brokers();
    let stand_in = CruiseControl::start();
    let mut install = Install::on(rig, |operator| stand_in.connect(operator));
    let spec =
        |replicas: u32, least: u32| json!({"replicas": replicas, "config": {MIN_IN_SYNC: least}});
    let topic = rig.home.topic("team.orders", spec(1, 1));
    topic.wait_ready();

    topic.patch_spec(spec(3, 3));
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

    // Any sooner, and Kafka would refuse writes with acks=all until the copies were made.
    assert_eq!(rig.kafka.topic(&topic.name).get(MIN_IN_SYNC), Some("1"));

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
    rig.kafka.wait_topic(&topic.name, "need them all", |live| {
        live.get(MIN_IN_SYNC) == Some("3")
    });

    let data = rig.kafka.seed(&topic.name);
    let asked = stand_in.tasks().len();
    let refusal = topic.patch_spec(spec(2, 3)).wait_refused("NotSupported");
    assert_has(&refusal, "under the topic's min.insync.replicas of 3");
    wait_unconfirmed(topic.patch_spec(spec(2, 2)), "replicas=2");
    topic.annotate(CONFIRM, "replicas=1");
    install.resync();
    wait_unconfirmed(&topic, "replicas=2");
    assert_eq!(stand_in.tasks().len(), asked);
    topic.patch_spec(json!({"config": {"no.such.key": 1}}));
    topic.wait_for("be refused by Kafka", |object| {
        object["status"].to_string().contains("no.such.key")
    });
    topic
        .annotate(CONFIRM, "replicas=2")
        .wait_refused("KafkaError");
    install.resync();
    assert!(topic.status()["replicasChange"].is_null());
    topic
        .patch_spec(json!({"config": {"no.such.key": null}}))
        .wait_ready();
    let task = stand_in.wait_task();
    assert_eq!(task.factors, json!({"2": r"team\.orders"}));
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
        topic.patch_spec(json!({"replicas": 3}));
        wait_message(text);
    }

    stand_in.be(Mood::Slow);
    let task = stand_in.wait_task();
    wait_change(
        &topic,
        json!({"state": "ongoing", "targetReplicas": 3, "sessionId": task.id}),
    );
    stand_in.be(Mood::Failing);
    stand_in.end(&task, "CompletedWithError");
    topic.patch_spec(json!({"replicas": 1}));
    stand_in.be(Mood::Working);
    wait_change(&topic, Value::Null);
    assert_eq!(stand_in.tasks().len(), 1);
}

#[test]
fn many_changes_leave_cruise_control_its_slots_and_a_bad_one_fails_alone() {
    let stand_in = CruiseControl::start();
    let install = Install::with(|operator| {
        stand_in
            .connect(operator)
            .env("STRIMZI_CRUISE_CONTROL_RACK_AWARE", "true")
    });
    let topics: Vec<_> = (0..14)
        .map(|_| install.topic(json!({"replicas": 1})))
        .collect();
    for topic in &topics {
        topic.wait_ready();
    }
    let (good, bad) = topics.split_at(12);
    for (topics, replicas) in [(good, 2), (bad, 9)] {
        for topic in topics {
            topic.patch_spec(json!({"replicas": replicas}));
        }
    }
    let wait_field = |topic: &Object, field: &str| {
        let read = |object: &Value| {
            object["status"]["replicasChange"][field]
                .as_str()
                .map(String::from)
        };
        read(&topic.wait_for(&format!("have a {field}"), |object| read(object).is_some())).unwrap()
    };
    let sessions: Vec<_> = good
        .iter()
        .map(|topic| wait_field(topic, "sessionId"))
        .collect();
    for (own, other) in [(&bad[0], &bad[1]), (&bad[1], &bad[0])] {
        let message = wait_field(own, "message");
        assert!(
            message.contains(&own.name) && !message.contains(&other.name),
            "{message}"
        );
    }

    // Each topic hears of the end of its own task, and so asks again for what was left undone.
    for task in stand_in.tasks() {
        assert_has(&task.query, "skip_rack_awareness_check=false");
        stand_in.end(&task, "Completed");
    }
    for (topic, session) in good.iter().zip(sessions) {
        topic.wait_for("leave its task", |object| {
            object["status"]["replicasChange"]["sessionId"] != session
        });
    }
    assert_eq!(stand_in.turned_away(), 0);
}

#[track_caller]
fn wait_change(topic: &Object, expected: Value) {
    wait_eq("status.replicasChange", expected, || {
        let mut object = topic.get();
        assert_eq!(conditions(&object)[0], "Ready=True");
        object["status"]["replicasChange"].take()
    });
}
