//! A report's changes, one field at a time, with what they replace and what they risk.

use jiff::Timestamp;
use serde::Serialize;
use topickeeper_core::kafka::Sizes;
use topickeeper_core::topic;
use topickeeper_core::topic::{Binding, Change, Report, State};

#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Step {
    pub action: Action,
    /// `partitions`, `replicas` or `config.KEY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    /// After `unset`, the broker's value, if it is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<Risk>,
    /// When a delayed deletion, or a topic in the trash, is due.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at: Option<Timestamp>,
    /// What new replicas have to fetch. The inner `None`, a null, is a size that cannot be seen.
    #[serde(rename = "bytesToMove", skip_serializing_if = "Option::is_none")]
    pub bytes_to_move: Option<Option<u64>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Action {
    Create,
    /// The resource becomes the owner of an existing topic. That changes nothing in Kafka.
    Adopt,
    /// It takes its topic back from the trash. That changes nothing in Kafka either.
    Restore,
    Set,
    Unset,
    /// The topic stays in Kafka, and can be taken back, until it is due.
    Trash,
    Delete,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Risk {
    ShortensRetention,
    RemovesCopies,
    DeletesTopic,
}

impl Step {
    fn whole(action: Action) -> Self {
        let risk = (action == Action::Delete).then_some(Risk::DeletesTopic);
        Self {
            action,
            field: None,
            from: None,
            to: None,
            risk,
            at: None,
            bytes_to_move: None,
        }
    }

    fn set(field: &str, from: Option<impl ToString>, to: impl ToString) -> Self {
        let (from, to) = (from.map(|from| from.to_string()), Some(to.to_string()));
        Self {
            field: Some(field.to_owned()),
            from,
            to,
            ..Self::whole(Action::Set)
        }
    }
}

pub(crate) fn steps(report: &Report, sizes: Option<&Sizes>) -> Vec<Step> {
    let live = report.live.as_deref();
    let mut steps = Vec::new();
    match report.binding {
        Some(Binding::Restored) => steps.push(Step::whole(Action::Restore)),
        Some(_) if live.is_some() => steps.push(Step::whole(Action::Adopt)),
        _ => {}
    }
    for change in &report.changes {
        match change {
            Change::Create(new) => {
                steps.push(Step::whole(Action::Create));
                let counts =
                    [("partitions", new.partitions), ("replicas", new.replicas)].into_iter();
                steps.extend(
                    counts.filter_map(|(field, count)| Some(Step::set(field, None::<u32>, count?))),
                );
                steps.extend(
                    new.config.iter().map(|(key, value)| {
                        Step::set(&format!("config.{key}"), None::<u32>, value)
                    }),
                );
            }
            Change::Configure { config, .. } => steps.extend(
                config
                    .iter()
                    .map(|(key, value)| configure(report, key, value.as_deref())),
            ),
            Change::AddPartitions { total, .. } => steps.push(Step::set(
                "partitions",
                live.map(|live| live.partition_count()),
                total,
            )),
            Change::SetReplicas { topic, replicas } => {
                let counts = live.iter().flat_map(|live| &live.partitions);
                let counts: Vec<_> = counts.map(|partition| partition.replicas).collect();
                let size = |partition| sizes?.of_partition(topic, partition);
                steps.push(set_replicas(&counts, *replicas, size));
            }
            Change::Delete { .. } => steps.push(Step::whole(Action::Delete)),
        }
    }
    let later = |action, at| Step {
        at,
        ..Step::whole(action)
    };
    match report.state {
        State::Trashed(due) => steps.push(later(Action::Trash, due)),
        State::DeletionDelayed(due) => steps.push(later(Action::Delete, Some(due))),
        _ => {}
    }
    steps
}

/// `counts` are the partitions' present ones.
fn set_replicas(counts: &[u32], to: u32, size: impl Fn(u32) -> Option<u64>) -> Step {
    let (fewest, most) = (counts.iter().min(), counts.iter().max());
    let mut short = (0..).zip(counts).filter(|(_, count)| **count < to);
    let bytes = short.try_fold(0, |sum: u64, (partition, count)| {
        Some(sum.saturating_add(size(partition)?.saturating_mul((to - count).into())))
    });
    let grows = fewest < Some(&to);
    Step {
        risk: (most > Some(&to)).then_some(Risk::RemovesCopies),
        bytes_to_move: grows.then_some(bytes),
        ..Step::set("replicas", if grows { fewest } else { most }, to)
    }
}

fn configure(report: &Report, key: &str, value: Option<&str>) -> Step {
    let from = report.live.as_ref().and_then(|live| live.value(key));
    let inherited = || {
        Some(
            report
                .review
                .as_ref()?
                .effective
                .config
                .get(key)?
                .value
                .as_str(),
        )
    };
    let to = value.or_else(inherited);
    Step {
        action: if value.is_some() {
            Action::Set
        } else {
            Action::Unset
        },
        field: Some(format!("config.{key}")),
        from: from.map(String::from),
        to: to.map(String::from),
        // A present value that is not known may be anything, so it is marked too.
        risk: (topic::risk(key, from.unwrap_or_default(), to) > topic::Risk::None)
            .then_some(Risk::ShortensRetention),
        at: None,
        bytes_to_move: None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_new_replica_copies_its_partition_and_an_unseen_one_is_not_empty() {
        for (counts, to, from, note) in [
            (&[1, 1][..], 3, "1", "copies 6Ki"),
            (&[3, 2], 3, "2", "copies 2Ki"),
            (&[1, 3], 2, "1", "! REMOVES COPIES, copies 1Ki"),
            (&[2, 3], 2, "3", "! REMOVES COPIES"),
            (&[1, 1, 1], 2, "1", "copies an unknown amount"),
            (&[1, 1, 2], 2, "1", "copies 3Ki"),
        ] {
            let size = |partition| [1024, 2048].get(partition as usize).copied();
            let cells = set_replicas(counts, to, size).cells();
            assert_eq!([&cells[2], &cells[4]], [from, note], "{counts:?}");
        }
    }
}
