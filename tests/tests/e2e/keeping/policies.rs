//! `Retain`, `deletionDelay` and held retention.

use topickeeper_tests::{Crds, Rig, Value, condition, json, wait_eq};

use crate::common::{
    CONFIRM, MANAGED, deletable_data, holding_data, in_force, platform_policy, wait_unconfirmed,
};

const HOLD: &str = "tests.example/hold";

#[test]
fn retain_survives_the_deletion_of_a_namespace_in_any_order() {
    let rig = Rig::new();
    let mut operator = rig.operator().watch_all().start();
    // It is in force once a namespace's own policy has gone, and must not count as a change of mind.
    in_force(
        rig.home
            .policy("all", json!({"namespaces": ["*"], "deletion": "Delete"})),
    );
    let [first, last, down] = ["first", "last", "down"].map(|label| {
        let team = rig.tenant(label);
        let policy = in_force(team.policy("keep", json!({"deletion": "Retain"})));
        let (topic, data) = deletable_data(&rig, &team, "orders", json!({}));
        let record = condition(&topic.get(), "DeletionPolicy").clone();
        assert_eq!(record["reason"], "Retain");
        assert!(
            record["message"]
                .as_str()
                .unwrap()
                .contains(&format!("set by {}/keep", team.name))
        );
        (team, policy, topic, data)
    });

    first.1.delete().wait_gone();
    first.2.patch_spec(json!({"partitions": 2})).wait_ready();
    first.0.object().delete();

    last.1.patch(json!({"metadata": {"finalizers": [HOLD]}}));
    last.0.object().delete();
    last.2.wait_gone();
    last.1.patch(json!({"metadata": {"finalizers": null}}));
    first.2.wait_gone();

    operator.kill();
    down.0.object().delete();
    down.1.wait_gone();
    operator.restart();
    down.2.wait_gone();

    for (team, _, _, data) in [first, last, down] {
        team.object().wait_gone();
        data.assert_intact();
    }
}

#[test]
fn retain_is_lifted_by_a_policy_that_says_delete() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = deletable_data(&rig, &team, "orders", json!({}));
    let policy = team.policy("keep", json!({"deletion": "Retain"}));
    topic.wait_condition("DeletionPolicy", "True");

    policy.patch_spec(json!({"deletion": "Delete"}));
    topic.wait_for("lose its record", |topic| {
        condition(topic, "DeletionPolicy").is_null()
    });
    topic.delete().wait_gone();
    rig.kafka.wait_gone(&data.topic);
}

#[test]
fn with_no_trash_a_pruned_namespace_is_released_in_time_and_applied_again() {
    let rig = Rig::with_crds(Crds::Ours);
    rig.kube
        .crd("deletedkafkatopics.kafka.strimzi.io")
        .delete()
        .wait_gone();
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let policy = in_force(team.policy("slow", json!({"deletionDelay": "1h"})));
    let held = ["a", "b", "c"].map(|name| holding_data(&rig, &team, name, json!({})));

    policy.delete();
    for (topic, _) in &held {
        let pending = topic.delete().wait_condition("DeletionPending", "True");
        assert!(
            condition(&pending, "DeletionPending")["message"]
                .as_str()
                .unwrap()
                .contains("topickeeper release")
        );
    }
    operator.restart();
    wait_eq("pending deletions", 3.0, || {
        operator.metrics().sum("topickeeper_deletions_pending", &[])
    });

    held[0].0.annotate(MANAGED, "false").wait_gone();
    rig.cli(["release", "-n", &team.name, "--dry-run"])
        .run()
        .ok()
        .stdout_has("would be released");
    rig.cli(["release", "-n", &team.name, "b", "typo"])
        .run()
        .exits(1)
        .stderr_has("typo");
    assert_eq!(
        held.each_ref().map(|(topic, _)| topic.exists()),
        [false, false, true]
    );
    rig.cli(["release", "-n", &team.name])
        .run()
        .ok()
        .stdout_has(&held[2].1.topic);

    for (topic, data) in &held {
        topic.wait_gone();
        assert_eq!(
            team.topic(&topic.name, json!({})).wait_ready()["status"]["topicId"],
            data.id
        );
        data.assert_intact();
    }
}

#[test]
fn the_topic_is_deleted_when_the_delay_is_over() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    in_force(team.policy("slow", json!({"deletionDelay": "3s"})));
    let (topic, data) = deletable_data(&rig, &team, "orders", json!({}));
    let deleted_at = jiff::Timestamp::now().as_second();
    topic.delete();
    rig.kafka.wait_gone(&data.topic);
    assert!(jiff::Timestamp::now().as_second() - deleted_at >= 3);
    topic.wait_gone();
}

#[test]
fn only_a_value_written_in_the_resource_shortens_retention() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let policy = in_force(team.policy("forever", json!({"defaults": {"retention.ms": "-1"}})));
    let defaulted = deletable_data(&rig, &team, "defaulted", json!({}));
    policy.delete();
    defaulted.0.wait_warning("RetentionHeld");

    let long = [
        ("retention.ms", "-1"),
        ("cleanup.policy", "compact"),
        ("segment.ms", "60000"),
    ];
    rig.kafka.create(&team.prefixed("adopted"), 1, &long[..1]);
    let adopted_data = rig.kafka.seed(&team.prefixed("adopted"));
    for (key, value) in long {
        rig.kafka.alter(&adopted_data.topic, key, Some(value));
    }
    rig.kafka
        .wait_config(&adopted_data.topic, "segment.ms", Some("60000"));
    let adopted = team.topic("adopted", json!({}));
    let message = adopted.wait_warning("RetentionHeld");
    assert!(
        message.contains("retention.ms") && message.contains("cleanup.policy"),
        "{message}"
    );
    let live = rig
        .kafka
        .wait_config(&adopted_data.topic, "segment.ms", None);
    assert_eq!(live.get("cleanup.policy"), Some("compact"));
    for (topic, data) in [(&defaulted.0, &defaulted.1), (&adopted, &adopted_data)] {
        topic.wait_ready();
        assert_eq!(rig.kafka.topic(&data.topic).get("retention.ms"), Some("-1"));
        data.assert_intact();
    }

    let written = defaulted
        .0
        .patch_spec(json!({"config": {"retention.ms": 3_600_000}}));
    wait_unconfirmed(written, "retention.ms=3600000");
    let written = written
        .annotate(CONFIRM, "retention.ms=3600000")
        .wait_ready();
    assert_eq!(*condition(&written, "Warning"), Value::Null);
    rig.kafka
        .wait_config(&defaulted.1.topic, "retention.ms", Some("3600000"));
    platform_policy(
        &rig,
        "allow",
        &[&team],
        json!({"allowShorterRetention": true}),
    );
    rig.kafka
        .wait_config(&adopted_data.topic, "retention.ms", None);
}

#[test]
fn a_policy_counts_for_whatever_is_done_after_it_however_soon() {
    let rig = Rig::new();
    let teams: Vec<_> = (0..6).map(|_| rig.tenant("team")).collect();
    let operator = rig
        .operator()
        .watch(&teams.iter().collect::<Vec<_>>())
        .start();
    let held: Vec<_> = teams
        .iter()
        .map(|team| deletable_data(&rig, team, "old", json!({})))
        .collect();

    // On waking, it finds both watches full, and reads them in any order.
    operator.freeze();
    let late: Vec<_> = teams
        .iter()
        .zip(&held)
        .map(|(team, (old, _))| {
            team.policy("own", json!({"deletion": "Retain", "maxPartitions": 1}));
            old.delete();
            team.topic("new", json!({"partitions": 2}))
        })
        .collect();
    operator.thaw();
    for (new, (old, data)) in late.iter().zip(&held) {
        new.wait_refused("PolicyViolation");
        old.wait_gone();
        data.assert_intact();
    }
}
