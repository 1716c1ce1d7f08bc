//! Which Kafka names belong to which tenant.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::borders::Borders;
use super::owned::{Owned, Title};
use super::policy::PLACEHOLDER;
use super::prefixes::Prefixes;
use super::{Platform, Policy};
use crate::kafka::acl::Pattern;
use crate::kafka::{NamePrefixes, fold, starts_with_folded};
use crate::tenancy::scope::{Namespaces, Scope, is_namespace_name};

/// The names that a namespace may use, beside those of `ownedTopics`. It also stands for the tenant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Territory {
    /// Home: any name that no other resource holds.
    Open,
    /// The names that start with this prefix, less those of longer territories.
    Prefix(String),
    /// None at all, because the default prefix, held here, lies in one that is taken.
    Shut(String),
}

impl Territory {
    /// Tells tenants apart. A shut namespace is not the tenant whose prefix it wanted.
    pub(crate) fn tenant(&self) -> String {
        match self {
            Self::Shut(prefix) => format!("{prefix} (shut)"),
            _ => self.prefix().to_owned(),
        }
    }

    pub fn prefix(&self) -> &str {
        match self {
            Self::Open => "",
            Self::Prefix(prefix) | Self::Shut(prefix) => prefix,
        }
    }

    /// False when the namespace can have no new topic of this name.
    pub(crate) fn covers(&self, name: &str) -> bool {
        !matches!(self, Self::Shut(_)) && name.starts_with(self.prefix())
    }
}

/// How firmly a prefix belongs to somebody.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tenure {
    /// A template would give it to a namespace that has not been seen, and may not exist.
    Possible,
    Default,
    Given,
}

/// Whom `ownedTopics` gives a name to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Gift {
    /// By an entry that covers this much of the name.
    Own {
        length: usize,
    },
    Others,
}

/// Every tenant's territory. The operator cannot list namespaces, so it knows those that are
/// listed in its settings, named by a platform policy, or seen to hold one of its resources.
#[derive(Debug, Clone)]
pub struct Territories {
    pub(crate) scope: Arc<Scope>,
    pub(crate) platform: Platform,
    known: BTreeSet<String>,
    ground: Ground,
    owned: Owned,
    borders: Borders,
}

/// The prefixes in the platform's policies, by their folded text, so that a name finds its own
/// however many there are.
#[derive(Debug, Clone, Default)]
struct Ground {
    given: Prefixes<BTreeSet<String>>,
    /// What stands before the namespace in each template, and the byte after it, if that is fixed.
    templates: Prefixes<BTreeSet<Option<u8>>>,
    reserved: Prefixes<Vec<(String, Arc<Policy>)>>,
    has_nesting_template: bool,
}

impl Ground {
    fn of(platform: &Platform) -> Self {
        let mut ground = Self::default();
        for policy in platform.shared_policies() {
            ground.has_nesting_template |= nests_by_itself(policy);
            for prefix in policy
                .spec
                .reserved_prefixes
                .iter()
                .flatten()
                .filter(|prefix| !prefix.is_empty())
            {
                ground
                    .reserved
                    .entry(fold(prefix))
                    .push((prefix.clone(), Arc::clone(policy)));
            }
            let Some(template) = &policy.spec.topic_name_prefix else {
                continue;
            };
            if let Some((head, tail)) = template.split_once(PLACEHOLDER) {
                let next = fold(tail)
                    .bytes()
                    .next()
                    .filter(|_| !tail.starts_with(PLACEHOLDER));
                ground.templates.entry(fold(head)).insert(next);
            } else {
                ground.given.entry(fold(template)).insert(template.clone());
            }
        }
        ground
    }
}

impl Territories {
    pub(crate) fn new<'a>(
        scope: Arc<Scope>,
        policies: impl Iterator<Item = &'a Arc<Policy>>,
        seen: impl IntoIterator<Item = String>,
    ) -> Self {
        let platform = Platform::new(&scope, policies);
        let mut known: BTreeSet<_> = platform.named_namespaces().cloned().collect();
        known.extend(seen);
        if let Namespaces::Only(list) = &scope.watch {
            known.extend(list.iter().cloned());
        }
        let mut territories = Self {
            scope,
            ground: Ground::of(&platform),
            owned: Owned::of(&platform),
            borders: Borders::of(&platform),
            platform,
            known,
        };
        territories.owned = territories
            .owned
            .with_tenants(|namespace| territories.of(namespace));
        for namespace in &territories.known {
            territories.borders.add(&territories.of(namespace));
        }
        territories
    }

    /// Learns of a namespace. True when its territory may take names from another's.
    pub(crate) fn meet(&mut self, namespace: &str) -> bool {
        if self.known.contains(namespace) {
            return false;
        }
        self.known.insert(namespace.to_owned());
        let own = self.of(namespace);
        self.borders.add(&own);
        let mut over = self.prefixes_over(own.prefix()).into_iter();
        self.ground.has_nesting_template
            || self.owned.title_by_prefix(own.prefix()).is_some()
            || over.any(|(prefix, _)| prefix != own.prefix())
    }

    pub fn known_namespaces(&self) -> impl Iterator<Item = &str> {
        let known = self.known.iter().map(String::as_str);
        known.filter(|namespace| self.scope.watches(namespace))
    }

    pub fn of(&self, namespace: &str) -> Territory {
        if let Some(prefix) = self.given_to(namespace) {
            return Territory::Prefix(prefix);
        }
        if namespace == self.scope.home {
            return Territory::Open;
        }
        let default = format!("{namespace}.");
        let mut given = self.given_over(&default).into_iter();
        if given.any(|(prefix, _)| !prefix.is_empty())
            || self.reserved_over(namespace, &default, 0).is_some()
            || self
                .owned
                .title_by_prefix(&default)
                .is_some_and(|title| !title.names(namespace))
        {
            Territory::Shut(default)
        } else {
            Territory::Prefix(default)
        }
    }

    /// True when a Kafka topic of this name counts against the territory's quota.
    pub fn counts(&self, territory: &Territory, name: &str) -> bool {
        match self.title(name) {
            Some(title) => title.is_held_by(territory),
            None => {
                territory.covers(name)
                    && self.rival_tenure(territory, name) <= Some(Tenure::Possible)
            }
        }
    }

    /// What every name that counts for the territory starts with.
    pub fn prefixes_of(&self, territory: &Territory) -> NamePrefixes {
        NamePrefixes::new(self.owned.starts_of(territory).chain([territory.prefix()]))
    }

    /// A tenant's entries in `ownedTopics`, from every policy.
    pub(crate) fn owned_by(&self, territory: &Territory) -> BTreeSet<String> {
        self.owned.patterns_of(territory).cloned().collect()
    }

    /// The names and prefixes under a prefix that may have another owner than it has.
    pub(crate) fn borders_under<'a>(
        &'a self,
        prefix: &'a Pattern,
    ) -> impl Iterator<Item = &'a Pattern> {
        self.borders.under(prefix)
    }

    /// True when a template could give a name with this start to a namespace that has not been seen.
    pub(crate) fn may_hide_a_tenant(&self, start: &str) -> bool {
        let is_known = |namespace: &str| self.known.contains(namespace);
        let mut near = self.borders.templates_near(start);
        near.any(|spelt| self.ground.has_nesting_template || !spelt.is_some_and(is_known))
    }

    /// What `ownedTopics` says of a name, if that is what decides whose it is.
    pub(crate) fn gift(&self, territory: &Territory, name: &str) -> Option<Gift> {
        Some(match self.title(name)? {
            title if title.is_held_by(territory) => Gift::Own {
                length: title.length,
            },
            _ => Gift::Others,
        })
    }

    /// The tenants that `ownedTopics` gives a name to.
    pub(crate) fn owners(&self, name: &str) -> BTreeSet<&Territory> {
        self.title(name).iter().flat_map(Title::tenants).collect()
    }

    /// A longer prefix that a policy gives beats an owned one.
    fn title(&self, name: &str) -> Option<Title<'_>> {
        let title = self.owned.title(name)?;
        let mut given = self.given_over(name).into_iter();
        let is_beaten =
            given.any(|(prefix, tenure)| tenure == Tenure::Given && prefix.len() > title.length);
        (!is_beaten).then_some(title)
    }

    /// The firmest claim that another tenant has on a name, if it outranks `own`.
    pub(crate) fn rival_tenure(&self, own: &Territory, name: &str) -> Option<Tenure> {
        let outranks = |prefix: &str| {
            let own_prefix = own.prefix();
            !prefix.is_empty()
                && (!own.covers(name) || (prefix != own_prefix && prefix.len() >= own_prefix.len()))
        };
        let rivals = self.prefixes_over(name).into_iter();
        rivals.filter(|(p, _)| outranks(p)).map(|(_, t)| t).max()
    }

    /// True when a name starts with a prefix that is reserved against the namespace.
    pub fn is_reserved(&self, namespace: &str, name: &str) -> bool {
        self.reserved_over(namespace, name, 0).is_some()
    }

    /// The reserved prefix, longer than `beyond`, that keeps a name from a namespace. Among the
    /// policies that match the namespace the most specific list counts, and those of all others too.
    pub(crate) fn reserved_over(&self, namespace: &str, name: &str, beyond: usize) -> Option<&str> {
        let folded = fold(name);
        let reserved = self.ground.reserved.over(folded.as_bytes());
        let reserved = reserved.filter(|(length, _)| *length > beyond);
        let mut reserved = reserved.flat_map(|(_, reserved)| reserved).peekable();
        reserved.peek()?;
        let matches = self.platform.matching(namespace);
        let mut overruled: HashSet<_> = matches.policies().map(Policy::key).collect();
        for (_, winner) in matches.contenders(|policy| policy.spec.reserved_prefixes.as_ref()) {
            overruled.remove(&winner.key());
        }
        let (prefix, _) = reserved.find(|(_, policy)| !overruled.contains(&policy.key()))?;
        Some(prefix)
    }

    fn given_to(&self, namespace: &str) -> Option<String> {
        let matches = self.platform.matching(namespace);
        let contenders = matches.contenders(|policy| policy.prefix_for(namespace));
        contenders.into_iter().next().map(|(prefix, _)| prefix)
    }

    /// Every territory that a name lies in, with `.` and `_` counting as one character.
    fn prefixes_over(&self, name: &str) -> Vec<(String, Tenure)> {
        let mut found = self.given_over(name);
        if let Some((namespace, _)) = name.split_once(['.', '_'])
            && self.known.contains(namespace)
            && self.scope.watches(namespace)
            && self.given_to(namespace).is_none()
            && let Territory::Prefix(default) = self.of(namespace)
        {
            found.push((default, Tenure::Default));
        }
        found
    }

    fn given_over(&self, name: &str) -> Vec<(String, Tenure)> {
        let folded = fold(name).into_bytes();
        let given = self
            .ground
            .given
            .over(&folded)
            .flat_map(|(_, prefixes)| prefixes);
        let mut found: Vec<_> = given
            .map(|prefix| (prefix.clone(), Tenure::Given))
            .collect();
        for (start, next) in self.ground.templates.over(&folded) {
            // Every namespace whose name could stand at `start`.
            let may_end =
                |end: &usize| next.contains(&None) || next.contains(&folded.get(*end).copied());
            let candidates = (start + 1..=start + 63)
                .filter(may_end)
                .filter_map(|end| name.get(start..end));
            for namespace in candidates.filter(|candidate| is_namespace_name(candidate)) {
                found.extend(self.expansions_over(name, namespace, start));
            }
        }
        found
    }

    /// The prefixes over `name` that a namespace has from templates that put it at `start`.
    fn expansions_over(&self, name: &str, namespace: &str, start: usize) -> Vec<(String, Tenure)> {
        let tenure = match self.known.contains(namespace) {
            true => Tenure::Given,
            false if self.scope.watches(namespace) => Tenure::Possible,
            false => return Vec::new(),
        };
        let matches = self.platform.matching(namespace);
        let templates = matches.contenders(|policy| policy.spec.topic_name_prefix.as_ref());
        let templates = templates
            .into_iter()
            .filter(|(template, _)| template.find(PLACEHOLDER) == Some(start));
        let prefixes = templates.map(|(template, _)| template.replace(PLACEHOLDER, namespace));
        let over = prefixes.filter(|prefix| starts_with_folded(name, prefix));
        over.map(|prefix| (prefix, tenure)).collect()
    }
}

/// True for a template like `{namespace}-`, under which `team` and `team-a` get nested prefixes.
pub(super) fn nests_by_itself(policy: &Policy) -> bool {
    let template = policy.spec.topic_name_prefix.as_deref().unwrap_or_default();
    let by_glob = policy
        .spec
        .namespaces
        .iter()
        .flatten()
        .any(|g| g.contains(['*', '?']));
    let ends_the_namespace = |c: char| !is_namespace_name(&format!("a{c}a"));
    let tail = template.split_once(PLACEHOLDER).map(|(_, tail)| tail);
    by_glob && tail.is_some_and(|tail| !tail.replace(PLACEHOLDER, "").contains(ends_the_namespace))
}
