//! What tenants and the platform team do, at random.

use fastrand::Rng;
use serde_json::{Value, json};
use topickeeper_core::object::{Key, Kind};

use crate::promise::NAMES;
use crate::world::{HOME, TENANTS, World};

const PREFIXES: [&str; 8] = [
    "a*", "a.*", "a.eu.*", "a.p*", "a.pub.*", "b.*", "c.*", "db.*",
];

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn pattern(random: &mut Rng) -> &'static str {
    match random.bool() {
        true => pick(random, &PREFIXES),
        false => pick(random, &NAMES),
    }
}

fn rule(random: &mut Rng) -> Value {
    let (text, kind) = (
        pattern(random),
        pick(random, &["topic", "topic", "topic", "group"]),
    );
    let pattern_type = if text.ends_with('*') {
        "prefix"
    } else {
        "literal"
    };
    let operations = [
        "Read", "Read", "Write", "Write", "Describe", "Delete", "All",
    ];
    json!({
        "resource": {"type": kind, "name": text.trim_end_matches('*'), "patternType": pattern_type},
        "operations": [pick(random, &operations), pick(random, &operations)],
    })
}

/// No two tenants are ever given the same name or prefix.
fn policy(random: &mut Rng, tenant: &str) -> Value {
    let (prefix, owned) = match tenant {
        "a" => (None, ["a.eu.kept", "legacy"]),
        "b" => (Some("a.eu."), ["a.x", "db.*"]),
        _ => (Some("a.pub."), ["a.pub.x", "b.x"]),
    };
    let owned: Vec<_> = owned.into_iter().filter(|_| random.bool()).collect();
    json!({
        "namespaces": [tenant],
        "topicNamePrefix": prefix.filter(|_| random.bool()),
        "ownedTopics": owned,
        "reservedPrefixes": random.bool().then_some(["a.sys."]).filter(|_| tenant == "a"),
        "users": {"topicAdmin": random.bool()},
    })
}

pub fn step(world: &World) {
    let random = &mut world.state.borrow_mut().random.fork();
    let (tenant, name) = (pick(random, &TENANTS), pick(random, &["x", "y"]));
    let labels = json!({"strimzi.io/cluster": "main", "strimzi.io/cluster-namespace": HOME});
    let applied = |spec: Value| json!({"metadata": {"labels": labels}, "spec": spec});
    let deleted = json!({"metadata": {"deletionTimestamp": "1970-01-01T00:00:00Z"}});
    let (own, held) = (Key::new(tenant, name), pick(random, &NAMES));
    let (kind, key, patch) = match random.usize(..20) {
        0..=6 => {
            let acls: Vec<_> = (0..4).map(|_| rule(random)).collect();
            let login = (random.usize(..4) > 0).then(|| json!({"type": "scram-sha-512"}));
            let authorization = json!({"type": "simple", "acls": acls});
            let mut user =
                applied(json!({"authentication": login, "authorization": authorization}));
            user["metadata"]["annotations"] = json!({});
            (Kind::User, own, user)
        }
        7 | 8 => {
            let mut stripped = deleted.clone();
            stripped["metadata"]["finalizers"] = json!([]);
            let tricks = [
                json!({"metadata": {"annotations": {"strimzi.io/pause-reconciliation": "true"}}}),
                json!({"metadata": {"labels": {}}}),
                json!({"spec": {"quotas": "spoilt"}}),
                stripped,
                deleted,
            ];
            (
                Kind::User,
                own,
                tricks[random.usize(..tricks.len())].clone(),
            )
        }
        9..=11 => {
            let grant = json!({
                "topics": [pattern(random), pattern(random), pattern(random)],
                "namespaces": [pick(random, &TENANTS), pick(random, &TENANTS)],
                "operations": [pick(random, &["Read", "Write"])],
            });
            (Kind::Grant, own, applied(grant))
        }
        12 => (Kind::Grant, own, deleted),
        13..=15 => (
            Kind::Policy,
            Key::new(HOME, tenant),
            applied(policy(random, tenant)),
        ),
        16 => (Kind::Policy, Key::new(HOME, tenant), deleted),
        17 => {
            let mut topic = applied(json!({"topicName": held}));
            topic["status"] = json!({"topicName": held, "topicId": held});
            (Kind::Topic, Key::new(HOME, name), topic)
        }
        18 => (Kind::Topic, Key::new(HOME, name), deleted),
        _ => {
            world
                .state
                .borrow_mut()
                .story
                .push("-- the operator restarts".into());
            return world.restart();
        }
    };
    world
        .state
        .borrow_mut()
        .story
        .push(format!("{kind:?} {key}: {patch}"));
    world.edit(&key.of_kind(kind), |object| {
        for (part, value) in patch.as_object().unwrap() {
            match value.as_object().filter(|_| part == "metadata") {
                Some(fields) => fields.iter().for_each(|(k, v)| object[part][k] = v.clone()),
                None => object[part] = value.clone(),
            }
        }
    });
}
