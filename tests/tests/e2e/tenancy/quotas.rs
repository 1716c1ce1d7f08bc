//! Quotas, against what is really in Kafka.

use std::collections::BTreeSet;

use topickeeper_tests::{Namespace, Rig, condition, json, wait_eq, wait_for};

use crate::common::{MANAGED, deletable_data, in_force, platform_policy, resyncing, wait_refusals};

/// Waits until every resource has a verdict, and gives the Kafka names of those that are `Ready`.
#[track_caller]
fn admitted(team: &Namespace) -> BTreeSet<String> {
    wait_for("every verdict", || {
        let mut names = BTreeSet::new();
        for topic in team.topics() {
            match (
                topic["status"]["topicName"].as_str(),
                &condition(&topic, "Ready")["reason"],
            ) {
                (Some(name), _) => names.extend([name.to_owned()]),
                (None, reason) if reason == "QuotaExceeded" => {}
                _ => return Err(topic.to_string()),
            }
        }
        Ok(names)
    })
}

#[test]
fn of_fifty_at_once_the_same_ten_get_in_and_freed_room_is_used_at_once() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let policy = platform_policy(&rig, "quota", &[&team], json!({"quota": {"topics": 10}}));
    let topics: Vec<_> = (0..50)
        .map(|n| team.topic(&format!("t{n:02}"), json!({})))
        .collect();
    let names = |range: std::ops::Range<usize>| {
        range
            .map(|n| team.prefixed(&format!("t{n:02}")))
            .collect::<BTreeSet<_>>()
    };
    let in_kafka = || rig.kafka.names(&team.name);

    let mut operator = rig.operator().watch(&[&team]).start();
    assert_eq!(admitted(&team), names(0..10));
    wait_eq("the topics in Kafka", names(0..10), in_kafka);
    let usage = json!([{"prefix": team.prefixed(""), "topics": 10, "partitions": 10}]);
    wait_eq("the policy's usage", usage, || {
        policy.status()["usage"].take()
    });

    operator.restart();
    topics[49]
        .patch_spec(json!({"partitions": 1}))
        .wait_refused("QuotaExceeded");
    assert_eq!((admitted(&team), in_kafka()), (names(0..10), names(0..10)));

    topics[0].delete().wait_gone();
    topics[10].wait_ready();
    wait_eq("the topics in Kafka", names(1..11), in_kafka);
    assert_eq!(
        operator
            .metrics()
            .get("topickeeper_quota_used", &[("resource", "topics")]),
        Some(10.0)
    );
}

#[test]
fn topics_that_race_a_running_operator_never_overshoot() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    in_force(team.policy("quota", json!({"quota": {"topics": 10}})));
    std::thread::scope(|scope| {
        for thread in 0..10 {
            let team = &team;
            scope.spawn(move || {
                (0..5).for_each(|n| drop(team.topic(&format!("t{thread}-{n}"), json!({}))))
            });
        }
    });
    let admitted = admitted(&team);
    assert_eq!(admitted.len(), 10);
    wait_eq("the topics in Kafka", admitted, || {
        rig.kafka.names(&team.name)
    });
}

#[test]
fn a_lowered_quota_takes_nothing_away_and_unmanaging_frees_nothing() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let [(first, first_data), (second, second_data)] =
        ["first", "second"].map(|name| deletable_data(&rig, &team, name, json!({})));
    let policy = in_force(platform_policy(
        &rig,
        "quota",
        &[&team],
        json!({"quota": {"topics": 1, "partitions": 1}}),
    ));

    first
        .patch_spec(json!({"config": {"segment.ms": 60000}}))
        .wait_ready();
    rig.kafka
        .wait_config(&first_data.topic, "segment.ms", Some("60000"));
    assert!(
        first
            .patch_spec(json!({"partitions": 2}))
            .wait_refused("QuotaExceeded")
            .contains("1 partitions")
    );

    policy
        .patch_spec(json!({"quota": {"topics": 2, "partitions": null}}))
        .wait_ready();
    first.wait_ready();
    second.annotate(MANAGED, "false").delete().wait_gone();
    team.topic("third", json!({})).wait_refused("QuotaExceeded");
    first_data.assert_intact();
    second_data.assert_intact();
}

#[test]
fn bytes_count_unowned_topics_and_unlimited_retention_is_over_any_quota() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    rig.kafka.create(
        &team.prefixed("unowned"),
        2,
        &[("retention.bytes", "1048576")],
    );
    let _operator = rig.operator().watch(&[&team]).start();
    let policy = in_force(platform_policy(
        &rig,
        "quota",
        &[&team],
        json!({"quota": {"bytes": "3Mi"}}),
    ));

    assert!(
        team.topic("endless", json!({}))
            .wait_refused("QuotaExceeded")
            .contains("set retention.bytes")
    );
    let sized =
        |partitions| json!({"partitions": partitions, "config": {"retention.bytes": 1_048_576}});
    team.topic("large", sized(2)).wait_refused("QuotaExceeded");
    team.topic("small", sized(1)).wait_ready();
    wait_eq("the bytes in use", "3Mi", || {
        policy.status()["usage"][0]["bytes"].clone()
    });
}

#[test]
fn a_compacted_topic_counts_by_its_size_and_a_refusal_names_those_with_no_limit() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let [table, first, second] = ["table", "first", "second"].map(|name| team.prefixed(name));
    let compacted = [("cleanup.policy", "compact"), ("retention.bytes", "1")];
    rig.kafka.create(&table, 1, &compacted);
    // Its key and its value.
    rig.kafka.produce(&table, &"x".repeat(100 << 10));
    rig.kafka.create(&first, 1, &[]);
    rig.kafka.create(&second, 1, &[]);
    let policy = platform_policy(
        &rig,
        "quota",
        &[&team],
        json!({"quota": {"bytes": "100Ki"}}),
    );
    let _operator = resyncing(rig.operator().watch(&[&team])).start();

    let small = team.topic("small", json!({"config": {"retention.bytes": 1024}}));
    wait_refusals(
        &small,
        &[&format!("With no limit: {first:?}, {second:?} [")],
    );
    rig.kafka.delete(&first);
    wait_refusals(&small, &[&format!("With no limit: {second:?} [")]);
    rig.kafka.delete(&second);
    wait_refusals(&small, &["would take the tenant over its quota of 100Ki"]);
    wait_eq("the bytes in use", "200Ki", || {
        policy.status()["usage"][0]["bytes"].clone()
    });

    policy.patch_spec(json!({"quota": {"bytes": "202Ki"}}));
    small.wait_ready();
    team.topic("endless", json!({"config": {"cleanup.policy": "compact"}}))
        .wait_ready();
}

#[test]
fn a_namespace_that_is_not_admitted_is_told_no_names_of_topics_under_its_prefix() {
    let rig = Rig::new();
    let squatter = rig.tenant("prod");
    rig.kafka.create(&squatter.prefixed("secret"), 1, &[]);
    let quota = json!({"namespaces": ["*"], "quota": {"bytes": "1Gi"}});
    rig.home.policy("quota", quota);
    let _operator = rig.operator().watch_all().start();
    let refusal = squatter
        .topic("probe", json!({"config": {"retention.bytes": 1024}}))
        .wait_refused("QuotaExceeded");
    assert!(!refusal.contains("secret"), "{refusal}");
}
