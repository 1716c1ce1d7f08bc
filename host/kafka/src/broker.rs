//! Reads a broker's config as the defaults that it gives to topics.

use topickeeper_core::kafka::BrokerDefaults;

use crate::ffi::Configs;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct BrokerSettings {
    pub defaults: BrokerDefaults,
    /// Whether a client that asks for a missing topic creates it, behind the operator's back.
    pub auto_create_topics: bool,
}

const MINUTE: i64 = 60_000;
const HOUR: i64 = 60 * MINUTE;

/// Topic keys whose broker key is the same, or the same after `log.`.
const SHARED_KEYS: &[&str] = &[
    "cleanup.policy",
    "compression.gzip.level",
    "compression.lz4.level",
    "compression.type",
    "compression.zstd.level",
    "index.interval.bytes",
    "local.retention.bytes",
    "local.retention.ms",
    "message.timestamp.after.max.ms",
    "message.timestamp.before.max.ms",
    "message.timestamp.type",
    "min.insync.replicas",
    "preallocate",
    "retention.bytes",
    "segment.bytes",
    "unclean.leader.election.enable",
];

/// Topic key, broker key.
const RENAMED_KEYS: &[(&str, &str)] = &[
    ("delete.retention.ms", "log.cleaner.delete.retention.ms"),
    ("file.delete.delay.ms", "log.segment.delete.delay.ms"),
    ("flush.messages", "log.flush.interval.messages"),
    ("max.compaction.lag.ms", "log.cleaner.max.compaction.lag.ms"),
    ("max.message.bytes", "message.max.bytes"),
    (
        "min.cleanable.dirty.ratio",
        "log.cleaner.min.cleanable.ratio",
    ),
    ("min.compaction.lag.ms", "log.cleaner.min.compaction.lag.ms"),
    ("segment.index.bytes", "log.index.size.max.bytes"),
];

/// Topic key, then broker keys with their unit. The first that is set counts.
const DURATIONS: &[(&str, &[(&str, i64)])] = &[
    (
        "flush.ms",
        &[
            ("log.flush.interval.ms", 1),
            ("log.flush.scheduler.interval.ms", 1),
        ],
    ),
    (
        "retention.ms",
        &[
            ("log.retention.ms", 1),
            ("log.retention.minutes", MINUTE),
            ("log.retention.hours", HOUR),
        ],
    ),
    (
        "segment.jitter.ms",
        &[("log.roll.jitter.ms", 1), ("log.roll.jitter.hours", HOUR)],
    ),
    (
        "segment.ms",
        &[("log.roll.ms", 1), ("log.roll.hours", HOUR)],
    ),
];

pub(crate) fn settings(broker: &Configs) -> BrokerSettings {
    let get = |key: &str| broker.get(key).map(|config| config.value.clone());
    let shared = SHARED_KEYS
        .iter()
        .map(|&key| (key, get(&format!("log.{key}")).or_else(|| get(key))));
    let renamed = RENAMED_KEYS
        .iter()
        .map(|&(key, broker_key)| (key, get(broker_key)));
    let durations = DURATIONS.iter().map(|&(key, sources)| {
        let millis = sources.iter().find_map(|&(broker_key, unit)| {
            Some(get(broker_key)?.parse::<i64>().ok()?.saturating_mul(unit))
        });
        // Any negative duration means "for ever", which a topic spells -1.
        (key, millis.map(|millis| millis.max(-1).to_string()))
    });
    let config = shared.chain(renamed).chain(durations);
    BrokerSettings {
        defaults: BrokerDefaults {
            partitions: get("num.partitions").and_then(|count| count.parse().ok()),
            replicas: get("default.replication.factor").and_then(|count| count.parse().ok()),
            config: config
                .filter_map(|(key, value)| Some((key.to_owned(), value?)))
                .collect(),
        },
        auto_create_topics: get("auto.create.topics.enable").is_some_and(|value| value == "true"),
    }
}

#[cfg(test)]
mod tests {
    use topickeeper_core::kafka::LiveConfig;

    use super::*;

    #[test]
    fn retention_comes_from_the_finest_unit_that_is_set() {
        let (ms, minutes, hours) = (
            "log.retention.ms",
            "log.retention.minutes",
            "log.retention.hours",
        );
        for (broker, expected) in [
            (&[(hours, "168")][..], Some("604800000")),
            (&[(hours, "168"), (minutes, "2")], Some("120000")),
            (&[(hours, "168"), (minutes, "2"), (ms, "5")], Some("5")),
            (&[(hours, "-1")], Some("-1")),
            (&[], None),
        ] {
            let configs = broker.iter().map(|&(key, value)| {
                (
                    key.into(),
                    LiveConfig {
                        value: value.into(),
                        overridden: false,
                    },
                )
            });
            let config = settings(&configs.collect()).defaults.config;
            assert_eq!(config.get("retention.ms").map(String::as_str), expected);
        }
    }
}
