//! The topic configs of Apache Kafka, and the values that each takes.
//!
//! A value is refused only if every release from 2.8 on refuses it. Any other key is the broker's
//! to judge, since hosted Kafkas and later releases have keys of their own.

mod meant;
mod values;

use self::values::Values::{self, AnyOf, Boolean, OneOf, Ratio, Replicas, Text, Whole};
use super::limits;
use crate::object::quoted;

const fn int(least: i64) -> Values {
    Whole(least, i32::MAX as i64)
}

const fn long(least: i64) -> Values {
    Whole(least, i64::MAX)
}

const CODECS: &[&str] = &["producer", "uncompressed", "gzip", "lz4", "snappy", "zstd"];

/// In key order.
const TABLE: &[(&str, Values)] = &[
    ("cleanup.policy", AnyOf(&["compact", "delete"])),
    ("compression.gzip.level", Values::GzipLevel),
    ("compression.lz4.level", Whole(1, 17)),
    ("compression.type", OneOf(CODECS)),
    ("compression.zstd.level", Whole(-131_072, 22)),
    ("delete.retention.ms", long(0)),
    ("file.delete.delay.ms", long(0)),
    ("flush.messages", long(0)),
    ("flush.ms", long(0)),
    ("follower.replication.throttled.replicas", Replicas),
    ("index.interval.bytes", int(0)),
    ("leader.replication.throttled.replicas", Replicas),
    ("local.retention.bytes", long(-2)),
    ("local.retention.ms", long(-2)),
    ("max.compaction.lag.ms", long(1)),
    ("max.message.bytes", int(0)),
    ("message.downconversion.enable", Boolean),
    ("message.format.version", Text),
    ("message.timestamp.after.max.ms", long(0)),
    ("message.timestamp.before.max.ms", long(0)),
    ("message.timestamp.difference.max.ms", long(0)),
    (
        "message.timestamp.type",
        OneOf(&["CreateTime", "LogAppendTime"]),
    ),
    ("min.cleanable.dirty.ratio", Ratio),
    ("min.compaction.lag.ms", long(0)),
    ("min.insync.replicas", int(1)),
    ("preallocate", Boolean),
    ("remote.log.copy.disable", Boolean),
    ("remote.log.delete.on.disable", Boolean),
    ("remote.storage.enable", Boolean),
    ("retention.bytes", long(i64::MIN)),
    ("retention.ms", long(-1)),
    ("segment.bytes", int(14)),
    ("segment.index.bytes", int(0)),
    ("segment.jitter.ms", long(0)),
    ("segment.ms", long(1)),
    ("unclean.leader.election.enable", Boolean),
];

/// The keys that Kafka 4 has removed, with their successors.
const REMOVED: [(&str, Option<&str>); 3] = [
    ("message.downconversion.enable", None),
    ("message.format.version", None),
    (
        "message.timestamp.difference.max.ms",
        Some("message.timestamp.before.max.ms and message.timestamp.after.max.ms"),
    ),
];

/// The least values in Kafka 4, where they are above those of an earlier release.
const RAISED: [(&str, i64); 3] = [
    ("flush.messages", 1),
    ("segment.bytes", 1 << 20),
    ("segment.index.bytes", 4),
];

pub fn keys() -> impl Iterator<Item = &'static str> {
    TABLE.iter().map(|(key, _)| *key)
}

pub fn is_known(key: &str) -> bool {
    values_of(key).is_some()
}

fn values_of(key: &str) -> Option<Values> {
    let index = TABLE.binary_search_by_key(&key, |(key, _)| key).ok()?;
    Some(TABLE[index].1)
}

/// Says why no Kafka can be given this value, and what may have been meant.
pub fn check(key: &str, value: &str) -> Result<(), String> {
    limits::entry(key, value)?;
    let Some(values) = values_of(key).filter(|values| !values.admit(value)) else {
        return Ok(());
    };
    let mut why = format!(
        "Invalid value {} for {key}: it takes {values}",
        quoted(value)
    );
    let meant = meant::guesses(key, values, value.trim());
    if !meant.is_empty() {
        why += &format!("; did you mean {}?", meant.join(" or "));
    }
    Err(why)
}

/// Says why two values that are each fine cannot stand together, and gives the key of one.
pub(crate) fn conflict<'a>(
    value_of: impl Fn(&str) -> Option<&'a str>,
) -> Option<(&'static str, String)> {
    let (min, max) = ("min.compaction.lag.ms", "max.compaction.lag.ms");
    let number = |key| values::whole(value_of(key).filter(|value| check(key, value).is_ok())?);
    let (least, most) = (number(min)?, number(max)?);
    (least > most).then(|| {
        (
            min,
            format!("{min} is {least}, and may not be above {max}, which is {most}"),
        )
    })
}

/// Says why Kafka 4 refuses what an earlier release takes.
pub fn outdated(key: &str, value: &str) -> Option<String> {
    if let Some((_, successor)) = REMOVED.iter().find(|(removed, _)| *removed == key) {
        let cure = successor.map_or("nothing replaces it, so remove it".into(), |keys| {
            format!("use {keys}")
        });
        return Some(format!(
            "Kafka 4 has removed {key}, and refuses a topic that sets it; {cure}"
        ));
    }
    let (_, least) = RAISED.iter().find(|(raised, _)| *raised == key)?;
    let is_too_low = values::whole(value)? < *least && check(key, value).is_ok();
    is_too_low.then(|| format!("Kafka 4 refuses a value of {key} below {least}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_can_be_looked_up() {
        let others = REMOVED
            .map(|(key, _)| key)
            .into_iter()
            .chain(RAISED.map(|(key, _)| key));
        assert!(keys().chain(others).all(is_known));
    }

    #[test]
    fn a_slip_is_told_the_value_that_was_meant() {
        for (key, value, meant) in [
            ("retention.ms", "7d", "604800000"),
            ("retention.ms", "1 hour", "3600000"),
            ("retention.ms", "7D", "604800000"),
            ("retention.ms", "P7D", "604800000"),
            ("retention.ms", "PT5M", "300000"),
            ("retention.ms", "1.5h", "5400000"),
            ("retention.ms", "6.048e+08", "604800000"),
            ("retention.ms", "604800000.0", "604800000"),
            ("retention.ms", "604_800_000", "604800000"),
            ("retention.ms", "604,800,000", "604800000"),
            ("retention.ms", "86400000L", "86400000"),
            ("retention.ms", "\"1000\"", "1000"),
            ("retention.ms", "1000 # a second", "1000"),
            ("retention.ms", "24 * 60 * 60 * 1000", "86400000"),
            ("retention.ms", "forever", "-1"),
            ("flush.ms", "9.223372036854776e+18", "9223372036854775807"),
            ("retention.bytes", "1Gi", "1073741824"),
            ("retention.bytes", "2 MiB", "2097152"),
            ("max.message.bytes", "10MB", "10485760 or 10000000"),
            ("cleanup.policy", "compacted", "compact"),
            ("cleanup.policy", "Compaction", "compact"),
            ("cleanup.policy", "[compact delete]", "compact,delete"),
            ("cleanup.policy", "compact,", "compact"),
            ("compression.type", "none", "uncompressed"),
            ("compression.type", "LZ4", "lz4"),
            ("message.timestamp.type", "log_append_time", "LogAppendTime"),
            ("preallocate", "yes", "true"),
            ("preallocate", "0", "false"),
            ("min.cleanable.dirty.ratio", "50%", "0.5"),
            ("min.cleanable.dirty.ratio", "0,1", "0.1"),
            (
                "leader.replication.throttled.replicas",
                "[0:1 1:2]",
                "0:1,1:2",
            ),
        ] {
            let why = check(key, value).unwrap_err();
            assert!(why.ends_with(&format!("did you mean {meant}?")), "{why}");
        }
    }

    #[test]
    fn nothing_is_suggested_that_is_a_guess_or_would_be_refused() {
        for (key, value) in [
            ("retention.ms", ""),
            ("retention.ms", "-2"),
            ("retention.ms", "1.5"),
            ("retention.ms", "1,5"),
            ("retention.ms", "1e30"),
            ("retention.ms", "1Gi"),
            ("retention.bytes", "7d"),
            ("segment.bytes", "4Gi"),
            ("segment.ms", "forever"),
            ("cleanup.policy", "compact,archive"),
            ("min.insync.replicas", "all"),
        ] {
            let why = check(key, value).unwrap_err();
            assert!(why.contains("it takes") && !why.contains("mean"), "{why}");
        }
    }

    #[test]
    fn what_only_an_earlier_kafka_takes_is_outdated_and_not_refused() {
        for (key, value, words) in [
            ("segment.bytes", "1024", "below 1048576"),
            ("flush.messages", "0", "below 1"),
            ("message.format.version", "2.8-IV1", "remove it"),
            (
                "message.timestamp.difference.max.ms",
                "5",
                "message.timestamp.before.max.ms",
            ),
        ] {
            assert_eq!(check(key, value), Ok(()));
            assert!(outdated(key, value).unwrap().contains(words), "{key}");
        }
        assert_eq!(outdated("segment.bytes", "1048576"), None);
        assert_eq!(check("confluent.placement.constraints", "{}"), Ok(()));
    }
}
