//! The cache of one kind, the health of the watches that fill it, and what is to be reconciled.

mod schedule;
mod watches;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

pub(crate) use self::schedule::Schedule;
pub use self::watches::{Health, Watch, Watches};
use crate::object::{Key, Resource};

pub(crate) struct Store<R> {
    objects: BTreeMap<Key, Arc<R>>,
    /// These came in an answer, and the watch has not caught up with them.
    ahead_of_watch: HashSet<Key>,
}

impl<R> Default for Store<R> {
    fn default() -> Self {
        Self {
            objects: BTreeMap::new(),
            ahead_of_watch: HashSet::new(),
        }
    }
}

impl<R: Resource> Store<R> {
    pub(crate) fn get(&self, key: &Key) -> Option<&Arc<R>> {
        self.objects.get(key)
    }

    pub(crate) fn len(&self) -> usize {
        self.objects.len()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Key> {
        self.objects.keys()
    }

    pub(crate) fn values(&self) -> impl Iterator<Item = &Arc<R>> {
        self.objects.values()
    }

    pub(crate) fn in_namespace<'a>(
        &'a self,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Arc<R>> + use<'a, R> {
        in_namespace(&self.objects, namespace).map(|(_, object)| object)
    }

    /// Found without a walk over the objects.
    pub(crate) fn namespaces(&self) -> impl Iterator<Item = &String> {
        let first_after = |key: &&Key| {
            let past = Key::new(&format!("{}\0", key.namespace), "");
            self.objects.range(past..).next().map(|(key, _)| key)
        };
        std::iter::successors(self.keys().next(), first_after).map(|key| &key.namespace)
    }

    pub(crate) fn insert(&mut self, object: Arc<R>) -> Option<Arc<R>> {
        self.objects.insert(object.metadata().key(), object)
    }

    pub(crate) fn remove(&mut self, key: &Key) -> Option<Arc<R>> {
        self.ahead_of_watch.remove(key);
        self.objects.remove(key)
    }

    /// What a watch's whole list should have held, and does not.
    pub(crate) fn missing_from(&self, watch: &Watch, listed: &BTreeSet<Key>) -> Vec<Key> {
        watch.missing(&self.objects, listed)
    }

    /// Whether to store what a watch or a list gave.
    ///
    /// They are believed even when versions go back, as after a restore of etcd. The exception is
    /// an answer to our own request that has overtaken them, which they must not undo.
    pub(crate) fn believes_watch(&mut self, seen: &R) -> bool {
        let (seen, key) = (seen.metadata(), seen.metadata().key());
        let known = self.objects.get(&key).map(|known| known.metadata());
        let Some(known) = known.filter(|known| known.uid == seen.uid) else {
            self.ahead_of_watch.remove(&key);
            return true;
        };
        if !self.ahead_of_watch.contains(&key) {
            return true;
        }
        if seen.version() >= known.version() {
            self.ahead_of_watch.remove(&key);
        }
        seen.version() > known.version()
    }

    /// Whether to store the API server's answer to a request that was made about `asked`.
    /// It never brings back a resource that has gone.
    pub(crate) fn believes_answer(&mut self, asked: &R, answer: &R) -> bool {
        let (answer, key) = (answer.metadata(), answer.metadata().key());
        let known = self.objects.get(&key).map(|known| known.metadata());
        let Some(known) = known.filter(|known| known.uid == answer.uid) else {
            return false;
        };
        if answer.version() > known.version() {
            self.ahead_of_watch.insert(key);
        }
        // Removing the last finalizer deletes the resource, and leaves its version as it was.
        answer.version() >= known.version() || known.version() == asked.metadata().version()
    }
}

pub(crate) fn in_namespace<'a, T>(
    map: &'a BTreeMap<Key, T>,
    namespace: &str,
) -> impl Iterator<Item = (&'a Key, &'a T)> + use<'a, T> {
    map.range(Key::new(namespace, "")..Key::new(&format!("{namespace}\0"), ""))
}
