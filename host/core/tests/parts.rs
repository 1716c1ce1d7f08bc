//! Judging topics in parts gives what judging them together does.

mod support;

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use jiff::Timestamp;
use serde_json::{Value, json};
use topickeeper_core::forecast::{Forecast, Snapshot};
use topickeeper_core::options::Options;
use topickeeper_core::policy::Policy;
use topickeeper_core::resource::{Key, NAME_ANNOTATION, Topic};
use topickeeper_core::scope::{Scope, ScopeSettings};

const TENANTS: [&str; 5] = ["a", "a-b", "b", "c", "d"];
const PREFIXES: [&str; 7] = [
    "a.",
    "a_",
    "a.b.",
    "s.",
    "s.b",
    "{namespace}-",
    "t.{namespace}.",
];
const NAMES: [&str; 8] = ["a.x", "a_x", "a.b.x", "a-b-x", "b.x", "s.x", "s.bx", "s_x"];

struct Scene {
    settings: ScopeSettings,
    policies: Vec<Policy>,
    topics: Vec<Arc<Topic>>,
    kafka: Snapshot,
}

fn object(namespace: &str, name: &str, spec: Value) -> Value {
    json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})
}

fn pick(rng: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

fn random_policy(rng: &mut Rng, number: usize) -> Policy {
    let (mut namespace, mut spec) = (pick(rng, &TENANTS), json!({}));
    if rng.u8(..6) > 0 {
        let governed = [namespace, pick(rng, &["a*", "*", "b", "c", "home"])];
        (namespace, spec["namespaces"]) = ("home", json!(governed[..rng.usize(1..=2)]));
    }
    for (one_in, field, value) in [
        (1, "topicNamePrefix", json!(pick(rng, &PREFIXES))),
        (2, "quota", json!({"topics": rng.u8(1..4)})),
        (8, "reservedPrefixes", json!([pick(rng, &PREFIXES[..5])])),
        (8, "maxPartitions", json!(1)),
        (8, "mode", json!("Audit")),
        (
            8,
            "modules",
            json!([{"name": "m", "source": "builtin:m", "settings": {"name": "s.{name}"}}]),
        ),
    ] {
        if rng.u8(..one_in) == 0 {
            spec[field] = value;
        }
    }
    Policy::from_json(&object(namespace, &format!("p{number}"), spec)).unwrap()
}

fn random_topic(rng: &mut Rng) -> Arc<Topic> {
    let namespace = match rng.u8(..50) {
        0 => "home",
        _ => pick(rng, &TENANTS),
    };
    let spec = json!({"partitions": rng.u8(1..3), "replicas": 1});
    let mut topic = object(namespace, pick(rng, &["x", "y", "bx", "b.x", "b-x"]), spec);
    topic["metadata"]["creationTimestamp"] = json!(Timestamp::from_second(rng.i64(0..9)).unwrap());
    let name = pick(rng, &NAMES);
    match rng.u8(..40) {
        0 => topic["status"] = json!({"topicName": name, "topicId": name}),
        1..5 => topic["metadata"]["annotations"] = json!({NAME_ANNOTATION: name}),
        5..7 => {
            topic["metadata"]["annotations"] = json!({"strimzi.io/pause-reconciliation": "true"})
        }
        7..20 => topic["spec"]["topicName"] = name.into(),
        _ => {}
    }
    Topic::from_json(&topic).unwrap().into()
}

impl Scene {
    fn random(rng: &mut Rng) -> Self {
        let mut kafka = Snapshot {
            defaults: support::broker(),
            ..Snapshot::default()
        };
        for name in NAMES.into_iter().filter(|_| rng.u8(..4) == 0) {
            let live = support::live_topic(name, 1, &BTreeMap::new());
            kafka.topics.insert(name.into(), live);
        }
        Self {
            settings: ScopeSettings {
                watch: Some(pick(rng, &["*", "*", "home,a,a-b,b,c,d"]).into()),
                operator_namespace: "home".into(),
                trust_namespace_policies: rng.u8(..5) == 0,
                ..ScopeSettings::default()
            },
            policies: (0..rng.usize(1..4))
                .map(|n| random_policy(rng, n))
                .collect(),
            topics: (0..rng.usize(..16)).map(|_| random_topic(rng)).collect(),
            kafka,
        }
    }

    fn forecast(&self, topics: &[Arc<Topic>]) -> Forecast {
        let forecast = Forecast::new(
            Scope::new(&self.settings).unwrap(),
            Options::default(),
            Arc::new(support::Scripted),
            topics.to_vec(),
            self.policies.clone(),
        );
        for spec in forecast.wanted_modules() {
            forecast.provide(&spec, Ok(support::loaded()));
        }
        forecast
    }

    /// All that is said of each topic, with its tenant's use of its quota.
    fn verdicts(&self, forecast: &Forecast) -> BTreeMap<Key, String> {
        let reports = forecast.run(&self.kafka, Timestamp::UNIX_EPOCH);
        let ledger = forecast.ledger();
        let metered = ledger.metered();
        let verdicts = reports.into_iter().map(|(key, report)| {
            let territory = ledger.territories().of(&key.namespace);
            let tenant = metered.get(territory.prefix());
            let usage = tenant.filter(|t| t.territory == territory).map(|t| t.usage);
            let (state, name) = (report.state, report.kafka_name);
            let said = (state, name, report.findings, report.changes, usage);
            (key, format!("{said:?}"))
        });
        verdicts.collect()
    }
}

#[test]
fn parts_give_the_verdicts_of_the_whole() {
    let (mut split, mut with_rivals, mut over_quota) = (0, 0, 0);
    for seed in 0..800 {
        let scene = Scene::random(&mut Rng::with_seed(seed));
        let (whole, base) = (scene.forecast(&scene.topics), scene.forecast(&[]));
        let expected = scene.verdicts(&whole);
        let parts = base.in_parts(scene.topics.clone(), |part| scene.verdicts(&part));

        let mut found = Vec::from_iter(parts.iter().flatten());
        found.sort();
        assert_eq!(found, Vec::from_iter(&expected), "seed {seed}");
        let faults = |forecast: &Forecast| forecast.ledger().policy_faults();
        assert_eq!(faults(&base), faults(&whole), "seed {seed}");

        let says = |text| parts.len() > 1 && expected.values().any(|said| said.contains(text));
        split += usize::from(parts.len() > 1);
        with_rivals += usize::from(says("a resource in another namespace"));
        over_quota += usize::from(says("QuotaExceeded"));
    }
    let met = [split, with_rivals, over_quota];
    assert!(met.iter().all(|&scenes| scenes >= 10), "too few: {met:?}");
}

/// The sizes of the parts, with one topic for each of `namespaces`. One in `pinned` has a pin.
fn sizes(prefixes: &[(&str, &str)], namespaces: &[&str]) -> Vec<usize> {
    let policy = |(namespace, prefix): &(&str, &str)| {
        let spec = json!({"namespaces": [namespace], "topicNamePrefix": prefix});
        Policy::from_json(&object("home", namespace, spec)).unwrap()
    };
    let topic = |(number, namespace): (usize, &&str)| {
        let mut topic = object(namespace, &format!("x{number}"), json!({}));
        if *namespace == "pinned" {
            topic["status"] = json!({"topicName": "a.x", "topicId": "i"});
        }
        Arc::new(Topic::from_json(&topic).unwrap())
    };
    let scene = Scene {
        settings: ScopeSettings {
            watch: Some("*".into()),
            operator_namespace: "home".into(),
            ..ScopeSettings::default()
        },
        policies: prefixes.iter().map(policy).collect(),
        topics: namespaces.iter().enumerate().map(topic).collect(),
        kafka: Snapshot::default(),
    };
    let size = |part: Forecast| part.ledger().topics().count();
    scene.forecast(&[]).in_parts(scene.topics, size)
}

#[test]
fn namespaces_that_could_meet_on_a_name_stay_together() {
    assert_eq!(sizes(&[], &["a", "b", "a", "c"]), [2, 1, 1]);
    assert_eq!(sizes(&[], &["a", "b", "home"]), [3]);
    assert_eq!(sizes(&[], &["a", "b", "pinned"]), [3]);
    for prefix in ["s.", "s_", "s.b.", "s"] {
        let prefixes = [("a", "s."), ("b", prefix)];
        assert_eq!(sizes(&prefixes, &["a", "b", "c"]), [1, 2], "{prefix}");
    }
}

#[test]
fn many_tenants_make_eight_even_parts() {
    let names = Vec::from_iter((0..80).map(|number| format!("t{}", number % 40)));
    let namespaces = Vec::from_iter(names.iter().map(String::as_str));
    assert_eq!(sizes(&[], &namespaces), [10; 8]);
}
