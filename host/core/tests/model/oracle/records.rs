//! Promise 1: a record disappears only after a deliberate deletion by its topic's owner, or after a
//! change that was written, and confirmed if it was drastic.

use std::time::Duration;

use topickeeper_core::kafka::{ConfigChanges, LiveTopic};
use topickeeper_core::topic::{CONFIRM_ANNOTATION, MANAGED_ANNOTATION, Topic};

use super::{Witness, is_ours};
use crate::cluster::{BAD_VALUE, TOO_MANY_PARTITIONS};
use crate::slips::GUARDED;
use crate::support::broker;
use crate::users::DELAY;
use crate::world::World;

fn confirms(topic: &Topic, item: &str) -> bool {
    let items = topic.annotation(CONFIRM_ANNOTATION).unwrap_or_default();
    items.split(';').any(|given| given == item)
}

fn written(topic: &Topic, key: &str) -> Option<String> {
    let value = topic.given_spec()?.config.get(key)?;
    Some(
        value
            .as_str()
            .map_or_else(|| value.to_string(), String::from),
    )
}

/// A resource owns a topic that it made, that it got back, or that it was found fit for.
pub(super) fn check_new_pin(world: &mut World, witness: &Witness, before: &Topic, after: &Topic) {
    let Some(pin) = after.pin().filter(|pin| Some(*pin) != before.pin()) else {
        return;
    };
    let (key, resource) = (after.key(), witness.resource.as_ref().unwrap());
    let last_owner = world.oracle.owners.get(pin.id);
    let comes_back = before.pin().is_none()
        && last_owner.is_some_and(|last| {
            last.key().namespace == key.namespace
                && world.oracle.trashed.contains_key(&last.metadata.uid)
        });
    if comes_back {
        world.oracle.saw("a topic taken back");
    } else if !witness.created {
        assert!(
            after.status.is_ready(),
            "{key} was refused, and pinned {pin:?} all the same"
        );
        world.oracle.saw("an adoption");
    }
    let was_creating = before.status.condition("Creating").is_some();
    if before.pin().is_some() && !witness.created && !witness.saw_it_empty && !was_creating {
        assert!(
            confirms(resource, &format!("topicId={}", pin.id)),
            "{key} moved its pin unasked"
        );
        world.oracle.saw("a confirmed move of a pin");
    }
    world.oracle.owners.insert(pin.id.into(), after.clone());
    world.oracle.spared.remove(pin.id);
}

/// Any change to a topic that the resource is not bound to.
pub(super) fn check_adoption(world: &World, resource: &Topic, live: &LiveTopic) {
    let owner = world.oracle.owners.get(&live.id);
    if owner.is_some_and(|owner| owner.metadata.uid == resource.metadata.uid) {
        return;
    }
    let spec = resource.given_spec().unwrap();
    let can_be_had = spec.replicas.is_none_or(|n| n == live.replica_count())
        && spec.partitions.is_none_or(|n| {
            n == live.partition_count()
                || (live.partition_count()..TOO_MANY_PARTITIONS).contains(&n)
        })
        && written(resource, "segment.ms").as_deref() != Some(BAD_VALUE);
    assert!(
        can_be_had,
        "{} changed a topic that it cannot adopt",
        resource.key()
    );
}

pub(super) fn check_config(
    world: &mut World,
    witness: &Witness,
    live: &LiveTopic,
    changes: &ConfigChanges,
) {
    let (resource, defaults) = (witness.resource.as_ref().unwrap(), broker().config);
    for (key, order) in GUARDED {
        let Some(next) = changes.get(key) else {
            continue;
        };
        let (from, to) = (
            live.value(key).unwrap(),
            next.as_ref().unwrap_or(&defaults[key]),
        );
        let place = |value: &str| order.iter().position(|known| *known == value).unwrap();
        if place(to) == place(from) || (place(to) < place(from) && key != "cleanup.policy") {
            continue;
        }
        let what = format!("{} took {key} from {from} to {to}", resource.key());
        assert_eq!(
            written(resource, key).as_ref(),
            Some(to),
            "{what}, which nobody wrote"
        );
        let is_drastic = match (from.parse::<i64>(), to.parse::<i64>()) {
            (Ok(from), Ok(to)) => from < 0 || (10 * to <= from && to < from),
            _ => ["cleanup.policy", "remote.storage.enable"].contains(&key),
        };
        if is_drastic && world.cluster.has_records(&live.id) && !witness.saw_it_empty {
            assert!(
                confirms(resource, &format!("{key}={to}")),
                "{what}, which nobody confirmed"
            );
            world.oracle.saw("a confirmed drastic change");
        }
    }
}

/// `resource` is as the operator last read it, before it gave the topic up.
pub(super) fn check_given_up(world: &World, resource: &Topic) {
    let (oracle, uid) = (&world.oracle, &resource.metadata.uid);
    assert!(
        oracle.deleted_on_purpose.contains_key(uid),
        "nobody deleted the resource"
    );
    assert!(
        is_ours(resource) && resource.has_finalizer(),
        "the resource was released, or is not ours"
    );
    let is_managed = resource.annotation(MANAGED_ANNOTATION).is_none();
    assert!(
        is_managed && !resource.is_paused(),
        "the resource is unmanaged or paused"
    );
    assert!(!oracle.retained.contains(uid), "the topic was under Retain");
}

pub(super) fn check_deletion(world: &mut World, witness: &Witness, live: &LiveTopic) {
    let oracle = &world.oracle;
    let owner = oracle.owners.get(&live.id).expect("the topic has no owner");
    let (key, uid) = (owner.key(), &owner.metadata.uid);
    let last = witness
        .read
        .as_ref()
        .or(oracle.trashed.get(uid))
        .expect("its owner has not gone");
    assert_eq!(last.metadata.uid, *uid, "another resource owns the topic");
    check_given_up(world, last);
    for (heir, from_anywhere) in oracle.heirs.get(&live.id).into_iter().flatten() {
        let counts = *heir != key && (*from_anywhere || heir.namespace == key.namespace);
        assert!(!counts, "{heir} was waiting for the topic");
    }
    assert!(
        !oracle.spared.contains(&live.id),
        "it had been taken out of the trash"
    );

    let delays = oracle
        .delays
        .get(&key.namespace)
        .cloned()
        .unwrap_or_default();
    let is_hurried = !oracle.delayed.contains(uid)
        && (delays.contains(&Duration::ZERO) || confirms(last, "delete"));
    if world.cluster.has_records(&live.id) && !witness.saw_it_empty && !is_hurried {
        let delay = if delays.contains(&DELAY) {
            DELAY
        } else {
            3 * DELAY
        };
        // Times are stored in whole seconds.
        let due = oracle.deleted_on_purpose[uid] + delay - Duration::from_secs(1);
        assert!(
            world.cluster.now >= due,
            "it could not have been taken back for long enough"
        );
        assert!(!oracle.read.contains(&live.id), "it was being read");
        world.oracle.saw("a deletion that was due");
    } else {
        world.oracle.saw("a deletion at once");
    }
}
