//! The conditions of a status.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Reason;

/// The most characters in one condition's message. Findings past it are counted, not listed.
const MESSAGE_LIMIT: usize = 8000;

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
