//! `exceptions`: the rules that only warn about certain topics.

use super::policy::{Exception, TopicPattern};
use super::{Limit, Mode, Policy};
use crate::object::{Finding, Key, Reason, quoted};

/// Those of all the platform policies that govern one namespace.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Exceptions(Vec<(Exception, Key)>);

impl Exceptions {
    pub(super) fn of<'a>(policies: impl Iterator<Item = &'a Policy>) -> Self {
        let of_policy = |policy: &'a Policy| {
            let exceptions = policy.spec.exceptions.iter().flatten();
            exceptions.map(|exception| (exception.clone(), policy.key()))
        };
        Self(policies.flat_map(of_policy).collect())
    }

    pub(super) fn find(&self, topic: &str, rule: &str) -> Option<&(Exception, Key)> {
        self.0.iter().find(|(exception, _)| {
            let mut patterns = exception
                .topics
                .iter()
                .filter_map(|t| TopicPattern::parse(t));
            exception.rules.iter().any(|listed| listed == rule)
                && patterns.any(|pattern| pattern.matches(topic))
        })
    }

    /// Give it only what a review or a quota has found. Ownership is never lifted.
    pub(crate) fn excuse(&self, topic: &str, mut finding: Finding) -> Finding {
        // A broken module has not reviewed the topic at all, and Kafka takes no excuse.
        let is_of_a_rule = matches!(
            finding.reason,
            Reason::PolicyViolation | Reason::QuotaExceeded
        );
        match self.find(topic, &finding.rule).filter(|_| is_of_a_rule) {
            Some((exception, policy)) => {
                let reason = quoted(&exception.reason);
                finding.message += &format!(" (policy {policy} makes an exception: {reason})");
                finding.audited = false;
                finding.into_warning()
            }
            None => finding,
        }
    }

    /// The limits as they hold for one topic.
    pub(crate) fn limits(&self, topic: &str, limits: &[Limit]) -> Vec<Limit> {
        let soften = |limit: &Limit| Limit {
            mode: self
                .find(topic, &limit.rule())
                .map_or(limit.mode, |_| Mode::Audit),
            ..limit.clone()
        };
        limits.iter().map(soften).collect()
    }
}
