//! Promise 2: a tenant reaches only its own topics, and only as many as its quota allows.

use topickeeper_core::kafka::fold;
use topickeeper_core::object::Key;
use topickeeper_core::topic::Topic;

use super::is_ours;
use crate::users::{HOME, NAMESPACES, NESTED, RESERVED};
use crate::world::World;

/// A tenant's reconcile never even asks about a name that is not its own.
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
    // Namespaces that share a prefix are one tenant, and share what it owns.
    let prefixes_of = |other: &String| {
        let given = world.oracle.given.get(other).into_iter().flatten().cloned();
        given.chain([format!("{other}.")]).collect::<Vec<_>>()
    };
    let owned = world.oracle.owned.iter();
    let owned = owned.filter(|(owner, _)| prefixes_of(owner).iter().any(|p| prefixes.contains(p)));
    let owned: Vec<_> = owned.flat_map(|(_, starts)| starts.clone()).collect();
    prefixes.extend(owned);
    let inside = match namespace.as_str() {
        "c" => name.starts_with(NESTED),
        _ => prefixes.iter().any(|p| name.starts_with(p)) && !fold(name).starts_with(&fold(NESTED)),
    };
    assert!(
        inside && !name.starts_with(RESERVED),
        "{key} reached {name}"
    );
}

pub(super) fn check_quota(world: &World, key: &Key, name: &str) {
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

pub(super) fn check_write(before: &Topic, after: &Topic) {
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
