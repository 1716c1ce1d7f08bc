//! The ACLs and quotas that users get.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use topickeeper_core::dry_run::{DryRun, Snapshot};
use topickeeper_core::index::Object;
use topickeeper_core::kafka::principal::{Principals, QuotaKey};
use topickeeper_core::object::Kind;
use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};
use topickeeper_core::topic::Options;

use crate::scene::object;
use crate::support;

/// Each line is `policy`, `topic` or `grant` with `NS/NAME {SPEC}`, `kafka NAME`, or
/// `user NS/NAME {SPEC} => VERDICT`. A user's spec may hold `rules`, each `TYPE NAME OPERATION...`.
/// The verdict has each ACL as `+` or `-`, each quota, then `!rule` or `?rule` for each finding.
/// Kafka's default for `requestPercentage` is 50. Every namespace but `prod` is admitted.
#[track_caller]
fn scene(text: &str) {
    let admit = "policy home/admit {namespaces: ['a*', 'b*', 'c*']}";
    let (mut objects, mut expected, mut kafka) = (vec![], vec![], Snapshot::default());
    kafka.principals = Arc::new(Principals {
        default_quotas: [(QuotaKey::RequestPercentage, 50.0)].into(),
        ..Principals::default()
    });
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    for (age, line) in lines.chain([admit]).enumerate() {
        let (word, rest) = line.split_once(' ').unwrap();
        let kind = match word {
            "policy" => Kind::Policy,
            "topic" => Kind::Topic,
            "grant" => Kind::Grant,
            "user" => Kind::User,
            _ => {
                kafka
                    .topics
                    .insert(rest.into(), support::live_topic(rest, 1, &[].into()));
                continue;
            }
        };
        let (key, rest) = rest.split_once(' ').unwrap();
        let (spec, verdict) = rest.split_once(" =>").unwrap_or((rest, ""));
        let mut object = object(key, spec, age);
        if kind == Kind::User {
            let rules = object["spec"]["rules"].as_array().into_iter().flatten();
            let acls: Vec<_> = rules.map(|text| rule(text.as_str().unwrap())).collect();
            object["spec"]["authorization"] = json!({"type": "simple", "acls": acls});
            expected.push(format!("{key}:{verdict}"));
        }
        objects.push(Object::from_json(kind, &object).unwrap());
    }
    let scope = Scope::new(&ScopeSettings {
        watch: Some("*".into()),
        operator_namespace: "home".into(),
        cluster: Some("main".into()),
        users: true,
        ..ScopeSettings::default()
    });
    let standard = Arc::new(support::Scripted);
    let dry_run = DryRun::new(scope.unwrap(), Options::default(), standard, objects);
    let reports = dry_run.run_access(&kafka, Timestamp::UNIX_EPOCH).users;
    let found = reports.iter().map(|(key, report)| {
        let changes = report.lines().into_iter();
        let mut words: Vec<_> = changes
            .map(|line| line.replace("add: allow ", "+").replace("add: deny ", "-"))
            .map(|line| line.replace(" on topic", "").replace(" on ", " "))
            .collect();
        let findings = report.findings.iter();
        words
            .extend(findings.map(|f| format!("{}{}", if f.refuses() { '!' } else { '?' }, f.rule)));
        format!("{key}: {}", words.join(", ")).trim().to_owned()
    });
    expected.sort();
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

fn rule(text: &str) -> Value {
    let permission = if text.starts_with("deny ") {
        "deny"
    } else {
        "allow"
    };
    let words: Vec<_> = text.trim_start_matches("deny ").split(' ').collect();
    let resource = match words[1]
        .strip_suffix('*')
        .filter(|prefix| !prefix.is_empty())
    {
        Some(prefix) => json!({"type": words[0], "name": prefix, "patternType": "prefix"}),
        None => json!({"type": words[0], "name": words[1]}),
    };
    json!({"type": permission, "resource": resource, "operations": words[2..]})
}

#[test]
fn a_rule_stays_in_the_territory() {
    scene(
        "
        user a/own {rules: [topic a.x Read, group a.g* All]} => +Read a.x, +All group a.g*
        user a/star {rules: ['topic * Read', topic a.x Write]} => +Write a.x, !legal-rule
        user a/short {rules: [topic a* Read]} => !territory
        user a/folded {rules: [topic a_x Read]} => !territory
        user a/ids {rules: [group b.g Read, transactionalId b.t Write]} => !territory, !territory
        user a/denies {rules: [deny topic a.x All, deny topic b.x All]} => -All a.x, !territory
        user a/admin {rules: [topic a.x Read Create, topic a.y All]} => +Read a.x, !operation, !operation
        user a/cluster {rules: [cluster x IdempotentWrite Alter]} => +IdempotentWrite cluster, !operation
        user prod/app {rules: [topic prod.x Read]} => !not-admitted
        policy home/b {namespaces: [b], users: {topicAdmin: true}, ownedTopics: [old, 'db.*']}
        user b/admin {rules: [topic b.x Create Delete Alter]} => +Create b.x, +Delete b.x, !operation
        user b/owned {rules: [topic old Read, topic db.* Read, topic old* Read]} => +Read db.*, +Read old, !territory
        ",
    );
}

#[test]
fn a_prefix_is_kept_out_of_what_is_somebody_elses_inside_it() {
    scene(
        "
        policy home/b {namespaces: [b], topicNamePrefix: a.eu., ownedTopics: [a.moved]}
        policy home/a {namespaces: [a], reservedPrefixes: [a.sys.], ownedTopics: [a.eu.kept]}
        topic home/held {pin: a.held}
        topic home/asked {topicName: a.asked}
        topic a/own {pin: a.own}
        user a/all {rules: [topic a.* Read]} => -All a.asked, -All a.eu.*, -All a.held, -All a.moved, -All a.sys.*, +Read a.*
        user a/groups {rules: [group a.* Read]} => -All group a.eu.*, -All group a.moved, -All group a.sys.*, +Read group a.*
        user a/exact {rules: [topic a.held Read, topic a.moved Read, topic a.eu.kept Read]} => +Read a.eu.kept, !territory, !territory
        user a/both {rules: [topic a.e* Read, topic a.eu.kept Read]} => -All a.eu.*, +Read a.e*, +Read a.eu.kept, !shadowed
        user b/all {rules: [topic a.eu.* Read]} => -All a.eu.kept, +Read a.eu.*
        ",
    );
    scene(
        "
        policy home/bare {namespaces: [a], topicNamePrefix: ''}
        user b/app {} =>
        user a/app {rules: [topic __c* Read, topic b* Read]} => -All __cluster_metadata, -All __consumer_offsets, -All b.*, +Read __c*, +Read b*
        ",
    );
}

#[test]
fn a_topic_that_a_template_could_give_to_an_unseen_namespace_is_reached_only_by_its_holder() {
    scene(
        "
        policy home/dashes {namespaces: ['a*'], topicNamePrefix: '{namespace}-'}
        kafka a-orders
        kafka a-eu-orders
        kafka a-us-orders
        topic a/mine {pin: a-us-orders}
        user a/app {rules: [topic a-* Read]} => -All a-eu-orders, +Read a-*
        ",
    );
}

#[test]
fn a_grant_gives_what_it_names_and_its_owner_has() {
    scene(
        "
        policy home/c {namespaces: [c], ownedTopics: [a.pub.moved]}
        grant a/g {topics: [a.x, 'a.pub.*', c.y], namespaces: [b]}
        grant b/onward {topics: [a.x], namespaces: [c]}
        grant prod/g {topics: ['prod.*'], namespaces: [b]}
        grant home/g {topics: [legacy, a.y], namespaces: [b], operations: [Write]}
        grant c/back {topics: [a.pub.moved], namespaces: [a]}
        user b/exact {rules: [topic a.x Read Write, topic c.y Read]} => +Read a.x, !operation, !territory
        user b/prefix {rules: [topic a.pub.* Read, topic a.* Read]} => -All a.pub.moved, +Read a.pub.*, !territory
        user b/others {rules: [topic prod.x Read, group a.x Read]} => !territory, !territory
        user b/home {rules: [topic legacy Write, topic a.y Write]} => +Write legacy, !territory
        user c/onward {rules: [topic a.x Read]} => !territory
        user a/back {rules: [topic a.* Read Write]} => -Write a.pub.moved, +Read a.*, +Write a.*
        ",
    );
}

#[test]
fn the_platform_limits_logins_quotas_and_numbers() {
    scene(
        "
        policy home/a {namespaces: [a], users: {max: 3, authentication: [tls, none], quotas: {producerByteRate: 10}}}
        user a/first {quotas: {producerByteRate: 5}} => set producerByteRate to 5
        user a/second {quotas: {producerByteRate: 11, consumerByteRate: 0}} => set producerByteRate to 10, !user-quota, !user-quota
        user a/third {authentication: {type: scram-sha-512}} => !authentication
        user a/fourth {} => !max-users
        policy home/b {namespaces: [b], mode: Audit, users: {max: 0, authentication: [tls], quotas: {producerByteRate: 10}}}
        user b/audited {quotas: {producerByteRate: 11}} => set producerByteRate to 11, ?authentication, ?max-users, ?user-quota
        user b/external {authentication: {type: tls-external}} => !authentication
        user c/above {quotas: {requestPercentage: 51}} => !user-quota
        user c/below {quotas: {requestPercentage: 50}} => set requestPercentage to 50
        policy c/own {users: {topicAdmin: true}}
        user c/admin {rules: [topic c.x Create]} => !operation
        user c/a-name-that-is-just-too-long-for-the-subject-of-any-certificate {authentication: {type: tls}} => !legal-name
        ",
    );
}
