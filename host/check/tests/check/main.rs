//! Files in, verdicts and located findings out, with the real built-ins.

#[path = "../../../../playground/tests/keep_fixture.rs"]
mod keep_fixture;

mod advice;
mod assumptions;
mod files;
mod values;

use std::sync::LazyLock;

use topickeeper_check::{Check, Settings, Verdicts};
use topickeeper_core::modules::{LoadedModule, ModuleSource};
use topickeeper_sandbox::Sandbox;
use topickeeper_yaml::Source;

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(None).unwrap());

const LABELS: &str = "strimzi.io/cluster: my-cluster, strimzi.io/cluster-namespace: kafka";

/// Seven lines: the name is on the fourth, the labels on the fifth and the spec on the sixth.
fn document(kind: &str, key: &str, spec: &str) -> String {
    let (namespace, name) = key.split_once('/').unwrap();
    format!(
        "apiVersion: kafka.strimzi.io/v1\nkind: {kind}\nmetadata: {{namespace: {namespace},\n  name: {name},\n  labels: {{{LABELS}}}}}\nspec: {{{spec}}}\n---\n"
    )
}

fn topic(key: &str, spec: &str) -> String {
    document("KafkaTopic", key, spec)
}

fn policy(key: &str, spec: &str) -> String {
    document("KafkaTopicPolicy", key, spec)
}

fn check_with(documents: &[String], change: impl FnOnce(&mut Settings)) -> Verdicts {
    let mut settings = Settings::default();
    change(&mut settings);
    keep_fixture::keep_fixture("check", &documents.concat());
    let sources = [Source::new("a.yaml", documents.concat()).into()];
    let check = Check::new(
        &sources,
        &settings,
        SANDBOX.builtin_policy("standard").unwrap(),
    )
    .unwrap();
    for spec in check.wanted_modules() {
        let ModuleSource::Builtin(name) = &spec.source else {
            check.provide(
                &spec,
                &Err(check.config_map_module(&spec).unwrap().unwrap_err()),
            );
            continue;
        };
        let module = SANDBOX.builtin_policy(name).unwrap();
        check.provide(
            &spec,
            &Ok(LoadedModule {
                digest: module.digest().into(),
                module,
            }),
        );
    }
    check.finish()
}

fn check(documents: &[String]) -> Verdicts {
    check_with(documents, |_| {})
}

/// `verdict kafka-name` for each topic, then `line level code` for each diagnostic.
fn summary(verdicts: &Verdicts) -> Vec<String> {
    let topics = verdicts.topics.iter().map(|topic| {
        format!(
            "{} {}",
            topic.verdict.as_str(),
            topic.kafka_name.as_deref().unwrap_or("-")
        )
    });
    let diagnostics = verdicts.diagnostics.iter().map(|found| {
        format!(
            "{} {:?} {}",
            found.position.map_or(0, |at| at.line),
            found.level,
            found.code
        )
    });
    topics.chain(diagnostics).collect()
}

#[test]
fn a_slip_is_found_where_it_is_and_told_its_fix() {
    let good = topic("a/x", "partitions: 1, config: {retention.ms: 1}");
    assert_eq!(
        summary(&check(std::slice::from_ref(&good))),
        ["accepted a.x"]
    );
    for (from, to, found, advice) in [
        (
            "partitions",
            "partitons",
            "6 Error unknown-field",
            "did you mean partitions?",
        ),
        (
            "partitions",
            "segment.ms",
            "6 Error unknown-field",
            "belongs under spec.config",
        ),
        (
            "partitions",
            "zone",
            "6 Error unknown-field",
            "the fields here are topicName",
        ),
        (
            "  name:",
            "  lables: {}, name:",
            "4 Error unknown-field",
            "did you mean labels?",
        ),
        (
            "retention.ms",
            "retention_ms",
            "6 Error unknown-config",
            "did you mean retention.ms?",
        ),
        (
            "retention.ms",
            "vendor.tier",
            "6 Warning unknown-config",
            "a broker refuses",
        ),
        (
            "KafkaTopic",
            "Kafkatopics",
            "2 Error unknown-kind",
            "did you mean KafkaTopic?",
        ),
        (
            "io/v1",
            "io/v1beta1",
            "1 Error api-version",
            "kafka.strimzi.io/v1beta2",
        ),
        (
            "name: x",
            "name: My_Topic",
            "4 Error illegal-name",
            "spec.topicName",
        ),
        ("namespace: a,", "", "3 Error no-namespace", "-n NAMESPACE"),
        ("my-cluster", "yes", "5 Error invalid", "in quotes"),
        (
            "my-cluster",
            "kafka/my-cluster",
            "5 Error illegal-label",
            "strimzi.io/cluster-namespace: kafka",
        ),
        (
            "strimzi.io/cluster: my-cluster,",
            "",
            "5 Error missing-label",
            "add the label strimzi.io/cluster:",
        ),
        (
            "io/cluster:",
            "io/clutser:",
            "5 Error missing-label",
            "did you mean strimzi.io/cluster?",
        ),
        (
            "spec: {partitions: 1, config: {retention.ms: 1}}",
            "",
            "1 Error no-spec",
            "spec: {}",
        ),
    ] {
        let verdicts = check(&[good.replace(from, to)]);
        assert_eq!(summary(&verdicts)[1..], [found], "{to}");
        let shown = verdicts.diagnostics[0].render(false);
        assert!(shown.contains(advice), "{to}: {shown}");
    }
}

#[test]
fn policies_are_linted_and_validated() {
    for (policy, found) in [
        (policy("a/p", "maxPartition: 1"), "13 Error unknown-field"),
        (policy("a/p", "quota: {topic: 1}"), "13 Error unknown-field"),
        (
            policy("a/p", "allowedConfigs: [retention.mss]"),
            "13 Warning unknown-config",
        ),
        (
            policy(
                "kafka/p",
                "namespaces: ['*'], topicNamePrefix: '{namespace}-'",
            ),
            "13 Warning risky-policy",
        ),
        (policy("a/p", "maxPartitions: 0"), "13 Error invalid-policy"),
        (policy("a/p", "namespaces: [b]"), "13 Error invalid-policy"),
        (
            policy("a/p", "").replace(LABELS, ""),
            "12 Error missing-label",
        ),
        (
            policy(
                "a/p",
                "modules: [{name: m, source: 'builtin:durability', settings: {x: 1}}]",
            ),
            "13 Error invalid-policy",
        ),
        (
            policy(
                "kafka/p",
                "namespaces: [a], modules: [{name: m, source: 'configmap:m/k'}]",
            ),
            "13 Error invalid-policy",
        ),
    ] {
        let summary = summary(&check(&[topic("a/x", ""), policy.clone()]));
        assert_eq!(summary.last().unwrap(), found, "{policy}");
    }
}

#[test]
fn refusals_conflicts_and_quota_point_at_their_topics() {
    let verdicts = check(&[
        topic("a/big", "partitions: 9"),
        topic("a/one", "partitions: 1"),
        topic("a/rival", "partitions: 1, topicName: a.one"),
        topic("a/two", "partitions: 1"),
        policy(
            "ops/p",
            "namespaces: [a], maxPartitions: 4, quota: {topics: 1}",
        ),
    ]);
    let findings: Vec<_> = verdicts
        .topics
        .iter()
        .map(|topic| {
            topic
                .findings
                .first()
                .map(|finding| finding.reason.as_str())
        })
        .collect();
    assert_eq!(
        findings,
        [
            Some("PolicyViolation"),
            None,
            Some("ResourceConflict"),
            Some("QuotaExceeded")
        ]
    );
    assert_eq!(summary(&verdicts)[4], "6 Error max-partitions");
    assert!(
        verdicts.assumptions[1].contains("the operator runs in ops"),
        "{:?}",
        verdicts.assumptions
    );
}

#[test]
fn each_cluster_is_judged_apart() {
    let elsewhere = topic("a/x", "partitions: 9").replace("namespace: kafka", "namespace: other");
    let documents = [
        topic("a/x", "partitions: 9"),
        elsewhere,
        policy("a/p", "maxPartitions: 4"),
    ];
    assert_eq!(
        summary(&check(&documents)),
        [
            "refused a.x",
            "accepted a.x",
            "6 Error max-partitions",
            "10 Warning no-policy"
        ]
    );

    let chosen = check_with(&documents, |settings| {
        settings.scope.cluster_namespace = Some("other".into())
    });
    assert_eq!(
        summary(&chosen),
        [
            "ignored -",
            "accepted a.x",
            "5 Warning not-selected",
            "19 Warning not-selected"
        ]
    );
}

#[test]
fn home_has_no_prefix_and_needs_one_label() {
    let plain = topic("apps/x", "").replace(", strimzi.io/cluster-namespace: kafka", "");
    let as_strimzi = check_with(std::slice::from_ref(&plain), |settings| {
        settings.scope.strimzi_namespace = Some("apps".into())
    });
    assert_eq!(summary(&as_strimzi), ["accepted x"]);
    let kafka = "kind: Kafka\nmetadata: {namespace: apps, name: my-cluster}\n".to_owned();
    assert_eq!(summary(&check(&[plain, kafka])), ["accepted x"]);
}

#[test]
fn exported_and_older_resources_are_read_as_new_ones() {
    let exported = topic("a/x", "")
        .replace("/v1", "/v1beta2")
        .replace("namespace: a,", "uid: u,")
        .replace("---", "status: {topicName: b.x, topicId: i}");
    let verdicts = check_with(&[exported], |settings| {
        settings.namespace = Some("c".into())
    });
    assert_eq!(summary(&verdicts), ["accepted c.x"]);
}

#[test]
fn a_resource_that_is_defined_twice_is_an_error() {
    assert_eq!(
        summary(&check(&[topic("a/x", ""), topic("a/x", "")])),
        ["ignored -", "accepted a.x", "4 Error duplicate"]
    );
}

#[test]
fn checking_nothing_does_not_pass() {
    let foreign = [topic("a/x", "").replace("kafka.strimzi.io", "topics.example")];
    assert_eq!(summary(&check(&foreign)), ["0 Error no-topics"]);
    assert!(!check_with(&foreign, |settings| settings.allow_empty = true).has_errors());
    let unwatched = check_with(&[topic("a/x", "")], |settings| {
        settings.scope.watch = Some("b".into())
    });
    assert_eq!(
        summary(&unwatched),
        ["ignored -", "3 Warning not-selected", "0 Error no-topics"]
    );
}

#[test]
fn a_topic_shows_its_defaults_and_what_its_tenant_uses_of_the_quota() {
    let verdicts = check(&[
        policy(
            "kafka/teams",
            "namespaces: [a], defaults: {retention.bytes: 1024}, quota: {topics: 4, partitions: 8, bytes: 12Ki}",
        ),
        topic(
            "a/fits",
            "partitions: 6, replicas: 1, config: {retention.ms: 5}",
        ),
        topic("a/too-many", "partitions: 3, replicas: 1"),
        topic("b/unmetered", "partitions: 3"),
    ]);
    let quota = |index: usize| -> Vec<String> {
        let uses = verdicts.topics[index].quota.iter();
        uses.map(|q| format!("{} {}/{} {}%", q.dimension, q.used, q.limit, q.percent))
            .collect()
    };
    assert_eq!(verdicts.topics[0].defaulted, ["retention.bytes"]);
    assert_eq!(
        quota(0),
        ["topics 1/4 25%", "partitions 6/8 75%", "bytes 6Ki/12Ki 50%"]
    );
    assert_eq!(quota(1), quota(0));
    assert_eq!(quota(2), [""; 0]);
}
