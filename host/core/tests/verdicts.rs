//! Policies, topics and a Kafka in; names, findings and changes out.

mod support;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value;
use topickeeper_core::forecast::{Forecast, Snapshot};
use topickeeper_core::options::Options;
use topickeeper_core::plan::Change;
use topickeeper_core::policy::Policy;
use topickeeper_core::reconcile::Report;
use topickeeper_core::resource::Topic;
use topickeeper_core::scope::{Scope, ScopeSettings};

/// Runs a scene for an operator in `home` that watches `*`. Each line is one of
///
/// - `policy NS/NAME {SPEC}`
/// - `kafka NAME {CONFIG}`, a topic of 2 partitions whose id is its name
/// - `topic NS/NAME {SPEC} => VERDICT`, where the spec may hold `pin` and `hint`
/// - `invalid NS/NAME TEXT`, a policy that must be invalid for this cause
///
/// Earlier topics are older. No other policy may be invalid.
#[track_caller]
fn scene(text: &str) {
    let (mut topics, mut policies, mut verdicts, mut invalid) = (vec![], vec![], vec![], vec![]);
    let mut kafka = Snapshot {
        defaults: support::broker(),
        ..Snapshot::default()
    };
    for (age, line) in text
        .lines()
        .map(str::trim)
        .filter(|l| !l.is_empty())
        .enumerate()
    {
        let [kind, key, rest] = Vec::from_iter(line.splitn(3, ' '))[..] else {
            panic!("{line}")
        };
        let (spec, verdict) = rest.split_once(" => ").unwrap_or((rest, ""));
        match kind {
            "policy" => policies.push(Policy::from_json(&object(key, spec, age)).unwrap()),
            "topic" => {
                topics.push(Topic::from_json(&object(key, spec, age)).unwrap());
                verdicts.push(format!("{key} {verdict}"));
            }
            "kafka" => {
                let config = serde_saphyr::from_str(spec).unwrap();
                kafka
                    .topics
                    .insert(key.into(), support::live_topic(key, 2, &config));
            }
            "invalid" => invalid.push((key, rest)),
            _ => panic!("{line}"),
        }
    }
    let scope = Scope::new(&ScopeSettings {
        watch: Some("*".into()),
        operator_namespace: "home".into(),
        trust_namespace_policies: text.contains("trusted"),
        ..ScopeSettings::default()
    });
    let standard = Arc::new(support::Scripted);
    let forecast = Forecast::new(
        scope.unwrap(),
        Options::default(),
        standard,
        topics.clone(),
        policies,
    );
    for spec in forecast.wanted_modules() {
        forecast.provide(&spec, Ok(support::loaded()));
    }
    let reports = forecast.run(&kafka, Timestamp::UNIX_EPOCH);
    let found = topics
        .iter()
        .map(|t| format!("{} {}", t.key(), verdict(&reports[&t.key()])));
    assert_eq!(Vec::from_iter(found), verdicts);

    let faults = forecast.ledger().policy_faults();
    assert_eq!(faults.len(), invalid.len(), "{faults:#?}");
    for ((policy, faults), (key, cause)) in faults.iter().zip(invalid) {
        let named = faults
            .iter()
            .any(|fault| fault.problem.to_string().contains(cause));
        assert!(
            policy.to_string() == key && named,
            "{key} for {cause}: {faults:#?}"
        );
    }
}

fn object(key: &str, spec: &str, age: usize) -> Value {
    let (namespace, name) = key.split_once('/').unwrap();
    let spec: Value = serde_saphyr::from_str(spec).unwrap();
    let hint = spec
        .get("hint")
        .map(|hint| serde_json::json!({"topickeeper/topic-name": hint}));
    serde_json::json!({
        "metadata": {
            "namespace": namespace, "name": name, "annotations": hint,
            "creationTimestamp": Timestamp::from_second(age as i64).unwrap(),
        },
        "status": {"topicName": spec["pin"], "topicId": spec["pin"]},
        "spec": spec,
    })
}

/// Changes, then findings: `!rule` refuses and `?rule` warns. With neither, the bound name.
fn verdict(report: &Report) -> String {
    let mut words = Vec::new();
    for change in &report.changes {
        match change {
            Change::Create(new) => {
                words.push(format!(
                    "create {} x{}",
                    new.name,
                    new.partitions.unwrap_or(0)
                ));
                words.extend(
                    new.config
                        .iter()
                        .map(|(key, value)| format!("{key}={value}")),
                );
            }
            Change::Configure { config, .. } => {
                let value = |value: &Option<String>| value.clone().unwrap_or("unset".into());
                words.extend(
                    config
                        .iter()
                        .map(|(key, new)| format!("{key}={}", value(new))),
                );
            }
            Change::AddPartitions { total, .. } => words.push(format!("grow x{total}")),
            other => panic!("{other:?}"),
        }
    }
    let findings = report.findings.iter();
    words.extend(findings.map(|f| format!("{}{}", if f.refuses() { '!' } else { '?' }, f.rule)));
    if words.is_empty() {
        words.push(format!("keep {}", report.kafka_name.as_deref().unwrap()));
    }
    words.join(" ")
}

#[test]
fn home_is_free_and_a_tenant_stays_inside_its_prefix() {
    scene(
        "topic home/orders {} => create orders x0
         topic home/loose {topicName: b.loose} => create b.loose x0
         topic a/orders {} => create a.orders x1
         topic a/a.twice {} => create a.twice x1
         topic a/other {topicName: b.orders} => !territory
         topic a/bare {topicName: orders} => !territory
         topic a/folded {topicName: a_x} => !territory
         topic a/spaced {topicName: 'a.b c'} => !legal-name
         topic a/offsets {topicName: __consumer_offsets} => !internal-topic
         topic home/offsets {topicName: ..consumer.offsets} => !internal-topic",
    );
}

#[test]
fn the_host_checks_what_a_module_returns() {
    scene(
        "policy home/a {namespaces: [a], modules: [{name: m, source: 'file:m', settings: {name: 'b.{name}'}}]}
         policy home/b {namespaces: [b], modules: [{name: m, source: 'file:m', settings: {name: 'b.p.{name}'}}]}
         policy b/own {modules: [{name: m, source: 'builtin:m', settings: {name: 'b.own.{name}'}}]}
         topic a/x {} => !territory
         topic b/x {} => create b.p.x x1
         topic b/exact {topicName: b.exact} => create b.exact x1",
    );
}

#[test]
fn the_longer_territory_owns_a_name_and_defaults_yield_to_given_prefixes() {
    scene(
        "policy home/outer {namespaces: [outer], topicNamePrefix: pay., reservedPrefixes: [mm2., pay.sys]}
         policy home/inner {namespaces: [inner, twin], topicNamePrefix: pay.cards.}
         policy home/wide {namespaces: [wide], topicNamePrefix: team-}
         policy home/legacy {namespaces: [legacy], topicNamePrefix: ''}
         topic outer/x {} => create pay.x x1
         topic outer/cards.x {} => !territory
         topic outer/y {topicName: pay.cards_x} => !territory
         topic outer/system {} => !reserved-prefix
         topic inner/x {} => create pay.cards.x x1
         topic twin/x {} => !conflict
         topic pay/x {} => !territory
         topic team-a/x {} => !territory
         topic mm2/x {} => !territory
         topic plain/x {} => create plain.x x1
         topic legacy/x {} => create x x1
         topic legacy/plain.y {} => !territory
         topic legacy/mm2.x {} => !reserved-prefix",
    );
}

#[test]
fn a_template_that_nests_never_lets_a_tenant_adopt_what_could_be_anothers() {
    scene(
        "policy home/all {namespaces: ['*'], topicNamePrefix: '{namespace}-'}
         kafka team-gone-orders {}
         kafka team-own {}
         topic team-a/x {} => create team-a-x x1
         topic team/a-y {} => !territory
         topic team/gone-orders {} => !territory
         topic team/own {} => keep team-own
         topic team/new-orders {} => create team-new-orders x1",
    );
    scene(
        "policy home/teams {namespaces: ['team-*'], topicNamePrefix: 'prod-{namespace}.'}
         kafka prod-team-unseen.orders {}
         topic prod-team-unseen/orders {} => !territory",
    );
}

#[test]
fn the_most_specific_policy_wins_each_field_and_a_tie_holds_its_namespaces() {
    scene(
        "policy home/all {namespaces: ['*'], maxPartitions: 2, defaults: {a: 1, b: 1}}
         policy home/teams {namespaces: ['team-*'], maxPartitions: 4, defaults: {b: 2}}
         policy home/one {namespaces: [team-1], defaultPartitions: 3}
         policy home/tie-l {namespaces: ['x-*'], maxPartitions: 5}
         policy home/tie-r {namespaces: ['*-y'], maxPartitions: 6}
         invalid home/tie-l home/tie-r is as specific
         invalid home/tie-r spec.maxPartitions
         topic other/x {partitions: 3} => !scripted
         topic team-1/x {} => create team-1.x x3 a=1 b=2
         topic team-2/x {config: {b: 9}} => create team-2.x x1 a=1 b=9
         topic home/x {partitions: 9} => create x x9
         topic x-z/x {partitions: 5} => create x-z.x x5 a=1 b=1
         topic x-y/x {} => !invalid-policy !invalid-policy",
    );
}

#[test]
fn a_namespace_policy_can_only_narrow() {
    let platform = "policy home/all {namespaces: ['*'], maxPartitions: 4, maxReplicas: 2, allowedConfigs: [a], \
                    quota: {bytes: 1Gi}, deletion: Retain, deletionDelay: 1h}";
    for (spec, cause) in [
        (
            "topicNamePrefix: b.",
            r#"{"namespaces":["a"],"topicNamePrefix":"b."}"#,
        ),
        ("topicNamePrefix: a", "does not start with"),
        ("topicNamePrefix: ''", "does not start with"),
        ("maxPartitions: 5", "5 is above the platform's 4"),
        ("maxReplicas: 3", "3 is above the platform's 2"),
        ("allowedConfigs: [a, b]", r#"does not allow "b""#),
        ("quota: {bytes: 2Gi}", r#""quota":{"bytes":"2Gi"}"#),
        ("deletion: Delete", "the platform says Retain"),
        ("deletionDelay: 5m", "shorter than the platform's 1h"),
        ("allowShorterRetention: true", "spec.allowShorterRetention"),
        ("namespaces: [b]", "only its own namespace"),
        ("reservedPrefixes: [b.]", "cannot reserve"),
        (
            "modules: [{name: m, source: 'file:m.wasm'}]",
            "not a built-in",
        ),
        (
            "modules: [{name: m, source: 'builtin:m', settings: {bad: 1}}]",
            "bad is no setting",
        ),
        ("maxPartitions: many", "spec.maxPartitions: invalid type"),
    ] {
        scene(&format!(
            "{platform}
             policy a/own {{{spec}}}
             invalid a/own {cause}
             topic a/x {{}} => !invalid-policy
             topic b/x {{config: {{retention.bytes: 1}}}} => create b.x x1 retention.bytes=1"
        ));
    }
}

#[test]
fn namespace_policies_combine_to_the_strictest_and_count_as_the_platforms_when_believed() {
    scene(
        "policy a/one {topicNamePrefix: a.v., maxPartitions: 3}
         policy a/two {topicNamePrefix: a.v.2., maxPartitions: 2}
         topic a/x {partitions: 2} => create a.v.2.x x2
         topic a/y {partitions: 3} => !scripted",
    );
    scene(
        "policy a/trusted {topicNamePrefix: b.}
         topic a/x {} => create b.x x1
         topic b/y {} => !territory",
    );
}

#[test]
fn audit_softens_only_its_own_policys_refusals() {
    scene(
        "policy home/all {namespaces: ['*'], maxPartitions: 1, quota: {topics: 0}, mode: Audit}
         policy b/own {maxPartitions: 2}
         topic a/x {partitions: 3} => create a.x x3 ?scripted ?quota-topics
         topic a/y {topicName: b.y} => !territory
         topic b/x {partitions: 3} => ?scripted !scripted",
    );
}

#[test]
fn the_holder_keeps_a_name_and_otherwise_the_oldest_wins() {
    scene(
        "kafka a.held {}
         topic a/older {topicName: a.held} => !conflict
         topic a/holder {topicName: a.held, pin: a.held} => keep a.held
         topic a/z {topicName: a.p.q} => create a.p.q x1
         topic a/b {topicName: a.p_q} => !conflict
         topic b/thief {topicName: a.mine} => !territory
         topic b/pinned-elsewhere {pin: a.mine} => !territory
         topic a/mine {} => create a.mine x1",
    );
}

#[test]
fn a_pin_outlives_its_prefix_and_a_hint_is_checked() {
    scene(
        "policy home/b {namespaces: [b], topicNamePrefix: taken.}
         kafka old.x {}
         kafka taken.x {}
         kafka a.v1.restored {}
         topic a/x {pin: old.x, partitions: 3} => grow x3
         topic a/lost {pin: old.gone} => !territory
         topic a/frozen {pin: taken.x, partitions: 3} => !territory
         topic a/renamed {pin: old.y, topicName: a.y} => !rename
         topic a/restored {hint: a.v1.restored} => keep a.v1.restored
         topic a/forged {hint: taken.x} => !territory
         topic a/stale {hint: a.absent} => create a.stale x1",
    );
}

#[test]
fn on_a_running_topic_a_refusal_stops_only_its_own_field() {
    scene(
        "policy a/own {maxPartitions: 1}
         policy b/own {modules: [{name: m, source: 'builtin:m', settings: {trap: 1}}]}
         kafka a.calm {}
         kafka a.grows {}
         kafka a.unowned {}
         kafka b.calm {k: from-a-default}
         kafka b.edited {}
         topic a/calm {pin: a.calm, config: {k: 1}} => k=1 ?scripted
         topic a/grows {pin: a.grows, partitions: 3, config: {k: 1}} => k=1 !scripted
         topic a/unowned {} => !scripted
         topic b/calm {pin: b.calm} => ?module-failed
         topic b/edited {pin: b.edited, config: {k: 1}} => ?module-failed !module-failed",
    );
}

#[test]
fn only_a_written_value_shortens_retention() {
    scene(
        "policy home/b {namespaces: [b], defaults: {retention.ms: 5, cleanup.policy: compact}}
         policy home/c {namespaces: [c], allowShorterRetention: true}
         kafka a.dropped {retention.ms: '-1', segment.ms: '9'}
         kafka a.written {retention.ms: '-1'}
         kafka a.longer {retention.ms: '5', retention.bytes: '5'}
         kafka b.defaults {}
         kafka c.allowed {retention.ms: '-1'}
         kafka exempt {retention.ms: '-1', leader.replication.throttled.replicas: '0:1'}
         topic a/dropped {} => segment.ms=unset ?retention
         topic a/written {config: {retention.ms: 1}} => retention.ms=1
         topic a/longer {} => retention.bytes=unset retention.ms=unset
         topic b/defaults {} => ?retention ?retention
         topic c/allowed {} => retention.ms=unset
         topic home/exempt {} => retention.ms=unset
         kafka once-governed {retention.ms: '-1'}
         topic home/once-governed {hint: once-governed} => ?retention",
    );
}

#[test]
fn quota_counts_the_whole_territory_and_lets_in_by_age() {
    scene(
        "policy home/shared {namespaces: [a, b], topicNamePrefix: s., quota: {partitions: 7}}
         policy home/inner {namespaces: [inner], topicNamePrefix: s.in.}
         kafka s.unowned {}
         kafka s.in.not-ours {}
         topic b/z {partitions: 3} => create s.z x3
         topic a/big {partitions: 3} => !quota-partitions
         topic a/small {partitions: 2} => create s.small x2
         topic a/late {partitions: 1} => !quota-partitions
         policy s/own {quota: {topics: 1}}
         topic s/shut {pin: elsewhere, partitions: 3} => !territory",
    );
    scene(
        "policy home/all {namespaces: ['*'], quota: {topics: 0}}
         policy home/a {namespaces: [a, b], quota: {topics: 9, bytes: 100}}
         kafka b.endless {}
         kafka out.old {}
         kafka out.own {}
         topic a/endless {} => !quota-bytes
         topic a/fits {partitions: 2, config: {retention.bytes: 50}} => create a.fits x2 retention.bytes=50
         topic a/over {config: {retention.bytes: 1}} => !quota-bytes
         topic b/new {config: {retention.bytes: 1}} => !quota-bytes
         topic out/new {} => !quota-topics
         topic out/old {} => !quota-topics
         topic out/own {pin: out.own, config: {k: 1}} => k=1",
    );
}
