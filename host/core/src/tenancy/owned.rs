//! `ownedTopics`: the names that platform policies give to tenants beside their prefixes.

use std::collections::{BTreeSet, HashMap};

use super::policy::TopicPattern;
use super::prefixes::Prefixes;
use super::{Platform, Territory};
use crate::kafka::fold;
use crate::tenancy::scope::is_namespace_name;

/// By folded text, since Kafka lets only one of `a.b` and `a_b` exist.
#[derive(Debug, Clone, Default)]
pub(super) struct Owned {
    names: HashMap<String, Vec<Entry>>,
    prefixes: Prefixes<Vec<Entry>>,
    /// One for each policy that has the field.
    owners: Vec<Owners>,
}

#[derive(Debug, Clone)]
struct Entry {
    text: String,
    owners: usize,
}

#[derive(Debug, Clone)]
struct Owners {
    namespaces: BTreeSet<String>,
    tenants: BTreeSet<Territory>,
    /// As written, so a prefix ends in `*`.
    patterns: Vec<String>,
}

/// The entries that decide whose a name is: the exact ones, else the longest prefixes.
pub(super) struct Title<'a> {
    /// How much of the name they cover. An exact one beats any prefix.
    pub length: usize,
    /// Those that spell it as it is spelt. With none, it is nobody's.
    owners: Vec<&'a Owners>,
}

impl Owned {
    pub(super) fn of(platform: &Platform) -> Self {
        let mut owned = Self::default();
        for policy in platform.policies() {
            let namespaces = policy.namespaces();
            let patterns = policy.spec.owned_topics.iter().flatten();
            let patterns: Vec<_> = patterns
                .filter_map(|text| TopicPattern::parse(text))
                .collect();
            // With a glob the policy is invalid, and nobody could tell whom it means.
            if patterns.is_empty() || !namespaces.iter().all(|name| is_namespace_name(name)) {
                continue;
            }
            for pattern in &patterns {
                let entries = match pattern {
                    TopicPattern::Name(name) => owned.names.entry(fold(name)).or_default(),
                    TopicPattern::Prefix(prefix) => owned.prefixes.entry(fold(prefix)),
                };
                entries.push(Entry {
                    text: pattern.text().to_owned(),
                    owners: owned.owners.len(),
                });
            }
            owned.owners.push(Owners {
                namespaces: namespaces.iter().cloned().collect(),
                tenants: BTreeSet::new(),
                patterns: patterns.iter().map(ToString::to_string).collect(),
            });
        }
        owned
    }

    /// With the tenant of each owner, which itself depends on the owned prefixes.
    pub(super) fn with_tenants(&self, tenant_of: impl Fn(&str) -> Territory) -> Self {
        let mut owned = self.clone();
        for owners in &mut owned.owners {
            owners.tenants = owners.namespaces.iter().map(|n| tenant_of(n)).collect();
        }
        owned
    }

    pub(super) fn title(&self, name: &str) -> Option<Title<'_>> {
        if self.owners.is_empty() {
            return None;
        }
        match self.names.get(&fold(name)) {
            Some(entries) => Some(self.decided_by(entries, name, usize::MAX)),
            None => self.title_by_prefix(name),
        }
    }

    pub(super) fn title_by_prefix(&self, name: &str) -> Option<Title<'_>> {
        let folded = fold(name);
        let (length, entries) = self.prefixes.over(folded.as_bytes()).last()?;
        Some(self.decided_by(entries, name, length))
    }

    fn decided_by(&self, entries: &[Entry], name: &str, length: usize) -> Title<'_> {
        let spelt = entries.iter().filter(|entry| name.starts_with(&entry.text));
        Title {
            length,
            owners: spelt.map(|entry| &self.owners[entry.owners]).collect(),
        }
    }

    /// What each of a tenant's owned names starts with.
    pub(super) fn starts_of<'a>(&'a self, tenant: &'a Territory) -> impl Iterator<Item = &'a str> {
        self.patterns_of(tenant)
            .map(|text| text.trim_end_matches('*'))
    }

    pub(super) fn patterns_of<'a>(
        &'a self,
        tenant: &'a Territory,
    ) -> impl Iterator<Item = &'a String> {
        let own = self.owners.iter().filter(|o| o.tenants.contains(tenant));
        own.flat_map(|owners| &owners.patterns)
    }
}

impl<'a> Title<'a> {
    pub(super) fn names(&self, namespace: &str) -> bool {
        self.owners.iter().any(|o| o.namespaces.contains(namespace))
    }

    pub(super) fn is_held_by(&self, tenant: &Territory) -> bool {
        self.owners.iter().any(|o| o.tenants.contains(tenant))
    }

    pub(super) fn tenants(&self) -> impl Iterator<Item = &'a Territory> {
        self.owners.iter().flat_map(|owners| &owners.tenants)
    }
}
