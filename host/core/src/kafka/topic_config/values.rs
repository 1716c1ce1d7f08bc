//! The types of config values, read as Java reads them.

use std::fmt;

#[derive(Debug, Clone, Copy)]
pub(super) enum Values {
    /// From the first to the second.
    Whole(i64, i64),
    GzipLevel,
    Ratio,
    Boolean,
    OneOf(&'static [&'static str]),
    /// A list, which may be empty.
    AnyOf(&'static [&'static str]),
    Replicas,
    Text,
}

impl Values {
    pub(super) fn admit(self, value: &str) -> bool {
        let value = trim(value);
        let mut items = value.split(',').map(trim);
        match self {
            // Java also reads the digits of other scripts.
            Self::Whole(..) | Self::GzipLevel
                if value.contains(|c: char| c.is_numeric() && !c.is_ascii()) =>
            {
                true
            }
            Self::Whole(least, most) => {
                whole(value).is_some_and(|number| (least..=most).contains(&number))
            }
            Self::GzipLevel => matches!(whole(value), Some(-1 | 1..=9)),
            Self::Ratio => is_ratio(value),
            Self::Boolean => ["true", "false"]
                .iter()
                .any(|word| value.eq_ignore_ascii_case(word)),
            Self::OneOf(words) => words.contains(&value),
            Self::AnyOf(words) => value.is_empty() || items.all(|item| words.contains(&item)),
            Self::Replicas => value == "*" || items.all(|item| item.is_empty() || is_replica(item)),
            Self::Text => true,
        }
    }
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c| c <= ' ')
}

pub(super) fn whole(text: &str) -> Option<i64> {
    trim(text).parse().ok()
}

/// Java takes a suffix for the type and hexadecimal, and no bound keeps `NaN` out.
fn is_ratio(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let is_hexadecimal = unsigned.starts_with("0x") || unsigned.starts_with("0X");
    let number = text
        .strip_suffix(['d', 'D', 'f', 'F'])
        .unwrap_or(text)
        .parse::<f64>();
    unsigned == "NaN"
        || (is_hexadecimal && text.contains(['p', 'P']))
        || number.is_ok_and(|number| (0.0..=1.0).contains(&number))
}

fn is_replica(item: &str) -> bool {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    item.split_once(':')
        .is_some_and(|(partition, broker)| is_number(partition) && is_number(broker))
}

/// Completes "it takes ...".
impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(i64::MIN, _) => f.write_str("a whole number of 64 bits"),
            Self::Whole(least, i64::MAX) => write!(f, "a whole number of 64 bits, from {least} up"),
            Self::Whole(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::GzipLevel => f.write_str("a whole number from 1 to 9, or -1"),
            Self::Ratio => f.write_str("a number from 0 to 1"),
            Self::Boolean => f.write_str("true or false"),
            Self::OneOf(words) => write!(f, "one of {}", words.join(", ")),
            Self::AnyOf(words) => write!(f, "{}, or both with a comma between", words.join(" or ")),
            Self::Replicas => f.write_str("*, or pairs of PARTITION:BROKER with commas between"),
            Self::Text => f.write_str("any text"),
        }
    }
}
