//! The ledger's resources, by key and in order.

use std::collections::{BTreeSet, HashMap};

use super::Entry;
use crate::resource::Key;

/// A pass looks its resource up dozens of times, which in a tree of long names is slow.
#[derive(Default)]
pub(super) struct Entries {
    by_key: HashMap<Key, Box<Entry>>,
    order: BTreeSet<Key>,
}

impl Entries {
    pub(super) fn get(&self, key: &Key) -> Option<&Entry> {
        self.by_key.get(key).map(Box::as_ref)
    }

    pub(super) fn get_mut(&mut self, key: &Key) -> Option<&mut Entry> {
        self.by_key.get_mut(key).map(Box::as_mut)
    }

    pub(super) fn get_or_insert_with(
        &mut self,
        key: &Key,
        new: impl FnOnce() -> Entry,
    ) -> &mut Entry {
        self.by_key.entry(key.clone()).or_insert_with(|| {
            self.order.insert(key.clone());
            Box::new(new())
        })
    }

    pub(super) fn remove(&mut self, key: &Key) {
        if self.by_key.remove(key).is_some() {
            self.order.remove(key);
        }
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.order.iter()
    }

    pub(super) fn keys_in(&self, namespace: &str) -> impl Iterator<Item = &Key> {
        let from_start = self.order.range(Key::new(namespace, "")..);
        from_start.take_while(move |key| key.namespace == namespace)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&Key, &Entry)> {
        self.keys().filter_map(|key| Some((key, self.get(key)?)))
    }
}
