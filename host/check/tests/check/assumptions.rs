//! What is inferred about the operator, and said when policies miss a topic.

use super::*;

/// As Strimzi's users write them, with one label.
fn plain(key: &str, spec: &str) -> String {
    topic(key, spec).replace(", strimzi.io/cluster-namespace: kafka", "")
}

#[test]
fn plain_strimzi_topics_are_in_their_clusters_namespace() {
    let verdicts = check(&[plain("shop/x", ""), plain("shop/w", "")]);
    assert_eq!(summary(&verdicts), ["accepted x", "accepted w"]);
    assert!(verdicts.assumptions[1].contains("lives in shop"));
    assert!(!verdicts.topics[0].governed);

    let homeless = plain("a/w", "").replace("namespace: a,", "");
    assert_eq!(
        summary(&check(std::slice::from_ref(&homeless))),
        ["accepted w"]
    );
    assert_eq!(
        check(&[plain("shop/x", ""), homeless.clone()]).topics[1].namespace,
        "shop"
    );
    assert_eq!(
        summary(&check(&[homeless, policy("a/p", "")]))[1],
        "3 Error no-namespace"
    );
    assert_eq!(
        summary(&check(&[plain("dev/x", ""), plain("prod/x", "")])),
        ["accepted x", "accepted x", "0 Warning cluster-namespace"]
    );
}

#[test]
fn a_labels_value_is_advised_only_when_it_is_known() {
    let platform = policy("ops/p", "namespaces: [a]");
    let unlabelled = platform.replace(", strimzi.io/cluster-namespace: kafka", "");
    for (other, advice) in [
        (platform, "kafka"),
        (unlabelled, "NAMESPACE-OF-THE-KAFKA-CLUSTER"),
    ] {
        let verdicts = check(&[plain("a/x", ""), other]);
        assert_eq!(summary(&verdicts), ["ignored -", "5 Error missing-label"]);
        let help = verdicts.diagnostics[0].help.as_deref().unwrap();
        assert!(
            help.contains(&format!("cluster-namespace: {advice}\n")),
            "{help}"
        );
    }
}

#[test]
fn one_more_policy_switches_no_other_off() {
    for (place, found) in [
        ("aaa", "operator-namespace"),
        ("kafka", "operator-namespace"),
        ("zzz", "operator-namespace"),
        ("a", "invalid-policy"),
    ] {
        let documents = [
            topic("a/x", ""),
            topic("b/x", "partitions: 9"),
            policy("ops/limit", "namespaces: ['*'], maxPartitions: 4"),
            policy(
                &format!("{place}/more"),
                "namespaces: [b], maxPartitions: 99",
            ),
        ];
        let verdicts = check_with(&documents, |settings| {
            settings.scope.watch = Some("a,b".into())
        });
        assert_eq!(summary(&verdicts)[1], "refused b.x", "{place}");
        assert!(
            verdicts
                .diagnostics
                .iter()
                .any(|one| one.code == found && one.is_error()),
            "{place}"
        );
    }
}

#[test]
fn a_topic_that_escapes_the_policies_is_pointed_out() {
    let documents = [
        topic("a/x", ""),
        topic("b/x", ""),
        topic("kafka/x", "topicName: any"),
        policy("kafka/p", "namespaces: [a]"),
    ];
    let verdicts = check_with(&documents, |settings| settings.namespace = Some("a".into()));
    let governed: Vec<_> = verdicts.topics.iter().map(|topic| topic.governed).collect();
    assert_eq!(governed, [true, false, false]);
    assert_eq!(
        summary(&verdicts)[3..],
        [
            "10 Warning other-namespace",
            "10 Warning no-policy",
            "17 Warning other-namespace"
        ]
    );
}
