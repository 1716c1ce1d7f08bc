//! `ownedTopics` and `exceptions` mean the same to `check`, `plan`, admission and `import`.

use topickeeper_tests::*;

use super::admission::{Webhook, dry_run};
use super::{command, shell, stream};
use crate::common::{existing_data, in_force, platform_policy};

#[test]
fn each_step_towards_an_old_topic_gets_one_verdict_everywhere() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let data = existing_data(&rig, &unique("clicks"), 3, &[]);
    let name = &data.topic;
    let topic = team.topic_manifest("clicks", json!({"topicName": name, "partitions": 3}));
    let limits = rig.home.policy_manifest(
        "limits",
        json!({"namespaces": [team.name], "maxPartitions": 2}),
    );
    let _operator = rig.operator().watch(&[&team]).start();
    let _webhook = Webhook::start(&rig, &team, &[]);
    rig.kube.apply(&limits);

    let outside = format!(
        "\"{}\" would pass, as a new, empty topic if there is none of that name. For an existing topic, ask the platform team to list it in ownedTopics",
        team.prefixed(name)
    );
    let except = |rule| json!({"ownedTopics": [name], "exceptions": [{"topics": [name], "rules": [rule], "reason": "it is old"}]});
    let idle = "no policy for these namespaces has the rule \"max-partition\"";
    for (mut spec, passes, words) in [
        (json!({}), false, outside.as_str()),
        (json!({"ownedTopics": [name]}), false, "max-partitions"),
        (except("max-partition"), false, "max-partitions"),
        (
            except("max-partitions"),
            true,
            "makes an exception: \"it is old\"",
        ),
    ] {
        let is_idle = spec == except("max-partition");
        spec["namespaces"] = json!([team.name]);
        let policy = rig.home.policy_manifest("team", spec);
        let files = stream(&[limits.clone(), policy.clone(), topic.clone()]);
        let code = i32::from(!passes);
        let check = cli(["check", "-", "--operator-namespace", &rig.home.name]);
        let plan = command(&rig, &[&team], &["plan", "-f", "-", "--exit-code"]);
        for run in [check, plan].map(|command| command.stdin(files.clone()).run().exits(code)) {
            let said = run.stdout + &run.stderr;
            assert!(said.contains(words), "{words}: {said}");
            assert_eq!(said.contains(idle), is_idle, "{said}");
        }

        let apply = |manifest: &Value, flags: &str| {
            let line = format!("kubectl apply --server-side --validate=false {flags} -f -");
            shell(&rig, &line).stdin(manifest.to_string()).run()
        };
        assert_eq!(apply(&policy, "").ok().stderr.contains(idle), is_idle);
        let stored = rig.kube.object_for(&policy).wait_ready();
        let warning = condition(&stored, "Warning")["message"]
            .as_str()
            .unwrap_or_default();
        assert_eq!(warning.contains(idle), is_idle, "{warning}");
        assert_eq!(dry_run(&rig, &topic).is_ok(), passes);
        let said = apply(&topic, "--dry-run=server")
            .stderr
            .replace("\\\"", "\"");
        assert!(said.contains(words), "{words}: {said}");
    }
    assert_eq!(
        rig.kube.apply(&topic).wait_ready()["status"]["topicId"],
        data.id
    );
    data.assert_intact();
}

#[test]
fn import_says_why_it_leaves_out_each_topic_that_was_asked_for() {
    let rig = Rig::new();
    let (team, stem) = (rig.tenant("team"), unique("old"));
    let _operator = rig.operator().watch(&[&team]).start();
    in_force(platform_policy(
        &rig,
        "team",
        &[&team],
        json!({"ownedTopics": [format!("{stem}.*")]}),
    ));
    team.topic("has", json!({"topicName": format!("{stem}.has")}))
        .wait_ready();
    for rest in [
        ".orders",
        ".schema-history",
        ".heartbeats",
        ".checkpoints.internal",
        "-outside",
    ] {
        rig.kafka.create(&format!("{stem}{rest}"), 1, &[]);
    }
    let import = |text: &str| command(&rig, &[&team], &["import", "-n", &team.name, text]).run();

    let all = import(&format!("{stem}*"))
        .ok()
        .stderr_has(&format!(
            "internal to Debezium (see --include-internal): {stem}.schema-history\n"
        ))
        .stderr_has(&format!(
            "MirrorMaker (see --include-internal): {stem}.checkpoints.internal, {stem}.heartbeats\n"
        ))
        .stderr_has(&format!("that a KafkaTopic has already: {stem}.has\n"))
        .stderr_has(&format!("--to {}`): {stem}-outside\n", team.name));
    let written = documents(&all.stdout);
    assert_eq!(
        (written.len(), &written[0]["spec"]["topicName"]),
        (1, &json!(format!("{stem}.orders")))
    );
    import(&format!("{stem}.has"))
        .exits(1)
        .stderr_has(&format!("that {}/has has already", team.name));
    import(&format!("{stem}.typo"))
        .exits(1)
        .stderr_has("Kafka has no topic that matches");
}
