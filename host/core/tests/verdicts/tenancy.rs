//! Names, territories, policies and quotas.

use crate::scene::scene;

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
         topic c/thief {topicName: a.mine} => !territory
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
         topic c/forged {hint: taken.x} => !territory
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

#[test]
fn a_tenant_gets_a_thousand_partitions_unless_the_platform_says_otherwise() {
    scene(
        "policy home/b {namespaces: [b], maxPartitions: 2000}
         policy home/c {namespaces: [c], maxPartitions: 5, mode: Audit}
         policy team/own {maxPartitions: 5000}
         kafka a.running {}
         topic a/most {partitions: 1000} => create a.most x1000
         topic a/over {partitions: 1001} => !max-partitions
         topic a/running {pin: a.running, partitions: 1001, config: {k: 1}} => k=1 !max-partitions
         topic b/raised {partitions: 2000} => create b.raised x2000
         topic c/audited {partitions: 1001} => !max-partitions ?scripted
         topic team/own {partitions: 1001} => !max-partitions
         topic home/free {partitions: 1001} => create free x1001",
    );
}
