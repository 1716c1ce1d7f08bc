//! The KafkaTopics that are known, and how each change reaches their claims and quotas.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use jiff::Timestamp;

use super::audit::Audits;
use super::claims::{Claim, Claims, Standing};
use super::hooks::Hooks;
use super::locks::Locks;
use super::lulls::Lulls;
use super::moves::Moves;
use super::quota::Quotas;
use super::recent::RecentWrites;
use super::{Options, Topic, Trash, naming};
use crate::index::Context;
use crate::object::{Key, Kind};
use crate::store::{Schedule, Store, Watch};
use crate::tenancy::scope::Selection;
use crate::tenancy::{Affected, LoadedRules};

pub struct Topics {
    options: Arc<Options>,
    store: Store<Topic>,
    /// KafkaTopics in watched namespaces that are not ours, kept to be counted.
    others: BTreeMap<Key, Other>,
    /// They were deleted without a finalizer, and are kept until their topics are dealt with.
    vanished: HashSet<Key>,
    /// Their deletion went through our finalizer, so their vanishing means nothing more.
    finalized: HashSet<Key>,
    /// They were deleted with `--cascade=orphan`, whose finalizer is there for a moment only.
    orphaned: HashSet<Key>,
    schedule: Schedule,
    pub(super) claims: Claims,
    pub(crate) quotas: Quotas,
    pub(crate) moves: Moves,
    pub(super) recent: RecentWrites,
    pub(super) lulls: Lulls,
    pub(super) locks: Locks,
    pub(super) trash: Trash,
    pub(super) hooks: Hooks,
    pub(super) audits: Audits,
}

#[derive(Debug, Clone, Copy)]
pub struct Other {
    pub lacks_cluster_namespace: bool,
    pub paused: bool,
    /// No operator has bound it to a topic.
    pub is_unbound: bool,
}

/// What a reconcile works from.
pub(super) struct Start {
    pub topic: Arc<Topic>,
    /// `None` while the namespace's policies or modules are not there yet.
    pub rules: Option<Arc<LoadedRules>>,
    pub options: Arc<Options>,
    pub uses_finalizers: bool,
    /// The resource was deleted without a finalizer, and exists only here.
    pub vanished: bool,
    pub orphaned: bool,
}

impl Topics {
    pub(crate) fn new(options: Options) -> Self {
        Self {
            claims: Claims::new(options.offline),
            options: Arc::new(options),
            store: Store::default(),
            others: BTreeMap::new(),
            vanished: HashSet::new(),
            finalized: HashSet::new(),
            schedule: Schedule::default(),
            quotas: Quotas::default(),
            moves: Moves::default(),
            recent: RecentWrites::default(),
            lulls: Lulls::default(),
            locks: Locks::default(),
            trash: Trash::default(),
            hooks: Hooks::default(),
            audits: Audits::default(),
            orphaned: HashSet::new(),
        }
    }

    pub(crate) fn options(&self) -> &Options {
        &self.options
    }

    /// The KafkaTopics that are ours.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Topic>> {
        self.store.values()
    }

    pub fn get(&self, key: &Key) -> Option<&Arc<Topic>> {
        self.store.get(key)
    }

    pub fn others(&self) -> impl Iterator<Item = (&Key, &Other)> {
        self.others.iter()
    }

    /// The namespaces that hold one of ours.
    pub fn namespaces(&self) -> impl Iterator<Item = &String> {
        self.store.namespaces()
    }

    /// The resources that are known to have or ask for a name, in the order in which they win it.
    pub fn claimants(&self, name: &str) -> impl Iterator<Item = &Arc<Topic>> {
        self.claims.claimants(name)
    }

    pub(crate) fn take_enqueued(&mut self) -> Vec<Key> {
        self.schedule.enqueue(self.claims.take_enqueued());
        self.schedule.enqueue(self.quotas.take_enqueued());
        self.schedule.enqueue(self.moves.take_enqueued());
        self.schedule.enqueue(self.locks.take_enqueued(Kind::Topic));
        let keys = self.schedule.take_enqueued().into_iter();
        let mut ranks: Vec<_> = keys
            .filter_map(|key| Some((self.get(&key)?.created(), key)))
            .collect();
        ranks.sort();
        ranks.into_iter().map(|(_, key)| key).collect()
    }

    pub(crate) fn enqueue_all(&mut self) {
        self.schedule.enqueue(self.store.keys().cloned());
    }

    pub(super) fn enqueue(&mut self, keys: Vec<Key>) {
        self.schedule.enqueue(keys);
    }

    pub(crate) fn tidy(&mut self, now: Timestamp) {
        self.recent.tidy(now);
        self.lulls.tidy(now);
        self.hooks.tidy(now);
    }

    pub(crate) fn seen(&mut self, context: Context<'_>, topic: Arc<Topic>) {
        if self.store.believes_watch(&topic) {
            self.put(context, topic);
        }
    }

    /// Takes the API server's answer to a request made when we knew the resource as `asked`.
    pub(super) fn answered(&mut self, context: Context<'_>, asked: &Topic, answer: Topic) {
        if !self.vanished.contains(&answer.key()) && self.store.believes_answer(asked, &answer) {
            self.put(context, answer.into());
        }
    }

    pub(crate) fn listed(
        &mut self,
        context: Context<'_>,
        watch: &Watch,
        keys: &BTreeSet<Key>,
        mut topics: Vec<Arc<Topic>>,
    ) {
        let mut missing = self.store.missing_from(watch, keys);
        missing.extend(watch.missing(&self.others, keys));
        missing.retain(|key| !self.vanished.contains(key));
        missing.iter().for_each(|key| self.forget(context, key));
        // Oldest first, so that none of many rivals for one name unseats those before it.
        topics.sort_by_key(|topic| topic.metadata.creation_timestamp);
        topics
            .into_iter()
            .for_each(|topic| self.seen(context, topic));
    }

    pub(crate) fn deleted(&mut self, context: Context<'_>, mut last: Topic, now: Timestamp) {
        let key = last.key();
        match self.store.get(&key) {
            Some(known) if known.metadata.uid != last.metadata.uid => {}
            Some(_)
                if !self.uses_finalizers(context, &key.namespace)
                    && !self.finalized.contains(&key)
                    && context.tenancy.scope().select_topic(&last.metadata) == Selection::Ours =>
            {
                last.metadata.deletion_timestamp.get_or_insert(now);
                self.put(context, last.into());
                self.vanished.insert(key.clone());
                self.schedule.enqueue([key]);
            }
            _ => self.forget(context, &key),
        }
    }

    pub(crate) fn rules_changed(&mut self, context: Context<'_>, affected: &Affected) {
        self.reconsider_entries(affected);
        for key in self.claims.rules_changed(context, affected) {
            self.reconsider(context, &key);
        }
    }

    /// A watch of this namespace has failed, or has listed.
    pub(crate) fn visibility_changed(&mut self, context: Context<'_>, namespace: &str) {
        for topic in self.store.in_namespace(namespace) {
            self.quotas.hold_place(context, topic.rank());
        }
    }

    pub(crate) fn came_into_sight(&mut self, namespace: &str) {
        let keys = self.store.in_namespace(namespace).map(|topic| topic.key());
        self.schedule.enqueue(keys);
        self.claims.view_changed();
    }

    /// `None` when the resource is not ours, or its namespace cannot be seen.
    pub(super) fn begin(&mut self, context: Context<'_>, key: &Key) -> Option<Start> {
        let watches = context.watches;
        if !watches.have_started() || !watches.is_listed(Kind::Topic, &key.namespace) {
            return None;
        }
        let topic = Arc::clone(self.store.get(key)?);
        self.schedule.begin(key);
        self.quotas.begin(key);
        self.claims.begin(context, key);
        Some(Start {
            uses_finalizers: self.uses_finalizers(context, &key.namespace) && !topic.is_hook(),
            topic,
            rules: context.loaded_rules(&key.namespace),
            options: Arc::clone(&self.options),
            vanished: self.vanished.contains(key),
            orphaned: self.orphaned.contains(key),
        })
    }

    /// True while the resource and its rules are as the running reconcile knows them.
    pub(super) fn is_current(&self, topic: &Topic) -> bool {
        let key = topic.key();
        self.schedule.is_current(&key) && self.get(&key).is_some_and(|t| t.same_content(topic))
    }

    /// The last word before a deletion: nothing that is known by now would save the topic.
    pub(super) fn may_delete(&self, context: Context<'_>, topic: &Topic) -> bool {
        let (namespace, claims) = (&topic.metadata.namespace, &self.claims);
        self.is_current(topic)
            && !self.orphaned.contains(&topic.key())
            && context.watches.is_listed(Kind::Topic, namespace)
            && context.watches.policies_are_listed(namespace)
            && topic.pin().is_some_and(|pin| {
                claims
                    .conflict(context, topic, pin.name, Some(pin.id))
                    .is_none()
                    && claims.is_unwanted(context, namespace, pin)
            })
    }

    /// Decides who has a name. No other reconcile then writes to it until the winner's has ended.
    pub(super) fn claim(
        &mut self,
        context: Context<'_>,
        topic: &Topic,
        name: &str,
        live_id: Option<&str>,
    ) -> Claim {
        match self.claims.claim(context, topic, name, live_id) {
            Claim::Won if !self.locks.lock(name, topic.key().of_kind(Kind::Topic)) => Claim::Wait,
            claim => claim,
        }
    }

    /// Ends a reconcile. `topic` is the resource as that began with it, plus its own writes.
    pub(super) fn finish(&mut self, context: Context<'_>, topic: &Topic, interrupted: bool) {
        let (key, is_current) = (topic.key(), self.is_current(topic));
        self.schedule.finish(&key);
        self.locks.unlock(&key.clone().of_kind(Kind::Topic));
        if !is_current {
            self.reconsider(context, &key);
        } else if interrupted {
            self.quotas.hold_place(context, topic.rank());
        }
        self.quotas.finish(&key, is_current && !interrupted);
    }

    /// Drops every vanished resource, so that a CRD that comes back does not get their topics deleted.
    pub(super) fn forget_all_vanished(&mut self, context: Context<'_>) {
        for key in std::mem::take(&mut self.vanished) {
            self.forget(context, &key);
        }
    }

    /// Drops a resource whose vanishing has been dealt with.
    pub(super) fn forget_vanished(&mut self, context: Context<'_>, topic: &Topic) {
        let key = topic.key();
        if self
            .get(&key)
            .is_some_and(|known| known.metadata.uid == topic.metadata.uid)
        {
            self.forget(context, &key);
        }
    }

    /// True when a namespace may be told of a topic that counts for its quota: it has the topic,
    /// or could adopt it. A namespace's name alone must not reveal `prod.*`.
    pub(crate) fn may_tell(&self, context: Context<'_>, namespace: &str, name: &str) -> bool {
        let has_it = |topic: &Arc<Topic>| {
            topic.metadata.namespace == namespace && topic.pin().is_some_and(|pin| pin.name == name)
        };
        let mut entries = self.trash.named(name);
        self.claimants(name).any(has_it)
            || entries.any(|entry| entry.origin.namespace == namespace)
            || (context.tenancy.rules(namespace).admitted
                && naming::check(context.tenancy.territories(), namespace, name, true).is_ok())
    }

    /// True for a resource that nobody takes, as when its label is missing or misspelt.
    pub(super) fn is_stray(&self, key: &Key) -> bool {
        self.others
            .get(key)
            .is_some_and(|other| other.is_unbound && !other.lacks_cluster_namespace)
    }

    fn uses_finalizers(&self, context: Context<'_>, namespace: &str) -> bool {
        self.options.finalizers || namespace != context.tenancy.scope().home
    }

    fn put(&mut self, context: Context<'_>, topic: Arc<Topic>) {
        let (key, scope) = (topic.key(), context.tenancy.scope());
        let selection = scope.select_topic(&topic.metadata);
        let birth = |t: &Topic| (t.metadata.uid.clone(), t.metadata.creation_timestamp);
        let known = self.get(&key).filter(|known| birth(known) == birth(&topic));
        let is_news = known.is_none_or(|known| !known.same_content(&topic));
        let is_edited = known.is_some_and(|known| {
            let (old, new) = (&known.metadata, &topic.metadata);
            (old.generation, &old.annotations) != (new.generation, &new.annotations)
        });
        if selection != Selection::Ours || known.is_none() {
            self.forget(context, &key);
        } else if is_edited {
            self.moves.withdraw(&key);
        }
        if selection != Selection::Ours {
            let other = Other {
                lacks_cluster_namespace: selection == Selection::LacksClusterNamespace,
                paused: topic.is_paused(),
                is_unbound: topic.pin().is_none(),
            };
            self.others
                .extend(scope.watches(&key.namespace).then_some((key, other)));
            if other.lacks_cluster_namespace {
                self.claims.update(context, topic, Standing::Waits);
            }
            return;
        }
        if topic.is_deleting() && topic.has_finalizer() {
            self.finalized.insert(key.clone());
        }
        if topic.is_deleting() && topic.metadata.finalizers.iter().any(|f| f == "orphan") {
            self.orphaned.insert(key.clone());
        }
        if is_news {
            self.trash
                .enqueue_for(&key, topic.pin().map(|pin| pin.name));
        }
        let standing = if self.finalized.contains(&key) && !topic.has_finalizer() {
            Standing::Released
        } else if topic.given_spec().is_none() && topic.pin().is_none() {
            Standing::Waits
        } else {
            Standing::Claims
        };
        self.hooks.seen(&topic);
        self.store.insert(Arc::clone(&topic));
        self.claims.update(context, topic, standing);
        // A running reconcile sees at its end whether the change was its own.
        if is_news && !self.schedule.is_running(&key) {
            self.reconsider(context, &key);
        }
    }

    /// Drops a resource and everything that it holds. Its topic is not touched.
    fn forget(&mut self, context: Context<'_>, key: &Key) {
        let was_disposed_of = self.finalized.contains(key) || self.vanished.contains(key);
        if let Some(topic) = self.store.get(key).filter(|_| !was_disposed_of) {
            self.hooks.gone(topic);
        }
        self.claims.remove(context, key);
        self.quotas.leave(key);
        self.moves.withdraw(key);
        self.schedule.forget(key);
        let pin = self
            .store
            .remove(key)
            .and_then(|topic| topic.status.topic_name.clone());
        self.trash.enqueue_for(key, pin.as_deref());
        self.audits.forget(key);
        self.orphaned.remove(key);
        self.others.remove(key);
        self.vanished.remove(key);
        self.finalized.remove(key);
    }

    /// Enqueues a resource whose verdict may be new, and holds its place in its tenant's quota.
    fn reconsider(&mut self, context: Context<'_>, key: &Key) {
        if let Some(topic) = self.store.get(key) {
            self.schedule.outdate(key);
            self.moves.withdraw(key);
            self.quotas.hold_place(context, topic.rank());
        }
    }
}
