//! Configs, counts and annotations.

use super::*;

#[test]
fn what_kafka_or_the_operator_would_refuse_is_refused() {
    let long = format!("config: {{vendor.key: {}}}", "v".repeat(16_001));
    for (spec, found, words) in [
        (
            "config: {retention.ms: 7d}",
            "Error config-value",
            "mean 604800000?",
        ),
        (
            "config: {retention.ms: '6.048e+08'}",
            "Error config-value",
            "mean 604800000?",
        ),
        (
            "config: {cleanup.policy: [compact delete]}",
            "Error config-value",
            "mean compact,delete?",
        ),
        (
            "config: {min.compaction.lag.ms: 9, max.compaction.lag.ms: 8}",
            "Error config-value",
            "may not be above",
        ),
        (&long, "Error config-value", "16000 bytes"),
        ("partitions: 100001", "Error partitions", "1 to 100000"),
        ("replicas: 10001", "Error replicas", "1 to 10000"),
        ("topicName: a b", "Error legal-name", "a b"),
        ("partitions: 10001", "Warning partitions", "Kafka 4"),
        (
            "config: {message.format.version: 2.8-IV1}",
            "Warning removed-config",
            "Kafka 4 has removed",
        ),
        (
            "config: {redpanda.remote.read: maybe}",
            "Warning unknown-config",
            "not a topic config",
        ),
    ] {
        let verdicts = check(&[topic("kafka/x", spec)]);
        assert_eq!(
            summary(&verdicts).last().unwrap(),
            &format!("6 {found}"),
            "{spec}"
        );
        assert!(
            verdicts.diagnostics.last().unwrap().message.contains(words),
            "{spec}"
        );
    }
    let sound =
        "config: {retention.ms: 6.048e+08, cleanup.policy: [compact, delete], preallocate: yes}";
    assert_eq!(summary(&check(&[topic("a/x", sound)])), ["accepted a.x"]);
    assert_eq!(
        summary(&check(&[
            topic("a/x", ""),
            policy("a/p", "defaults: {retention.ms: 7d}")
        ])),
        [
            "refused a.x",
            "6 Error config-value",
            "13 Error config-value"
        ]
    );
}

#[test]
fn a_topic_that_a_tool_deletes_at_each_sync_gets_a_warning() {
    for (annotation, warns) in [
        ("helm.sh/hook: 'pre-install,pre-upgrade'", true),
        ("argocd.argoproj.io/hook: PreSync", true),
        (
            "argocd.argoproj.io/sync-options: 'Force=true,Replace=true'",
            true,
        ),
        ("argocd.argoproj.io/hook: Skip", false),
        ("helm.sh/hook-weight: '1', note: '{{ free text }}'", false),
    ] {
        let annotated = topic("a/x", "").replace(
            "name: x,",
            &format!("name: x, annotations: {{{annotation}}},"),
        );
        let expected = ["accepted a.x", "4 Warning hook"];
        assert_eq!(
            summary(&check(&[annotated])),
            expected[..=usize::from(warns)],
            "{annotation}"
        );
    }
}
