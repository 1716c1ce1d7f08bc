//! Who wishes for which Kafka name, and who gets it.

use std::sync::Arc;

use super::{Entry, Kind, Ledger};
use crate::finding::{Finding, Reason, quoted};
use crate::governance::Governance;
use crate::kafka::fold;
use crate::naming::{self, Wish};
use crate::policy::Territory;
use crate::resource::{Key, NAME_ANNOTATION, Topic};

#[derive(Debug)]
pub(crate) enum Claim {
    /// No other pass writes to this name until this one ends.
    Won,
    Lost(Finding),
    /// It cannot be told yet. The resource is woken when it can.
    Wait,
}

/// A resource for the modules to name, away from the ledger's lock.
pub(crate) struct NamingJob {
    topic: Arc<Topic>,
    governance: Arc<Governance>,
    stamp: u64,
}

/// Another resource that waits for a topic.
pub(crate) struct Rival {
    pub topic: Arc<Topic>,
    /// `None` when no review could turn it away, or none is possible.
    pub governance: Option<Arc<Governance>>,
    /// It asks by its hint, so it would take the topic as it is, whatever the limits say.
    pub hinted: bool,
}

/// How far down the line for a name a change can matter.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Pinned,
    All,
}

impl Reach {
    fn all_if(condition: bool) -> Self {
        if condition { Self::All } else { Self::Pinned }
    }
}

impl NamingJob {
    pub(crate) fn run(&self) -> Wish {
        match self.topic.given_spec() {
            Some(spec) => Wish::from_modules(&self.topic, spec, &self.governance),
            None => Wish::default(),
        }
    }
}

impl Ledger {
    /// Works out a resource's wish anew, after a change to it (from `before`) or to its rules.
    pub(super) fn rewish(&mut self, key: &Key, before: Option<&Topic>) {
        let Some(entry) = self.entries.get(key) else {
            return;
        };
        let topic = Arc::clone(&entry.topic);
        let mut wish = Wish::fixed(&topic, entry.hint_is_void);
        let same_request = |before: &Topic| {
            let (old, new) = (&before.metadata, &topic.metadata);
            (&before.spec, &old.labels, &old.annotations)
                == (&topic.spec, &new.labels, &new.annotations)
                && Wish::fixed(before, entry.hint_is_void).is_none()
        };
        if wish.is_none() && before.is_some_and(same_request) {
            wish.clone_from(&entry.wish);
        }
        let name = wish.as_ref().and_then(|wish| wish.name.clone());
        self.set_wish(key, wish);
        if let Some(name) = name {
            // A new pin, or a deletion, can change who holds the name.
            let standing = |t: &Topic| {
                (
                    t.status.topic_id.clone(),
                    t.is_deleting(),
                    t.has_finalizer(),
                )
            };
            let unsettled = before.is_some_and(|before| standing(before) != standing(&topic));
            match unsettled {
                true => self.wake_claimants(&name, key, Reach::All, |_| true),
                false => self.wake_claimants(&name, key, Reach::Pinned, Topic::is_deleting),
            }
        }
    }

    pub(super) fn set_wish(&mut self, key: &Key, wish: Option<Wish>) {
        let Some(entry) = self.entries.get_mut(key) else {
            return;
        };
        self.stamps += 1;
        entry.stamp = self.stamps;
        let new = wish.as_ref().and_then(|wish| wish.name.clone());
        let unnamed = self.unnamed.entry(key.namespace.clone()).or_default();
        if wish.is_some() {
            unnamed.remove(&key.name);
        } else {
            unnamed.insert(key.name.clone());
        }
        if unnamed.is_empty() {
            self.unnamed.remove(&key.namespace);
        }
        match (&wish, &entry.claimed) {
            (Some(wish), Some(old)) if wish.guessed => {
                self.lapsed
                    .entry(key.clone())
                    .or_insert_with(|| old.clone());
            }
            (Some(_), _) => drop(self.lapsed.remove(key)),
            (None, _) => {}
        }
        let waits_for_modules = wish.is_none();
        let topic = Arc::clone(&entry.topic);
        entry.wish = wish;
        // The old claim stands until the modules answer, which mostly repeats it. Dropping it now
        // would wake the rivals for nothing, and their passes would wake this one in turn.
        if waits_for_modules || entry.claimed == new {
            if let Some(name) = &entry.claimed {
                self.claimants.enter(name, &topic);
            }
            return;
        }
        if let Some(old) = std::mem::replace(&mut entry.claimed, new.clone()) {
            let mattered = self.claimants.leave(&old, &topic) || self.could_lead(&old, &topic);
            self.wake_claimants(&old, key, Reach::all_if(mattered), |_| true);
        }
        if let Some(new) = new {
            self.claimants.enter(&new, &topic);
            let (is_pinned, rank) = (topic.pin().is_some(), topic.rank());
            let may_lose = |other: &Topic| is_pinned || other.rank() > rank;
            let is_contested = self.claimants.of(&new).nth(1).is_some();
            let matters = is_contested && self.could_lead(&new, &topic);
            self.wake_claimants(&new, key, Reach::all_if(matters), |other| {
                other.is_deleting() || may_lose(other)
            });
        }
    }

    /// False for a resource that stands behind another, or may not have the name. Its coming and
    /// going then changes no loser's verdict, and of losers there can be thousands.
    fn could_lead(&self, name: &str, topic: &Topic) -> bool {
        if topic.pin().is_some() {
            return true;
        }
        let is_ahead =
            |other: &Entry| other.topic.pin().is_some() || other.topic.rank() < topic.rank();
        let mut ahead = self
            .claimants_of(name)
            .take_while(|(_, other)| is_ahead(other));
        naming::check(&self.territories, &topic.metadata.namespace, name, false).is_ok()
            && !ahead.any(|(_, other)| self.has_valid_claim(other, None))
    }

    fn wake_claimants(
        &mut self,
        name: &str,
        except: &Key,
        reach: Reach,
        concerned: impl Fn(&Topic) -> bool,
    ) {
        let others = self.claimants_of(name).filter(|(key, _)| *key != except);
        let others =
            others.take_while(|(_, entry)| reach == Reach::All || entry.topic.pin().is_some());
        let concerned = others.filter(|(_, entry)| concerned(&entry.topic));
        let keys = Vec::from_iter(concerned.map(|(key, _)| key.clone()));
        for key in keys {
            if let Some(pass) = self.entries.get_mut(&key).and_then(|e| e.pass.as_mut()) {
                pass.rivals_changed = true;
            }
            self.woken.insert(key);
        }
    }

    fn claimants_of(&self, name: &str) -> impl Iterator<Item = (&Key, &Entry)> {
        (self.claimants.of(name)).filter_map(|key| Some((key, self.entries.get(key)?)))
    }

    /// The wish of the resource as `topic` shows it. `None` when that is no longer its state.
    pub(crate) fn wish(&self, topic: &Topic) -> Option<Wish> {
        let entry = self.entries.get(&topic.key())?;
        entry
            .wish
            .clone()
            .filter(|_| entry.topic.same_content(topic))
    }

    pub(crate) fn hint_is_void(&self, topic: &Topic) -> bool {
        (self.entries.get(&topic.key())).is_some_and(|entry| entry.hint_is_void)
    }

    /// Notes whether a resource's hint names no existing topic, so that the modules must name it.
    pub(crate) fn set_hint_void(&mut self, topic: &Topic, is_void: bool) {
        let key = topic.key();
        if let Some(entry) = self.entries.get_mut(&key)
            && entry.topic.same_content(topic)
        {
            entry.hint_is_void = is_void;
            self.rewish(&key, None);
        }
    }

    pub(crate) fn next_naming_job(&mut self, namespace: &str) -> Option<NamingJob> {
        self.naming_jobs_in(namespace).next()
    }

    pub(crate) fn naming_jobs(&mut self) -> Vec<NamingJob> {
        let mut jobs = Vec::new();
        for namespace in Vec::from_iter(self.unnamed.keys().cloned()) {
            jobs.extend(self.naming_jobs_in(&namespace));
        }
        jobs
    }

    fn naming_jobs_in(&mut self, namespace: &str) -> impl Iterator<Item = NamingJob> {
        let (governance, entries) = (self.governance(namespace), &self.entries);
        let names = self.unnamed.get(namespace).filter(|_| governance.is_some());
        names.into_iter().flatten().filter_map(move |name| {
            let entry = entries.get(&Key::new(namespace, name))?;
            Some(NamingJob {
                topic: Arc::clone(&entry.topic),
                governance: governance.clone()?,
                stamp: entry.stamp,
            })
        })
    }

    pub(crate) fn named(&mut self, job: &NamingJob, wish: Wish) {
        let key = job.topic.key();
        if self.entries.get(&key).is_some_and(|e| e.stamp == job.stamp) {
            self.set_wish(&key, Some(wish));
        }
    }

    /// A namespace in which a resource that is not named yet could turn out to want `name`.
    pub(crate) fn namespace_to_name(&mut self, own: &str, name: Option<&str>) -> Option<String> {
        let concerned = |namespace: &&String| {
            *namespace == own || name.is_some_and(|name| self.could_want(namespace, name))
        };
        let concerned = Vec::from_iter(self.unnamed.keys().filter(concerned).cloned());
        concerned.into_iter().find(|n| self.governance(n).is_some())
    }

    fn could_want(&self, namespace: &str, name: &str) -> bool {
        let wants = |t: &Territory| *t == Territory::Open || self.territories.counts(t, name);
        match self.resolved.get(namespace) {
            Some(resolved) => wants(&resolved.territory),
            None => wants(&self.territories.of(namespace)),
        }
    }

    /// True while a namespace that could hold or want `name` cannot be seen in full.
    fn is_blind_to(&self, name: &str) -> bool {
        let failed = self.failed_feeds().filter(|feed| feed.kind == Kind::Topics);
        let unlisted = failed.filter_map(|feed| feed.namespace.as_ref());
        let waits = |namespace: &&String| {
            !self.policies_are_listed(namespace)
                || (self.resolved.get(*namespace)).is_some_and(|r| r.governance.is_none())
        };
        let mut unseen = unlisted.chain(self.unnamed.keys().filter(waits));
        unseen.any(|namespace| self.could_want(namespace, name))
    }

    /// Decides who has a name: the holder, else the oldest.
    ///
    /// Taking or deleting an existing topic needs every possible rival in view. Creating a topic
    /// and looking after one's own do not, so a namespace that is out of sight holds up little.
    pub(crate) fn claim(&mut self, topic: &Topic, name: &str, live_id: Option<&str>) -> Claim {
        let key = topic.key();
        if let Some(conflict) = self.conflict(topic, name, live_id) {
            return Claim::Lost(conflict);
        }
        if live_id.is_some()
            && (!holds(topic, live_id) || topic.is_deleting())
            && self.is_blind_to(name)
        {
            self.blinded.insert(key);
            return Claim::Wait;
        }
        let (actor, waiting) = self
            .acting
            .entry(fold(name))
            .or_insert((key.clone(), vec![]));
        if *actor == key {
            return Claim::Won;
        }
        waiting.push(key);
        Claim::Wait
    }

    pub(super) fn stop_acting(&mut self, key: &Key, name: &str) {
        let name = fold(name);
        if self
            .acting
            .get(&name)
            .is_some_and(|(actor, _)| actor == key)
        {
            let waiting = self.acting.remove(&name).into_iter();
            self.woken.extend(waiting.flat_map(|(_, waiting)| waiting));
        }
    }

    pub(crate) fn conflict(
        &self,
        topic: &Topic,
        name: &str,
        live_id: Option<&str>,
    ) -> Option<Finding> {
        // Less is better. Strimzi can leave an id in a loser's status, hence the third test.
        let standing = |topic: &Topic| {
            let pin = topic.pin();
            let pinned_loser = pin.is_some() && topic.lost_conflict();
            (
                !holds(topic, live_id),
                pin.is_none(),
                pinned_loser,
                topic.rank(),
            )
        };
        let key = topic.key();
        let mut best = (standing(topic), None);
        for (_, other) in self.claimants_of(name).filter(|(other, _)| **other != key) {
            let standing = standing(&other.topic);
            if standing < best.0 && self.has_valid_claim(other, live_id) {
                best = (standing, Some(other));
            } else if standing > best.0 && other.topic.pin().is_none() {
                // The rest are younger still.
                break;
            }
        }
        let holder = best.1?;
        let mut message = match holder.topic.key() {
            holder if holder.namespace == key.namespace => format!("Managed by {holder}"),
            _ => "Managed by a resource in another namespace".to_owned(),
        };
        message += &format!(", which has the Kafka name {}", quoted(name));
        if holder.claimed.as_deref() != Some(name) {
            message += " ('.' and '_' count as the same)";
        }
        let field = match topic.written_name() {
            Some(_) => "spec.topicName",
            None if topic.pin().is_none() && topic.annotation(NAME_ANNOTATION) == Some(name) => {
                message +=
                    &format!("; this resource asks for it by the annotation {NAME_ANNOTATION}");
                "metadata.name"
            }
            None => "metadata.name",
        };
        Some(Finding::refuse(
            Reason::ResourceConflict,
            "conflict",
            field,
            message,
        ))
    }

    /// A pin reaches outside its territory only for the very topic that it was made for. It could
    /// otherwise be carried in from another cluster, by a change of label, to block a name here.
    fn has_valid_claim(&self, entry: &Entry, live_id: Option<&str>) -> bool {
        let topic = &entry.topic;
        let namespace = &topic.metadata.namespace;
        let released = topic.is_deleting() && entry.finalized && !topic.has_finalizer();
        let passes =
            |name: &String| naming::check(&self.territories, namespace, name, false).is_ok();
        !released && (holds(topic, live_id) || entry.claimed.as_ref().is_some_and(passes))
    }

    /// The managed resources, not being deleted, that want exactly this topic and may have it.
    pub(crate) fn rivals(&mut self, owner: &Key, name: &str, live_id: &str) -> Vec<Rival> {
        let waits = |(key, entry): &(&Key, &Entry)| {
            *key != owner
                && entry.claimed.as_deref() == Some(name)
                && !entry.topic.is_deleting()
                && self.has_valid_claim(entry, Some(live_id))
        };
        let hinted = |entry: &Entry| entry.wish.as_ref().is_some_and(|wish| wish.hinted);
        let claimants = self.claimants_of(name).filter(waits);
        let claimants = Vec::from_iter(claimants.map(|(_, e)| (Arc::clone(&e.topic), hinted(e))));
        let mut rivals = Vec::new();
        for (topic, hinted) in claimants {
            let governance = self.governance(&topic.metadata.namespace);
            let governance = governance.filter(|_| topic.pin().is_none());
            rivals.push(Rival {
                topic,
                governance,
                hinted,
            });
        }
        for (key, _) in self.lapsed.iter().filter(|(_, wished)| *wished == name) {
            let allowed = naming::check(&self.territories, &key.namespace, name, false).is_ok();
            let topic = self.topic(key).filter(|_| allowed).cloned();
            rivals.extend(topic.map(|topic| Rival {
                topic,
                governance: None,
                hinted: false,
            }));
        }
        rivals
    }
}

/// True when a resource's pin is for this very topic.
fn holds(topic: &Topic, live_id: Option<&str>) -> bool {
    topic.pin().is_some_and(|pin| Some(pin.id) == live_id)
}
