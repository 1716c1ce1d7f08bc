//! Which Kafka name each resource asks for. `contest` decides who gets one, and `heirs` who saves one.

mod claimants;
mod contest;
mod heirs;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use self::claimants::Claimants;
pub(super) use self::contest::Claim;
use self::heirs::Heirs;
use super::module_calls::Calls;
use super::naming::{self, DesiredName};
use super::{Topic, TopicSpec};
use crate::index::Context;
use crate::object::{Key, Kind};
use crate::store::in_namespace;
use crate::tenancy::{Affected, LoadedRules, Territory};

/// A naming that takes more fuel than this ends its namespace's turn.
const COSTLY: u64 = 3_000_000;

#[derive(Default)]
pub(crate) struct Claims {
    offline: bool,
    entries: BTreeMap<Key, Box<Entry>>,
    claimants: Claimants,
    heirs: Heirs,
    /// The resources that the modules have yet to name, by namespace.
    unnamed: BTreeMap<String, BTreeSet<String>>,
    /// Resources that wait to see a namespace which could hold a rival.
    waiting_for_view: BTreeSet<Key>,
    /// Counts the changes to entries, so that a stale naming can be told from a fresh one.
    revisions: u64,
    enqueued: BTreeSet<Key>,
    /// The names whose claimants have changed.
    pub(super) moved: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    Claims,
    /// It lacks the second label or a readable spec. It can win no topic, but can save one.
    Waits,
    /// It is being deleted, and our finalizer has let it go.
    Released,
}

struct Entry {
    topic: Arc<Topic>,
    standing: Standing,
    /// `None` until the modules have named it.
    desired: Option<DesiredName>,
    /// The name under which it stands among the claimants.
    claimed: Option<String>,
    revision: u64,
    /// Its restored name is that of no existing topic.
    restored_is_missing: bool,
}

/// A resource for the modules to name, away from the index's lock.
pub(super) struct NamingJob {
    topic: Arc<Topic>,
    rules: Arc<LoadedRules>,
    offline: bool,
    revision: u64,
}

impl NamingJob {
    /// Also says whether it was costly.
    pub(super) fn run(&self) -> (DesiredName, bool) {
        let no_spec = TopicSpec::default();
        let spec = self.topic.given_spec().unwrap_or(&no_spec);
        let mut calls = Calls::new(&self.rules, &self.topic, spec, self.offline);
        let desired = DesiredName::from_modules(&mut calls);
        let was_costly =
            calls.fuel.spent() > COSTLY || desired.findings.iter().any(|f| f.transient);
        (desired, was_costly)
    }
}

impl Claims {
    pub(super) fn new(offline: bool) -> Self {
        Self {
            offline,
            ..Self::default()
        }
    }

    pub(super) fn take_enqueued(&mut self) -> BTreeSet<Key> {
        std::mem::take(&mut self.enqueued)
    }

    pub(super) fn claimants(&self, name: &str) -> impl Iterator<Item = &Arc<Topic>> {
        self.entries_for(name).map(|entry| &entry.topic)
    }

    /// The resources that have this very name by a pin, or in home by asking for it.
    pub(super) fn keepers<'a>(
        &'a self,
        name: &'a str,
        home: &'a str,
    ) -> impl Iterator<Item = &'a Topic> {
        let exact = self
            .entries_for(name)
            .filter(move |e| e.claimed.as_deref() == Some(name));
        let topics = exact.map(|entry| entry.topic.as_ref());
        topics.filter(move |t| {
            !t.lost_conflict() && (t.pin().is_some() || t.metadata.namespace == home)
        })
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.entries.values().filter_map(|e| e.claimed.as_ref())
    }

    pub(super) fn are_named(&self, namespace: &str) -> bool {
        !self.unnamed.contains_key(namespace)
    }

    /// Takes a resource that is new, or another state of the same one.
    pub(super) fn update(&mut self, context: Context<'_>, topic: Arc<Topic>, standing: Standing) {
        let key = topic.key();
        let Some(entry) = self.entries.get_mut(&key) else {
            let entry = Entry {
                topic,
                standing,
                desired: None,
                claimed: None,
                revision: 0,
                restored_is_missing: false,
            };
            self.entries.insert(key.clone(), Box::new(entry));
            return self.rename(context, &key, None);
        };
        entry.restored_is_missing &= entry.topic.restored_name() == topic.restored_name();
        entry.standing = standing;
        let before = std::mem::replace(&mut entry.topic, topic);
        if !before.same_content(&entry.topic) {
            self.rename(context, &key, Some(&before));
        }
    }

    pub(super) fn remove(&mut self, context: Context<'_>, key: &Key) {
        self.set_unnamed(key, false);
        self.set_claim(context, key, None);
        self.heirs.remove(key);
        self.waiting_for_view.remove(key);
        self.enqueued.remove(key);
        self.entries.remove(key);
    }

    /// Gives the resources concerned.
    pub(super) fn rules_changed(&mut self, context: Context<'_>, affected: &Affected) -> Vec<Key> {
        let keys: Vec<_> = match affected {
            Affected::Namespaces(names) if names.is_empty() => return Vec::new(),
            Affected::Namespaces(names) => {
                let entries = names.iter().flat_map(|n| in_namespace(&self.entries, n));
                entries.map(|(key, _)| key.clone()).collect()
            }
            Affected::All => self.entries.keys().cloned().collect(),
        };
        for key in &keys {
            // A restored name is checked under the new rules, as it would be after a restart.
            if let Some(entry) = self.entries.get_mut(key) {
                entry.restored_is_missing = false;
            }
            self.rename(context, key, None);
        }
        self.view_changed();
        keys
    }

    /// A namespace that could not be seen in full may now be.
    pub(super) fn view_changed(&mut self) {
        self.enqueued.append(&mut self.waiting_for_view);
    }

    /// A reconcile starts, and asks again a module that failed for a cause that can pass.
    pub(super) fn begin(&mut self, context: Context<'_>, key: &Key) {
        let desired = self
            .entries
            .get(key)
            .and_then(|entry| entry.desired.as_ref());
        if desired.is_some_and(|desired| desired.findings.iter().any(|f| f.transient)) {
            self.set_desired(context, key, None);
        }
        self.waiting_for_view.remove(key);
    }

    /// The desired name of the resource as `topic` shows it. `None` when that is no longer its state.
    pub(super) fn desired(&self, topic: &Topic) -> Option<DesiredName> {
        let entry = self.entries.get(&topic.key())?;
        entry
            .desired
            .clone()
            .filter(|_| entry.topic.same_content(topic))
    }

    pub(super) fn restored_is_missing(&self, topic: &Topic) -> bool {
        let entry = self.entries.get(&topic.key());
        entry.is_some_and(|entry| entry.restored_is_missing)
    }

    /// Notes whether a resource's restored name is that of no topic, so that the modules must name it.
    pub(super) fn set_restored_is_missing(
        &mut self,
        context: Context<'_>,
        topic: &Topic,
        missing: bool,
    ) {
        let key = topic.key();
        if let Some(entry) = self.entries.get_mut(&key)
            && entry.topic.same_content(topic)
        {
            entry.restored_is_missing = missing;
            self.rename(context, &key, None);
        }
    }

    /// A namespace with a resource to be named: `own`, or one that could turn out to want `name`.
    /// With neither, any.
    pub(super) fn namespace_to_name(
        &self,
        context: Context<'_>,
        own: Option<&str>,
        name: Option<&str>,
    ) -> Option<String> {
        let concerned = |namespace: &&String| {
            own.is_none_or(|own| *namespace == own)
                || name.is_some_and(|name| could_want(context, namespace, name))
        };
        let mut concerned = self.unnamed.keys().filter(concerned);
        concerned
            .find(|n| context.loaded_rules(n).is_some())
            .cloned()
    }

    pub(super) fn next_naming_job(
        &self,
        context: Context<'_>,
        namespace: &str,
    ) -> Option<NamingJob> {
        let name = self.unnamed.get(namespace)?.first()?;
        let entry = self.entries.get(&Key::new(namespace, name))?;
        Some(NamingJob {
            topic: Arc::clone(&entry.topic),
            rules: context.loaded_rules(namespace)?,
            offline: self.offline,
            revision: entry.revision,
        })
    }

    pub(super) fn named(&mut self, context: Context<'_>, job: &NamingJob, desired: DesiredName) {
        let key = job.topic.key();
        if self
            .entries
            .get(&key)
            .is_some_and(|e| e.revision == job.revision)
        {
            self.set_desired(context, &key, Some(desired));
        }
    }

    /// True while a namespace that could hold or want `name` cannot be seen in full.
    fn is_blind_to(&self, context: Context<'_>, name: &str) -> bool {
        let failed = context
            .watches
            .failed()
            .filter(|watch| watch.kind == Kind::Topic);
        let unlisted = failed.filter_map(|watch| watch.namespace.as_ref());
        let without_rules = self
            .unnamed
            .keys()
            .filter(|n| context.loaded_rules(n).is_none());
        unlisted
            .chain(without_rules)
            .any(|namespace| could_want(context, namespace, name))
    }

    fn entries_for(&self, name: &str) -> impl Iterator<Item = &Entry> + use<'_> {
        let keys = self.claimants.of(name);
        keys.filter_map(|key| self.entries.get(key).map(Box::as_ref))
    }

    /// Works out a resource's desired name anew, after a change to it (from `before`) or to its rules.
    fn rename(&mut self, context: Context<'_>, key: &Key, before: Option<&Topic>) {
        let Some(entry) = self.entries.get(key) else {
            return;
        };
        let topic = Arc::clone(&entry.topic);
        let mut desired = DesiredName::fixed(&topic, entry.restored_is_missing);
        let same_request = |before: &Topic| {
            let (old, new) = (&before.metadata, &topic.metadata);
            (&before.spec, &old.labels, &old.annotations)
                == (&topic.spec, &new.labels, &new.annotations)
                && DesiredName::fixed(before, entry.restored_is_missing).is_none()
        };
        if desired.is_none() && before.is_some_and(same_request) {
            desired.clone_from(&entry.desired);
        }
        let name = desired.as_ref().and_then(|desired| desired.name.clone());
        self.set_desired(context, key, desired);
        // A new pin, or a deletion, can change who holds the name.
        let hold = |t: &Topic| {
            (
                t.status.topic_id.clone(),
                t.is_deleting(),
                t.has_finalizer(),
            )
        };
        if let Some(name) = name.filter(|_| before.is_some_and(|b| hold(b) != hold(&topic))) {
            self.enqueue_claimants(&name, key, true, |_| true);
        }
    }

    fn set_desired(&mut self, context: Context<'_>, key: &Key, desired: Option<DesiredName>) {
        let Some(entry) = self.entries.get_mut(key) else {
            return;
        };
        self.revisions += 1;
        entry.revision = self.revisions;
        let mentioned = match &desired {
            Some(desired) => self
                .heirs
                .set(context, &entry.topic, desired, entry.standing),
            None => Vec::new(),
        };
        // The old claim stands until the modules answer, which mostly repeats it. Dropping it now
        // would enqueue the rivals for nothing, and their reconciles would enqueue this one in turn.
        let claimed = match &desired {
            _ if entry.standing == Standing::Waits => None,
            Some(desired) => desired.name.clone(),
            None => entry.claimed.clone(),
        };
        let is_unnamed = desired.is_none();
        entry.desired = desired;
        self.set_unnamed(key, is_unnamed);
        self.set_claim(context, key, claimed);
        for name in mentioned {
            self.enqueue_claimants(&name, key, false, Topic::is_deleting);
        }
    }

    fn set_unnamed(&mut self, key: &Key, is_unnamed: bool) {
        let unnamed = self.unnamed.entry(key.namespace.clone()).or_default();
        if is_unnamed {
            unnamed.insert(key.name.clone());
        } else {
            unnamed.remove(&key.name);
        }
        if unnamed.is_empty() {
            self.unnamed.remove(&key.namespace);
        }
    }

    fn set_claim(&mut self, context: Context<'_>, key: &Key, new: Option<String>) {
        let Some(entry) = self.entries.get_mut(key) else {
            return;
        };
        let topic = Arc::clone(&entry.topic);
        let old = std::mem::replace(&mut entry.claimed, new.clone());
        if context.tenancy.scope().users {
            self.moved.extend(old.iter().chain(&new).cloned());
        }
        if let Some(old) = old.as_ref().filter(|_| old != new) {
            let mattered =
                self.claimants.leave(old, &topic) || self.could_lead(context, old, &topic);
            self.enqueue_claimants(old, key, mattered, |_| true);
        }
        let Some(name) = &new else { return };
        self.claimants.enter(name, &topic);
        if old != new {
            let (is_pinned, rank) = (topic.pin().is_some(), topic.rank());
            let is_contested = self.claimants.of(name).nth(1).is_some();
            let matters = is_contested && self.could_lead(context, name, &topic);
            self.enqueue_claimants(name, key, matters, |other| is_pinned || other.rank() > rank);
        }
    }

    /// False for a resource that stands behind another, or may not have the name. Its coming and
    /// going then changes no loser's verdict, and of losers there can be thousands.
    fn could_lead(&self, context: Context<'_>, name: &str, topic: &Topic) -> bool {
        if topic.pin().is_some() {
            return true;
        }
        let is_ahead =
            |other: &&Entry| other.topic.pin().is_some() || other.topic.rank() < topic.rank();
        let mut ahead = self.entries_for(name).take_while(is_ahead);
        is_entitled(context, &topic.metadata.namespace, name)
            && !ahead.any(|other| other.has_valid_claim(context, None))
    }

    /// Enqueues the claimants that are concerned: all of them, or only those with a pin.
    fn enqueue_claimants(
        &mut self,
        name: &str,
        except: &Key,
        all: bool,
        concerned: impl Fn(&Topic) -> bool,
    ) {
        let claimants = self
            .claimants(name)
            .take_while(|topic| all || topic.pin().is_some());
        let keys: Vec<_> = claimants
            .filter(|t| concerned(t))
            .map(|t| t.key())
            .collect();
        self.enqueued
            .extend(keys.into_iter().filter(|key| key != except));
    }
}

fn is_entitled(context: Context<'_>, namespace: &str, name: &str) -> bool {
    naming::check(context.tenancy.territories(), namespace, name, false).is_ok()
}

fn could_want(context: Context<'_>, namespace: &str, name: &str) -> bool {
    let territory = &context.tenancy.rules(namespace).territory;
    *territory == Territory::Open || context.tenancy.territories().counts(territory, name)
}
