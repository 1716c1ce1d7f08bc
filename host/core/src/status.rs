//! A KafkaTopic's status, in Strimzi's closed schema, and the conditions that findings become.

use std::collections::BTreeMap;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::finding::{Finding, Reason};
use crate::replicas::ReplicasChange;

/// The most characters in one condition's message. Findings past it are counted, not listed.
const MESSAGE_LIMIT: usize = 8000;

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
    /// A change of the replica count that Cruise Control has yet to finish.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas_change: Option<Box<ReplicasChange>>,
    /// Fields of a newer CRD, which our writes carry along.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, Value>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    /// What the condition is about, such as Ready or Warning.
    #[serde(rename = "type")]
    pub kind: String,
    /// True or False.
    pub status: String,
    /// When the status last flipped, in RFC 3339.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub last_transition_time: String,
    /// The cause in one word, for programs.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub reason: String,
    /// The cause and its cure, for people.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
}

impl Status {
    pub fn condition(&self, kind: &str) -> Option<&Condition> {
        self.conditions.iter().find(|c| c.kind == kind)
    }

    pub fn is_ready(&self) -> bool {
        self.condition("Ready").is_some_and(|c| c.status == "True")
    }

    /// The reason of `Ready=False`.
    pub fn failure(&self) -> Option<&str> {
        let ready = self.condition("Ready")?;
        (ready.status == "False").then_some(&ready.reason)
    }

    pub(crate) fn warnings(&self, reason: Reason) -> impl Iterator<Item = &Condition> {
        let matches = move |c: &&Condition| c.kind == "Warning" && c.reason == reason.as_str();
        self.conditions.iter().filter(matches)
    }
}

impl Condition {
    /// A condition that is `True`.
    pub(crate) fn new(kind: &str, reason: &str, message: impl Into<String>) -> Self {
        Self {
            kind: kind.into(),
            status: "True".into(),
            last_transition_time: String::new(),
            reason: reason.into(),
            message: message.into(),
        }
    }

    /// `Ready=False`, and for a failure that no retry cures, what Argo CD and Flux look for.
    pub(crate) fn failure(reason: Reason, message: &str, stalled: bool) -> Vec<Self> {
        let of_kind = |kind| Self::new(kind, reason.as_str(), message);
        let mut conditions = vec![Self {
            status: "False".into(),
            ..of_kind("Ready")
        }];
        if stalled {
            conditions.extend(["NotReady", "Stalled"].map(of_kind));
        }
        conditions
    }
}

/// `Ready` first, then what follows from it, then the warnings.
pub(crate) fn conditions(findings: &[Finding], previous: &Status) -> Vec<Condition> {
    let (refusals, warnings): (Vec<_>, Vec<_>) = findings.iter().partition(|f| f.refuses());
    let mut conditions = match refusals.first() {
        None => vec![Condition::new("Ready", "", "")],
        Some(first) => {
            let stalled = refusals.iter().any(|finding| !finding.transient);
            Condition::failure(first.reason, &join(&refusals), stalled)
        }
    };
    let mut by_reason = BTreeMap::<Reason, Vec<&Finding>>::new();
    for warning in warnings {
        by_reason.entry(warning.reason).or_default().push(warning);
    }
    for (reason, warnings) in by_reason {
        if reason == Reason::InvalidConfig {
            conditions.extend(warnings.iter().map(|w| config_warning(w, previous)));
        } else {
            conditions.push(Condition::new("Warning", reason.as_str(), join(&warnings)));
        }
    }
    conditions
}

/// Keeps Strimzi's wording of the same warning, so that taking over from it writes nothing.
fn config_warning(warning: &Finding, previous: &Status) -> Condition {
    let key = warning.field.trim_start_matches("spec.config.");
    let says_the_same = |condition: &&Condition| {
        let mut words = (condition.message).split(|c: char| !c.is_alphanumeric() && c != '.');
        let about_throttles = |message: &str| message.contains("throttled rebalances");
        words.any(|word| word.trim_end_matches('.') == key)
            && about_throttles(&condition.message) == about_throttles(&warning.message)
    };
    let earlier = previous.warnings(Reason::InvalidConfig).find(says_the_same);
    let message = earlier.map_or(&warning.message, |condition| &condition.message);
    Condition::new("Warning", Reason::InvalidConfig.as_str(), message)
}

/// Every finding in one message, within the limit.
pub fn join(findings: &[impl ToString]) -> String {
    let mut message = String::new();
    for (index, finding) in findings.iter().enumerate() {
        let text: String = finding.to_string().chars().take(MESSAGE_LIMIT).collect();
        if index > 0 {
            if message.len() + text.len() > MESSAGE_LIMIT {
                return format!("{message}; and {} more", findings.len() - index);
            }
            message.push_str("; ");
        }
        message.push_str(&text);
    }
    message
}

/// Dates each condition: one that did not flip keeps its time.
pub(crate) fn stamp(conditions: &mut [Condition], previous: &[Condition], now: Timestamp) {
    for condition in conditions {
        // Warnings repeat, so their reason is part of what tells them apart.
        let same_state = |earlier: &&Condition| {
            (&earlier.kind, &earlier.status) == (&condition.kind, &condition.status)
                && (condition.kind != "Warning" || earlier.reason == condition.reason)
        };
        let mut candidates = previous.iter().filter(same_state);
        let same_words = candidates.clone().find(|c| c.message == condition.message);
        condition.last_transition_time = match same_words.or_else(|| candidates.next()) {
            Some(earlier) => earlier.last_transition_time.clone(),
            None => format!("{now:.0}"),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(findings: &[Finding]) -> Vec<String> {
        let conditions = conditions(findings, &Status::default());
        let line = |c: &Condition| format!("{}={} {}", c.kind, c.status, c.reason);
        conditions.iter().map(line).collect()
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

    #[test]
    fn the_transition_time_moves_only_when_a_condition_flips() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let mut first = Condition::failure(Reason::KafkaError, "one", false);
        stamp(&mut first, &[], at(1));
        let mut reworded = Condition::failure(Reason::PolicyError, "two", false);
        stamp(&mut reworded, &first, at(2));
        let mut flipped = vec![Condition::new("Ready", "", "")];
        stamp(&mut flipped, &reworded, at(3));
        assert_eq!(reworded[0].last_transition_time, "1970-01-01T00:00:01Z");
        assert_eq!(flipped[0].last_transition_time, "1970-01-01T00:00:03Z");
    }

    #[test]
    fn a_flood_of_findings_is_counted_past_the_limit() {
        let message = join(&vec!["x".repeat(1000); 20]);
        assert!(message.ends_with("; and 13 more"), "{message}");
    }
}
