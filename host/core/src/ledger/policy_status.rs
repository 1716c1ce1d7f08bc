//! What each policy's status should say.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Ledger;
use crate::finding::Reason;
use crate::policy::{
    Fault, ModuleStatus, Platform, Policy, PolicyStatus, Rules, TenantUsage, Territory,
};
use crate::quota::{Book, Dimension, Limit, Usage};
use crate::resource::Key;
use crate::status::{self, Condition};

const MOST_TENANTS: usize = 100;

/// A tenant that has a quota.
#[derive(Debug, Clone)]
pub struct Metered {
    pub territory: Territory,
    /// Whether a survey of it must fetch each topic's `retention.bytes`.
    pub with_bytes: bool,
    pub limits: Vec<Limit>,
    /// As of the last survey and our changes since. `None` before the first survey.
    pub usage: Option<Usage>,
    /// Some of its resources wait for room.
    pub is_full: bool,
    policies: Vec<Key>,
}

impl Ledger {
    /// The tenants that have a quota, by prefix.
    pub fn metered(&self) -> BTreeMap<String, Metered> {
        if self.policies().all(|policy| policy.spec.quota.is_none()) {
            return BTreeMap::new();
        }
        self.metered_among(&self.all_rules())
    }

    /// The status of every policy whose modules are not still loading.
    pub fn policy_statuses(&self, now: Timestamp) -> BTreeMap<Key, PolicyStatus> {
        self.policy_statuses_and_metered(now).0
    }

    /// Both for the price of one, which is resolving every namespace.
    pub fn policy_statuses_and_metered(
        &self,
        now: Timestamp,
    ) -> (BTreeMap<Key, PolicyStatus>, BTreeMap<String, Metered>) {
        let rules = self.all_rules();
        let metered = self.metered_among(&rules);
        let faults = self.faults_among(&rules);

        let mut statuses = BTreeMap::new();
        for (key, policy) in &self.policies {
            let faults = faults.get(key).map_or(&[][..], Vec::as_slice);
            if !self.policies_are_listed(&key.namespace) || self.is_loading(policy) {
                continue;
            }
            let mut conditions = conditions(policy, faults);
            status::stamp(&mut conditions, &policy.status.conditions, now);
            let governed = metered.iter().filter(|(_, m)| m.policies.contains(key));
            let status = PolicyStatus {
                conditions,
                observed_generation: Some(policy.metadata.generation),
                topic_name_prefix: match rules.get(key.namespace.as_str()) {
                    Some(rules) if policy.spec.namespaces.is_none() => Some(rules.prefix.clone()),
                    _ if faults.is_empty() => policy.spec.topic_name_prefix.clone(),
                    _ => None,
                },
                modules: self.module_statuses(policy),
                usage: (governed.filter_map(|(prefix, m)| tenant_usage(prefix, m, policy)))
                    .take(MOST_TENANTS)
                    .collect(),
            };
            statuses.insert(key.clone(), status);
        }
        (statuses, metered)
    }

    /// What is wrong with each invalid policy.
    pub fn policy_faults(&self) -> BTreeMap<Key, Vec<Fault>> {
        self.faults_among(&self.all_rules())
    }

    fn all_rules(&self) -> BTreeMap<&str, Rules> {
        let namespaces = self.territories.known_namespaces();
        namespaces.map(|name| (name, self.rules(name))).collect()
    }

    fn faults_among(&self, rules: &BTreeMap<&str, Rules>) -> BTreeMap<Key, Vec<Fault>> {
        let mut all = Vec::new();
        // A platform policy may match no namespace yet, and is still checked.
        for policy in self
            .policies()
            .filter(|p| Platform::includes(&self.scope, p))
        {
            all.extend(
                policy
                    .problems
                    .iter()
                    .map(|p| Fault::new(policy, p.clone())),
            );
            all.extend(self.module_faults(policy));
        }
        all.extend(rules.values().flat_map(|rules| rules.faults.clone()));
        let mut faults = BTreeMap::<Key, Vec<Fault>>::new();
        for fault in all {
            let of_policy = faults.entry(fault.policy.clone()).or_default();
            if !of_policy.contains(&fault) {
                of_policy.push(fault);
            }
        }
        faults
    }

    fn metered_among(&self, rules: &BTreeMap<&str, Rules>) -> BTreeMap<String, Metered> {
        let mut metered = BTreeMap::new();
        let has_quota =
            |r: &&Rules| !r.quota.is_empty() && !matches!(r.territory, Territory::Shut(_));
        for rules in rules.values().filter(has_quota) {
            let prefix = rules.territory.prefix();
            let tenant = metered.entry(prefix.to_owned()).or_insert_with(|| Metered {
                territory: rules.territory.clone(),
                with_bytes: self.meters_bytes(&rules.territory),
                limits: Vec::new(),
                usage: self
                    .books
                    .get(prefix)
                    .and_then(|book| book.surveyed_usage()),
                is_full: self.books.get(prefix).is_some_and(Book::has_refused),
                policies: Vec::new(),
            });
            tenant.limits.extend(rules.quota.iter().cloned());
            tenant.policies.extend(rules.policies.iter().cloned());
        }
        metered
    }

    fn module_statuses(&self, policy: &Policy) -> Vec<ModuleStatus> {
        let loaded = policy.modules().filter_map(|(entry, spec)| {
            Some(ModuleStatus {
                name: entry.name.clone(),
                sha256: self.modules.get(&spec)?.as_ref().ok()?.digest.clone(),
            })
        });
        loaded.collect()
    }
}

/// Until Kafka has been asked, the last figures stand, so that a restart writes nothing.
fn tenant_usage(prefix: &str, metered: &Metered, policy: &Policy) -> Option<TenantUsage> {
    let Some(usage) = metered.usage else {
        return policy
            .status
            .usage
            .iter()
            .find(|u| u.prefix == prefix)
            .cloned();
    };
    let on_bytes = metered
        .limits
        .iter()
        .any(|l| l.dimension == Dimension::Bytes);
    Some(TenantUsage {
        prefix: prefix.to_owned(),
        topics: usage.topics,
        partitions: usage.partitions,
        bytes: on_bytes.then(|| usage.bytes_text()),
    })
}

fn conditions(policy: &Policy, faults: &[Fault]) -> Vec<Condition> {
    let mut conditions = if faults.is_empty() {
        vec![Condition::new("Ready", "", "")]
    } else {
        let problems = Vec::from_iter(faults.iter().map(|fault| &fault.problem));
        let stalled = faults.iter().any(|fault| !fault.transient);
        Condition::failure(Reason::PolicyError, &status::join(&problems), stalled)
    };
    let warnings = policy.warnings();
    if !warnings.is_empty() {
        let reason = Reason::PolicyError.as_str();
        conditions.push(Condition::new("Warning", reason, status::join(&warnings)));
    }
    conditions
}
