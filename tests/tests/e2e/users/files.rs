//! `check` judges users and grants with the operator's code.

use topickeeper_tests::pki::file;

use super::*;

fn check(files: &[&str]) -> Run {
    let files = files.iter().map(|file| format!("examples/{file}.yaml"));
    cli(["check", "-o", "json"]).args(files).run()
}

fn verdicts(run: &Run) -> Vec<String> {
    let report: Value = serde_json::from_str(&run.stdout).unwrap();
    let rows = report["access"].as_array().unwrap().iter();
    rows.map(|row| format!("{} {}", row["name"], row["verdict"]).replace('"', ""))
        .collect()
}

#[test]
fn check_refuses_a_rule_until_the_grant_is_among_the_files() {
    let mut files = vec!["10-platform-policy", "access/team-a", "access/team-b"];
    let without = check(&files);
    assert_eq!(verdicts(&without), ["shop accepted", "reports refused"]);
    let report: Value = serde_json::from_str(&without.exits(1).stdout).unwrap();
    let found = &report["diagnostics"][0];
    assert_eq!(
        (&found["code"], &found["line"]),
        (&json!("territory"), &json!(16)),
        "{found}"
    );

    files.push("access/grant");
    let expected = [
        "shop accepted",
        "reports accepted",
        "orders-for-team-b accepted",
    ];
    assert_eq!(verdicts(&check(&files).ok()), expected);
}

#[test]
fn check_leaves_strimzis_users_alone_and_finds_a_slip_in_a_tenants() {
    let user = |namespace: &str, labels: &str| {
        let text = format!(
            "apiVersion: kafka.strimzi.io/v1beta2\nkind: KafkaUser\nmetadata: {{name: u, namespace: \
             {namespace}, labels: {{strimzi.io/cluster: my-cluster, {labels}}}}}\nspec: {{quota: {{}}}}\n"
        );
        let examples = [
            "check",
            "examples/10-platform-policy.yaml",
            "examples/20-team-a.yaml",
        ];
        cli(examples).args([file("user.yaml", text)])
    };
    let second = "strimzi.io/cluster-namespace: kafka";
    user("kafka", second).run().ok();
    user("team-a", "").run().ok();
    let unlabelled = user("team-a", "").args(["--users"]).run().exits(1);
    assert!(
        unlabelled.stderr.contains("lacks the label"),
        "{}",
        unlabelled.stderr
    );
    let slip = user("team-a", second).run().exits(1);
    assert!(
        slip.stderr.contains("did you mean quotas?"),
        "{}",
        slip.stderr
    );
}
