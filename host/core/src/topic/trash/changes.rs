//! How a change to the trash reaches the resources that it concerns.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{DeletedTopic, Trash};
use crate::index::Context;
use crate::object::{Key, Kind};
use crate::store::{Watch, in_namespace};
use crate::tenancy::Affected;
use crate::tenancy::scope::Selection;
use crate::topic::Topics;

impl Topics {
    pub fn trash(&self) -> &Trash {
        &self.trash
    }

    pub(crate) fn take_enqueued_entries(&mut self) -> Vec<Key> {
        self.trash
            .schedule
            .enqueue(self.locks.take_enqueued(Kind::DeletedTopic));
        self.trash.schedule.take_enqueued().into_iter().collect()
    }

    pub(crate) fn enqueue_all_entries(&mut self) {
        self.trash
            .schedule
            .enqueue(self.trash.store.keys().cloned());
    }

    pub(crate) fn entry_seen(&mut self, context: Context<'_>, entry: Arc<DeletedTopic>) {
        if self.trash.store.believes_watch(&entry) {
            self.put_entry(context, entry);
        }
    }

    /// Takes the answer to a request of ours, which may have created the entry.
    pub(crate) fn entry_answered(
        &mut self,
        context: Context<'_>,
        asked: Option<&DeletedTopic>,
        answer: DeletedTopic,
    ) {
        let store = &mut self.trash.store;
        let is_believed = match asked {
            Some(asked) => store.believes_answer(asked, &answer),
            None => store.get(&answer.key()).is_none(),
        };
        if is_believed {
            self.put_entry(context, answer.into());
        }
    }

    pub(crate) fn entries_listed(
        &mut self,
        context: Context<'_>,
        watch: &Watch,
        keys: &BTreeSet<Key>,
        entries: Vec<Arc<DeletedTopic>>,
    ) {
        for key in self.trash.store.missing_from(watch, keys) {
            self.forget_entry(context, &key);
        }
        entries
            .into_iter()
            .for_each(|entry| self.entry_seen(context, entry));
    }

    /// Drops an entry, unless one that was made anew has taken its name.
    pub(crate) fn entry_gone(&mut self, context: Context<'_>, last: &DeletedTopic) {
        let known = self.trash.store.get(&last.key());
        if known.is_some_and(|known| known.metadata.uid == last.metadata.uid) {
            self.forget_entry(context, &last.key());
        }
    }

    pub(crate) fn reconsider_entries(&mut self, affected: &Affected) {
        let keys: Vec<_> = match affected {
            Affected::Namespaces(names) => {
                let origins = names
                    .iter()
                    .flat_map(|n| in_namespace(&self.trash.by_origin, n));
                origins.flat_map(|(_, keys)| keys).cloned().collect()
            }
            Affected::All => self.trash.store.keys().cloned().collect(),
        };
        keys.iter().for_each(|key| self.trash.schedule.outdate(key));
    }

    fn put_entry(&mut self, context: Context<'_>, entry: Arc<DeletedTopic>) {
        if context.tenancy.scope().select_topic(&entry.origin) != Selection::Ours {
            return self.forget_entry(context, &entry.key());
        }
        if self
            .trash
            .insert(Arc::clone(&entry))
            .is_none_or(|old| old.pin() != entry.pin())
        {
            self.trash_changed(context, &entry);
        }
    }

    fn forget_entry(&mut self, context: Context<'_>, key: &Key) {
        if let Some(old) = self.trash.remove(key) {
            self.trash_changed(context, &old);
        }
    }

    /// Enqueues the resources that could take a topic back, and those whose refusal names it.
    fn trash_changed(&mut self, context: Context<'_>, entry: &DeletedTopic) {
        let claimants = self
            .claimants(&entry.spec.topic_name)
            .map(|topic| topic.key());
        let mut keys: Vec<_> = claimants.chain([entry.origin.key()]).collect();
        let territory = &context.tenancy.rules(&entry.origin.namespace).territory;
        keys.extend(self.quotas.refused(territory));
        self.enqueue(keys);
    }
}
