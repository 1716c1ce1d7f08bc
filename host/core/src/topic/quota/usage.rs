//! What a topic takes up, and whether a tenant has room for it.

use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::kafka::{LiveTopic, Sizes, config_value};
use crate::object::{Finding, Reason};
use crate::tenancy::{Bytes, Dimension, Limit, Mode};

/// How many topics a refusal names.
pub(crate) const MOST_NAMED: u64 = 5;

/// What one topic, or many, take up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    pub topics: u64,
    pub partitions: u64,
    /// Of the topics that have a limit on their size, and of the measured ones.
    pub bytes: u128,
    /// How many topics are neither.
    pub unlimited: u64,
    /// How many topics count by their size on disk, as compacted ones do.
    pub measured: u64,
}

/// The Kafka topics that may be a tenant's, as they were at one moment.
#[derive(Debug, Clone, Default)]
pub struct UsageListing {
    /// When Kafka was asked.
    pub taken: Timestamp,
    pub topics: BTreeMap<String, Usage>,
}

/// A creation, or the growth of a topic, that needs room.
#[derive(Debug, Clone)]
pub(crate) struct Demand {
    pub name: String,
    pub before: Usage,
    pub after: Usage,
    pub limits: Vec<Limit>,
}

impl Usage {
    /// One topic. A `retention.bytes` that is absent or cannot be read counts as unlimited.
    pub fn of_topic(partitions: u32, replicas: u32, retention_bytes: Option<&str>) -> Self {
        let limited = retention_bytes.and_then(config_value::retention);
        let limited = limited.filter(|bytes| *bytes != u64::MAX);
        let copies = u128::from(partitions) * u128::from(replicas);
        Self {
            topics: 1,
            partitions: partitions.into(),
            // Capped far above any quota, so that no sum of topics overflows.
            bytes: (u128::from(limited.unwrap_or(0)).saturating_mul(copies)).min(1 << 80),
            unlimited: limited.is_none().into(),
            measured: 0,
        }
    }

    /// By its `retention.bytes`, whatever its `cleanup.policy`.
    pub fn of_live(live: &LiveTopic) -> Self {
        let bytes = live.value("retention.bytes");
        Self::of_topic(live.partition_count(), live.replica_count(), bytes)
    }

    /// A topic as a quota counts it. Where Kafka hides sizes, `retention.bytes` stands in.
    pub fn counted(name: &str, live: &LiveTopic, sizes: Option<&Sizes>) -> Self {
        let usage = Self::of_live(live);
        match sizes.filter(|_| live.is_compacted()) {
            Some(sizes) => usage.by_size(
                sizes.of_one_copy(name, live.partition_count()),
                live.replica_count(),
            ),
            None => usage,
        }
    }

    /// The same topic, counted by what it holds. While a part of that is out of sight, it counts
    /// as no less than its `retention.bytes` say.
    pub(crate) fn by_size(self, (one_copy, is_whole): (u64, bool), replicas: u32) -> Self {
        let seen = u128::from(one_copy) * u128::from(replicas);
        Self {
            bytes: if is_whole { seen } else { seen.max(self.bytes) },
            unlimited: 0,
            measured: 1,
            ..self
        }
    }

    /// The amount in one dimension. Unlimited is above every number.
    pub fn amount(&self, dimension: Dimension) -> u128 {
        match dimension {
            Dimension::Topics => self.topics.into(),
            Dimension::Partitions => self.partitions.into(),
            Dimension::Bytes if self.unlimited > 0 => u128::MAX,
            Dimension::Bytes => self.bytes,
        }
    }

    pub fn bytes_text(&self) -> String {
        match u64::try_from(self.amount(Dimension::Bytes)) {
            Ok(bytes) if self.measured > 0 => Bytes(bytes).rounded(),
            Ok(bytes) => Bytes(bytes).to_string(),
            Err(_) => "unlimited".into(),
        }
    }

    /// This total, with one topic's share changed from `old` to `new`.
    pub(super) fn replacing(self, old: Self, new: Self) -> Self {
        Self {
            topics: self.topics - old.topics + new.topics,
            partitions: self.partitions - old.partitions + new.partitions,
            bytes: self.bytes - old.bytes + new.bytes,
            unlimited: self.unlimited - old.unlimited + new.unlimited,
            measured: self.measured - old.measured + new.measured,
        }
    }

    /// The larger of two views of one topic.
    pub(crate) fn max(self, other: Self) -> Self {
        Self {
            topics: self.topics.max(other.topics),
            partitions: self.partitions.max(other.partitions),
            bytes: self.bytes.max(other.bytes),
            unlimited: self.unlimited.max(other.unlimited),
            measured: self.measured.max(other.measured),
        }
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(topics: I) -> Self {
        let none = Self::default();
        topics.fold(none, |sum, one| sum.replacing(none, one))
    }
}

impl Limit {
    pub fn is_exceeded_by(&self, usage: Usage) -> bool {
        usage.amount(self.dimension) > self.most.into()
    }

    /// A finding under this limit. It leaves out the present use, which would rewrite the status
    /// of every waiting resource each time it moved.
    pub(crate) fn finding(&self, field: &str, message: String) -> Finding {
        let finding = Finding::refuse(Reason::QuotaExceeded, &self.rule(), field, message);
        let finding = finding.under(Some(&self.policy)).transient(true);
        match self.mode {
            Mode::Enforce => finding,
            Mode::Audit => finding.only_audited(),
        }
    }

    pub(crate) fn audit_warning(&self) -> Finding {
        self.finding("spec", format!("the tenant is over its quota of {self}"))
    }
}

impl Demand {
    /// The limits that count: a tenant that is over one keeps what it has, and may shrink.
    pub(crate) fn growing(&self) -> impl Iterator<Item = &Limit> {
        // A new compacted topic holds nothing yet, and nothing will stop it from filling.
        let is_open_ended = self.before.topics == 0 && self.after.measured > 0;
        let grows = move |l: &&Limit| {
            is_open_ended || self.after.amount(l.dimension) > self.before.amount(l.dimension)
        };
        self.limits.iter().filter(grows)
    }

    /// What stands against it, given the tenant's use with it granted.
    pub(super) fn objections(&self, total: Usage) -> Vec<Finding> {
        let exceeded = self.growing().filter(|limit| limit.is_exceeded_by(total));
        exceeded.map(|l| self.objection(l, total)).collect()
    }

    fn objection(&self, limit: &Limit, total: Usage) -> Finding {
        const BYTES: &str = "spec.config.retention.bytes";
        const CURE: &str = "it is let in when other topics make room or the quota is raised";
        let no_room = |wanted: String| {
            format!("{wanted} would take the tenant over its quota of {limit}; {CURE}")
        };
        let (field, message) = match limit.dimension {
            _ if limit.mode == Mode::Audit => return limit.audit_warning(),
            Dimension::Topics => ("spec", no_room("one more topic".into())),
            Dimension::Partitions => (
                "spec.partitions",
                no_room(format!("a topic of {} partitions", self.after.partitions)),
            ),
            Dimension::Bytes if self.after.unlimited > 0 => (
                BYTES,
                format!("unlimited retention is over the quota of {limit}; set retention.bytes"),
            ),
            Dimension::Bytes if total.unlimited > 0 => (
                BYTES,
                // The number makes it news when one of them is mended, and their names are added later.
                format!(
                    "unlimited retention is over the quota of {limit}; set retention.bytes on {}",
                    match total.unlimited {
                        1 => "the other topic of this tenant that has it".into(),
                        n @ ..=MOST_NAMED =>
                            format!("the {n} other topics of this tenant that have it"),
                        _ => "the other topics of this tenant that have it".into(),
                    }
                ),
            ),
            Dimension::Bytes if self.after.measured > 0 => (
                "spec.config.cleanup.policy",
                no_room("a compacted topic, which counts by its size on disk,".into()),
            ),
            Dimension::Bytes => (
                BYTES,
                no_room(format!(
                    "a topic of {} bytes (retention.bytes x partitions x replicas)",
                    self.after.bytes_text()
                )),
            ),
        };
        limit.finding(field, message)
    }
}
