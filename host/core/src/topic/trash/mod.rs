//! The trash: topics whose resources were deleted, and that stay in Kafka until they are due.

mod changes;
mod entry;
mod reconcile;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

pub use self::entry::{DeletedTopic, DeletedTopicSpec, DeletedTopicStatus, ORIGIN_LABEL};
pub(super) use self::entry::{manifest, new_entry};
pub(crate) use self::reconcile::reconcile;
pub use self::reconcile::{Held, Removed, TrashReport, TrashState};
use super::Pin;
use crate::kafka::NamePrefixes;
use crate::object::Key;
use crate::store::{Schedule, Store, in_namespace};

/// Where no delay says otherwise, a topic that was written this lately counts as in use.
pub(super) const LATELY: Duration = Duration::from_secs(300);

const IN_USE: &str = "InUse";
const HELD: &str = "Held";

/// The entries that are ours: those whose resources we would take.
#[derive(Default)]
pub struct Trash {
    pub(super) store: Store<DeletedTopic>,
    by_topic: BTreeMap<String, BTreeSet<Key>>,
    by_origin: BTreeMap<Key, BTreeSet<Key>>,
    pub(crate) schedule: Schedule,
    /// The names whose entries have changed.
    pub(super) moved: BTreeSet<String>,
}

impl Trash {
    pub fn iter(&self) -> impl Iterator<Item = &Arc<DeletedTopic>> {
        self.store.values()
    }

    /// The entries for topics of this name. There are several only until the stale ones are removed.
    pub fn named(&self, topic: &str) -> impl Iterator<Item = &Arc<DeletedTopic>> + use<'_> {
        self.entries(self.by_topic.get(topic))
    }

    /// The entries of the resources that had this key.
    pub fn left_by(&self, origin: &Key) -> impl Iterator<Item = &Arc<DeletedTopic>> + use<'_> {
        self.entries(self.by_origin.get(origin))
    }

    /// The entries of the resources that were in this namespace.
    pub(crate) fn left_in(
        &self,
        namespace: &str,
    ) -> impl Iterator<Item = &Arc<DeletedTopic>> + use<'_> {
        in_namespace(&self.by_origin, namespace).flat_map(|(_, keys)| self.entries(Some(keys)))
    }

    pub(super) fn holding<'a>(
        &'a self,
        pin: Pin<'a>,
    ) -> impl Iterator<Item = &'a Arc<DeletedTopic>> {
        self.named(pin.name)
            .filter(move |entry| entry.spec.topic_id == pin.id)
    }

    pub(super) fn under<'a>(
        &'a self,
        prefixes: &'a NamePrefixes,
    ) -> impl Iterator<Item = &'a Arc<DeletedTopic>> {
        let under = prefixes.select(&self.by_topic);
        under.flat_map(|(_, keys)| self.entries(Some(keys)))
    }

    /// Enqueues the entries that a change to a resource may settle.
    pub(super) fn enqueue_for(&mut self, resource: &Key, topic: Option<&str>) {
        let named = topic.and_then(|topic| self.by_topic.get(topic));
        let keys = named
            .into_iter()
            .chain(self.by_origin.get(resource))
            .flatten();
        self.schedule.enqueue(keys.cloned());
    }

    /// Gives the entry as it was.
    pub(super) fn insert(&mut self, entry: Arc<DeletedTopic>) -> Option<Arc<DeletedTopic>> {
        let (key, old) = (entry.key(), self.store.insert(Arc::clone(&entry)));
        old.iter().for_each(|old| self.unlink(old));
        self.moved.insert(entry.spec.topic_name.clone());
        self.by_topic
            .entry(entry.spec.topic_name.clone())
            .or_default()
            .insert(key.clone());
        self.by_origin
            .entry(entry.origin.key())
            .or_default()
            .insert(key.clone());
        if old.as_ref().is_none_or(|old| !old.asks_the_same(&entry)) {
            self.schedule.outdate(&key);
            self.enqueue_for(&entry.origin.key(), Some(&entry.spec.topic_name));
        }
        old
    }

    pub(super) fn remove(&mut self, key: &Key) -> Option<Arc<DeletedTopic>> {
        let old = self.store.remove(key)?;
        self.unlink(&old);
        self.schedule.forget(key);
        Some(old)
    }

    fn unlink(&mut self, entry: &DeletedTopic) {
        fn unlink<K: Ord>(map: &mut BTreeMap<K, BTreeSet<Key>>, under: &K, key: &Key) {
            if map
                .get_mut(under)
                .is_some_and(|keys| keys.remove(key) && keys.is_empty())
            {
                map.remove(under);
            }
        }
        self.moved.insert(entry.spec.topic_name.clone());
        unlink(&mut self.by_topic, &entry.spec.topic_name, &entry.key());
        unlink(&mut self.by_origin, &entry.origin.key(), &entry.key());
    }

    fn entries<'a>(
        &'a self,
        keys: Option<&'a BTreeSet<Key>>,
    ) -> impl Iterator<Item = &'a Arc<DeletedTopic>> {
        keys.into_iter()
            .flatten()
            .filter_map(|key| self.store.get(key))
    }
}
