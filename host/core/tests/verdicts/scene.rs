//! A small language for tables of verdicts.

use std::sync::Arc;

use crate::support;
use jiff::Timestamp;
use serde_json::{Map, Value, json};
use topickeeper_core::dry_run::{DryRun, Snapshot};
use topickeeper_core::index::Object;
use topickeeper_core::object::Kind;
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};
use topickeeper_core::topic::{Binding, Change, Options, Report, State, Topic};

/// Runs a scene for an operator in `home` that watches `*`. Each line is one of
///
/// - `policy NS/NAME {SPEC}`
/// - `kafka NAME {CONFIG}`, a topic of 2 partitions with records, whose id is its name
/// - `empty NAME {CONFIG}`, one that never held a record
/// - `size NAME BYTES`, what each partition of a topic holds. Without any, Kafka hides sizes
/// - `replicas NAME [COUNT, COUNT]`, the replicas of such a topic's partitions
/// - `topic NS/NAME {SPEC} => VERDICT`
/// - `trash NS/NAME TOPIC`, the entry that a resource left for its topic
/// - `invalid NS/NAME TEXT`, a policy that must be invalid for this cause
/// - `warned NS/NAME TEXT`, a policy with this warning, or with `-` for none
///
/// A spec may also hold `pin`, `id`, `hint`, `confirm`, `managed`, `deleted` and `unlabelled`.
/// With the word `followed` anywhere, the run goes on past deletions, and with `cruising` the
/// operator has Cruise Control.
/// Earlier topics are older. No other policy may be invalid. Every namespace but `prod` is admitted.
#[track_caller]
pub fn scene(text: &str) {
    let (mut topics, mut policies, mut verdicts, mut invalid) = (vec![], vec![], vec![], vec![]);
    let mut trash = Vec::new();
    let mut warned = Vec::new();
    let mut kafka = Snapshot {
        defaults: support::broker(),
        brokers: Some(3),
        ..Snapshot::default()
    };
    for (age, line) in text
        .lines()
        .map(str::trim)
        .filter(|l| !l.is_empty())
        .enumerate()
    {
        let [kind, key, rest] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let (spec, verdict) = rest.split_once(" => ").unwrap_or((rest, ""));
        match kind {
            "policy" => policies.push(Policy::from_json(&object(key, spec, age)).unwrap()),
            "topic" => {
                topics.push(Topic::from_json(&object(key, spec, age)).unwrap());
                verdicts.push(format!("{key} {verdict}"));
            }
            "kafka" | "empty" => {
                kafka
                    .never_written
                    .extend((kind == "empty").then(|| key.to_owned()));
                let config = serde_saphyr::from_str(spec).unwrap();
                kafka
                    .topics
                    .insert(key.into(), support::live_topic(key, 2, &config));
            }
            "size" => {
                let sizes = Arc::make_mut(kafka.sizes.get_or_insert_default());
                (0..2).for_each(|partition| sizes.add(key, partition, rest.parse().unwrap()));
            }
            "replicas" => {
                let counts: Vec<u32> = serde_saphyr::from_str(spec).unwrap();
                let partitions = &mut kafka.topics.get_mut(key).unwrap().partitions;
                (partitions.iter_mut().zip(counts)).for_each(|(p, count)| p.replicas = count);
            }
            "trash" => {
                let spec = json!({
                    "topicName": rest, "topicId": rest, "clusterId": "", "resourceUid": "earlier",
                    "deletedAt": Timestamp::UNIX_EPOCH, "delay": "72h", "manifest": object(key, "{}", 0),
                });
                let entry = json!({"metadata": {"namespace": "home", "name": rest}, "spec": spec});
                trash.push(Object::from_json(Kind::DeletedTopic, &entry).unwrap());
            }
            "warned" => warned.push((key, rest)),
            "invalid" => invalid.push((key, rest)),
            _ => panic!("{line}"),
        }
    }
    let admit = object(
        "home/admit",
        "{namespaces: ['a*', 'b*', 'c*', 'team*', 'out*']}",
        0,
    );
    policies.push(Policy::from_json(&admit).unwrap());
    let scope = Scope::new(&ScopeSettings {
        watch: Some("*".into()),
        operator_namespace: "home".into(),
        cluster: Some("main".into()),
        trust_namespace_policies: text.contains("trusted"),
        ..ScopeSettings::default()
    });
    let standard = Arc::new(support::Scripted);
    let dry_run = DryRun::new(
        scope.unwrap(),
        Options {
            follows_deletions: text.contains("followed"),
            cruise_control: text.contains("cruising"),
            ..Options::default()
        },
        standard,
        topics
            .iter()
            .cloned()
            .map(Object::from)
            .chain(policies.into_iter().map(Object::from))
            .chain(trash),
    );
    for spec in dry_run.wanted_modules() {
        dry_run.provide(&spec, Ok(support::loaded()));
    }
    let reports = dry_run.run(&kafka, Timestamp::UNIX_EPOCH);
    let found = topics.iter().map(|t| {
        format!(
            "{} {}",
            t.key(),
            reports.get(&t.key()).map_or("ignored".into(), verdict)
        )
    });
    assert_eq!(found.collect::<Vec<_>>(), verdicts);

    for (key, text) in warned {
        let index = dry_run.index();
        let policy = index
            .tenancy()
            .policies()
            .find(|p| p.key().to_string() == key);
        match &index.tenancy().policy_warnings(policy.unwrap())[..] {
            [] => assert_eq!(text, "-", "{key}"),
            [one] if text != "-" && one.message.contains(text) => {}
            warnings => panic!("{key}: {warnings:?}"),
        }
    }
    let faults = dry_run.index().tenancy().policy_faults();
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

pub fn object(key: &str, spec: &str, age: usize) -> Value {
    let (namespace, name) = key.split_once('/').unwrap();
    let spec: Value = serde_saphyr::from_str(spec).unwrap();
    let annotations = [
        ("hint", "topickeeper/topic-name"),
        ("confirm", "topickeeper/confirm"),
        ("managed", "strimzi.io/managed"),
    ];
    let annotation = |(word, key): &(&str, &str)| Some((key.to_string(), spec.get(word)?.clone()));
    let annotations: Map<_, _> = annotations.iter().filter_map(annotation).collect();
    let mut labels = json!({"strimzi.io/cluster": "main"});
    if spec.get("unlabelled").is_none() {
        labels["strimzi.io/cluster-namespace"] = json!("home");
    }
    let created = Timestamp::from_second(age as i64).unwrap();
    json!({
        "metadata": {
            "namespace": namespace, "name": name, "annotations": annotations, "labels": labels,
            "creationTimestamp": created,
            "deletionTimestamp": spec.get("deleted").map(|_| Timestamp::UNIX_EPOCH),
            "finalizers": spec.get("deleted").map(|_| ["strimzi.io/topic-operator"]),
        },
        "status": {"topicName": spec["pin"], "topicId": spec.get("id").unwrap_or(&spec["pin"])},
        "spec": spec,
    })
}

/// Changes, then findings: `!rule` refuses and `?rule` warns. With neither, the bound name.
fn verdict(report: &Report) -> String {
    let mut words = Vec::new();
    if report.binding == Some(Binding::Restored) {
        words.push(format!("restore {}", report.kafka_name.as_deref().unwrap()));
    }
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
            Change::Delete { topic } => words.push(format!("delete {topic}")),
            Change::SetReplicas { replicas, .. } => words.push(format!("replicas x{replicas}")),
        }
    }
    match report.state {
        State::Kept(why) => words.push(format!("kept {why:?}")),
        State::Unmanaged => words.push("unmanaged".into()),
        State::Trashed(Some(due)) => words.push(format!("trash {}h", due.as_second() / 3600)),
        _ => {}
    }
    let findings = report.findings.iter();
    words.extend(findings.map(|f| format!("{}{}", if f.refuses() { '!' } else { '?' }, f.rule)));
    if words.is_empty() {
        words.push(format!("keep {}", report.kafka_name.as_deref().unwrap()));
    }
    words.join(" ")
}
