//! Numbers as Kafka reads them, and as people write them in settings.

use serde::Deserialize;
use serde_json::Value;
use topickeeper_policy::Result;

const TIME_UNITS: &[(&str, u64)] = &[
    ("ms", 1),
    ("s", 1000),
    ("m", 60_000),
    ("h", 3_600_000),
    ("d", 86_400_000),
];
const SIZE_UNITS: &[(&str, u64)] = &[
    ("Ki", 1 << 10),
    ("Mi", 1 << 20),
    ("Gi", 1 << 30),
    ("Ti", 1 << 40),
];

/// A number, a string or a boolean, as text.
#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Scalar(pub String);

impl TryFrom<Value> for Scalar {
    type Error = &'static str;

    fn try_from(value: Value) -> std::result::Result<Self, Self::Error> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Number(number) => Ok(Self(number.to_string())),
            Value::Bool(flag) => Ok(Self(flag.to_string())),
            _ => Err("expected a number, a string or a boolean"),
        }
    }
}

impl Scalar {
    /// This as a bound on the config `key`.
    pub fn amount(&self, key: &str) -> Result<f64> {
        let amount = of_config(key, &self.0).or_else(|| Some(with_unit(key, &self.0)? as f64));
        amount.ok_or_else(|| {
            let units: Vec<&str> = units(key).iter().map(|(unit, _)| *unit).collect();
            let or_units = match units.is_empty() {
                true => String::new(),
                false => format!(", or a whole number with one of {}", units.join(", ")),
            };
            format!("\"{}\" must be a number{or_units}", self.0).into()
        })
    }

    /// Kafka knows no units, so the plain number comes first.
    pub fn describe(&self, key: &str) -> String {
        match with_unit(key, &self.0) {
            Some(plain) => format!("{plain} ({})", self.0),
            None => self.0.clone(),
        }
    }
}

/// The plain number that text such as `7d` stands for.
pub fn with_unit(key: &str, text: &str) -> Option<u64> {
    (units(key).iter()).find_map(|(unit, size)| {
        let count: u64 = text.strip_suffix(unit)?.parse().ok()?;
        count.checked_mul(*size)
    })
}

/// Completes "a plain number".
pub fn noun(key: &str) -> &'static str {
    match key.rsplit('.').next() {
        Some("ms") => " of milliseconds",
        Some("bytes") => " of bytes",
        _ => "",
    }
}

fn units(key: &str) -> &'static [(&'static str, u64)] {
    match key.rsplit('.').next() {
        Some("ms") => TIME_UNITS,
        Some("bytes") => SIZE_UNITS,
        _ => &[],
    }
}

/// A config value as a number. No limit is infinity.
pub fn of_config(key: &str, value: &str) -> Option<f64> {
    if is_unlimited(key, value) {
        return Some(f64::INFINITY);
    }
    value.parse().ok().filter(|amount: &f64| amount.is_finite())
}

/// Kafka documents -1, and treats every negative retention alike.
pub fn is_unlimited(key: &str, value: &str) -> bool {
    let key = key.strip_prefix("local.").unwrap_or(key);
    matches!(key, "retention.ms" | "retention.bytes") && value.parse::<i64>().is_ok_and(|n| n < 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_suit_their_key() {
        for (key, text, amount) in [
            ("retention.ms", "7d", Some(604_800_000.0)),
            ("retention.ms", "5ms", Some(5.0)),
            ("retention.ms", "5m", Some(300_000.0)),
            ("retention.ms", "-1", Some(f64::INFINITY)),
            ("retention.bytes", "-2", Some(f64::INFINITY)),
            ("segment.bytes", "-1", Some(-1.0)),
            ("segment.bytes", "2Ki", Some(2048.0)),
            ("min.cleanable.dirty.ratio", "0.5", Some(0.5)),
            ("segment.bytes", "7d", None),
            ("retention.ms", "NaN", None),
            ("retention.ms", "99999999999999999d", None),
        ] {
            assert_eq!(
                Scalar(text.into()).amount(key).ok(),
                amount,
                "{key}: {text}"
            );
        }
    }
}
