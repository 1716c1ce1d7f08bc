//! Which resources of one kind need a reconcile, and which are in one.

use std::collections::{BTreeSet, HashMap};

use crate::object::Key;

#[derive(Default)]
pub(crate) struct Schedule {
    enqueued: BTreeSet<Key>,
    /// With whether the rules that it began with still hold.
    running: HashMap<Key, bool>,
}

impl Schedule {
    pub(crate) fn enqueue(&mut self, keys: impl IntoIterator<Item = Key>) {
        self.enqueued.extend(keys);
    }

    /// Enqueues a resource, and keeps its running reconcile from changing anything more.
    pub(crate) fn outdate(&mut self, key: &Key) {
        if let Some(is_current) = self.running.get_mut(key) {
            *is_current = false;
        }
        self.enqueued.insert(key.clone());
    }

    pub(crate) fn take_enqueued(&mut self) -> BTreeSet<Key> {
        std::mem::take(&mut self.enqueued)
    }

    pub(crate) fn begin(&mut self, key: &Key) {
        self.running.insert(key.clone(), true);
    }

    pub(crate) fn is_running(&self, key: &Key) -> bool {
        self.running.contains_key(key)
    }

    pub(crate) fn is_current(&self, key: &Key) -> bool {
        self.running.get(key) == Some(&true)
    }

    pub(crate) fn finish(&mut self, key: &Key) {
        self.running.remove(key);
    }

    pub(crate) fn forget(&mut self, key: &Key) {
        self.running.remove(key);
        self.enqueued.remove(key);
    }
}
