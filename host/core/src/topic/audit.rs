//! What the rules under `mode: Audit` would refuse, counted for their policies.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Report, State, Topics};
use crate::index::Context;
use crate::object::{Key, Kind};
use crate::tenancy::{AuditStatus, AuditedRule};

/// A module names its own rules, and could give each topic another.
const MOST_RULES: usize = 100;

/// Policies and rules, for each resource that has had a warning at its last verdict.
#[derive(Default)]
pub(super) struct Audits(HashMap<Key, BTreeSet<(Key, String)>>);

impl Audits {
    pub(super) fn judged(&mut self, report: &Report) {
        let key = report.topic.key();
        match report.state {
            State::Waiting(_) | State::Failed(_) if !report.topic.is_deleting() => {}
            _ if report.findings.is_empty() && !report.topic.status.has_warning() => {
                self.forget(&key);
            }
            _ => {
                let audited = report.findings.iter().filter(|finding| finding.audited);
                let rules = audited.filter_map(|f| Some((f.policy.clone()?, f.rule.clone())));
                self.0.insert(key, rules.collect());
            }
        }
    }

    pub(super) fn forget(&mut self, key: &Key) {
        self.0.remove(key);
    }
}

impl Topics {
    /// By policy. One that is missing has no findings.
    pub(crate) fn audits(&self) -> BTreeMap<&Key, AuditStatus> {
        let mut found = BTreeMap::<_, (u64, BTreeMap<&String, u64>)>::new();
        for findings in self.audits.0.values() {
            let mut last = None;
            for (policy, rule) in findings {
                let (topics, rules) = found.entry(policy).or_default();
                *topics += u64::from(last.replace(policy) != Some(policy));
                *rules.entry(rule).or_default() += 1;
            }
        }
        let status = |(policy, (topics, rules)): (_, (_, BTreeMap<&String, _>))| {
            let rule = |(rule, topics): (&String, _)| AuditedRule {
                rule: rule.clone(),
                topics,
            };
            let mut rules: Vec<_> = rules.into_iter().map(rule).collect();
            rules.sort_by_key(|rule| std::cmp::Reverse(rule.topics));
            rules.truncate(MOST_RULES);
            (policy, AuditStatus { topics, rules })
        };
        found.into_iter().map(status).collect()
    }

    /// The policies that may have findings which are not counted yet, as after a start.
    pub(crate) fn uncounted_audits(&self, context: Context<'_>) -> BTreeSet<Key> {
        let uncounted = self.iter().filter(|topic| {
            topic.status.has_warning()
                && !self.audits.0.contains_key(&topic.key())
                && (context.watches).is_listed(Kind::Topic, &topic.metadata.namespace)
        });
        let findings = uncounted.flat_map(|topic| topic.status.findings());
        findings.filter_map(|finding| finding.policy).collect()
    }
}
