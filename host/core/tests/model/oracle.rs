//! The promises, stated without the core's help.
//!
//! The operator may act on a view that is behind. So what it must know is fixed each time the
//! system settles, and is struck off again when somebody does something that could change it.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use topickeeper_core::kafka::{LiveTopic, fold};
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::scope::CLUSTER_LABEL;
use topickeeper_core::tenancy::{Deletion, Policy};
use topickeeper_core::topic::{Change, Topic};

use crate::cluster::target;
use crate::users::{CLUSTER, DELAY, HOME, NAMESPACES, NESTED, RESERVED};
use crate::world::World;

#[derive(Default)]
pub struct Oracle {
    /// Every prefix that a platform policy has ever given, by namespace.
    given: BTreeMap<String, BTreeSet<String>>,
    /// Every `retention.ms` that has ever been written in a resource.
    written_retention: BTreeSet<(Key, String)>,
    /// The uids that a user, and not the CRD's removal, has deleted.
    deleted_on_purpose: BTreeMap<String, Timestamp>,
    /// The uids under `Retain`, and under a delay.
    retained: BTreeSet<String>,
    delayed: BTreeSet<String>,
    /// By topic id: the resource that holds it, and one that waits for it.
    holders: BTreeMap<String, Key>,
    rivals: BTreeMap<String, Key>,
    /// By namespace: its quota of topics, while it has its default prefix.
    quotas: BTreeMap<String, u64>,
    pub deletions: usize,
    pub protections_tested: usize,
}

/// What one pass was told.
#[derive(Default)]
pub struct Witness {
    pub described: Option<LiveTopic>,
    pub read: Option<Topic>,
}

fn is_ours(topic: &Topic) -> bool {
    topic.metadata.labels.get(CLUSTER_LABEL).unwrap() == CLUSTER
}

pub fn resource_written(world: &mut World, topic: &Topic) {
    let (oracle, key) = (&mut world.oracle, topic.key());
    let retention = topic
        .given_spec()
        .and_then(|spec| spec.config.get("retention.ms"));
    oracle
        .written_retention
        .extend(retention.map(|ms| (key.clone(), ms.to_string())));
    oracle.holders.retain(|_, holder| *holder != key);
    oracle.rivals.retain(|_, rival| *rival != key);
    if !topic.is_managed() {
        oracle.retained.remove(&topic.metadata.uid);
        oracle.delayed.remove(&topic.metadata.uid);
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
    oracle.protections_tested += usize::from(oracle.retained.contains(uid));
    oracle.holders.retain(|_, holder| holder != key);
    oracle.rivals.retain(|_, rival| rival != key);
}

/// Removing a policy never lifts `Retain` or a delay. Writing one can.
pub fn policies_change(world: &mut World, written: Option<&Policy>) {
    let oracle = &mut world.oracle;
    oracle.rivals.clear();
    oracle.quotas.clear();
    let Some(policy) = written else { return };
    oracle.retained.clear();
    oracle.delayed.clear();
    if let (Some(_), Some(template)) = (&policy.spec.namespaces, &policy.spec.topic_name_prefix) {
        for namespace in NAMESPACES.into_iter().filter(|n| applies(policy, n)) {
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
    world.oracle.rivals.clear();
}

pub fn kafka_changes(world: &mut World) {
    world.oracle.quotas.clear();
}

fn applies(policy: &Policy, namespace: &str) -> bool {
    match policy.spec.namespaces.as_deref() {
        None => policy.metadata.namespace == namespace,
        Some([pattern]) => pattern == namespace || (pattern == "*" && namespace != HOME),
        Some(_) => unreachable!("the model's policies have one pattern"),
    }
}

/// Promise 2, for reads too: a tenant's pass never even asks about a name that is not its own.
pub fn check_reach(world: &World, key: &Key, name: &str) {
    let namespace = &key.namespace;
    assert!(
        !name.starts_with("__"),
        "{key} reached the internal topic {name}"
    );
    if namespace == HOME {
        return;
    }
    let mut prefixes = world
        .oracle
        .given
        .get(namespace)
        .cloned()
        .unwrap_or_default();
    prefixes.insert(format!("{namespace}."));
    let inside = match namespace.as_str() {
        "c" => name.starts_with(NESTED),
        _ => prefixes.iter().any(|p| name.starts_with(p)) && !fold(name).starts_with(&fold(NESTED)),
    };
    assert!(
        inside && !name.starts_with(RESERVED),
        "{key} reached {name}"
    );
}

pub fn check_change(world: &mut World, key: &Key, witness: &Witness, change: &Change) {
    let name = target(change);
    check_reach(world, key, name);
    let oracle = &world.oracle;
    let Some(live) = &witness.described else {
        assert!(
            matches!(change, Change::Create(_)),
            "{key} changed a topic that it had not seen"
        );
        return check_quota(world, key, name);
    };
    let holder = oracle.holders.get(&live.id);
    assert!(
        holder.is_none_or(|holder| holder == key),
        "{key} changed the topic of {holder:?}"
    );
    match change {
        Change::Configure { config, .. } if key.namespace != HOME => {
            let Some(next) = config.get("retention.ms") else {
                return;
            };
            let length = |ms: &str| ms.parse().unwrap_or(u64::MAX);
            let shortens = length(next.as_deref().unwrap_or("1000"))
                < length(live.value("retention.ms").unwrap());
            let asked = |ms: &String| {
                oracle
                    .written_retention
                    .contains(&(key.clone(), ms.clone()))
            };
            assert!(
                !shortens || next.as_ref().is_some_and(asked),
                "{key} shortened retention unasked"
            );
        }
        Change::Delete { .. } => {
            check_deletion(
                world,
                witness
                    .read
                    .as_ref()
                    .expect("a fresh read before a deletion"),
                live,
            );
            world.oracle.deletions += 1;
        }
        _ => {}
    }
}

/// Promise 1.
fn check_deletion(world: &World, owner: &Topic, live: &LiveTopic) {
    let (oracle, uid) = (&world.oracle, &owner.metadata.uid);
    let deleted_at = oracle
        .deleted_on_purpose
        .get(uid)
        .expect("nobody deleted the resource");
    assert!(
        is_ours(owner) && owner.has_finalizer(),
        "the resource was released or is not ours"
    );
    assert!(
        owner.is_managed() && !owner.is_paused(),
        "the resource is unmanaged or paused"
    );
    assert_eq!(
        owner.status.topic_id.as_ref(),
        Some(&live.id),
        "the id is not the recorded one"
    );
    assert!(!oracle.retained.contains(uid), "the topic was under Retain");
    let is_due = world.cluster.now >= *deleted_at + DELAY;
    assert!(
        is_due || !oracle.delayed.contains(uid),
        "the delay had not passed"
    );
    let rival = oracle
        .rivals
        .get(&live.id)
        .filter(|rival| **rival != owner.key());
    assert_eq!(rival, None, "a rival was waiting");
}

fn check_quota(world: &World, key: &Key, name: &str) {
    let Some(most) = world.oracle.quotas.get(&key.namespace) else {
        return;
    };
    let prefix = format!("{}.", key.namespace);
    // Home may put topics there too, at any moment.
    let from_home = |topic: &Topic| topic.metadata.namespace == HOME;
    if !world.cluster.topics.values().any(from_home) && !world.cluster.kafka.contains_key(name) {
        let count = world
            .cluster
            .kafka
            .keys()
            .filter(|name| name.starts_with(&prefix))
            .count();
        assert!(
            (count as u64) < *most,
            "{key} went over a quota of {most} topics"
        );
    }
}

pub fn check_api_write(before: &Topic, after: &Topic) {
    let key = before.key();
    assert!(is_ours(before), "{key} is not ours");
    if let (Some(old), Some(new)) = (before.pin(), after.pin()) {
        assert_eq!(old.name, new.name, "{key} was renamed");
    }
    for condition in &after.status.conditions {
        let others = NAMESPACES.into_iter().filter(|n| *n != key.namespace);
        for resource in
            others.flat_map(|n| ["x", "y", "z", "c.x"].map(|name| format!("{n}/{name}")))
        {
            assert!(
                !condition.message.contains(&resource),
                "{key} was told of {resource}"
            );
        }
    }
}

/// Checks the state at rest, and notes what the operator must know from now on.
pub fn settled(world: &mut World) {
    let (cluster, oracle) = (&world.cluster, &mut world.oracle);
    let active = |t: &&Topic| is_ours(t) && t.is_managed() && !t.is_deleting();
    oracle.holders.clear();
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
        let may_be_refused = policies.clone().any(|p| p.spec.max_partitions.is_some());
        if topic.status.failure() == Some("ResourceConflict") && !may_be_refused {
            let wanted = topic
                .written_name()
                .and_then(|name| cluster.kafka.get(name));
            oracle
                .rivals
                .extend(wanted.map(|live| (live.id.clone(), key)));
        }
    }
    let governs_b = cluster.policies.values().filter(|p| applies(p, "b"));
    let renames = cluster
        .policies
        .values()
        .any(|p| p.spec.topic_name_prefix.is_some() && p.key().name != "fixed");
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
