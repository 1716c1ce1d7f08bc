//! What a refusal says beside its message, and when a verdict is not the last word.

use crate::{check, policy, topic};

#[test]
fn a_refusal_points_at_the_line_of_its_rule() {
    let spec = "namespaces: [a],
      maxPartitions: 1,
      quota: {topics: 0},
      modules: [
        {name: names, source: 'builtin:name-template', settings: {pattern: '.*'}},
        {name: copies, source: 'builtin:durability', settings: {
          minReplicas: 3}},
        {name: bounds, source: 'builtin:config-bounds', settings: {configs: {
          retention.ms: {max: 1d}}}}]";
    let good = "partitions: 1, replicas: 3, config: {retention.ms: 1}";
    for (from, to, code, line) in [
        ("partitions: 1", "partitions: 2", "max-partitions", 7),
        ("", "", "quota-topics", 8),
        ("replicas: 3", "replicas: 1", "min-replicas", 12),
        ("ms: 1", "ms: -1", "config-bounds", 14),
    ] {
        let verdicts = check(&[
            policy("kafka/p", spec),
            topic("a/x", &good.replace(from, to)),
        ]);
        let found = verdicts
            .diagnostics
            .iter()
            .find(|found| found.code == code)
            .unwrap();
        assert!(
            found
                .help
                .as_ref()
                .unwrap()
                .ends_with(&format!("a.yaml:{line}")),
            "{found:?}"
        );
        assert_eq!(found.subject, Some(verdicts.topics[0].subject));
    }
}

#[test]
fn the_number_that_a_quota_names_is_the_most_that_fits() {
    for (quota, field, most) in [
        ("partitions: 10", "partitions", 3),
        ("bytes: 100", "retention.bytes", 15),
    ] {
        let with = |number: u32| {
            let spec = |partitions, bytes| {
                format!(
                    "partitions: {partitions}, replicas: 1, config: {{retention.bytes: {bytes}}}"
                )
            };
            let own = if field == "partitions" {
                spec(number, 1)
            } else {
                spec(2, number)
            };
            check(&[
                policy("kafka/p", &format!("namespaces: [a], quota: {{{quota}}}")),
                topic("a/z", &spec(1, 10)),
                topic("a/x2", &own),
                topic("a/x", &spec(6, 10)),
            ])
        };
        let help = with(500).diagnostics.remove(0).help.unwrap();
        assert!(
            help.contains(&format!("`{field}: {most}` would fit")),
            "{help}"
        );
        assert!(help.contains("comes after a/x\n"), "{help}");
        assert!(!with(most).has_errors());
        assert!(with(most + 1).has_errors());
    }
}

#[test]
fn verdicts_are_provisional_while_a_policy_cannot_be_read() {
    let good = policy("kafka/p", "namespaces: [a], maxPartitions: 1");
    for (from, to, provisional) in [
        ("", "", false),
        ("[a]", "[a", true),
        ("maxPartitions", "maxPartitons", true),
        ("strimzi.io/cluster: my-cluster, ", "", true),
    ] {
        let verdicts = check(&[good.replace(from, to), topic("a/x", "partitions: 500")]);
        assert!(verdicts.has_errors());
        assert_eq!(verdicts.provisional, provisional, "{to}");
    }
}
