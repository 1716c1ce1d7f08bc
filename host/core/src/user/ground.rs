//! Whose each Kafka name is, and what a namespace's clients may do to it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Grant, Grants};
use crate::index::Context;
use crate::kafka::acl::{Acl, Operation, Pattern, ResourceType};
use crate::kafka::is_internal;
use crate::object::{Finding, Kind, Reason};
use crate::store::Watch;
use crate::tenancy::{Gift, Territory};
use crate::topic::check_ground;

pub(super) struct Ground<'a> {
    pub context: Context<'a>,
    pub grants: &'a Grants,
    /// The topics that a namespace holds though their names do not say so, with that namespace.
    pub holdings: &'a BTreeMap<String, String>,
    /// Kafka's topics, where a name could be that of a namespace which has not been seen.
    pub existing: &'a BTreeSet<String>,
}

impl Ground<'_> {
    /// For a prefix, this speaks of the names under it that no border sets apart.
    pub(super) fn owns(&self, namespace: &str, resource: ResourceType, pattern: &Pattern) -> bool {
        let (tenancy, name) = (self.context.tenancy, &pattern.typical_name());
        let (rules, territories) = (tenancy.rules(namespace), tenancy.territories());
        let is_topic = resource == ResourceType::Topic;
        let holder = self.holdings.get(name).filter(|_| is_topic);
        let is_held = holder.map(|holder| tenancy.rules(holder).territory == rules.territory);
        if !rules.admitted || is_held == Some(false) || (is_topic && is_internal(name)) {
            return false;
        }
        if rules.territory == Territory::Open {
            return is_held.is_some()
                || match territories.gift(&rules.territory, name) {
                    Some(gift) => gift != Gift::Others,
                    None => territories.rival_tenure(&rules.territory, name).is_none(),
                };
        }
        let adopts = is_topic && is_held.is_none() && self.existing.contains(name);
        check_ground(territories, namespace, name, adopts).is_ok()
    }

    /// The grants to a namespace that cover these topics, and are their owner's.
    pub(super) fn grants_over(&self, namespace: &str, topics: &Pattern) -> Vec<&Grant> {
        let covering = self.grants.over(namespace, topics);
        let alike = covering.chunk_by(|(one, a), (other, b)| {
            one == other && a.metadata.namespace == b.metadata.namespace
        });
        let valid = alike.filter(|alike| {
            let (granted, grant) = alike[0];
            let owns = |p| self.owns(&grant.metadata.namespace, ResourceType::Topic, p);
            owns(granted) && owns(topics)
        });
        valid.flatten().map(|(_, grant)| *grant).collect()
    }

    pub(super) fn permits(
        &self,
        namespace: &str,
        resource: ResourceType,
        pattern: &Pattern,
    ) -> Permits {
        use Operation::{Create, Delete, Describe, DescribeConfigs, IdempotentWrite, Read, Write};
        let rules = self.context.tenancy.rules(namespace);
        Permits::Only(match resource {
            ResourceType::Other(_) => BTreeSet::new(),
            _ if !rules.admitted => BTreeSet::new(),
            ResourceType::Cluster => [IdempotentWrite].into(),
            ResourceType::Topic if self.owns(namespace, resource, pattern) => {
                let admin = [Create, Delete].into_iter();
                let admin = admin.filter(|_| rules.users.topic_admin);
                admin
                    .chain([Read, Write, Describe, DescribeConfigs])
                    .collect()
            }
            ResourceType::Topic => {
                let grants = self.grants_over(namespace, pattern).into_iter();
                let specs = grants.filter_map(Grant::in_force);
                specs.flat_map(|spec| spec.rights()).collect()
            }
            _ if self.owns(namespace, resource, pattern) => return Permits::Everything,
            _ => BTreeSet::new(),
        })
    }

    /// A namespace that is no longer watched keeps its rights, but not on topics that surely are
    /// another's and are not granted to it.
    pub(super) fn has_lapsed(&self, namespace: &str, acl: &Acl) -> bool {
        let (tenancy, topics) = (self.context.tenancy, &acl.pattern);
        let (territories, name) = (tenancy.territories(), topics.typical_name());
        let (own, is_held) = (territories.of(namespace), self.holdings.contains_key(&name));
        let is_own = !is_held && territories.counts(&own, &name);
        if !acl.allows() || acl.resource != ResourceType::Topic || is_own {
            return false;
        }
        // All that no tenant has falls to home, and so may this namespace's own topics by now.
        let is_owner = |other: &str| {
            (is_held || tenancy.rules(other).territory != Territory::Open)
                && self.owns(other, ResourceType::Topic, topics)
        };
        let grants = self.grants_over(namespace, topics).into_iter();
        let mut rights = grants
            .filter_map(Grant::in_force)
            .flat_map(|spec| spec.rights());
        territories.known_namespaces().any(is_owner)
            && self.doubt(namespace, ResourceType::Topic, topics).is_none()
            && !rights.any(|right| right == acl.operation)
    }

    /// All that lies under a prefix and may have another owner, the widest first.
    pub(super) fn borders(&self, resource: ResourceType, prefix: &Pattern) -> BTreeSet<Pattern> {
        let territories = self.context.tenancy.territories();
        let mut borders: BTreeSet<_> = territories.borders_under(prefix).cloned().collect();
        if resource == ResourceType::Topic {
            let start = || prefix.name.clone()..;
            let is_under = |name: &&String| name.starts_with(&prefix.name);
            let held = self.holdings.range(start()).map(|(name, _)| name);
            let existing = self.existing.range(start()).take_while(is_under);
            borders.extend(
                held.take_while(is_under)
                    .chain(existing)
                    .map(Pattern::literal),
            );
        }
        borders
    }

    /// Why names that seem out of a namespace's reach may not be.
    pub(super) fn doubt(
        &self,
        namespace: &str,
        resource: ResourceType,
        names: &Pattern,
    ) -> Option<&'static str> {
        let Context { tenancy, watches } = self.context;
        let is_topic = resource == ResourceType::Topic;
        let grants = self
            .grants
            .over(namespace, names)
            .into_iter()
            .filter(|_| is_topic);
        let givers: BTreeSet<_> = grants
            .map(|(_, grant)| &*grant.metadata.namespace)
            .collect();
        let is_contested = |namespace: &&str| {
            let mut prefixes = tenancy
                .rules(namespace)
                .contested_prefixes
                .clone()
                .into_iter();
            prefixes.any(|prefix| names.name.starts_with(&prefix))
        };
        let is_unseen =
            |watch: &&Watch| watch.kind == Kind::Grant && !self.grants.were_listed(watch);
        let unseen = watches.failed().filter(is_unseen);
        let mut unseen = unseen.filter_map(|watch| watch.namespace.as_ref());
        let home = &*tenancy.scope().home;
        if is_topic && unseen.any(|owner| self.owns(owner, resource, names)) {
            Some("the operator cannot list all grants")
        } else if givers.contains(home) && !watches.is_listed(Kind::Topic, home) {
            Some("the operator cannot list the topics that home holds")
        } else if givers.iter().chain([&namespace]).any(is_contested) {
            Some("two platform policies disagree on the owner's prefix")
        } else {
            None
        }
    }

    pub(super) fn review(&self, grant: &Grant) -> Vec<Finding> {
        let namespace = &grant.metadata.namespace;
        let spec = match &grant.spec {
            Ok(spec) => spec,
            Err(problem) => return vec![Finding::unreadable(problem)],
        };
        if let Some(refusal) = self.not_admitted(namespace, "grant topics") {
            return vec![refusal];
        }
        let patterns = spec.patterns().enumerate();
        let foreign = patterns.filter(|(_, p)| !self.owns(namespace, ResourceType::Topic, p));
        let refusal = |(index, pattern)| {
            let message = format!(
                "\"{pattern}\" is left out, because only its owner can grant a topic{}",
                self.prefix_hint(namespace)
            );
            let field = format!("spec.topics[{index}]");
            Finding::refuse(Reason::PolicyViolation, "territory", &field, message)
        };
        foreign.map(refusal).collect()
    }

    /// A namespace's name alone must not win it `prod.*`.
    pub(super) fn not_admitted(&self, namespace: &str, deed: &str) -> Option<Finding> {
        let tenancy = self.context.tenancy;
        let message = format!(
            "only a namespace that the platform team has admitted may {deed}; that takes a \
             KafkaTopicPolicy in the namespace {}, with spec: {}",
            tenancy.scope().operator_namespace,
            serde_json::json!({"namespaces": [namespace]}),
        );
        let refusal = Finding::refuse(Reason::PolicyViolation, "not-admitted", "spec", message);
        (!tenancy.rules(namespace).admitted).then_some(refusal)
    }

    pub(super) fn prefix_hint(&self, namespace: &str) -> String {
        match &self.context.tenancy.rules(namespace).territory {
            Territory::Prefix(prefix) => format!("; this namespace's prefix is {prefix:?}"),
            Territory::Open | Territory::Shut(_) => String::new(),
        }
    }
}

/// The operations that a namespace may give its users on some names.
#[derive(Debug, Clone, PartialEq)]
pub(super) enum Permits {
    Everything,
    Only(BTreeSet<Operation>),
}

impl Permits {
    pub(super) fn has(&self, operation: Operation) -> bool {
        match self {
            Self::Everything => true,
            Self::Only(operations) => operations.contains(&operation),
        }
    }

    pub(super) fn is_nothing(&self) -> bool {
        matches!(self, Self::Only(operations) if operations.is_empty())
    }
}
