//! The ledger's side of quotas: which book a resource stands in, and what Kafka was last told.

use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use super::Ledger;
use crate::policy::{Platform, Policy, Territory};
use crate::quota::{Admission, Book, Demand, Survey, Usage};
use crate::resource::{Key, Topic};

/// How long a broker may go on describing a topic as it was before our change.
pub(crate) const METADATA_LAG: Duration = Duration::from_secs(3);

/// After this, no broker still shows a topic that we deleted.
const MEMORY: SignedDuration = SignedDuration::from_mins(2);

impl Ledger {
    /// Keeps a place in line for a resource that may be about to ask for room.
    pub(super) fn hold_place(&mut self, key: &Key) {
        // A namespace that cannot be seen gets no passes, so its places would block the line.
        let in_sight = !self.has_failed(&key.namespace);
        let resolved = self.resolve(&key.namespace);
        let tenant = (in_sight && resolved.has_quota).then(|| resolved.territory.tenant());
        if tenant.is_none() && self.books.is_empty() {
            return;
        }
        if self.entries.get(key).is_some_and(|e| e.book != tenant) {
            self.leave_book(key);
        }
        if let (Some(entry), Some(tenant)) = (self.entries.get_mut(key), tenant) {
            let book = self.books.entry(tenant.clone()).or_default();
            book.hold_place(entry.topic.rank());
            entry.book = Some(tenant);
        }
    }

    pub(super) fn leave_book(&mut self, key: &Key) {
        let Some(entry) = self.entries.get_mut(key) else {
            return;
        };
        let rank = entry.topic.rank();
        // Room that a running pass is using stays reserved until that pass ends.
        let idle = entry.pass.as_ref().is_none_or(|pass| !pass.uses_grant);
        if let Some(tenant) = entry.book.take() {
            self.in_book(&tenant, |book| {
                book.leave(&rank);
                if idle {
                    book.release(key);
                }
            });
        }
    }

    /// Changes a book, then lets in whoever now fits.
    pub(super) fn in_book<T>(&mut self, tenant: &str, change: impl FnOnce(&mut Book) -> T) -> T {
        let book = self.books.entry(tenant.to_owned()).or_default();
        let result = change(book);
        book.serve(None);
        self.woken.extend(book.take_woken());
        result
    }

    /// True when some quota of this tenant needs each topic's `retention.bytes`.
    pub(crate) fn meters_bytes(&self, territory: &Territory) -> bool {
        let on_bytes =
            |policy: &&Arc<Policy>| (policy.spec.quota.iter()).any(|q| q.bytes.is_some());
        self.policies().filter(on_bytes).any(|policy| {
            let own = self.resolved.get(&policy.metadata.namespace);
            Platform::includes(&self.scope, policy)
                || own.is_some_and(|r| r.territory == *territory)
        })
    }

    /// Takes a survey of a territory, and gives the tenant's use.
    pub fn surveyed(&mut self, territory: &Territory, survey: &Survey) -> Usage {
        let book = self.books.entry(territory.tenant()).or_default();
        book.observe(survey, |name| self.territories.counts(territory, name));
        self.in_book(&territory.tenant(), |book| book.usage())
    }

    pub(crate) fn ask(
        &mut self,
        topic: &Topic,
        territory: &Territory,
        demand: Demand,
    ) -> Admission {
        // A pass that has been overtaken by a change must not take the place of the next one.
        if !self.is_current(topic) {
            return Admission::Wait;
        }
        let admission = self.in_book(&territory.tenant(), |book| book.ask(&topic.rank(), demand));
        if let Some(entry) = self.entries.get_mut(&topic.key()) {
            entry.book = Some(territory.tenant());
            let granted = matches!(admission, Admission::Granted(_));
            entry
                .pass
                .iter_mut()
                .for_each(|pass| pass.uses_grant = granted);
        }
        admission
    }

    /// Notes that a topic was, or may have been, created or changed, and what it now takes up.
    pub(crate) fn changed(&mut self, name: &str, usage: Usage, now: Timestamp) {
        let deleted_id = self.touched.remove(name).and_then(|(_, id)| id);
        self.touched.insert(name.to_owned(), (now, deleted_id));
        self.record(name, Some(usage), now);
    }

    pub(crate) fn deleted(&mut self, name: &str, id: &str, now: Timestamp) {
        self.touched
            .insert(name.to_owned(), (now, Some(id.to_owned())));
        self.record(name, None, now);
    }

    /// Tells the book that counts this name, which for a topic of home's may be a tenant's.
    fn record(&mut self, name: &str, usage: Option<Usage>, now: Timestamp) {
        for prefix in (0..=name.len()).filter_map(|end| name.get(..end)) {
            if self.books.contains_key(prefix)
                && self
                    .territories
                    .counts(&Territory::Prefix(prefix.into()), name)
            {
                self.in_book(prefix, |book| book.record(name, usage, now));
            }
        }
    }

    /// True for a topic that we deleted, which a lagging broker may still describe.
    pub(crate) fn is_ghost(&self, name: &str, id: &str) -> bool {
        (self.touched.get(name)).is_some_and(|(_, deleted)| deleted.as_deref() == Some(id))
    }

    /// True when a description of this topic may not show our last change yet.
    pub(crate) fn may_lag(&self, name: &str, now: Timestamp) -> bool {
        let age = |(at, _): &(Timestamp, _)| now.duration_since(*at).unsigned_abs();
        self.touched
            .get(name)
            .is_some_and(|t| age(t) < METADATA_LAG)
    }

    /// Forgets changes that every broker shows by now.
    pub fn tidy(&mut self, now: Timestamp) {
        self.touched
            .retain(|_, (at, _)| now.duration_since(*at) < MEMORY);
        self.touched.shrink_to_fit();
    }
}
