//! The start and the end of a pass over one resource. A resource has one pass at a time.

use std::sync::Arc;

use super::{Kind, Ledger};
use crate::governance::Governance;
use crate::options::Options;
use crate::resource::{Key, Topic};

#[derive(Default)]
pub(super) struct Running {
    /// The rules changed after the pass began.
    pub outdated: bool,
    /// Another resource that wants the same name came or changed after the pass began.
    pub rivals_changed: bool,
    /// It was given room, and may be using it.
    pub uses_grant: bool,
}

/// What a pass works from.
pub(crate) struct Start {
    pub topic: Arc<Topic>,
    /// `None` while the namespace's policies or modules are not there yet.
    pub governance: Option<Arc<Governance>>,
    pub options: Arc<Options>,
    pub uses_finalizers: bool,
    /// The resource was deleted without a finalizer, and exists only in the ledger.
    pub vanished: bool,
    /// The book in which room was reserved for it before it began.
    pub granted_in: Option<String>,
}

/// What a resource keeps in its tenant's line when its pass ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stayed {
    /// Nothing: it needs no room, or it has had it.
    No,
    /// The demand that it made, which waits or was refused.
    Asking,
    /// Its place, because it could not be reviewed and will be tried again.
    Unreviewed,
}

impl Ledger {
    /// `None` when the resource is not ours, or its namespace cannot be seen.
    pub(crate) fn begin(&mut self, key: &Key) -> Option<Start> {
        if !self.has_started() || !self.is_listed(Kind::Topics, &key.namespace) {
            return None;
        }
        let entry = self.entries.get_mut(key)?;
        entry.pass = Some(Running::default());
        let (topic, vanished) = (Arc::clone(&entry.topic), entry.vanished);
        let has_grant = |prefix: &String| self.books.get(prefix).is_some_and(|b| b.has_grant(key));
        let granted_in = entry.book.clone().filter(has_grant);
        let mut findings = entry.wish.iter().flat_map(|wish| &wish.findings);
        if findings.any(|finding| finding.transient) {
            self.set_wish(key, None);
        }
        self.blinded.remove(key);
        Some(Start {
            topic,
            governance: self.governance(&key.namespace),
            options: Arc::clone(&self.options),
            uses_finalizers: self.uses_finalizers(&key.namespace),
            vanished,
            granted_in,
        })
    }

    /// True while the resource and its rules are as the running pass knows them.
    pub(crate) fn is_current(&self, topic: &Topic) -> bool {
        self.entries.get(&topic.key()).is_some_and(|entry| {
            entry.pass.as_ref().is_some_and(|pass| !pass.outdated)
                && entry.topic.same_content(topic)
        })
    }

    /// The last word before a deletion: nothing that the pass went by has moved since.
    pub(crate) fn may_delete(&mut self, topic: &Topic) -> bool {
        let key = topic.key();
        let running = self.entries.get(&key).and_then(|e| e.pass.as_ref());
        let calm = running.is_some_and(|pass| !pass.rivals_changed)
            && self.is_listed(Kind::Topics, &key.namespace)
            && self.policies_are_listed(&key.namespace);
        if !calm {
            self.woken.insert(key);
        }
        calm && self.is_current(topic)
    }

    /// Ends a pass. `topic` is the resource as the pass began with it, plus its own writes.
    pub(crate) fn finish(
        &mut self,
        topic: &Topic,
        name: Option<&str>,
        stayed: Stayed,
        granted_in: Option<&str>,
    ) {
        let key = topic.key();
        let current = self.is_current(topic);
        if let Some(name) = name {
            self.stop_acting(&key, name);
        }
        if let Some(entry) = self.entries.get_mut(&key) {
            entry.pass = None;
            match (stayed, entry.book.clone()) {
                _ if !current => self.wake_changed(&key),
                (Stayed::No, Some(prefix)) => self.in_book(&prefix, |b| b.leave(&topic.rank())),
                (Stayed::Unreviewed, _) => self.hold_place(&key),
                (Stayed::No | Stayed::Asking, _) => {}
            }
        }
        if let Some(prefix) = granted_in {
            self.in_book(prefix, |book| book.release(&key));
        }
    }

    /// Drops every vanished resource, so that a CRD that comes back does not get their topics deleted.
    pub(crate) fn forget_vanished(&mut self) {
        for key in self.keys_in(&self.scope.home.clone()) {
            if self.entries.get(&key).is_some_and(|entry| entry.vanished) {
                self.forget(&key);
            }
        }
    }

    /// Drops a resource whose vanishing has been dealt with.
    pub(crate) fn topic_gone(&mut self, topic: &Topic) {
        let key = topic.key();
        if (self.topic(&key)).is_some_and(|known| known.metadata.uid == topic.metadata.uid) {
            self.forget(&key);
        }
    }
}
