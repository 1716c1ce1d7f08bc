//! Whether anybody writes or reads a topic, as far as Kafka can tell.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::{LiveTopic, config_value};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LastWrite {
    Never,
    /// The latest time that a record is stamped with.
    At(Timestamp),
    /// It has been written, and no record with a time is left.
    Expired,
}

/// The groups that have a topic assigned, or have offsets in it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Readers {
    pub by_topic: BTreeMap<String, BTreeSet<String>>,
    /// Why there may be more.
    pub unseen: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Idleness {
    Used,
    Unused,
    Unknown(Doubt),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Doubt {
    #[error("its last write cannot be seen")]
    Writes,
    #[error("not every consumer group can be seen")]
    Groups,
    #[error("its records are gone, and may have been written within that time")]
    Expired,
}

impl Readers {
    pub fn add(&mut self, topic: &str, group: &str) {
        let groups = self.by_topic.entry(topic.to_owned()).or_default();
        groups.insert(group.to_owned());
    }

    /// `None` when none is in sight and there may be some.
    pub fn of(&self, topic: &str) -> Option<BTreeSet<String>> {
        let seen = self.by_topic.get(topic).cloned();
        seen.or_else(|| self.unseen.is_none().then(BTreeSet::new))
    }
}

impl Idleness {
    /// `None` stands for what cannot be seen, which never makes a topic unused.
    pub fn of(
        live: &LiveTopic,
        last_write: Option<LastWrite>,
        is_read: Option<bool>,
        window: Duration,
        now: Timestamp,
    ) -> Self {
        let window = window.as_millis();
        let is_recent = |at| now.duration_since(at).as_millis() < window as i128;
        // Under any other retention, it was not their age that removed them.
        let retention = live.value("retention.ms").and_then(config_value::retention);
        let retention = retention.filter(|ms| *ms != u64::MAX && !live.is_compacted());
        let expired_before = retention.is_some_and(|ms| u128::from(ms) >= window);
        match (last_write, is_read) {
            (_, Some(true)) => Self::Used,
            (Some(LastWrite::At(at)), _) if is_recent(at) => Self::Used,
            (None, _) => Self::Unknown(Doubt::Writes),
            (Some(LastWrite::Expired), _) if !expired_before => Self::Unknown(Doubt::Expired),
            (_, None) => Self::Unknown(Doubt::Groups),
            (Some(_), Some(false)) => Self::Unused,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kafka::LiveConfig;

    #[test]
    fn only_what_is_seen_to_be_idle_is_unused() {
        use Idleness::{Unknown, Unused, Used};
        use LastWrite::{Expired, Never};
        let at = |second| Some(LastWrite::At(Timestamp::from_second(second).unwrap()));
        // The window is the last 30 of 100 seconds.
        for (retention, last_write, is_read, expected) in [
            ("-1", Some(Never), Some(false), Unused),
            ("-1", at(70), Some(false), Unused),
            ("-1", at(71), Some(false), Used),
            ("-1", at(500), Some(false), Used),
            ("-1", at(71), None, Used),
            ("-1", Some(Never), Some(true), Used),
            ("-1", None, Some(true), Used),
            ("-1", None, Some(false), Unknown(Doubt::Writes)),
            ("-1", Some(Never), None, Unknown(Doubt::Groups)),
            ("30000", Some(Expired), Some(false), Unused),
            ("29999", Some(Expired), Some(false), Unknown(Doubt::Expired)),
            ("-1", Some(Expired), Some(false), Unknown(Doubt::Expired)),
        ] {
            let config = LiveConfig {
                value: retention.into(),
                overridden: true,
            };
            let live = LiveTopic {
                id: String::new(),
                partitions: Vec::new(),
                config: [("retention.ms".into(), config)].into(),
            };
            let (window, now) = (
                Duration::from_secs(30),
                Timestamp::from_second(100).unwrap(),
            );
            assert_eq!(
                Idleness::of(&live, last_write, is_read, window, now),
                expected,
                "{retention} {last_write:?} {is_read:?}"
            );
        }
    }
}
