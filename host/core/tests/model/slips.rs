//! Slips of the hand around topics that have records: typos, renames, prunes and their reverts.

use std::time::Duration;

use serde_json::{Value, json};
use topickeeper_core::kafka::{LiveTopic, Pairs};
use topickeeper_core::object::Key;
use topickeeper_core::topic::{CONFIRM_ANNOTATION, Change};

use crate::cluster::{BAD_VALUE, TOO_MANY_PARTITIONS};
use crate::oracle;
use crate::users::{self, pick, put_topic, rarely, without_nulls};
use crate::world::World;

/// Every key that can discard records. Its values go from the one that keeps most to the one that keeps least.
pub const GUARDED: [(&str, &[&str]); 9] = [
    ("retention.ms", &["-1", "5000", "1000", "500", "20", "10"]),
    ("retention.bytes", &["-1", "900", "100", "10"]),
    ("min.compaction.lag.ms", &["900", "100", "0"]),
    ("delete.retention.ms", &["90000", "5000", "1000", "10"]),
    ("cleanup.policy", &["compact", "delete"]),
    ("message.timestamp.type", &["LogAppendTime", "CreateTime"]),
    ("remote.storage.enable", &["true", "false"]),
    ("remote.log.delete.on.disable", &["false", "true"]),
    ("min.insync.replicas", &["2", "1"]),
];

pub fn slip(world: &mut World, key: &Key, existing: &Key) {
    match world.rng.usize(..100) {
        0..16 => apply(world, existing),
        16..28 => adopt(world, key),
        28..44 => produce(world),
        44..52 => confirm(world, existing),
        52..60 => users::delete(world, existing),
        60..62 => fail_over(world, existing),
        62..66 => replace_unseen(world, existing),
        66..74 => revert_a_prune(world),
        74..80 => users::contest(world, existing, &key.name),
        80..85 => users::touch_kafka(world),
        85..89 => start_or_stop_reading(world),
        89..91 => annotate(world, existing, "delete".into()),
        91..93 => tamper_with_the_trash(world),
        _ => let_days_pass(world),
    }
}

/// Puts another topic, with records, in the place of the resource's. Gives its name, and the old one.
fn replace(world: &mut World, key: &Key) -> Option<(String, LiveTopic)> {
    let name = world.cluster.topics.get(key)?.pin()?.name.to_owned();
    let old = world.cluster.kafka.get(&name)?.clone();
    world.note(format!("in Kafka, make anew {name}"));
    let topic = name.clone();
    let _ = world.cluster.change_kafka(&Change::Delete { topic });
    let _ = world.cluster.create_in_kafka(&name, 2, &Pairs::new());
    world.cluster.stale.remove(&name);
    world.drifted = true;
    oracle::kafka_changes(world);
    write_to(world, &name);
    Some((name, old))
}

fn fail_over(world: &mut World, key: &Key) {
    if let Some(new) = replace(world, key).and_then(|(name, _)| world.cluster.kafka.get(&name)) {
        annotate(world, key, format!("topicId={}", new.id));
    }
}

/// A resource is deleted for good, and a broker that lags hides that its topic was replaced.
fn replace_unseen(world: &mut World, key: &Key) {
    if let Some((name, old)) = replace(world, key) {
        world.note(format!("a broker goes on showing the old {name}"));
        world.cluster.stale.insert(name, Some(old));
        annotate(world, key, "delete".into());
        users::delete(world, key);
    }
}

fn config(world: &mut World) -> Pairs {
    let mut config = Pairs::new();
    for _ in 0..world.rng.usize(..4) {
        let (key, values) = pick(world, &GUARDED);
        config.insert(key.into(), pick(world, values).into());
    }
    config
}

fn apply(world: &mut World, key: &Key) {
    let mut config = config(world);
    if world.rng.usize(..8) == 0 {
        config.insert("segment.ms".into(), BAD_VALUE.into());
    }
    let named = world
        .cluster
        .topics
        .get(key)
        .and_then(|topic| topic.written_name());
    let named = json!(named);
    let partitions = rarely(world, 3, &[1, 2, 3, TOO_MANY_PARTITIONS].map(Value::from));
    let replicas = rarely(world, 10, &[json!(2)]);
    let spec = json!({"topicName": named, "partitions": partitions, "replicas": replicas, "config": config});
    put_topic(world, key, without_nulls(spec), None);
}

/// A resource comes for a topic that has been there for years.
fn adopt(world: &mut World, key: &Key) {
    let (name, config) = (format!("{}.{}", key.namespace, key.name), config(world));
    if world.cluster.create_in_kafka(&name, 2, &config).is_ok() {
        world.note(format!("in Kafka, create {name} {config:?}"));
        world.cluster.stale.remove(&name);
        world.drifted = true;
        oracle::kafka_changes(world);
        write_to(world, &name);
    }
    apply(world, key);
}

fn any_topic(world: &mut World) -> String {
    let names: Vec<_> = world.cluster.kafka.keys().cloned().collect();
    pick(world, &names)
}

pub fn produce(world: &mut World) {
    for _ in 0..3 {
        let name = any_topic(world);
        write_to(world, &name);
    }
}

pub fn write_to(world: &mut World, name: &str) {
    let now = world.cluster.now;
    if let Ok(log) = world.cluster.log(name) {
        (log.records, log.last_write) = (log.records + 1, now);
        world.note(format!("produce to {name}"));
        world.drifted = true;
    }
}

fn start_or_stop_reading(world: &mut World) {
    let name = any_topic(world);
    let log = world.cluster.log(&name).unwrap();
    log.is_read = !log.is_read;
    world.note(format!("start or stop reading {name}"));
    world.drifted = true;
    oracle::readers_change(world);
}

pub fn stop_reading(world: &mut World) {
    world
        .cluster
        .logs
        .values_mut()
        .for_each(|log| log.is_read = false);
    world.drifted = true;
    oracle::readers_change(world);
}

pub fn let_days_pass(world: &mut World) {
    let hours = if world.calm {
        100
    } else {
        pick(world, &[10, 30, 100])
    };
    world.note(format!("{hours} hours pass"));
    world.cluster.now += Duration::from_secs(hours * 3600);
    world.cluster.stale.clear();
    world.drifted = true;
}

fn confirm(world: &mut World, fallback: &Key) {
    let waiting = world
        .cluster
        .topics
        .values()
        .find(|topic| !topic.unconfirmed().is_empty());
    match waiting.map(|topic| (topic.key(), topic.confirmation_with(&topic.unconfirmed()))) {
        Some((key, items)) => annotate(world, &key, items),
        None => annotate(world, fallback, "retention.ms=20".into()),
    }
}

fn annotate(world: &mut World, key: &Key, items: String) {
    if let Some(mut topic) = world.cluster.topics.get(key).cloned() {
        world.note(format!("confirm {key}: {items}"));
        topic
            .metadata
            .annotations
            .insert(CONFIRM_ANNOTATION.into(), items);
        oracle::resource_written(world, &topic);
        world.cluster.put(topic);
    }
}

fn revert_a_prune(world: &mut World) {
    let entries: Vec<_> = world.cluster.trash.values().cloned().collect();
    if let Some(entry) = world.rng.choice(entries) {
        put_topic(
            world,
            &entry.origin.key(),
            entry.spec.manifest["spec"].clone(),
            None,
        );
    }
}

/// An administrator removes an entry, or its due time.
fn tamper_with_the_trash(world: &mut World) {
    let entries: Vec<_> = world.cluster.trash.values().cloned().collect();
    let Some(mut entry) = world.rng.choice(entries) else {
        return;
    };
    world.note(format!("release or remove the entry {}", entry.key()));
    oracle::taken_out_of_the_trash(world, &entry);
    if world.rng.bool() {
        world.cluster.delete_entry(&entry.key());
    } else {
        entry.spec.due = None;
        world.cluster.put_entry(entry);
    }
}
