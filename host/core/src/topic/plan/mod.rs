//! From a reviewed topic and the live one to the changes that Kafka gets.

mod config;
mod discarding;

use std::str::FromStr;

pub(crate) use self::config::{ConfigRules, Drastic, stand_in};
pub(crate) use self::discarding::guarded_keys;
pub use self::discarding::{Risk, risk};
use super::{START_AFRESH, TopicSpec};
use crate::kafka::{ConfigChanges, LiveTopic, NewTopic};
use crate::modules::{EffectiveTopic, Origin};
use crate::object::{Finding, Reason, config_field};

/// One write to Kafka.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    Create(NewTopic),
    Configure {
        topic: String,
        config: ConfigChanges,
    },
    AddPartitions {
        topic: String,
        total: u32,
    },
    /// Made bit by bit, after the reconcile.
    SetReplicas {
        topic: String,
        replicas: u32,
    },
    Delete {
        topic: String,
    },
}

/// `STRIMZI_ALTERABLE_TOPIC_CONFIG`: the keys that may change on a live topic.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Alterable {
    #[default]
    All,
    Only(Vec<String>),
}

impl FromStr for Alterable {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text: String = text.split_whitespace().collect();
        Ok(match text.to_ascii_uppercase().as_str() {
            "" | "ALL" => Self::All,
            "NONE" => Self::Only(Vec::new()),
            _ => Self::Only(text.split_terminator(',').map(String::from).collect()),
        })
    }
}

/// A live topic as a broker shows it, and as it is if that broker has not heard of our last
/// writes. Nothing tells which is true, so a plan has to be right for both.
pub(crate) struct Views<'a> {
    pub shown: &'a LiveTopic,
    pub written: Option<LiveTopic>,
    /// Whether a reassignment is under way, if Kafka was asked and has said.
    pub moving: Option<bool>,
}

impl Views<'_> {
    fn iter(&self) -> impl Iterator<Item = &LiveTopic> + Clone {
        std::iter::once(self.shown).chain(&self.written)
    }

    pub(crate) fn newest(&self) -> &LiveTopic {
        self.written.as_ref().unwrap_or(self.shown)
    }

    /// Whether going to this count removes copies. Those that a move has added for a time are none.
    pub(crate) fn lowers(&self, replicas: u32) -> bool {
        let live = self.newest();
        replicas < live.most_replicas() && !is_moving(live, self.moving)
    }

    /// The highest that a key's number may be.
    pub(crate) fn highest(&self, key: &str) -> Option<u32> {
        let values = self.iter().filter_map(|live| live.value(key));
        values.filter_map(|value| value.trim().parse().ok()).max()
    }
}

/// What is to change in a live topic.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Update {
    pub config: ConfigChanges,
    pub partitions: Option<u32>,
    pub replicas: Option<u32>,
}

/// Under a policy the reviewed counts are sent, so that what is made is what was reviewed.
pub(crate) fn creation(effective: &EffectiveTopic, spec: &TopicSpec, governed: bool) -> NewTopic {
    let chosen = effective
        .config
        .iter()
        .filter(|(_, entry)| entry.origin != Origin::Broker);
    NewTopic {
        name: effective.name.clone(),
        partitions: if governed {
            effective.partitions
        } else {
            spec.partitions
        },
        replicas: if governed {
            effective.replicas
        } else {
            spec.replicas
        },
        config: chosen
            .map(|(k, entry)| (k.clone(), entry.value.clone()))
            .collect(),
    }
}

impl Update {
    /// Everything that differs and can be changed. What cannot goes to `findings`.
    pub(crate) fn between(
        views: &Views<'_>,
        effective: &EffectiveTopic,
        spec: &TopicSpec,
        rules: &ConfigRules<'_>,
        findings: &mut Vec<Finding>,
    ) -> Self {
        let live = views.newest();
        let present = live.partition_count();
        if let Some(wanted) = spec.partitions.filter(|wanted| *wanted < present) {
            findings.push(Finding::refuse(
                Reason::NotSupported,
                "fewer-partitions",
                "spec.partitions",
                format!(
                    "Decreasing partitions is not supported: the topic has {present} and \
                     spec.partitions is {wanted}. That takes a new, empty topic: {START_AFRESH}"
                ),
            ));
        }
        Self {
            config: config::changes(views, effective, spec, rules, findings),
            partitions: spec.partitions.filter(|wanted| *wanted > present),
            replicas: spec
                .replicas
                .filter(|wanted| replicas_differ(live, *wanted, views.moving)),
        }
    }

    /// Lets a review bear on a running topic: a refusal stops the changes to its own field, and is
    /// only a warning when there are none. A policy that gave no verdict stops all changes.
    pub(crate) fn obey(&mut self, review: &[Finding], effective: &EffectiveTopic) -> Vec<Finding> {
        let asked = self.clone();
        let mut findings = Vec::new();
        for finding in review.iter().cloned() {
            if !finding.refuses() {
                findings.push(finding);
                continue;
            }
            let stopped = asked.clone().drop_field(&finding.field);
            self.drop_field(&finding.field);
            // Kafka refuses a config as a whole, and the rest may be safe only with this value.
            if stopped
                && finding.reason == Reason::KafkaError
                && finding.field.starts_with("spec.config")
            {
                self.config.clear();
            }
            match finding.reason {
                Reason::PolicyViolation if !stopped => findings.push(Finding {
                    grandfathered: true,
                    ..finding.into_warning()
                }),
                Reason::PolicyError => {
                    let mut held = finding.clone().into_warning();
                    held.message = format!("the topic is held as it is: {}", held.message);
                    findings.push(held);
                    // Without the policy's defaults, only written values are known to be wanted.
                    findings.extend(asked.has_written_change(effective).then_some(finding));
                }
                _ => findings.push(finding),
            }
        }
        findings
    }

    /// The config changes that need confirming on a topic that has held a record.
    pub(crate) fn drastic(&self, views: &Views<'_>) -> Vec<Drastic> {
        config::drastic(&self.config, views)
    }

    /// Drops the changes to a field. True when there were any.
    pub(crate) fn drop_field(&mut self, field: &str) -> bool {
        let before = self.clone();
        match field {
            "spec" => *self = Self::default(),
            "spec.partitions" => self.partitions = None,
            "spec.replicas" => self.replicas = None,
            "spec.config" => self.config.clear(),
            _ => self.config.retain(|key, _| config_field(key) != field),
        }
        *self != before
    }

    fn has_written_change(&self, effective: &EffectiveTopic) -> bool {
        let written = |key| {
            effective
                .config
                .get(key)
                .is_some_and(|v| v.origin == Origin::Written)
        };
        self.partitions.or(self.replicas).is_some() || self.config.keys().any(written)
    }
}

/// A reassignment lists old and new replicas together, so while one runs, counts that are unequal
/// or too high say nothing about where the topic will end. Replicas that catch up are its sign.
fn replicas_differ(live: &LiveTopic, wanted: u32, moving: Option<bool>) -> bool {
    let may_be_inflated = live.is_uneven() || live.replica_count() > wanted;
    live.partitions.iter().any(|p| p.replicas != wanted)
        && !(may_be_inflated && is_moving(live, moving))
}

fn is_moving(live: &LiveTopic, said: Option<bool>) -> bool {
    said.unwrap_or_else(|| live.partitions.iter().any(|p| p.catching_up > 0))
}

pub(crate) fn replicas_unsupported(
    live: &LiveTopic,
    partitions: Option<u32>,
    wanted: u32,
    lacking: &str,
) -> Finding {
    let differs = |index: &u32| {
        live.partitions
            .get(*index as usize)
            .is_none_or(|p| p.replicas != wanted)
    };
    let all = 0..partitions.unwrap_or(live.partition_count()).min(10_000);
    let partitions: Vec<_> = all.filter(differs).collect();
    let present = match live.is_uneven() {
        true => format!(
            "between {} and {}",
            live.replica_count(),
            live.most_replicas()
        ),
        false => live.replica_count().to_string(),
    };
    let message = format!(
        "Replication factor change from {present} to {wanted} needs {lacking}, and is not \
         supported for partitions {partitions:?}"
    );
    Finding::refuse(Reason::NotSupported, "replicas", "spec.replicas", message)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kafka::Partition;

    #[test]
    fn only_a_move_excuses_uneven_replicas() {
        for (counts, catching_up, moving, differs) in [
            ([3, 3], 0, None, false),
            ([2, 2], 1, None, true),
            ([4, 4], 1, None, false),
            ([2, 1], 0, None, true),
            ([3, 2], 0, Some(false), true),
            ([4, 3], 1, Some(false), true),
            ([4, 3], 1, None, false),
            ([4, 3], 0, Some(true), false),
        ] {
            let live = LiveTopic {
                id: String::new(),
                partitions: counts
                    .map(|replicas| Partition {
                        replicas,
                        catching_up,
                    })
                    .into(),
                config: Default::default(),
            };
            assert_eq!(
                replicas_differ(&live, 3, moving),
                differs,
                "{live:?} {moving:?}"
            );
        }
    }
}
