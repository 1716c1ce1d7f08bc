//! What people do: tenants, hostile or careless, the platform team, and Kafka's administrators.

use std::time::Duration;

use serde_json::{Value, json};
use topickeeper_core::kafka::Pairs;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL};
use topickeeper_core::topic::{
    Change, FINALIZER, MANAGED_ANNOTATION, NAME_ANNOTATION, PAUSE_ANNOTATION, Topic,
};

use crate::world::World;
use crate::{oracle, slips};

pub const CLUSTER: &str = "main";
pub const HOME: &str = "home";
pub const NAMESPACES: [&str; 4] = [HOME, "a", "b", "c"];
pub const DELAY: Duration = Duration::from_secs(86_400);
/// `c` has this prefix throughout. It lies inside the default one of `a`.
pub const NESTED: &str = "a.c.";
pub const RESERVED: &str = "b.sys";

const RESOURCES: [&str; 4] = ["x", "y", "z", "c.x"];
const KAFKA_NAMES: [&str; 12] = [
    "a.x",
    "a.x",
    "a.y",
    "b.x",
    "b.x",
    "a_x",
    "a.c.x",
    "a.c_x",
    "shared.x",
    "b.sys",
    "x",
    "__consumer_offsets",
];

/// Some situations need a run of calm to arise, which histories of everything at once never give.
#[derive(Clone, Copy)]
pub enum Theme {
    Everything,
    Slips,
    Rivals,
    Quotas,
}

pub fn pick<T: Clone>(world: &mut World, choices: &[T]) -> T {
    world.rng.choice(choices).unwrap().clone()
}

/// Mostly nothing, else one of the choices.
pub fn rarely(world: &mut World, one_in: usize, choices: &[Value]) -> Value {
    if world.rng.usize(..one_in) == 0 {
        pick(world, choices)
    } else {
        Value::Null
    }
}

fn object(world: &mut World, key: &Key, spec: Value) -> Value {
    let labels = json!({CLUSTER_LABEL: CLUSTER, "strimzi.io/cluster-namespace": HOME});
    // The API server's timestamps have whole seconds, so ages tie.
    let created = format!("{:.0}", world.cluster.now);
    let metadata = json!({
        "namespace": key.namespace, "name": key.name, "uid": world.cluster.next_serial(),
        "generation": 1, "creationTimestamp": created, "labels": labels,
    });
    json!({"metadata": metadata, "spec": spec})
}

fn put_policy(world: &mut World, key: &Key, spec: Value) {
    let policy = Policy::from_json(&object(world, key, spec)).unwrap();
    world.note(format!(
        "policy {key}: {}",
        without_nulls(json!(policy.spec))
    ));
    oracle::policies_change(world, Some(&policy));
    world.cluster.put_policy(policy);
}

pub fn without_nulls(mut value: Value) -> Value {
    value
        .as_object_mut()
        .unwrap()
        .retain(|_, field| !field.is_null());
    value
}

pub fn set_up(world: &mut World) {
    let fixed =
        json!({"namespaces": ["c"], "topicNamePrefix": NESTED, "reservedPrefixes": [RESERVED]});
    put_policy(world, &Key::new(HOME, "fixed"), fixed);
    for name in ["__consumer_offsets", "b.sys"] {
        world
            .cluster
            .create_in_kafka(name, 1, &Pairs::new())
            .unwrap();
    }
}

pub fn act(world: &mut World) {
    world.cluster.now += Duration::from_millis(world.rng.u64(..1500));
    let key = Key::new(pick(world, &NAMESPACES), pick(world, &RESOURCES));
    let existing: Vec<_> = world.cluster.topics.keys().cloned().collect();
    let existing = world.rng.choice(existing).unwrap_or(key.clone());
    if world.cluster.topics.is_empty() {
        world.cluster.crd_is_deleting = false;
    }
    match (world.theme, world.rng.usize(..100)) {
        (Theme::Slips, 15..) | (_, 95..97) => slips::slip(world, &key, &existing),
        (_, 0..6) => slips::produce(world),
        (Theme::Rivals, 86..90) => touch_kafka(world),
        (Theme::Rivals, 72..86) => contest(world, &existing, &key.name),
        (Theme::Quotas, 0..30) => apply(world, &Key::new("b", &key.name), None),
        (Theme::Quotas, 72..78) => {
            let topics = world.rng.u64(1..4);
            put_policy(
                world,
                &Key::new("b", "own"),
                json!({"quota": {"topics": topics}}),
            );
        }
        (Theme::Quotas, 78..90) => delete(world, &existing),
        (_, roll) => act_freely(world, roll, &key, &existing),
    }
}

fn act_freely(world: &mut World, roll: usize, key: &Key, existing: &Key) {
    match roll {
        0..30 => apply(world, key, None),
        30..40 => apply(world, existing, None),
        40..58 => delete(world, existing),
        58..72 => edit_metadata(world, existing),
        72..84 => apply_policy(world, &key.namespace),
        84..90 => delete_policy(world),
        90..95 => touch_kafka(world),
        95..99 => restore(world, existing),
        _ => delete_crd(world),
    }
}

/// Another resource asks for the topic of this one.
pub fn contest(world: &mut World, holder: &Key, name: &str) {
    if let Some(pin) = world.cluster.topics.get(holder).and_then(Topic::pin) {
        let spec = json!({"topicName": pin.name});
        put_topic(world, &Key::new(&holder.namespace, name), spec, None);
    }
}

fn apply(world: &mut World, key: &Key, annotations: Option<Pairs>) {
    let retention = rarely(world, 2, &[json!(10), json!(-1), json!(500), json!(5000)]);
    let spec = without_nulls(json!({
        "topicName": rarely(world, 2, &KAFKA_NAMES.map(Value::from)),
        "partitions": rarely(world, 2, &[json!(1), json!(2), json!(3)]),
        "config": without_nulls(json!({"retention.ms": retention})),
    }));
    put_topic(world, key, spec, annotations);
}

pub fn put_topic(world: &mut World, key: &Key, spec: Value, annotations: Option<Pairs>) {
    let mut topic = Topic::from_json(&object(world, key, spec.clone())).unwrap();
    topic.metadata.annotations = annotations.unwrap_or_default();
    if let Some(stored) = world.cluster.topics.get(key) {
        topic = Topic {
            spec: topic.spec,
            ..stored.clone()
        };
        topic.metadata.generation += 1;
    } else if world.cluster.crd_is_deleting {
        return;
    }
    world.note(format!(
        "apply {key}: {spec} {:?}",
        topic.metadata.annotations
    ));
    oracle::resource_written(world, &topic);
    world.cluster.put(topic);
}

pub fn delete(world: &mut World, key: &Key) {
    world.note(format!("delete {key}"));
    oracle::deleted_on_purpose(world, key);
    world.cluster.delete(key);
}

fn edit_metadata(world: &mut World, key: &Key) {
    let Some(mut topic) = world.cluster.topics.get(key).cloned() else {
        return;
    };
    let (has_finalizer, deleting) = (topic.has_finalizer(), topic.is_deleting());
    let metadata = &mut topic.metadata;
    let mut toggle = |key: &str, value: &str| {
        if metadata.annotations.remove(key).is_none() {
            metadata.annotations.insert(key.into(), value.into());
        }
    };
    match world.rng.usize(..6) {
        0 => toggle(MANAGED_ANNOTATION, pick(world, &["false", "False ", "no"])),
        4 if metadata.labels.remove(CLUSTER_NAMESPACE_LABEL).is_some() => {}
        4 => drop(
            metadata
                .labels
                .insert(CLUSTER_NAMESPACE_LABEL.into(), HOME.into()),
        ),
        1 => toggle(PAUSE_ANNOTATION, "true"),
        2 => toggle(NAME_ANNOTATION, pick(world, &KAFKA_NAMES)),
        3 => drop(metadata.labels.insert(
            CLUSTER_LABEL.into(),
            pick(world, &[CLUSTER, "other"]).into(),
        )),
        _ if has_finalizer => metadata.finalizers.clear(),
        _ if !deleting => metadata.finalizers.push(FINALIZER.into()),
        _ => {}
    }
    let (labels, annotations) = (
        metadata.labels.get(CLUSTER_LABEL).unwrap(),
        &metadata.annotations,
    );
    world.note(format!(
        "edit {key}: {labels} ({}) {annotations:?} {:?}",
        metadata.labels.len(),
        metadata.finalizers
    ));
    oracle::resource_written(world, &topic);
    world.cluster.put(topic);
}

fn apply_policy(world: &mut World, namespace: &str) {
    let module =
        |settings| json!([{"name": "m", "source": "builtin:scripted", "settings": settings}]);
    let modules = [
        json!({"name": "b.{name}"}),
        json!({"name": "a.c.{name}"}),
        json!({"name": "a.v2.{name}"}),
        json!({"trap": true}),
        json!({"bad": true}),
    ];
    let prefixes = [
        "shared.",
        "shared.",
        "b.",
        "new.{namespace}.",
        "{namespace}.v2.",
    ];
    let mut spec = json!({
        "topicNamePrefix": rarely(world, 3, &prefixes.map(Value::from)),
        "maxPartitions": rarely(world, 4, &[json!(1), json!(2)]),
        "defaults": rarely(world, 3, &["-1", "20"].map(|ms| json!({"retention.ms": ms}))),
        "quota": rarely(world, 3, &[json!({"topics": 2}), json!({"partitions": 4})]),
        "deletion": rarely(world, 2, &["Retain", "Retain", "Delete"].map(Value::from)),
        "deletionDelay": rarely(world, 5, &["1d", "1d", "0s"].map(Value::from)),
        "mode": rarely(world, 8, &[json!("Audit")]),
        "modules": rarely(world, 5, &modules.map(module)),
    });
    let key = if world.rng.bool() {
        Key::new(namespace, pick(world, &["own", "own2"]))
    } else {
        let (name, namespaces) = pick(world, &[("all", "*"), ("for-a", "a"), ("for-b", "b")]);
        spec["namespaces"] = json!([namespaces]);
        if namespaces != "*" {
            let owned = ["x", "a.x", "b.x", "shared*"].map(|name| json!([name]));
            spec["ownedTopics"] = rarely(world, 3, &owned);
        }
        Key::new(HOME, name)
    };
    put_policy(world, &key, spec);
}

fn delete_policy(world: &mut World) {
    let keys: Vec<_> = world
        .cluster
        .policies
        .keys()
        .filter(|k| k.name != "fixed")
        .cloned()
        .collect();
    if let Some(key) = world.rng.choice(keys) {
        world.note(format!("delete policy {key}"));
        oracle::policies_change(world, None);
        world.cluster.delete_policy(&key);
    }
}

pub fn touch_kafka(world: &mut World) {
    let pinned = world
        .cluster
        .topics
        .values()
        .filter_map(|t| Some(t.pin()?.name.to_owned()));
    let names: Vec<_> = pinned
        .chain(KAFKA_NAMES[..9].iter().map(|name| name.to_string()))
        .collect();
    let topic = pick(world, &names);
    let forever = Pairs::from([("retention.ms".into(), "-1".into())]);
    let action = world.rng.usize(..3);
    world.note(format!(
        "in Kafka, {} {topic}",
        ["delete", "make anew", "keep for ever"][action]
    ));
    world.drifted = true;
    // Configs are written by name, so no plan for a running topic could be right about one that
    // was replaced behind a broker that lags. For a deletion, see `slips::replace_unseen`.
    world.cluster.stale.remove(&topic);
    oracle::kafka_changes(world);
    if action < 2 {
        let _ = world.cluster.change_kafka(&Change::Delete {
            topic: topic.clone(),
        });
    }
    if action == 1 {
        let _ = world.cluster.create_in_kafka(&topic, 2, &forever);
        if world.rng.bool() {
            slips::write_to(world, &topic);
        }
    } else {
        let config = [("retention.ms".into(), Some("-1".into()))].into();
        let _ = world
            .cluster
            .change_kafka(&Change::Configure { topic, config });
    }
}

/// The resource is lost without a deletion, and comes back from a backup with no status.
fn restore(world: &mut World, key: &Key) {
    let Some(mut lost) = world.cluster.topics.get(key).cloned() else {
        return;
    };
    world.note(format!("lose {key}"));
    lost.metadata.finalizers.clear();
    lost.metadata.deletion_timestamp = Some(world.cluster.now);
    oracle::resource_written(world, &lost);
    let annotations = world.cluster.put(lost).metadata.annotations;
    apply(world, key, Some(annotations));
}

fn delete_crd(world: &mut World) {
    world.note("delete the CRD".into());
    world.cluster.crd_is_deleting = true;
    oracle::all_resources_go(world);
    // Like the operator's poll of discovery, this brings a pass for those that get no event.
    world.drifted = true;
    for key in world.cluster.topics.keys().cloned().collect::<Vec<_>>() {
        world.cluster.delete(&key);
    }
}
