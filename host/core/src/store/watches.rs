//! Which watches there are, and which have listed. What has not been listed is unknown, never empty.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::in_namespace;
use crate::object::{Key, Kind};
use crate::tenancy::scope::{Namespaces, Scope};

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Watch {
    pub kind: Kind,
    /// `None` is every namespace.
    pub namespace: Option<String>,
}

/// How a watch's last attempt to list ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Health {
    Untried,
    Listed,
    /// Its resources keep their claims, and are not reconciled.
    Failed,
    /// It failed, and the operator does without it.
    Waived,
}

impl Watch {
    /// The watches that a scope needs.
    pub fn all(scope: &Scope) -> BTreeSet<Self> {
        let own = scope.operator_namespace.as_str();
        let watched: Vec<&str> = match &scope.watch {
            Namespaces::All => vec![own],
            Namespaces::Only(list) => list.iter().map(String::as_str).collect(),
        };
        let of_kind = |kind| {
            let namespaces = match kind {
                Kind::Topic => watched.clone(),
                Kind::Policy => [&watched[..], &[own]].concat(),
                Kind::DeletedTopic => vec![own],
                Kind::Tenant => {
                    let is_tenant = |n: &&str| scope.watch == Namespaces::All || *n != scope.home;
                    watched.iter().copied().filter(is_tenant).collect()
                }
                Kind::User | Kind::Grant if scope.users => watched.clone(),
                Kind::User | Kind::Grant => Vec::new(),
            };
            namespaces
                .into_iter()
                .map(move |n| Self::of(scope, kind, n))
        };
        Kind::ALL.into_iter().flat_map(of_kind).collect()
    }

    /// The watch that would carry a namespace's resources of a kind.
    pub fn of(scope: &Scope, kind: Kind, namespace: &str) -> Self {
        let is_one_of_many = match kind {
            Kind::Topic | Kind::Policy | Kind::User | Kind::Grant | Kind::Tenant => {
                scope.watch != Namespaces::All
            }
            Kind::DeletedTopic => true,
        };
        let namespace = is_one_of_many.then(|| namespace.to_owned());
        Self { kind, namespace }
    }

    /// True when the operator can work without the kind, as with only Strimzi's Role.
    pub fn is_optional(&self, scope: &Scope) -> bool {
        match self.kind {
            Kind::Topic | Kind::User | Kind::Grant => false,
            Kind::Policy => scope.watches_only_home(),
            Kind::DeletedTopic | Kind::Tenant => true,
        }
    }

    pub fn covers(&self, namespace: &str) -> bool {
        self.namespace.as_ref().is_none_or(|own| own == namespace)
    }

    /// The keys that this watch carries, and that its list does not have.
    pub(crate) fn missing<T>(&self, known: &BTreeMap<Key, T>, listed: &BTreeSet<Key>) -> Vec<Key> {
        let carried: Vec<_> = match &self.namespace {
            Some(namespace) => in_namespace(known, namespace).map(|(key, _)| key).collect(),
            None => known.keys().collect(),
        };
        let missing = carried.into_iter().filter(|key| !listed.contains(key));
        missing.cloned().collect()
    }
}

impl Health {
    pub fn is_usable(self) -> bool {
        matches!(self, Self::Listed | Self::Waived)
    }
}

pub struct Watches {
    scope: Arc<Scope>,
    health: BTreeMap<Watch, Health>,
    /// By kind.
    untried: BTreeMap<Kind, usize>,
    /// The kinds that have been listed since the start.
    seen: BTreeSet<Kind>,
}

impl Watches {
    pub(crate) fn new(scope: Arc<Scope>) -> Self {
        let all = Watch::all(&scope).into_iter();
        let health: BTreeMap<_, _> = all.map(|watch| (watch, Health::Untried)).collect();
        let count = |kind| (kind, health.keys().filter(|w| w.kind == kind).count());
        Self {
            scope,
            untried: Kind::ALL.map(count).into(),
            seen: BTreeSet::new(),
            health,
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Watch> {
        self.health.keys()
    }

    pub fn is_waived(&self, watch: &Watch) -> bool {
        self.health.get(watch) == Some(&Health::Waived)
    }

    pub fn failed(&self) -> impl Iterator<Item = &Watch> {
        let failed = self.health.iter().filter(|(_, h)| **h == Health::Failed);
        failed.map(|(watch, _)| watch)
    }

    /// True once every watch that topics need has been tried, so that no rival is missed by being late.
    pub fn have_started(&self) -> bool {
        let mut kinds = Kind::ALL.into_iter();
        kinds.all(|kind| kind == Kind::Tenant || kind.is_about_access() || self.were_tried(kind))
    }

    pub(crate) fn were_tried(&self, kind: Kind) -> bool {
        self.untried[&kind] == 0
    }

    pub(crate) fn platform_is_listed(&self) -> bool {
        self.is_listed(Kind::Policy, &self.scope.operator_namespace)
    }

    /// True when some namespace's topics can be reconciled.
    pub fn are_working(&self) -> bool {
        let mut all = self.health.iter();
        self.have_started()
            && self.platform_is_listed()
            && all.any(|(watch, health)| watch.kind == Kind::Topic && health.is_usable())
    }

    pub fn health(&self, kind: Kind, namespace: &str) -> Health {
        let health = self.health.get(&Watch::of(&self.scope, kind, namespace));
        health.copied().unwrap_or(Health::Untried)
    }

    /// `Waived` where there is no trash, for want of its CRD or of the right to it.
    pub fn trash(&self) -> Health {
        self.health(Kind::DeletedTopic, &self.scope.operator_namespace)
    }

    /// True with Strimzi's settings, and no more rights than its Role gives. Rights that it had,
    /// and has lost, are likelier to be a slip.
    pub(crate) fn is_image_swap(&self) -> bool {
        let never_had = |kind, namespace| {
            self.health(kind, namespace) == Health::Waived && !self.seen.contains(&kind)
        };
        !self.scope.has_watch_flag
            && never_had(Kind::Policy, &self.scope.home)
            && never_had(Kind::DeletedTopic, &self.scope.operator_namespace)
    }

    pub(crate) fn waived(&self) -> Vec<Watch> {
        self.all()
            .filter(|watch| self.is_waived(watch))
            .cloned()
            .collect()
    }

    pub(crate) fn trash_is_listed(&self) -> bool {
        self.trash() == Health::Listed
    }

    /// The namespaces whose policies count for a namespace: itself and the platform's.
    pub fn policy_sources(&self, namespace: &str) -> BTreeSet<String> {
        let both = [namespace, &self.scope.operator_namespace].into_iter();
        let heard = both.filter(|n| self.health(Kind::Policy, n) != Health::Waived);
        heard.map(String::from).collect()
    }

    pub(crate) fn is_listed(&self, kind: Kind, namespace: &str) -> bool {
        self.health(kind, namespace).is_usable()
    }

    pub(crate) fn policies_are_listed(&self, namespace: &str) -> bool {
        self.is_listed(Kind::Policy, namespace) && self.platform_is_listed()
    }

    /// True when this namespace is out of sight while others may not be.
    pub(crate) fn fail_alone(&self, kind: Kind, namespace: &str) -> bool {
        let failed = |kind| self.health(kind, namespace) == Health::Failed;
        self.scope.watch != Namespaces::All && (failed(kind) || failed(Kind::Policy))
    }

    /// Gives the health that it had.
    pub(crate) fn set(&mut self, watch: &Watch, health: Health) -> Health {
        let Some(known) = self.health.get_mut(watch) else {
            return health;
        };
        self.seen
            .extend((health == Health::Listed).then_some(watch.kind));
        let untried = self.untried.entry(watch.kind).or_default();
        *untried -= usize::from(*known == Health::Untried);
        *untried += usize::from(health == Health::Untried);
        std::mem::replace(known, health)
    }
}
