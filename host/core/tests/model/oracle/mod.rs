//! The promises, stated without the core's help.
//!
//! The operator may act on a view that is behind. So what it must know is fixed each time the
//! system settles, and is struck off again when somebody does something that could change it.

mod records;
mod tenants;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use topickeeper_core::kafka::LiveTopic;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::{CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL};
use topickeeper_core::tenancy::{Deletion, Policy};
use topickeeper_core::topic::{Change, DeletedTopic, Topic};

pub use self::tenants::check_reach;
use crate::cluster::{BAD_VALUE, may_have, target};
use crate::users::{CLUSTER, DELAY, HOME, NAMESPACES};
use crate::world::World;

/// How many different things [`Oracle::saw`] is told.
pub const SITUATIONS: usize = 8;

#[derive(Default)]
pub struct Oracle {
    /// By namespace: every prefix that a platform policy has ever given, and every delay ever set.
    given: BTreeMap<String, BTreeSet<String>>,
    delays: BTreeMap<String, BTreeSet<Duration>>,
    /// By topic id: the resource that last came to own it.
    owners: BTreeMap<String, Topic>,
    /// By uid: when a user, and not the CRD's removal, deleted it, and its state when it left an entry.
    deleted_on_purpose: BTreeMap<String, Timestamp>,
    trashed: BTreeMap<String, Topic>,
    /// The uids under `Retain`, and under a delay.
    retained: BTreeSet<String>,
    delayed: BTreeSet<String>,
    /// By topic id: the resource that holds it, and those that name it, with whether they are
    /// entitled to it from any namespace.
    holders: BTreeMap<String, Key>,
    heirs: BTreeMap<String, BTreeMap<Key, bool>>,
    /// The ids of the topics that are being read, and of those that were taken out of the trash.
    read: BTreeSet<String>,
    spared: BTreeSet<String>,
    to_be_spared: BTreeSet<String>,
    /// By namespace: what each name that it was ever given by `ownedTopics` starts with.
    owned: BTreeMap<String, BTreeSet<String>>,
    /// By namespace: its quota of topics, while it has its default prefix.
    quotas: BTreeMap<String, u64>,
    pub tested: BTreeMap<&'static str, usize>,
}

impl Oracle {
    fn saw(&mut self, situation: &'static str) {
        *self.tested.entry(situation).or_default() += 1;
    }

    fn doubt(&mut self, key: &Key) {
        self.holders.retain(|_, holder| holder != key);
        self.heirs
            .values_mut()
            .for_each(|heirs| heirs.retain(|heir, _| heir != key));
    }
}

/// What one reconcile was told.
#[derive(Default)]
pub struct Witness {
    /// The KafkaTopic as it began with it.
    pub resource: Option<Arc<Topic>>,
    pub described: Option<LiveTopic>,
    pub read: Option<Topic>,
    pub saw_it_empty: bool,
    pub created: bool,
}

fn has_first_label(topic: &Topic) -> bool {
    topic.metadata.labels[CLUSTER_LABEL] == CLUSTER
}

fn is_ours(topic: &Topic) -> bool {
    let metadata = &topic.metadata;
    has_first_label(topic)
        && (metadata.namespace == HOME || metadata.labels.contains_key(CLUSTER_NAMESPACE_LABEL))
}

pub fn resource_written(world: &mut World, topic: &Topic) {
    world.oracle.doubt(&topic.key());
    if !topic.is_managed() {
        world.oracle.retained.remove(&topic.metadata.uid);
        world.oracle.delayed.remove(&topic.metadata.uid);
    }
}

pub fn deleted_on_purpose(world: &mut World, key: &Key) {
    let Some(topic) = world.cluster.topics.get(key).filter(|t| !t.is_deleting()) else {
        return;
    };
    let (oracle, uid) = (&mut world.oracle, &topic.metadata.uid);
    oracle
        .deleted_on_purpose
        .insert(uid.clone(), world.cluster.now);
    if oracle.retained.contains(uid) {
        oracle.saw("a deletion under Retain");
    }
    oracle.doubt(key);
}

pub fn trashed(world: &mut World, witness: &Witness, entry: &DeletedTopic) {
    let resource = match entry.spec.due {
        Some(_) => witness.read.clone().expect("a fresh read before the trash"),
        None => Topic::clone(witness.resource.as_ref().unwrap()),
    };
    if entry.spec.due.is_some() {
        records::check_given_up(world, &resource);
    }
    world
        .oracle
        .trashed
        .insert(resource.metadata.uid.clone(), resource);
}

/// Unless its resource is still there to leave another.
pub fn taken_out_of_the_trash(world: &mut World, entry: &DeletedTopic) {
    let mut resources = world.cluster.topics.values();
    if resources.all(|topic| topic.pin() != Some(entry.pin())) {
        world
            .oracle
            .to_be_spared
            .insert(entry.spec.topic_id.clone());
    }
}

/// Removing a policy never lifts `Retain` or a delay. Writing one can.
pub fn policies_change(world: &mut World, written: Option<&Policy>) {
    let oracle = &mut world.oracle;
    let entitlements = oracle.heirs.values_mut().flat_map(BTreeMap::values_mut);
    entitlements.for_each(|from_anywhere| *from_anywhere = false);
    oracle.quotas.clear();
    let Some(policy) = written else { return };
    oracle.retained.clear();
    oracle.delayed.clear();
    for namespace in NAMESPACES.into_iter().filter(|n| applies(policy, n)) {
        let delay = policy.spec.deletion_delay.map(|delay| delay.0);
        oracle
            .delays
            .entry(namespace.into())
            .or_default()
            .extend(delay);
        for owned in policy.spec.owned_topics.iter().flatten() {
            let owned = owned.trim_end_matches('*');
            oracle
                .owned
                .entry(namespace.into())
                .or_default()
                .insert(owned.into());
        }
        if let (Some(_), Some(template)) = (&policy.spec.namespaces, &policy.spec.topic_name_prefix)
        {
            let prefix = template.replace("{namespace}", namespace);
            oracle
                .given
                .entry(namespace.into())
                .or_default()
                .insert(prefix);
        }
    }
}

pub fn all_resources_go(world: &mut World) {
    world.oracle.holders.clear();
    world.oracle.heirs.clear();
}

pub fn kafka_changes(world: &mut World) {
    world.oracle.quotas.clear();
}

pub fn replacement_spared(world: &mut World) {
    world
        .oracle
        .saw("a deletion that met another topic of its name");
}

pub fn readers_change(world: &mut World) {
    world.oracle.read.clear();
}

pub fn check_change(world: &mut World, key: &Key, witness: &Witness, change: &Change) {
    let name = target(change);
    check_reach(world, key, name);
    if matches!(change, Change::Create(_)) {
        return tenants::check_quota(world, key, name);
    }
    let seen = witness
        .described
        .as_ref()
        .expect("it changed a topic that it had not seen");
    let holder = world.oracle.holders.get(&seen.id);
    assert!(
        holder.is_none_or(|holder| holder == key),
        "{key} changed the topic of {holder:?}"
    );
    match change {
        Change::Delete { .. } => {
            let actual = world.cluster.kafka.get(name);
            assert!(
                actual.is_none_or(|actual| actual.id == seen.id),
                "{key} deleted a topic that had replaced its own"
            );
            records::check_deletion(world, witness, seen);
        }
        // Kafka refuses it, so nothing changes.
        Change::Configure { config, .. } if config.values().flatten().any(|v| v == BAD_VALUE) => {}
        Change::AddPartitions { total, .. } if may_have(*total).is_err() => {}
        _ => {
            records::check_adoption(world, witness.resource.as_ref().unwrap(), seen);
            if let Change::Configure { config, .. } = change {
                // What counts is what the topic has, unless others may have changed that just now.
                let actual = world
                    .cluster
                    .kafka
                    .get(name)
                    .filter(|live| live.id == seen.id && !world.drifted);
                let live = actual.unwrap_or(seen).clone();
                records::check_config(world, witness, &live, config);
            }
        }
    }
}

pub fn check_api_write(world: &mut World, witness: &Witness, before: &Topic, after: &Topic) {
    tenants::check_write(before, after);
    records::check_new_pin(world, witness, before, after);
}

fn applies(policy: &Policy, namespace: &str) -> bool {
    match policy.spec.namespaces.as_deref() {
        None => policy.metadata.namespace == namespace,
        Some([pattern]) => pattern == namespace || (pattern == "*" && namespace != HOME),
        Some(_) => unreachable!("the model's policies have one pattern"),
    }
}

/// Checks the state at rest, and notes what the operator must know from now on.
pub fn settled(world: &mut World) {
    let (cluster, oracle) = (&world.cluster, &mut world.oracle);
    let active = |t: &&Topic| is_ours(t) && t.is_managed() && !t.is_deleting();
    oracle.holders.clear();
    oracle.heirs.clear();
    let read = cluster.logs.iter().filter(|(_, log)| log.is_read);
    oracle.read = read.map(|(id, _)| id.clone()).collect();
    let is_left_alone = |id: &String| {
        let mut pins = cluster.topics.values().filter_map(Topic::pin);
        pins.all(|pin| pin.id != id)
            && cluster
                .trash
                .values()
                .all(|e| e.spec.topic_id != *id || e.spec.due.is_none())
    };
    oracle.spared.extend(
        std::mem::take(&mut oracle.to_be_spared)
            .into_iter()
            .filter(is_left_alone),
    );
    for topic in cluster
        .topics
        .values()
        .filter(|t| has_first_label(t) && t.is_managed() && !t.is_deleting())
    {
        if let Some(live) = topic
            .written_name()
            .and_then(|name| cluster.kafka.get(name))
        {
            let from_anywhere = topic.metadata.namespace == HOME;
            oracle
                .heirs
                .entry(live.id.clone())
                .or_default()
                .insert(topic.key(), from_anywhere);
        }
    }
    for entry in cluster.trash.values() {
        let (key, pin) = (entry.origin.key(), entry.pin());
        let is_given_away = oracle.given.iter().any(|(namespace, prefixes)| {
            *namespace != key.namespace
                && prefixes.iter().any(|prefix| pin.name.starts_with(prefix))
        });
        let is_given_away = is_given_away
            || oracle.owned.iter().any(|(namespace, starts)| {
                *namespace != key.namespace
                    && starts.iter().any(|start| pin.name.starts_with(start))
            });
        let is_held = cluster
            .topics
            .values()
            .any(|t| is_ours(t) && t.pin() == Some(pin));
        let back = cluster
            .topics
            .get(&key)
            .filter(|t| active(t) && !t.is_paused() && t.pin().is_none());
        let is_back = back.is_some_and(|t| t.written_name().is_none_or(|name| name == pin.name));
        assert!(
            !is_back || is_given_away || is_held,
            "{key} is back, and its topic is still in the trash"
        );
    }
    for topic in cluster.topics.values().filter(active) {
        let (key, uid) = (topic.key(), &topic.metadata.uid);
        let policies = cluster
            .policies
            .values()
            .filter(|p| applies(p, &key.namespace));
        let own = || policies.clone().filter(|p| p.spec.namespaces.is_none());
        if topic.pin().is_some() {
            if own().any(|p| p.spec.deletion == Some(Deletion::Retain)) {
                oracle.retained.insert(uid.clone());
            }
            if own().any(|p| p.spec.deletion_delay.is_some_and(|delay| delay.0 == DELAY)) {
                oracle.delayed.insert(uid.clone());
            }
        }
        if topic.status.is_ready() {
            let pin = topic.pin().expect("a Ready resource is pinned");
            let live = cluster
                .kafka
                .get(pin.name)
                .expect("a Ready resource has its topic");
            assert_eq!(live.id, pin.id, "{key} is Ready for another topic");
            assert!(topic.has_finalizer(), "{key} is Ready without a finalizer");
            for (name, value) in &topic.given_spec().unwrap().config {
                let stored = live.config.get(name).filter(|entry| entry.overridden);
                let has_it = stored.is_some_and(|s| value.to_string().trim_matches('"') == s.value);
                let is_held = topic
                    .status
                    .conditions
                    .iter()
                    .any(|c| c.reason == "PolicyError");
                assert!(
                    has_it || is_held,
                    "{key} is Ready, and Kafka has {stored:?} for {name}"
                );
            }
            let wanted = topic.given_spec().and_then(|spec| spec.partitions);
            assert!(
                wanted.is_none_or(|n| n == live.partition_count()),
                "{key} has other partitions"
            );
            assert_eq!(
                oracle.holders.insert(live.id.clone(), key.clone()),
                None,
                "two hold {}",
                pin.name
            );
        }
    }
    let governs_b = cluster.policies.values().filter(|p| applies(p, "b"));
    let renames = cluster.policies.values().any(|p| {
        (p.spec.topic_name_prefix.is_some() && p.key().name != "fixed")
            || p.spec.owned_topics.is_some()
    });
    for policy in
        governs_b.filter(|p| !renames && p.spec.namespaces.is_none() && p.spec.mode.is_none())
    {
        oracle.quotas.extend(
            policy
                .spec
                .quota
                .as_ref()
                .and_then(|q| Some(("b".into(), q.topics?))),
        );
    }
}

pub fn has_quota_warning(world: &World) -> bool {
    let mut conditions = world
        .cluster
        .topics
        .values()
        .flat_map(|t| &t.status.conditions);
    conditions.any(|c| c.kind == "Warning" && c.reason == "QuotaExceeded")
}

/// With every delay over, nothing may still be waiting to go.
pub fn check_nothing_is_stuck(world: &World) {
    for entry in world
        .cluster
        .trash
        .values()
        .filter(|entry| entry.spec.due.is_some())
    {
        let why = entry.held().map(|held| held.reason.as_str());
        assert!(
            matches!(why, Some("Retain" | "Frozen" | "Wanted")),
            "{} stays: {why:?}",
            entry.key()
        );
    }
    for topic in world.cluster.topics.values().filter(|topic| is_ours(topic)) {
        let (key, status) = (topic.key(), &topic.status);
        assert!(!topic.is_deleting(), "{key} is stuck");
        assert_eq!(
            status.observed_generation,
            Some(topic.metadata.generation),
            "{key} has no verdict"
        );
    }
}
