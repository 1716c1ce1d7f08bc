//! The configs that can make Kafka discard records, and which way is the dangerous one.

use std::collections::BTreeSet;

use crate::kafka::config_value::retention;

/// What a change of one config can cost.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    None,
    /// It has to be written in the resource.
    Dangerous,
    /// It also has to be confirmed.
    Drastic,
}

enum Danger {
    /// A lower amount, where a negative one is no limit. A tenth, which is one zero less, is drastic.
    Less,
    /// A lower count, which is never drastic.
    Fewer,
    /// A list with an item that it did not have.
    NewItem,
    /// This word, with what the change to it costs.
    Becoming(&'static str, Risk),
}

/// Each key, with its value where no broker config stands behind it.
const KEYS: [(&str, Danger, Option<&str>); 9] = [
    ("retention.ms", Danger::Less, None),
    ("retention.bytes", Danger::Less, None),
    ("min.compaction.lag.ms", Danger::Less, None),
    ("delete.retention.ms", Danger::Less, None),
    ("cleanup.policy", Danger::NewItem, None),
    // Records then expire by the time that their producer gave them, which may be long past.
    (
        "message.timestamp.type",
        Danger::Becoming("CreateTime", Risk::Dangerous),
        None,
    ),
    (
        "remote.storage.enable",
        Danger::Becoming("false", Risk::Drastic),
        Some("false"),
    ),
    (
        "remote.log.delete.on.disable",
        Danger::Becoming("true", Risk::Dangerous),
        Some("false"),
    ),
    // It discards nothing by itself, but lets a failing broker take acknowledged records with it.
    ("min.insync.replicas", Danger::Fewer, None),
];

pub(crate) fn guarded_keys() -> impl Iterator<Item = &'static str> {
    KEYS.iter().map(|(key, ..)| *key)
}

/// The risk of going from `present` to `next`. `None` is a broker's default that is not known.
pub fn risk(key: &str, present: &str, next: Option<&str>) -> Risk {
    let Some((_, danger, default)) = KEYS.iter().find(|(known, ..)| *known == key) else {
        return Risk::None;
    };
    // What Java trims.
    let trim = |text| str::trim_matches(text, |c| c <= ' ');
    let (present, next) = (trim(present), next.or(*default).map(trim));
    let when = |condition, risk| if condition { risk } else { Risk::None };
    match (danger, next) {
        (Danger::Becoming(word, risk), _) => {
            let is_word = |text: &str| text.eq_ignore_ascii_case(word);
            when(!is_word(present) && next.is_none_or(is_word), *risk)
        }
        (Danger::NewItem, _) => {
            let items = |list| -> BTreeSet<_> { str::split(list, ',').map(trim).collect() };
            let (present, known) = (items(present), ["compact", "delete"]);
            let is_new = |item: &&str| known.contains(item) && !present.contains(item);
            match next {
                Some(next) => when(items(next).iter().any(is_new), Risk::Drastic),
                None => when(known.iter().any(is_new), Risk::Dangerous),
            }
        }
        (Danger::Fewer, next) => {
            let fewest = next.and_then(retention).unwrap_or(1);
            when(
                retention(present).is_none_or(|n| fewest < n),
                Risk::Dangerous,
            )
        }
        (Danger::Less, None) => when(retention(present) != Some(0), Risk::Dangerous),
        (Danger::Less, Some(next)) => match (retention(present), retention(next)) {
            (Some(present), Some(next)) if next >= present => Risk::None,
            (Some(present), Some(next)) if present == u64::MAX || next <= present / 10 => {
                Risk::Drastic
            }
            // Kafka refuses a text that is no number, but reads the digits of any script.
            (_, None) if !next.is_ascii() => Risk::Drastic,
            _ => Risk::Dangerous,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::Risk::{Dangerous, Drastic};
    use super::*;

    #[test]
    fn each_key_has_its_dangerous_way() {
        for (key, present, next, expected) in [
            ("retention.ms", "604800000", Some("604800"), Drastic),
            ("retention.ms", "604800000", Some("60480000"), Drastic),
            ("retention.ms", "604800000", Some("60480001"), Dangerous),
            ("retention.ms", "604800000", Some("\u{1}604800 "), Drastic),
            ("retention.ms", "604800000", Some("٥"), Drastic),
            ("retention.ms", "604800000", Some("7d"), Dangerous),
            ("retention.ms", "604800000", Some("-1"), Risk::None),
            ("retention.ms", "604800000", None, Dangerous),
            ("retention.ms", "-1", Some("9223372036854775807"), Drastic),
            ("retention.bytes", "-1", Some("1073741824"), Drastic),
            ("retention.bytes", "5", Some("5"), Risk::None),
            ("min.compaction.lag.ms", "3600000", Some("0"), Drastic),
            ("min.compaction.lag.ms", "0", None, Risk::None),
            ("delete.retention.ms", "1000", Some("500"), Dangerous),
            ("cleanup.policy", "compact", Some("delete"), Drastic),
            ("cleanup.policy", "delete", Some("delete, compact"), Drastic),
            (
                "cleanup.policy",
                "compact,delete",
                Some("compact"),
                Risk::None,
            ),
            ("cleanup.policy", "compact", None, Dangerous),
            (
                "message.timestamp.type",
                "LogAppendTime",
                Some("CreateTime"),
                Dangerous,
            ),
            ("message.timestamp.type", "LogAppendTime", None, Dangerous),
            (
                "message.timestamp.type",
                "CreateTime",
                Some("LogAppendTime"),
                Risk::None,
            ),
            ("remote.storage.enable", "true", Some("FALSE"), Drastic),
            ("remote.storage.enable", "true", None, Drastic),
            (
                "remote.log.delete.on.disable",
                "false",
                Some("true"),
                Dangerous,
            ),
            ("remote.log.delete.on.disable", "true", None, Risk::None),
            ("min.insync.replicas", "2", Some("1"), Dangerous),
            ("min.insync.replicas", "2", None, Dangerous),
            ("min.insync.replicas", "1", None, Risk::None),
            ("segment.ms", "1000", Some("1"), Risk::None),
        ] {
            assert_eq!(
                risk(key, present, next),
                expected,
                "{key}: {present} to {next:?}"
            );
        }
    }
}
