//! A map from one thing to the resources that depend on it.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};

use crate::object::Key;

pub(super) struct Links<T>(BTreeMap<T, BTreeSet<Key>>);

impl<T> Default for Links<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Ord> Links<T> {
    pub(super) fn link(&mut self, things: impl IntoIterator<Item = T>, key: &Key) {
        for thing in things {
            self.0.entry(thing).or_default().insert(key.clone());
        }
    }

    pub(super) fn unlink(&mut self, things: impl IntoIterator<Item = T>, key: &Key) {
        for thing in things {
            let keys = self.0.get_mut(&thing);
            if keys.is_some_and(|keys| keys.remove(key) && keys.is_empty()) {
                self.0.remove(&thing);
            }
        }
    }

    pub(super) fn of<Q: Ord + ?Sized>(
        &self,
        thing: &Q,
    ) -> impl Iterator<Item = &Key> + use<'_, T, Q>
    where
        T: Borrow<Q>,
    {
        self.0.get(thing).into_iter().flatten()
    }

    pub(super) fn entries(&self, thing: &T) -> impl Iterator<Item = (&T, &Key)> + use<'_, T> {
        let entry = self.0.get_key_value(thing).into_iter();
        entry.flat_map(|(thing, keys)| keys.iter().map(move |key| (thing, key)))
    }
}

impl Links<String> {
    pub(super) fn has(&self, thing: &str, key: &Key) -> bool {
        self.0.get(thing).is_some_and(|keys| keys.contains(key))
    }

    /// The resources that are linked to some start of `name`.
    pub(super) fn over<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Key> {
        let starts = (1..=name.len()).filter_map(|end| name.get(..end));
        starts.flat_map(|start| self.of(start))
    }
}
