//! The sizes and durations that policies are written in.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A number of bytes, written as a Kubernetes quantity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "String")]
pub struct Bytes(pub u64);

/// Largest first, for printing.
const UNITS: [(&str, u64); 13] = [
    ("Ei", 1 << 60),
    ("E", 10_u64.pow(18)),
    ("Pi", 1 << 50),
    ("P", 10_u64.pow(15)),
    ("Ti", 1 << 40),
    ("T", 10_u64.pow(12)),
    ("Gi", 1 << 30),
    ("G", 10_u64.pow(9)),
    ("Mi", 1 << 20),
    ("M", 10_u64.pow(6)),
    ("Ki", 1 << 10),
    ("k", 1000),
    ("", 1),
];

impl Bytes {
    /// To three digits, for a size that was measured. It is still a quantity.
    pub fn rounded(self) -> String {
        let mut binary = UNITS.iter().filter(|(suffix, _)| suffix.ends_with('i'));
        let Some((suffix, unit)) = binary.find(|(_, unit)| self.0 >= *unit) else {
            return self.0.to_string();
        };
        let amount = self.0 as f64 / *unit as f64;
        let scale = match amount {
            ..10.0 => 100.0,
            ..100.0 => 10.0,
            _ => 1.0,
        };
        format!("{}{suffix}", (amount * scale).round() / scale)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
        let (_, unit) = UNITS.iter().find(|(s, _)| *s == &text[number.len()..])?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        number.splitn(2, '.').all(is_digits).then_some(())?;
        // From its last digit to its first, so that no fraction is too long.
        let unit = u128::from(*unit);
        let digits = fraction.bytes().rev().map(|digit| u128::from(digit - b'0'));
        let part = digits.fold(0, |rest, digit| (digit * unit + rest) / 10);
        let bytes = u128::from(whole.parse::<u64>().ok()?) * unit + part;
        i64::try_from(bytes).ok().map(|n| Self(n.unsigned_abs()))
    }
}

impl TryFrom<Value> for Bytes {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        // The API server takes a string or an integer.
        let size = match &value {
            Value::String(text) => Self::parse(text),
            other => other
                .as_u64()
                .and_then(|bytes| Self::parse(&bytes.to_string())),
        };
        size.ok_or_else(|| format!("{value} is not a size under 8Ei, such as 500Gi or 2T"))
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let exact = |(_, unit): &(&str, u64)| self.0 >= *unit && self.0.is_multiple_of(*unit);
        let (suffix, unit) = UNITS.into_iter().find(exact).unwrap_or(("", 1));
        write!(f, "{}{suffix}", self.0 / unit)
    }
}

impl From<Bytes> for String {
    fn from(bytes: Bytes) -> Self {
        bytes.to_string()
    }
}

impl JsonSchema for Bytes {
    fn schema_name() -> Cow<'static, str> {
        "Bytes".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "x-kubernetes-int-or-string": true,
            "pattern": r"^[0-9]+(\.[0-9]+)?(k|[MGTPE]|[KMGTPE]i)?$"
        })
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Delay(pub Duration);

impl Delay {
    /// The time in the trash where no policy sets one. It outlasts a weekend.
    pub const DEFAULT: Self = Self(Duration::from_secs(3 * DAY));
}

const DAY: u64 = 86_400;
const LONGEST_DELAY_TEXT: usize = 32;

impl FromStr for Delay {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Fewer units than the parser knows, so that the CRD's pattern can say the same.
        let plain = text.chars().all(|c| "0123456789dhms".contains(c))
            && !text.contains("ms")
            && text.len() <= LONGEST_DELAY_TEXT;
        match humantime::parse_duration(text) {
            Ok(delay) if plain && delay.as_secs() <= 365 * DAY => Ok(Self(delay)),
            _ => Err(format!(
                "{text:?} is not a time of up to 365d, such as 90s, 1h30m or 7d"
            )),
        }
    }
}

impl TryFrom<String> for Delay {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Delay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0.as_secs();
        if rest == 0 {
            return f.write_str("0s");
        }
        for (suffix, unit) in [("d", DAY), ("h", 3600), ("m", 60), ("s", 1)] {
            if rest >= unit {
                write!(f, "{}{suffix}", rest / unit)?;
                rest %= unit;
            }
        }
        Ok(())
    }
}

impl From<Delay> for String {
    fn from(delay: Delay) -> Self {
        delay.to_string()
    }
}

impl JsonSchema for Delay {
    fn schema_name() -> Cow<'static, str> {
        "Delay".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "string", "maxLength": LONGEST_DELAY_TEXT, "pattern": "^(0|([0-9]+[dhms])+)$"})
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn sizes_read_and_print_as_quantities() {
        for (value, expected) in [
            (json!("2Ti"), Some("2Ti")),
            (json!("1.5Gi"), Some("1536Mi")),
            (json!("3G"), Some("3G")),
            (json!(1025), Some("1025")),
            (json!(0), Some("0")),
            (json!("8Ei"), None),
            (json!("2TB"), None),
            (json!("Gi"), None),
            (json!(-1), None),
            (json!(1.5), None),
            (json!("+1"), None),
            (json!(".5Gi"), None),
            (json!("1.Gi"), None),
            (
                json!("0.999999999999999999999999999999999999999999Ki"),
                Some("1023"),
            ),
        ] {
            let printed = Bytes::try_from(value.clone()).ok().map(String::from);
            assert_eq!(printed.as_deref(), expected, "{value}");
        }
    }

    #[test]
    fn a_measured_size_has_three_digits() {
        for (bytes, expected) in [
            (0, "0"),
            (1023, "1023"),
            (1024, "1Ki"),
            (12_345, "12.1Ki"),
            ((3 << 30) / 2 + 1, "1.5Gi"),
            (500_000_000, "477Mi"),
            (u64::MAX, "16Ei"),
        ] {
            assert_eq!(Bytes(bytes).rounded(), expected);
        }
    }

    #[test]
    fn delays_read_and_print_in_days_to_seconds() {
        for (text, expected) in [
            ("90s", Some("1m30s")),
            ("1h30m", Some("1h30m")),
            ("48h", Some("2d")),
            ("0", Some("0s")),
            ("366d", None),
            ("1M", None),
            ("500ms", None),
            ("60", None),
            ("", None),
        ] {
            let printed = text.parse::<Delay>().ok().map(String::from);
            assert_eq!(printed.as_deref(), expected, "{text}");
        }
    }
}
