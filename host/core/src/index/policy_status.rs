//! What each policy's status should say.

use std::collections::BTreeMap;

use jiff::Timestamp;

use super::Index;
use crate::kafka::NamePrefixes;
use crate::object::{Condition, Key, Problem, Reason, join, stamp};
use crate::tenancy::{
    AuditStatus, Dimension, Fault, Limit, Policy, PolicyStatus, TenantUsage, Territory,
};
use crate::topic::{Usage, counts_bytes};

const MOST_TENANTS: usize = 100;

/// A tenant that has a quota.
#[derive(Debug, Clone)]
pub struct TenantQuota {
    pub territory: Territory,
    /// What to list in Kafka to find all of its topics.
    pub listed: NamePrefixes,
    /// Whether a listing of it must fetch each topic's `retention.bytes`.
    pub with_bytes: bool,
    pub limits: Vec<Limit>,
    /// As of the last listing and our changes since. `None` before the first listing.
    pub usage: Option<Usage>,
    /// Some of its resources wait for room.
    pub is_full: bool,
    policies: Vec<Key>,
}

impl Index {
    /// The tenants that have a quota, by prefix.
    pub fn tenant_quotas(&self) -> BTreeMap<String, TenantQuota> {
        let (tenancy, quotas) = (&self.tenancy, &self.topics.quotas);
        let mut tenants = BTreeMap::new();
        if tenancy.policies().all(|policy| policy.spec.quota.is_none()) {
            return tenants;
        }
        for namespace in tenancy.territories().known_namespaces() {
            let rules = tenancy.rules(namespace);
            if rules.quota.is_empty() || matches!(rules.territory, Territory::Shut(_)) {
                continue;
            }
            let prefix = rules.territory.prefix();
            let tenant = tenants
                .entry(prefix.to_owned())
                .or_insert_with(|| TenantQuota {
                    territory: rules.territory.clone(),
                    listed: rules.listed.clone(),
                    with_bytes: counts_bytes(tenancy, &rules.territory),
                    limits: Vec::new(),
                    usage: quotas.usage(prefix),
                    is_full: quotas.is_full(prefix),
                    policies: Vec::new(),
                });
            tenant.limits.extend(rules.quota.iter().cloned());
            tenant.policies.extend(rules.policies.iter().cloned());
        }
        tenants
    }

    /// What each policy that audits would refuse. Until its topics have been reconciled, its last
    /// figures stand, so that a restart writes nothing.
    pub fn audits(&self) -> BTreeMap<Key, AuditStatus> {
        let mut auditing = self.tenancy.policies().filter(|p| p.audits()).peekable();
        if auditing.peek().is_none() {
            return BTreeMap::new();
        }
        let mut found = self.topics.audits();
        let uncounted = self.topics.uncounted_audits(self.context());
        let mut audit = |policy: &Policy| match uncounted.contains(&policy.key()) {
            true => policy.status.audit.clone(),
            false => Some(found.remove(&policy.key()).unwrap_or_default()),
        };
        auditing
            .filter_map(|policy| Some((policy.key(), audit(policy)?)))
            .collect()
    }

    /// The status of every policy whose modules are not still loading.
    pub fn policy_statuses(&self, now: Timestamp) -> BTreeMap<Key, PolicyStatus> {
        let (tenants, faults) = (self.tenant_quotas(), self.tenancy.policy_faults());
        let (mut statuses, mut audits) = (BTreeMap::new(), self.audits());
        for policy in self.tenancy.policies() {
            let key = policy.key();
            let faults = faults.get(&key).map_or(&[][..], Vec::as_slice);
            if !self.watches.policies_are_listed(&key.namespace) || self.tenancy.is_loading(policy)
            {
                continue;
            }
            let mut conditions = conditions(faults, &self.tenancy.policy_warnings(policy));
            stamp(&mut conditions, &policy.status.conditions, now);
            let governed = tenants.iter().filter(|(_, t)| t.policies.contains(&key));
            let usage = governed.filter_map(|(prefix, t)| tenant_usage(prefix, t, policy));
            let status = PolicyStatus {
                conditions,
                observed_generation: Some(policy.metadata.generation),
                topic_name_prefix: match &policy.spec.namespaces {
                    None => Some(self.tenancy.rules(&key.namespace).prefix.clone()),
                    Some(_) if faults.is_empty() => policy.spec.topic_name_prefix.clone(),
                    Some(_) => None,
                },
                modules: self.tenancy.module_statuses(policy),
                usage: usage.take(MOST_TENANTS).collect(),
                audit: audits.remove(&key),
            };
            statuses.insert(key, status);
        }
        statuses
    }
}

/// Until Kafka has been asked, the last figures stand, so that a restart writes nothing.
fn tenant_usage(prefix: &str, tenant: &TenantQuota, policy: &Policy) -> Option<TenantUsage> {
    let Some(usage) = tenant.usage else {
        return policy
            .status
            .usage
            .iter()
            .find(|u| u.prefix == prefix)
            .cloned();
    };
    let on_bytes = tenant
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

fn conditions(faults: &[Fault], warnings: &[Problem]) -> Vec<Condition> {
    let mut conditions = if faults.is_empty() {
        vec![Condition::new("Ready", "", "")]
    } else {
        let problems: Vec<_> = faults.iter().map(|fault| &fault.problem).collect();
        let stalled = faults.iter().any(|fault| !fault.transient);
        Condition::failure(Reason::PolicyError, &join(&problems), stalled)
    };
    if !warnings.is_empty() {
        let reason = Reason::PolicyError.as_str();
        conditions.push(Condition::new("Warning", reason, join(warnings)));
    }
    conditions
}
