//! Whoever waits for a topic saves it from its owner's deletion, whatever else is wrong with them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::contest::holds;
use super::{Claims, Standing, is_entitled};
use crate::index::Context;
use crate::object::Key;
use crate::topic::naming::DesiredName;
use crate::topic::{Kept, Pin, Topic};

#[derive(Default)]
pub(super) struct Heirs {
    /// Every Kafka name that a resource mentions, apart from a pin that the claimants have.
    by_name: BTreeSet<(String, Key)>,
    by_key: HashMap<Key, Vec<String>>,
    /// By namespace, the resources that a broken policy cannot name. They could mean any topic.
    nameless: BTreeMap<String, BTreeSet<String>>,
}

impl Heirs {
    /// Gives the names that it newly mentions.
    pub(super) fn set(
        &mut self,
        context: Context<'_>,
        topic: &Topic,
        desired: &DesiredName,
        standing: Standing,
    ) -> Vec<String> {
        let key = topic.key();
        let before = self.remove(&key);
        if topic.is_deleting() || (!topic.is_managed() && topic.written_name().is_none()) {
            return Vec::new();
        }
        let pin = topic.pin();
        let restored = topic.restored_name().filter(|_| pin.is_none());
        let given = [topic.written_name(), restored, desired.name.as_deref()];
        let mut names: BTreeSet<_> = given.into_iter().flatten().map(String::from).collect();
        if desired.name.is_none() && topic.is_managed() {
            // A module has refused to name it, so it goes by the name that it would have without.
            let prefix = &context.tenancy.rules(&key.namespace).prefix;
            names.extend([format!("{prefix}{}", key.name), key.name.clone()]);
        }
        if let Some(pin) = pin.filter(|_| standing == Standing::Claims) {
            names.remove(pin.name);
        }
        if desired.guessed {
            let nameless = self.nameless.entry(key.namespace.clone()).or_default();
            nameless.insert(key.name.clone());
        }
        self.by_name
            .extend(names.iter().map(|name| (name.clone(), key.clone())));
        if !names.is_empty() {
            self.by_key.insert(key, names.iter().cloned().collect());
        }
        names
            .into_iter()
            .filter(|name| !before.contains(name))
            .collect()
    }

    /// Gives the names that it mentioned.
    pub(super) fn remove(&mut self, key: &Key) -> Vec<String> {
        let names = self.by_key.remove(key).unwrap_or_default();
        for name in &names {
            self.by_name.remove(&(name.clone(), key.clone()));
        }
        if let Some(nameless) = self.nameless.get_mut(&key.namespace) {
            nameless.remove(&key.name);
            if nameless.is_empty() {
                self.nameless.remove(&key.namespace);
            }
        }
        names
    }

    fn mentioning<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Key> {
        let from_start = self.by_name.range((name.to_owned(), Key::default())..);
        from_start.map_while(move |(mentioned, key)| (mentioned == name).then_some(key))
    }
}

impl Claims {
    /// True when nobody waits for a topic of the namespace `owner`, and nobody who might is unknown.
    pub(crate) fn is_unwanted(&self, context: Context<'_>, owner: &str, pin: Pin<'_>) -> bool {
        self.heir(context, owner, pin).is_none()
            && self
                .namespace_to_name(context, Some(owner), Some(pin.name))
                .is_none()
            && !self.is_blind_to(context, pin.name)
    }

    /// True when there is a resource under this key that has not settled on another topic. It may
    /// be paused, unmanaged or unlabelled, and so not have taken this one back yet.
    pub(crate) fn may_come_back(&self, key: &Key, pin: Pin<'_>) -> bool {
        self.entries
            .get(key)
            .map(|entry| &entry.topic)
            .is_some_and(|topic| {
                let named = topic.pin().map(|own| own.name).or(topic.written_name());
                named.is_none_or(|named| named == pin.name)
            })
    }

    /// Why a topic of the namespace `owner` must stay, if another resource is the cause.
    pub(crate) fn heir(&self, context: Context<'_>, owner: &str, pin: Pin<'_>) -> Option<Kept> {
        let counts =
            |namespace: &String| namespace == owner || is_entitled(context, namespace, pin.name);
        let pinned = self
            .claimants(pin.name)
            .take_while(|other| other.pin().is_some());
        let mut pinned = pinned.filter(|other| {
            other.pin().is_some_and(|own| own.name == pin.name) && !other.is_deleting()
        });
        if self
            .heirs
            .mentioning(pin.name)
            .any(|key| counts(&key.namespace))
            || pinned.any(|other| holds(other, Some(pin.id)) || counts(&other.metadata.namespace))
        {
            return Some(Kept::Heir);
        }
        self.heirs
            .nameless
            .keys()
            .any(counts)
            .then_some(Kept::PossibleHeir)
    }
}
