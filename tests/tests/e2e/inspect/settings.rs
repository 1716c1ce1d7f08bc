//! Finding the installed operator's settings, and completions.

use topickeeper_tests::*;

use super::{bare, deployment, list};

#[test]
fn settings_come_from_the_installed_operator_and_flags_override_them() {
    let rig = Rig::new();
    let (a, b) = (rig.tenant("a"), rig.tenant("b"));
    a.topic("one", json!({}));
    b.topic("two", json!({}));
    rig.home.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "kafka"}, "stringData": {"servers": rig.kafka.bootstrap()}}));
    let env = json!([
        {"name": "STRIMZI_NAMESPACE", "value": a.name},
        {"name": "STRIMZI_KAFKA_BOOTSTRAP_SERVERS", "valueFrom": {"secretKeyRef": {"name": "kafka", "key": "servers"}}},
        {"name": "TOPICKEEPER_MODULE_DIR", "value": "/modules"},
    ]);
    let container = json!({"image": "localhost/topickeeper:1", "args": ["run", "--cluster", rig.cluster], "env": env});
    rig.kube
        .apply(&deployment(&rig, "first", container.clone()));
    let planned = |args: &[&str]| {
        let run = bare(&rig, &["plan", "-o", "json"]).args(args).run().ok();
        let plan = run
            .stderr_has(&format!("the operator {}/first", rig.home.name))
            .stderr_has("--module-dir is a path in its pod")
            .json();
        assert_eq!(plan["gaps"], json!([]));
        Value::from_iter(
            list(&plan["topics"])
                .iter()
                .map(|topic| topic["kafkaName"].clone()),
        )
    };
    assert_eq!(planned(&[]), json!(["one"]));
    assert_eq!(planned(&["--watch", &b.name]), json!([b.prefixed("two")]));

    rig.kube.apply(&deployment(&rig, "second", container));
    bare(&rig, &["topics"])
        .run()
        .exits(2)
        .stderr_has("choose one with --operator");
    bare(&rig, &["topics", "--operator", "third"])
        .run()
        .exits(2)
        .stderr_has("found no operator");
    assert_eq!(
        planned(&["--operator", &format!("{}/first", rig.home.name)]),
        json!(["one"])
    );
    bare(
        &rig,
        &["topics", "--operator", "first", "--cluster-id", "other"],
    )
    .run()
    .exits(2)
    .stderr_has(rig.kafka.cluster_id());
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = cli(["completions", "bash"]).run().ok().stdout;
    let ask = "COMP_WORDS=(topickeeper plan --exit); COMP_CWORD=2; _topickeeper topickeeper --exit plan; echo $COMPREPLY";
    let answer = cli(["-s"])
        .program("bash")
        .stdin(format!("{script}\n{ask}"))
        .run()
        .ok();
    assert_eq!(answer.stdout, "--exit-code\n");
}
