//! Guesses the value that was meant by one that Kafka cannot read. It is only ever advice.

use serde_json::Value;

use super::values::Values;
use crate::object::nearest;
use crate::tenancy::Bytes;

/// No slip is longer, and the guesses cost time in every reconcile.
const LONGEST: usize = 100;

pub(super) fn guesses(key: &str, values: Values, value: &str) -> Vec<String> {
    if value.len() > LONGEST {
        return Vec::new();
    }
    // Quotes and comments end up inside values, and Helm prints a list as `[a b]`.
    let value = value.split('#').next().unwrap_or_default();
    let value = value.trim_matches(|c: char| c.is_whitespace() || "\"'[]".contains(c));
    let items = value.split(|c: char| c.is_whitespace() || ",;+|\"'".contains(c));
    let items = items.filter(|item| !item.is_empty());
    let mut guesses: Vec<String> = match values {
        Values::Whole(..) | Values::GzipLevel => {
            numbers(key, value).iter().map(i64::to_string).collect()
        }
        Values::Ratio => ratio(value).iter().map(f64::to_string).collect(),
        Values::Boolean => boolean(value).iter().map(bool::to_string).collect(),
        Values::OneOf(words) => word(value, words).into_iter().map(Into::into).collect(),
        Values::AnyOf(words) => {
            let words: Option<Vec<_>> = items.map(|item| word(item, words)).collect();
            words.iter().map(|words| words.join(",")).collect()
        }
        Values::Replicas => vec![items.collect::<Vec<_>>().join(",")],
        Values::Text => Vec::new(),
    };
    guesses.retain(|guess| !guess.is_empty() && values.admit(guess));
    guesses
}

fn numbers(key: &str, text: &str) -> Vec<i64> {
    let factors = text.split('*').map(|factor| plain_number(factor.trim()));
    let product = factors.reduce(|a, b| a?.checked_mul(b?)).flatten();
    let unlimited =
        ["forever", "infinite", "infinity", "unlimited"].contains(&&*text.to_lowercase());
    match product.or((unlimited && key.contains("retention")).then_some(-1)) {
        Some(number) => vec![number],
        None if key.ends_with(".ms") => milliseconds(text).into_iter().collect(),
        None if key.ends_with(".bytes") => bytes(text),
        None => Vec::new(),
    }
}

/// With its thousands marked, Java's suffix, or an exponent, which Helm gives to large numbers.
fn plain_number(text: &str) -> Option<i64> {
    let text = text.strip_suffix(['L', 'l']).unwrap_or(text);
    let groups: Vec<_> = text.split([',', '_', ' ', '\'']).collect();
    if groups.iter().skip(1).any(|group| group.len() != 3) {
        return None;
    }
    let digits = groups.concat();
    digits.parse().ok().or_else(|| {
        // The largest whole number rounds up to the bound, and the cast takes it back.
        let float: f64 = digits.parse().ok()?;
        (float.fract() == 0.0 && float.abs() <= i64::MAX as f64).then_some(float as i64)
    })
}

fn milliseconds(text: &str) -> Option<i64> {
    let lower = text.to_lowercase();
    // ISO 8601, in which minutes come after the `T` and months before it.
    let plain = match lower.strip_prefix('p') {
        Some(iso) if iso.split('t').next()?.contains('m') => return None,
        Some(iso) => iso.replace('t', ""),
        // Some mean months by it, and some minutes.
        None if text.ends_with('M') => return None,
        None => lower,
    };
    humantime::parse_duration(&plain)
        .ok()?
        .as_millis()
        .try_into()
        .ok()
}

/// `MB` gives two, since people mean either.
fn bytes(text: &str) -> Vec<i64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = text[number.len()..].to_uppercase();
    let unit = unit.trim_end_matches('B');
    let units = match unit.strip_suffix('I') {
        Some(letter) => vec![format!("{letter}i")],
        None => vec![format!("{unit}i"), unit.replace('K', "k")],
    };
    let size = |unit: &String| {
        let Bytes(size) = Value::from(format!("{}{unit}", number.trim()))
            .try_into()
            .ok()?;
        i64::try_from(size).ok()
    };
    units.iter().filter_map(size).collect()
}

fn ratio(text: &str) -> Option<f64> {
    let number: f64 = text
        .trim_end_matches(['%', ' '])
        .replace(',', ".")
        .parse()
        .ok()?;
    let is_percent = text.ends_with('%') || (number > 1.0 && number.fract() == 0.0);
    number
        .is_finite()
        .then_some(if is_percent { number / 100.0 } else { number })
}

fn boolean(text: &str) -> Option<bool> {
    match &*text.to_lowercase() {
        "1" | "y" | "yes" | "on" | "enable" | "enabled" => Some(true),
        "0" | "n" | "no" | "off" | "disable" | "disabled" => Some(false),
        other => nearest(other, ["true", "false"])?.parse().ok(),
    }
}

fn word(text: &str, words: &'static [&'static str]) -> Option<&'static str> {
    let text = match text.to_lowercase() {
        // A producer's word for it.
        none if none == "none" => "uncompressed".into(),
        other => other,
    };
    let has_stem = |word: &&str| text.starts_with(word.trim_end_matches('e'));
    nearest(&text, words.iter().copied()).or(words.iter().copied().find(has_stem))
}
