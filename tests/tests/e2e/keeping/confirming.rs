//! A drastic change to a topic that has held a record waits to be confirmed.

use topickeeper_tests::{Rig, Value, json};

use crate::common::{
    CONFIRM, holding_data, kafka_name, platform_policy, resyncing, settle, wait_unconfirmed,
};

fn retention(ms: u64) -> Value {
    json!({"config": {"retention.ms": ms}})
}

#[test]
fn a_drastic_change_waits_for_exactly_its_item_while_the_others_go_ahead() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team, &rig.home]).start();

    for (namespace, key, from, to) in [
        (&team, "retention.ms", "604800000", "604800"),
        (&rig.home, "retention.ms", "-1", "31536000000"),
        (&team, "retention.bytes", "-1", "1073741824"),
        (&team, "cleanup.policy", "compact", "delete"),
        (&rig.home, "cleanup.policy", "delete", "compact,delete"),
        (&team, "min.compaction.lag.ms", "3600000", "3600"),
        (&team, "delete.retention.ms", "86400000", "86400"),
    ] {
        let (topic, data) = holding_data(
            &rig,
            namespace,
            &namespace.prefixed(key),
            json!({"config": {key: from}}),
        );
        let item = format!("{key}={to}");
        topic.annotate(CONFIRM, format!("{item}0;flush.ms={to}"));
        topic.patch_spec(json!({"partitions": 2, "config": {key: to, "segment.ms": 600_000}}));
        wait_unconfirmed(&topic, &item);
        let live = rig
            .kafka
            .wait_topic(&data.topic, "have the other changes", |live| {
                live.partitions == 2 && live.get("segment.ms").is_some()
            });
        assert_eq!(live.get(key), Some(from));
        data.assert_intact();

        topic
            .annotate(CONFIRM, format!("replicas=9; {item}"))
            .wait_ready();
        rig.kafka.wait_config(&data.topic, key, Some(to));
    }
}

#[test]
fn a_mild_change_an_empty_topic_and_a_policy_that_allows_it_need_no_confirming() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let applies = |name: &str, ms: u64| {
        team.topic(name, retention(ms)).wait_ready();
        rig.kafka
            .wait_config(&team.prefixed(name), "retention.ms", Some(&ms.to_string()));
    };
    kafka_name(&team.topic("empty", retention(604_800_000)));
    applies("empty", 604_800);

    let (topic, _data) = holding_data(&rig, &team, "orders", retention(604_800_000));
    applies("orders", 86_400_000);
    wait_unconfirmed(
        topic.patch_spec(retention(8_640_000)),
        "retention.ms=8640000",
    );
    platform_policy(
        &rig,
        "allow",
        &[&team],
        json!({"allowShorterRetention": true}),
    );
    applies("orders", 8_640_000);
}

#[test]
fn plan_says_beforehand_what_will_need_confirming() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (_, data) = holding_data(&rig, &team, "orders", retention(604_800_000));
    let plan = |manifest: &Value, format: &[&str]| {
        let plan = rig.cli(["plan", "--watch", &team.name, "-f", "-", "--exit-code"]);
        plan.args(format).stdin(manifest.to_string()).run().exits(1)
    };

    let mut slip = team.topic_manifest("orders", retention(604_800));
    plan(&slip, &[]).stdout_has(&format!("{CONFIRM}: \"retention.ms=604800\""));
    plan(&slip, &["-o", "json"]).stdout_has("ConfirmationNeeded");
    slip["metadata"]["annotations"] = json!({CONFIRM: "retention.ms=604800"});
    let confirmed = plan(&slip, &[]).stdout_has("config.retention.ms").stdout;
    assert!(!confirmed.contains(CONFIRM), "{confirmed}");
    assert_eq!(
        rig.kafka.topic(&data.topic).get("retention.ms"),
        Some("604800000")
    );
}

#[test]
fn the_command_lists_what_waits_and_confirms_only_what_it_is_told_to() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let operator = resyncing(rig.operator().watch(&[&team, &other])).start();
    let held = [(&team, "first"), (&team, "second"), (&other, "third")].map(|(namespace, name)| {
        let (topic, data) = holding_data(&rig, namespace, name, retention(604_800_000));
        wait_unconfirmed(topic.patch_spec(retention(604_800)), "retention.ms=604800");
        (topic, data)
    });
    let confirm = |args: &[&str]| rig.cli(["confirm"]).args(args).run();
    let confirmed = || {
        held.each_ref().map(|(topic, _)| {
            topic.get()["metadata"]["annotations"][CONFIRM] == "retention.ms=604800"
        })
    };

    let listed = confirm(&["-n", &team.name]).exits(1).stderr_has("--yes");
    let listed = listed
        .stdout_has("first")
        .stdout_has("second")
        .stdout_has("retention.ms=604800");
    assert!(!listed.stdout.contains("third"), "{}", listed.stdout);
    confirm(&["-A", "--cluster", &format!("not-{}", rig.cluster), "--yes"]).ok();
    let after_a_failover = confirm(&["-n", &team.name, "--only", "topicId", "--yes"]);
    after_a_failover.ok().stderr_has("nothing in");
    let misspelt = confirm(&["-n", &team.name, "--only", "topicid", "--yes"]);
    misspelt.exits(2).stderr_has("topicId");
    confirm(&["-n", &team.name, &held[0].1.topic, "--yes"])
        .exits(1)
        .stderr_has(&format!("the Kafka name of {}/first", team.name));
    assert_eq!(confirmed(), [false; 3]);

    confirm(&["-n", &team.name, "first", "--yes"]).ok();
    assert_eq!(confirmed(), [true, false, false]);
    settle(&operator);
    assert_eq!(
        rig.kafka.topic(&held[1].1.topic).get("retention.ms"),
        Some("604800000")
    );
    confirm(&["-n", &team.name, "--only", "retention.ms", "--yes"]).ok();
    assert_eq!(confirmed(), [true, true, false]);
    confirm(&["-A", "--cluster", &rig.cluster, "--yes"]).ok();
    for (topic, data) in &held {
        topic.wait_ready();
        rig.kafka
            .wait_config(&data.topic, "retention.ms", Some("604800"));
    }

    wait_unconfirmed(held[0].0.patch_spec(retention(604)), "retention.ms=604\"");
    held[0].1.assert_intact();
}
