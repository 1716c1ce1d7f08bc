//! `Retain` and `deletionDelay`, and their record in a topic's status.
//!
//! Deleting a namespace removes policies and topics in any order, so the choice must outlive the
//! policy that made it. The record also lists the weaker policies that it overrode: when its source
//! goes and leaves one of them in force, nobody has asked for weaker deletion.

use std::fmt::Write;

use super::{Status, Topic};
use crate::object::Condition;
use crate::tenancy::{Delay, Deletion, DeletionRules, Rules, Statements};

pub(crate) const CONDITION: &str = "DeletionPolicy";

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Recorded<T> {
    pub value: T,
    pub source: String,
    overrides: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Record {
    pub retain: Option<Recorded<Deletion>>,
    pub delay: Option<Recorded<Delay>>,
}

impl<T: Copy + Ord + Default> Statements<T> {
    fn current(&self) -> Option<Recorded<T>> {
        let (value, source) = self.in_force.clone().filter(|(v, _)| *v > T::default())?;
        let weaker = self.all.iter().filter(|(other, _)| *other < value);
        Some(Recorded {
            value,
            source: source.to_string(),
            overrides: weaker.map(|(_, policy)| policy.to_string()).collect(),
        })
    }

    fn next(&self, recorded: Option<Recorded<T>>, may_weaken: bool) -> Option<Recorded<T>> {
        let Some(recorded) = recorded.filter(|recorded| recorded.value > self.value()) else {
            return self.current();
        };
        let mut speakers = self.all.iter().filter(|(value, _)| *value == self.value());
        let weakened =
            may_weaken && speakers.any(|(_, p)| !recorded.overrides.contains(&p.to_string()));
        if weakened {
            self.current()
        } else {
            Some(recorded)
        }
    }
}

impl Record {
    /// The record after hearing `rules`. Unless it may weaken, that is the safer of the two.
    pub(crate) fn updated(self, rules: &DeletionRules, may_weaken: bool) -> Self {
        Self {
            retain: rules.choice.next(self.retain, may_weaken),
            delay: rules.delay.next(self.delay, may_weaken),
        }
    }

    /// A delay under the default counts only while a valid policy asks for it.
    pub(crate) fn without_lapsed_delay(mut self, rules: &Rules) -> Self {
        self.delay.take_if(|delay| {
            (rules.deletion.delay.in_force.is_none() && delay.value < Delay::DEFAULT)
                || rules.heard(delay.value, &delay.source) > delay.value
        });
        self
    }

    pub(crate) fn read(status: &Status) -> Self {
        let Some(condition) = status.condition(CONDITION) else {
            return Self::default();
        };
        let message = &condition.message;
        let record = Self {
            retain: parse(message, "deletion: ", |_| Some(Deletion::Retain)),
            delay: parse(message, "deletionDelay: ", |text| text.parse().ok()),
        };
        if record.retain.is_some() || (record.delay.is_some() && condition.reason != "Retain") {
            return record;
        }
        // A record that cannot be read may have said anything, and in doubt the topic is kept.
        let retain = Some(Recorded {
            value: Deletion::Retain,
            source: "an unreadable record".into(),
            overrides: Vec::new(),
        });
        Self { retain, ..record }
    }

    pub(crate) fn condition(&self) -> Option<Condition> {
        let retain = self.retain.as_ref().map(|r| r.print("deletion: Retain"));
        let delay = self
            .delay
            .as_ref()
            .map(|d| d.print(&format!("deletionDelay: {}", d.value)));
        let reason = if retain.is_some() {
            "Retain"
        } else {
            "DeletionDelay"
        };
        let parts: Vec<_> = retain.into_iter().chain(delay).collect();
        (!parts.is_empty()).then(|| Condition::new(CONDITION, reason, parts.join(", ")))
    }
}

impl Topic {
    /// As [`Rules::protection`], with what its record adds to that.
    pub fn protection(&self, rules: &Rules) -> (Deletion, Delay) {
        let (record, (choice, delay)) = (Record::read(&self.status), rules.protection());
        let recorded = record.delay.map_or(delay, |recorded| recorded.value);
        (
            record.retain.map_or(choice, |retain| retain.value),
            delay.max(recorded),
        )
    }
}

impl<T> Recorded<T> {
    fn print(&self, setting: &str) -> String {
        let mut text = format!("{setting} (set by {}", self.source);
        if !self.overrides.is_empty() {
            let _ = write!(text, "; overrides {}", self.overrides.join(" "));
        }
        text + ")"
    }
}

fn parse<T>(message: &str, label: &str, value: fn(&str) -> Option<T>) -> Option<Recorded<T>> {
    let (_, rest) = message.split_once(label)?;
    let (text, rest) = rest.split_once(" (set by ")?;
    let (sources, _) = rest.split_once(')')?;
    let (source, overrides) = sources.split_once("; overrides ").unwrap_or((sources, ""));
    Some(Recorded {
        value: value(text)?,
        source: source.into(),
        overrides: overrides.split_whitespace().map(String::from).collect(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::object::Key;

    fn status(reason: &str, message: &str) -> Status {
        Status {
            conditions: vec![Condition::new(CONDITION, reason, message)],
            ..Status::default()
        }
    }

    /// Plays policy sets such as `a=Retain b=Delete c` in turn. True when the topic is retained.
    fn retained_after(steps: &[&str]) -> bool {
        let mut stored = Status::default();
        for step in steps {
            let mut rules = DeletionRules::default();

            for word in step.split_whitespace() {
                let (name, choice) = word.split_once('=').unwrap_or((word, ""));
                let choice = serde_json::from_value(choice.into()).ok();
                rules.choice.narrow(choice, Key::new("ns", name));
            }
            let record = Record::read(&stored).updated(&rules, true);
            stored.conditions = record.condition().into_iter().collect();
        }
        Record::read(&stored).retain.is_some()
    }

    #[test]
    fn retain_weakens_only_when_a_policy_that_exists_says_so() {
        for (steps, expected) in [
            (&["a=Retain", ""][..], true),
            (&["a=Retain", "a"], true),
            (&["a=Retain", "a=Delete"], false),
            (&["a=Retain", "", "b=Delete"], false),
            (&["a=Retain b", "b", "b=Delete"], false),
            (&["a=Retain b=Delete", "b=Delete"], true),
            (&["a=Retain", "a=Retain b=Delete", "b=Delete"], true),
            (&["a=Retain b=Delete", "a b=Delete"], true),
            (&["a=Retain b=Delete", "a=Delete b=Delete"], false),
            (&["a=Delete"], false),
        ] {
            assert_eq!(retained_after(steps), expected, "{steps:?}");
        }
    }

    #[test]
    fn the_stored_format_reads_back_whole() {
        let message = "deletion: Retain (set by team-a/keep; overrides ops/all ops/teams), \
                       deletionDelay: 1h30m (set by ops/all)";
        let stored = status("Retain", message);
        let record = Record::read(&stored);
        assert_eq!(record.delay.as_ref().unwrap().value.0.as_secs(), 5400);
        assert_eq!(record.condition().as_ref(), stored.conditions.first());
    }

    #[test]
    fn an_unreadable_record_retains() {
        for (reason, message) in [
            ("DeletionDelay", "deletionDelay: soon (set by a/b)"),
            ("Retain", "deletionDelay: 1h (set by a/b)"),
            ("", ""),
        ] {
            assert!(Record::read(&status(reason, message)).retain.is_some());
        }
    }
}
