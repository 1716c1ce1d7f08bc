//! What a KafkaTenant says, when it is written, and that its rules are the operator's own.

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};
use topickeeper_core::dry_run::{DryRun, Snapshot};
use topickeeper_core::index::Object;
use topickeeper_core::kafka::{ListedTopic, Sizes};
use topickeeper_core::object::Kind;
use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};
use topickeeper_core::tenant::{Survey, TenantWrite};
use topickeeper_core::topic::Options;

use crate::support;

fn object(kind: Kind, namespace: &str, name: &str, spec: &str) -> Object {
    let spec: Value = serde_saphyr::from_str(spec).unwrap();
    let metadata = json!({"namespace": namespace, "name": name});
    Object::from_json(kind, &json!({"metadata": metadata, "spec": spec})).unwrap()
}

fn dry_run(settings: &ScopeSettings, objects: Vec<Object>) -> DryRun {
    let (scope, standard) = (Scope::new(settings).unwrap(), Arc::new(support::Scripted));
    DryRun::new(scope, Options::default(), standard, objects)
}

/// An operator that watches `*`, with these platform policies and KafkaTopics in `team`.
fn operator(policies: &[&str], topics: &[Object]) -> DryRun {
    let settings = ScopeSettings {
        watch: Some("*".into()),
        operator_namespace: "home".into(),
        ..ScopeSettings::default()
    };
    let policy = |(n, spec): (usize, &&str)| object(Kind::Policy, "home", &format!("p{n}"), spec);
    let policies = policies.iter().enumerate().map(policy);
    dry_run(&settings, policies.chain(topics.iter().cloned()).collect())
}

/// Makes the write that is due, and gives the KafkaTenant if there was one.
fn write(operator: &DryRun) -> Option<Object> {
    let (_, write) = operator
        .index()
        .tenant_writes(Timestamp::UNIX_EPOCH)
        .pop()?;
    let (TenantWrite::Create(_, status) | TenantWrite::Status(_, status)) = write else {
        panic!("{write:?}")
    };
    let stored = json!({"metadata": {"namespace": "team", "name": "kafka"}, "status": status});
    let tenant = Object::from_json(Kind::Tenant, &stored).unwrap();
    operator.index().seen(tenant.clone());
    Some(tenant)
}

fn status(tenant: Option<Object>) -> Value {
    match tenant {
        Some(Object::Tenant(tenant)) => json!(tenant.status),
        _ => Value::Null,
    }
}

fn survey(operator: &DryRun, minute: i64, topics: &[(String, u64)]) {
    let mut sizes = Sizes::default();
    let listed = topics.iter().map(|(name, bytes)| {
        sizes.add(name, 0, *bytes);
        ListedTopic {
            name: name.clone(),
            partitions: 1,
            replicas: 1,
        }
    });
    let (listed, taken): (Vec<_>, _) = (
        listed.collect(),
        Timestamp::from_second(60 * minute).unwrap(),
    );
    operator
        .index()
        .surveyed(Survey::new(taken, listed, Some(&sizes)));
}

#[test]
fn its_rules_give_the_operators_verdicts_and_name_no_rival() {
    let names = ["team.a", "team.sys.a", "pay.a", "old", "db.a", "rival.a"];
    let named = names.map(|name| {
        object(
            Kind::Topic,
            "team",
            name,
            &format!("{{topicName: {name}, partitions: 3}}"),
        )
    });
    let topics = [&named[..], &[object(Kind::Topic, "team", "plain", "{}")]].concat();
    let mut kafka = Snapshot {
        defaults: support::broker(),
        ..Snapshot::default()
    };
    kafka
        .topics
        .insert("team.a".into(), support::live_topic("id", 3, &[].into()));
    let verdicts = |run: &DryRun| {
        let reports = run.run(&kafka, Timestamp::UNIX_EPOCH).into_iter();
        let verdicts = reports.map(|(key, r)| (key, r.kafka_name, r.state, r.findings, r.changes));
        verdicts.collect::<Vec<_>>()
    };
    for policies in [
        &[][..],
        &["{namespaces: ['*'], maxPartitions: 2, defaults: {segment.ms: 5}}"],
        &[
            "{namespaces: ['*', 'te*', rival], maxPartitions: 2}",
            "{namespaces: ['t*'], maxPartitions: 9}",
        ],
        &[
            "{namespaces: ['te*'], maxPartitions: 2}",
            "{namespaces: ['*am'], maxPartitions: 9}",
        ],
        &["{namespaces: [team], maxPartitions: 2, mode: Audit, quota: {topics: 2}}"],
        &["{namespaces: [rival], reservedPrefixes: [team.sys., rival.x]}"],
        &["{namespaces: [rival], topicNamePrefix: team}"],
        &["{namespaces: [team], ownedTopics: [old, 'db.*'], quota: {partitions: 7}}"],
        &[
            "{namespaces: ['t*', rival], topicNamePrefix: pay.}",
            "{namespaces: [rival], ownedTopics: [old]}",
        ],
        &[
            "{namespaces: ['t*', rival], maxPartitions: 2, exceptions: [{topics: ['te*', rival.a], rules: [scripted], reason: old}]}",
        ],
    ] {
        let operator = operator(policies, &topics);
        let Some(Object::Tenant(tenant)) = write(&operator) else {
            panic!("{policies:?}")
        };
        assert!(
            !json!(tenant.status).to_string().contains("rival"),
            "{policies:?}"
        );
        let excerpts = tenant
            .platform_policies()
            .unwrap()
            .into_iter()
            .map(Object::from);
        let own = dry_run(
            &tenant.selection(),
            excerpts.chain(topics.iter().cloned()).collect(),
        );
        assert_eq!(verdicts(&own), verdicts(&operator), "{policies:?}");
    }
}

#[test]
fn a_size_is_written_when_it_has_moved_by_a_tenth_or_for_an_hour() {
    let operator = operator(&[], &[object(Kind::Topic, "team", "a", "{}")]);
    for (minute, size, is_written) in [
        (0, 100, true),
        (1, 110, false),
        (2, 111, true),
        (61, 112, false),
        (62, 112, true),
        (500, 112, false),
    ] {
        survey(&operator, minute, &[("team.a".into(), size)]);
        let written = &status(write(&operator))["usage"]["sizeBytes"];
        assert_eq!(written.as_u64(), is_written.then_some(size), "{minute}");
    }
}

#[test]
fn names_go_only_to_a_namespace_that_is_admitted_and_a_long_list_is_cut() {
    let topics: Vec<_> = (0..5000).map(|n| (format!("team.t{n}"), 1)).collect();
    let reported = |policy| {
        let operator = operator(&[policy], &[object(Kind::Topic, "team", "a", "{}")]);
        survey(&operator, 0, &topics);
        let status = status(write(&operator));
        assert_eq!(write(&operator), None);
        assert_eq!(status["usage"]["sizeBytes"], 5000);
        status
    };
    assert_eq!(
        reported("{namespaces: ['*']}")["usage"]["byTopic"],
        Value::Null
    );
    let admitted = reported("{namespaces: [team]}");
    assert_eq!(admitted["truncated"], json!(["usage.byTopic"]));
    assert!((120_000..140_000).contains(&admitted.to_string().len()));
}
