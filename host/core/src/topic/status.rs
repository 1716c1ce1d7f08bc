//! A KafkaTopic's status, in Strimzi's closed schema, and the conditions that findings become.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ReplicasChange, confirmation};
use crate::object::{Condition, Finding, Reason, join};

pub(super) const PENDING: &str = "DeletionPending";

/// What the operator made of the resource.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    /// Ready, ReconciliationPaused or Unmanaged first, then warnings and the deletion policy.
    pub conditions: Vec<Condition>,
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// The Kafka topic that the resource is bound to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_name: Option<String>,
    /// That topic's id. Only a topic with this id is deleted with the resource.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic_id: Option<String>,
    /// A change of the replica count that is not finished yet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas_change: Option<Box<ReplicasChange>>,
    /// Fields of a newer CRD, which our writes carry along.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, Value>,
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|c| c.kind == kind)
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|c| c.status == "True")
    }

    /// True while a deletion waits behind the finalizer.
    pub fn is_deletion_pending(&self) -> bool {
        self.condition(PENDING).is_some()
    }

    /// The reason of `Ready=False`.
    pub fn failure(&self) -> Option<&str> {
        let ready = self.condition("Ready")?;
        (ready.status == "False").then_some(&ready.reason)
    }

    /// The refusals and warnings that it lists.
    pub fn findings(&self) -> Vec<Finding> {
        let refusal = self.condition("Ready").filter(|c| c.status == "False");
        let warnings = self.conditions.iter().filter(|c| c.kind == "Warning");
        let warnings = warnings.flat_map(Finding::read).map(Finding::into_warning);
        let refusals = refusal.into_iter().flat_map(Finding::read);
        refusals.chain(warnings).collect()
    }

    pub(crate) fn has_warning(&self) -> bool {
        self.condition("Warning").is_some()
    }

    pub(crate) fn warnings(&self, reason: Reason) -> impl Iterator<Item = &Condition> {
        let matches = move |c: &&Condition| c.kind == "Warning" && c.reason == reason.as_str();
        self.conditions.iter().filter(matches)
    }
}

/// `Ready` first, then what follows from it, then the warnings.
pub(crate) fn conditions(findings: &[Finding]) -> Vec<Condition> {
    let (refusals, warnings): (Vec<_>, Vec<_>) = findings.iter().partition(|f| f.refuses());
    let mut conditions = match refusals.first() {
        None => vec![Condition::new("Ready", "", "")],
        Some(first) => {
            let stalled = refusals.iter().any(|finding| !finding.transient);
            Condition::failure(first.reason, &join(&refusals), stalled)
        }
    };
    conditions.extend(confirmation::condition(findings));
    let mut by_reason = BTreeMap::<Reason, Vec<&Finding>>::new();
    for warning in warnings {
        by_reason.entry(warning.reason).or_default().push(warning);
    }
    for (reason, warnings) in by_reason {
        if reason == Reason::InvalidConfig {
            // Strimzi gives each of these a condition of its own.
            let alone = |w: &&Finding| Condition::new("Warning", reason.as_str(), &w.message);
            conditions.extend(warnings.iter().map(alone));
        } else {
            conditions.push(Condition::new("Warning", reason.as_str(), join(&warnings)));
        }
    }
    conditions
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(findings: &[Finding]) -> Vec<String> {
        let conditions = conditions(findings);
        let line = |c: &Condition| format!("{}={} {}", c.kind, c.status, c.reason);
        conditions.iter().map(line).collect()
    }

    #[test]
    fn findings_are_read_back_from_the_conditions_that_list_them() {
        let policy = crate::object::Key::new("home", "teams");
        let of_rule = |rule, text| Finding::refuse(Reason::PolicyViolation, rule, "spec", text);
        let findings = vec![
            of_rule("one", "it is not in [a, b]; choose one").under(Some(&policy)),
            of_rule("two", "no"),
            Finding::warn(Reason::InvalidConfig, "status", "spec", "as Strimzi [says]"),
            of_rule("three", "hm").under(Some(&policy)).into_warning(),
        ];
        let status = Status {
            conditions: conditions(&findings),
            ..Status::default()
        };
        assert_eq!(status.findings(), findings);
    }

    #[test]
    fn only_a_failure_that_no_retry_cures_is_stalled() {
        let refusal = Finding::refuse(Reason::PolicyViolation, "r", "spec", "no");
        let warning = Finding::warn(Reason::RetentionHeld, "r", "spec", "held");
        assert_eq!(
            shape(&[warning, refusal.clone()]),
            [
                "Ready=False PolicyViolation",
                "NotReady=True PolicyViolation",
                "Stalled=True PolicyViolation",
                "Warning=True RetentionHeld"
            ]
        );
        assert_eq!(
            shape(&[refusal.transient(true)]),
            ["Ready=False PolicyViolation"]
        );
        assert_eq!(shape(&[]), ["Ready=True "]);
    }
}
