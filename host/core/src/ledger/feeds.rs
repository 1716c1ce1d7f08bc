//! Which namespaces have been listed. What has not been listed is unknown, never empty.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use super::Ledger;
use crate::policy::Policy;
use crate::resource::{Key, Topic};
use crate::scope::{Scope, Selection, Watch};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Topics,
    Policies,
}

/// One watch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Feed {
    pub kind: Kind,
    /// `None` is every namespace.
    pub namespace: Option<String>,
}

/// How a feed's last attempt to list ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Listing {
    Succeeded,
    Failed,
    /// It failed, and the operator does without it.
    Waived,
}

impl Feed {
    /// The watches that a scope needs.
    pub fn all(scope: &Scope) -> BTreeSet<Self> {
        let namespaces: Vec<&str> = match &scope.watch {
            Watch::All => vec![""],
            Watch::Only(list) => list.iter().map(String::as_str).collect(),
        };
        let both =
            |namespace| [Kind::Topics, Kind::Policies].map(|kind| Self::of(scope, kind, namespace));
        let platform = Self::of(scope, Kind::Policies, &scope.operator_namespace);
        namespaces
            .into_iter()
            .flat_map(both)
            .chain([platform])
            .collect()
    }

    fn of(scope: &Scope, kind: Kind, namespace: &str) -> Self {
        let namespace = (scope.watch != Watch::All).then(|| namespace.to_owned());
        Self { kind, namespace }
    }

    pub fn carries(&self, key: &Key) -> bool {
        self.covers(&key.namespace)
    }

    pub(crate) fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
    }
}

impl Ledger {
    pub fn feeds(&self) -> BTreeSet<Feed> {
        Feed::all(&self.scope)
    }

    /// Takes a whole list. What is missing from it is forgotten, and never taken as deleted.
    pub fn topics_listed(&mut self, feed: &Feed, topics: Vec<impl Into<Arc<Topic>>>) {
        let mut topics = Vec::<Arc<Topic>>::from_iter(topics.into_iter().map(Into::into));
        // Oldest first, so that none of many rivals for one name unseats those before it.
        topics.sort_by_key(|topic| topic.metadata.creation_timestamp);
        // At a start there is nothing to look up in it.
        let listed = LazyCell::new(|| BTreeSet::from_iter(topics.iter().map(|topic| topic.key())));
        let missing = |key: &Key| feed.carries(key) && !listed.contains(key);
        self.others.retain(|key, _| !missing(key));
        let entries = self.entries.iter();
        let gone = entries.filter(|(key, entry)| missing(key) && !entry.vanished);
        for key in Vec::from_iter(gone.map(|(key, _)| key.clone())) {
            self.forget(&key);
        }
        let scope = Arc::clone(&self.scope);
        let all = topics.iter().map(|topic| &topic.metadata);
        let ours = all.filter(|metadata| scope.select_topic(metadata) == Selection::Ours);
        self.meet(ours.map(|metadata| &metadata.namespace));
        topics.into_iter().for_each(|topic| self.topic_seen(topic));
        self.set_feed(feed, Listing::Succeeded);
    }

    pub fn policies_listed(&mut self, feed: &Feed, policies: Vec<Policy>) {
        let listed = BTreeSet::from_iter(policies.iter().map(Policy::key));
        let known = self.policies.keys().chain(&self.unlabelled_policies);
        let gone = known.filter(|key| feed.carries(key) && !listed.contains(key));
        self.update_policies(&Vec::from_iter(gone.cloned()), policies);
        self.set_feed(feed, Listing::Succeeded);
    }

    /// Notes that a feed cannot be listed. Its resources keep their claims and get no passes.
    pub fn feed_failed(&mut self, feed: &Feed) {
        self.set_feed(feed, Listing::Failed);
    }

    /// Goes on with what a feed last gave, for an operator that may do without policies.
    pub fn feed_waived(&mut self, feed: &Feed) {
        self.set_feed(feed, Listing::Waived);
    }

    /// The namespaces whose policies count for a namespace: itself and the platform's.
    pub fn policy_sources(&self, namespace: &str) -> BTreeSet<String> {
        let is_waived = |n| self.feeds.get(&self.feed(Kind::Policies, n)) == Some(&Listing::Waived);
        let both = [namespace, &self.scope.operator_namespace].into_iter();
        both.filter(|n| !is_waived(n)).map(String::from).collect()
    }

    /// True when some namespace's topics can be given passes.
    pub fn is_working(&self) -> bool {
        let mut feeds = self.feeds.iter();
        self.has_started()
            && self.is_listed(Kind::Policies, &self.scope.operator_namespace)
            && feeds.any(|(feed, listing)| feed.kind == Kind::Topics && *listing != Listing::Failed)
    }

    /// The feeds whose resources wait because they cannot be listed.
    pub fn failed_feeds(&self) -> impl Iterator<Item = &Feed> {
        self.feeds
            .iter()
            .filter_map(|(feed, listing)| (*listing == Listing::Failed).then_some(feed))
    }

    /// True once every feed has been tried, so that no rival is missed by being late.
    pub fn has_started(&self) -> bool {
        let expected = match &self.scope.watch {
            Watch::All => 2,
            Watch::Only(list) => {
                2 * list.len() + usize::from(!list.contains(&self.scope.operator_namespace))
            }
        };
        self.feeds.len() == expected
    }

    pub(super) fn is_listed(&self, kind: Kind, namespace: &str) -> bool {
        let listing = self.feeds.get(&self.feed(kind, namespace));
        listing.is_some_and(|listing| *listing != Listing::Failed)
    }

    pub(super) fn has_failed(&self, namespace: &str) -> bool {
        let failed = |kind| self.feeds.get(&self.feed(kind, namespace)) == Some(&Listing::Failed);
        self.scope.watch != Watch::All && (failed(Kind::Topics) || failed(Kind::Policies))
    }

    pub(super) fn policies_are_listed(&self, namespace: &str) -> bool {
        self.is_listed(Kind::Policies, namespace)
            && self.is_listed(Kind::Policies, &self.scope.operator_namespace)
    }

    fn feed(&self, kind: Kind, namespace: &str) -> Feed {
        Feed::of(&self.scope, kind, namespace)
    }

    fn set_feed(&mut self, feed: &Feed, listing: Listing) {
        let had_started = self.has_started();
        let before = self.feeds.insert(feed.clone(), listing);
        let was_listed = before.is_some_and(|before| before != Listing::Failed);
        let listed = listing != Listing::Failed;
        let opened = listed && !was_listed;
        if let Some(namespace) = feed.namespace.as_ref().filter(|_| listed != was_listed) {
            self.keys_in(namespace)
                .iter()
                .for_each(|key| self.hold_place(key));
        }
        let own = feed.namespace.as_ref() == Some(&self.scope.operator_namespace);
        match &feed.namespace {
            _ if !self.has_started() || (had_started && !opened) => {}
            Some(namespace) if had_started && !own => {
                self.woken.extend(self.keys_in(namespace));
                self.woken.append(&mut self.blinded);
            }
            _ => self.wake_all(),
        }
    }
}
