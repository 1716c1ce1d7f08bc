//! A module that misbehaves harms only the tenant that it governs.

use std::io::ErrorKind;
use std::net::TcpListener;

use topickeeper_tests::*;

use super::{bytes_of, config_map, govern};

fn unruly(rig: &Rig, tenant: &Namespace, settings: Value) {
    rig.home.apply(config_map("unruly", &bytes_of("unruly")));
    let modules =
        json!([{"name": "unruly", "source": "configmap:unruly/policy.wasm", "settings": settings}]);
    govern(rig, tenant, modules).wait_ready();
}

#[test]
fn each_misdeed_is_refused_with_its_cause() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let operator = rig.operator().watch(&[&team, &other]).start();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port();

    // Under `PolicyViolation` the fixture reports what it saw.
    for (settings, reason, cause) in [
        (json!({"act": "loop"}), "PolicyError", "used up its fuel"),
        (
            json!({"act": "hog", "n": 1000}),
            "PolicyError",
            "more than 128 MiB of memory",
        ),
        (
            json!({"act": "recurse", "n": 10_000_000}),
            "PolicyError",
            "overflowed its stack",
        ),
        (
            json!({"act": "trap", "text": "last words"}),
            "PolicyError",
            "its log ends: last words",
        ),
        (
            json!({"act": "reply", "n": 10 << 20}),
            "PolicyError",
            "a reply of more than 256 KiB",
        ),
        (
            json!({"act": "log", "n": 1_000_000, "text": "flood flood"}),
            "PolicyError",
            "more than 16 KiB of log",
        ),
        (
            json!({"act": "say", "text": "\u{1b}[2Jwiped"}),
            "PolicyViolation",
            r"\u{1b}[2Jwiped",
        ),
        (json!({"act": "files"}), "PolicyViolation", "0 folders"),
        (
            json!({"act": "network", "n": port}),
            "PolicyViolation",
            "no connection: access-denied",
        ),
        (
            json!({"act": "environment"}),
            "PolicyViolation",
            "0 variables",
        ),
        (
            json!({"act": "name", "text": other.prefixed("taken")}),
            "PolicyViolation",
            "outside this namespace's prefix",
        ),
        (json!({"act": "remember"}), "PolicyViolation", "call 1 "),
    ] {
        let name = settings["act"].as_str().unwrap().to_owned();
        unruly(&rig, &team, settings);
        // A second topic would show what the first call left behind.
        for topic in ["first", "second"].map(|name| team.topic(name, json!({}))) {
            topic.wait_for(cause, |topic| {
                let ready = condition(topic, "Ready");
                ready["reason"] == reason
                    && ready["message"]
                        .as_str()
                        .is_some_and(|text| text.contains(cause))
            });
        }
        other.topic(&name, json!({})).wait_ready();
    }
    assert!(rig.kafka.names(&team.prefixed("")).is_empty());
    assert!(!rig.kafka.exists(&other.prefixed("taken")));
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
    let log = operator.log();
    assert!(!log.contains("\u{1b}[2J") && log.matches("flood flood").count() < 100);
}

#[test]
fn a_loop_over_a_thousand_topics_holds_up_no_other_tenant() {
    const TOPICS: usize = 1000;
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    for index in 0..TOPICS {
        team.topic(&format!("topic-{index}"), json!({}));
    }
    rig.home.apply(config_map("unruly", &bytes_of("unruly")));
    govern(
        &rig,
        &team,
        json!([{"name": "unruly", "source": "configmap:unruly/policy.wasm", "settings": {"act": "loop"}}]),
    );
    let youngest: Vec<_> = (0..10)
        .map(|n| other.topic(&format!("topic-{n}"), json!({})))
        .collect();
    let _operator = rig.operator().watch(&[&team, &other]).start();

    // Resource versions give the order of the writes, however late this test looks at them.
    let version = |topic: &Value| {
        let text = topic["metadata"]["resourceVersion"].as_str().unwrap();
        text.parse::<u64>().unwrap()
    };
    let ready_at = youngest
        .iter()
        .map(|topic| version(&topic.wait_ready()))
        .max();
    let oldest = rig
        .kube
        .object("kafka.strimzi.io/v1", "KafkaTopic", &team.name, "topic-0");
    assert!(
        oldest
            .wait_refused("PolicyError")
            .contains("used up its fuel")
    );
    other.topic("later", json!({})).wait_ready();
    let earlier = |topic: &&Value| !topic["status"].is_null() && Some(version(topic)) < ready_at;
    let judged = team.topics().iter().filter(earlier).count();
    assert!(judged < TOPICS, "all {judged} were judged first");
    assert!(rig.kafka.names(&team.prefixed("")).is_empty());
}
