//! The operator as a process: load, logs, probes and signals.

use topickeeper_tests::{ApiTrouble, Rig, Value, json, wait_eq, wait_until};

use crate::common::platform_policy;

#[test]
fn a_topic_that_makes_kafka_reject_a_whole_request_fails_alone() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    platform_policy(&rig, "wide", &[&team], json!({"maxPartitions": 20_000}));
    let huge = team.topic("huge", json!({"partitions": 20_000}));
    let odd = team.topic("odd", json!({"config": {"retention.ms": "a\u{0}b"}}));
    let small = ["a", "z"].map(|name| team.topic(name, json!({})));
    let _operator = rig.operator().watch(&[&team]).start();
    for topic in small {
        topic.wait_ready();
    }
    assert!(huge.wait_refused("KafkaError").contains("Exception"));
    odd.wait_refused("KafkaError");
    assert_eq!(
        rig.kafka.names(&team.prefixed("")),
        ["a", "z"].map(|name| team.prefixed(name)).into()
    );
}

#[test]
fn an_event_that_is_never_answered_is_not_the_last() {
    let rig = Rig::new();
    let (team, proxy) = (rig.tenant("team"), rig.kube.proxy(0));
    let _operator = rig
        .operator()
        .watch(&[&team])
        .api_proxy(&proxy.url())
        .start();
    let [first, second] = ["first", "second"].map(|name| team.topic(name, json!({})));
    for topic in [&first, &second] {
        topic.wait_ready();
    }
    proxy.make(ApiTrouble::Swallow("/events"));
    first.delete();
    wait_eq("the requests that hang", 1, || proxy.counts().held);
    proxy.calm();
    second.delete().wait_event("TopicDeleted");
}

#[test]
fn sigterm_finishes_the_work_in_flight() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let gate = rig.kafka.gate();
    let operator = rig.operator().watch(&[&team]).through(&gate).start();
    team.topic("first", json!({})).wait_ready();

    gate.hold_answers();
    let topic = team.topic("orders", json!({}));
    wait_eq("the passes in flight", 1.0, || {
        operator.metrics().sum("topickeeper_passes_in_flight", &[])
    });
    std::thread::scope(|scope| {
        let stopping = scope.spawn(|| operator.stop());
        wait_until("it to turn unready", || !operator.is_ready());
        assert_eq!(operator.http("/healthy").unwrap().0, 200);
        gate.open();
        assert!(stopping.join().unwrap().success());
    });
    assert_eq!(topic.status()["topicName"], team.prefixed("orders"));
}

#[test]
fn json_logs_are_one_object_a_line_whatever_users_write() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let operator = rig
        .operator()
        .watch(&[&team])
        .args(["--log-format", "json"])
        .start();
    team.topic("orders", json!({})).wait_ready();
    team.topic("odd", json!({"topicName": "x\n\u{1b}[2J"}))
        .wait_refused("PolicyViolation");
    operator.wait_log("is not ready");
    let lines: Vec<_> = operator
        .log()
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .collect();
    let created = lines
        .iter()
        .find(|line| line["message"] == "created a topic")
        .unwrap();
    assert_eq!(created["resource"], format!("{}/orders", team.name));
    assert_eq!(created["topic"], team.prefixed("orders"));
}

#[test]
fn another_cluster_id_stops_everything() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let topic = team.topic("orders", json!({}));
    let with_id = |id: &str| {
        rig.operator()
            .watch(&[&team])
            .env("TOPICKEEPER_CLUSTER_ID", id)
    };

    let wrong = with_id("AAAAAAAAAAAAAAAAAAAAAA").spawn();
    assert_eq!(wrong.wait_exit().code(), Some(2));
    assert!(
        wrong.log().contains(rig.kafka.cluster_id()),
        "{}",
        wrong.log()
    );
    assert_eq!((topic.status(), topic.finalizers().len()), (Value::Null, 0));

    let _right = with_id(rig.kafka.cluster_id()).start();
    topic.wait_ready();
}
