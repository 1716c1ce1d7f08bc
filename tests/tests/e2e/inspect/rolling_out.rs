//! What `plan` and `topics` say before a rule is enforced or a prune is made, and after Kafka's refusal.

use topickeeper_tests::*;

use super::{command, entry, stream};
use crate::common::{holding_data, in_force};

#[test]
fn a_plan_from_audit_to_enforce_lists_what_would_then_be_refused() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let wide = team.topic("wide", json!({"partitions": 3}));
    team.topic("narrow", json!({})).wait_ready();
    wide.wait_ready();
    let policy = |mode| {
        let defaults = json!({"segment.ms": "600000"});
        let spec = json!({"namespaces": [team.name], "maxPartitions": 2, "defaults": defaults, "mode": mode});
        rig.home.policy_manifest("limits", spec)
    };
    in_force(rig.home.apply(policy("Audit")));
    wide.wait_warning("PolicyViolation");
    assert!(rig.kafka.topic(&team.prefixed("wide")).config.is_empty());

    let topics = command(&rig, &[&team], &["topics", "-n", &team.name])
        .run()
        .ok();
    let shown = topics
        .stdout_has("Audited rules would refuse 1 KafkaTopic.")
        .stdout;
    let audited: Vec<_> = shown
        .lines()
        .filter(|l| l.ends_with("max-partitions"))
        .collect();
    assert!(
        matches!(audited[..], [row] if row.contains("/wide ")),
        "{shown}"
    );

    let plan = |mode| {
        let args = ["plan", "-f", "-", "--exit-code", "-o", "json"];
        command(&rig, &[&team], &args)
            .stdin(stream(&[policy(mode)]))
            .run()
    };
    assert_eq!(plan("Audit").ok().json()["topics"], json!([]));
    let enforced = plan("Enforce").exits(1).json();
    assert_eq!(
        (
            &enforced["summary"]["grandfathered"],
            &enforced["summary"]["change"]
        ),
        (&json!(1), &json!(2))
    );
    assert_eq!(
        entry(&enforced["topics"], "name", "wide")["findings"][0]["rule"],
        "max-partitions"
    );
}

#[test]
fn a_plan_with_prune_shows_what_the_files_no_longer_hold_in_their_namespaces() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let _operator = rig.operator().watch(&[&team, &other]).start();
    in_force(team.policy("own", json!({"maxPartitions": 2})));
    let (_, data) = holding_data(&rig, &team, "full", json!({}));
    for (namespace, name) in [(&team, "stays"), (&team, "empty"), (&other, "elsewhere")] {
        namespace.topic(name, json!({})).wait_ready();
    }
    let plan = |flags: &[&str]| {
        let files = stream(&[team.topic_manifest("stays", json!({}))]);
        let command = command(&rig, &[&team, &other], &["plan", "-f", "-", "-o", "json"]);
        command.args(flags).stdin(files).run().ok().json()
    };
    assert_eq!(plan(&[])["topics"], json!([]));
    let pruned = plan(&["--prune"]);
    assert_eq!(pruned["topics"].as_array().unwrap().len(), 2, "{pruned:#}");
    for (name, action) in [("full", "trash"), ("empty", "delete")] {
        assert_eq!(
            entry(&pruned["topics"], "name", name)["changes"][0]["action"],
            action
        );
    }
    assert_eq!(pruned["prunedPolicies"][0]["name"], "own");

    let heir = json!({"topicName": data.topic, "config": {"retention.ms": 86_400_000}});
    let renamed = command(&rig, &[&team], &["plan", "-f", "-", "--prune"]);
    let renamed = renamed.stdin(stream(&[team.topic_manifest("renamed", heir)]));
    let shown = renamed.run().ok().stdout_has("! SHORTENS RETENTION").stdout;
    assert!(!shown.contains("refused"), "{shown}");
    command(&rig, &[&team], &["plan", "--prune"]).run().exits(2);
    data.assert_intact();
}

#[test]
fn topics_shows_a_refusal_that_only_kafka_could_give() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let refusal = team
        .topic("copied", json!({"replicas": 9}))
        .wait_refused("KafkaError");
    let topics = |args: &[&str]| command(&rig, &[&team], args).run().ok();
    topics(&["topics", "-n", &team.name]).stdout_has("KafkaError");
    let explained = topics(&["topics", "copied", "-n", &team.name, "-o", "json"]).json();
    assert_eq!(explained["findings"][0]["message"], refusal);
}
