//! Config values: from JSON to the text that Kafka takes, and comparing them as Kafka would.

use std::collections::BTreeSet;

use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BadValue {
    Null,
    Object,
}

/// The text that Kafka is sent for a JSON value.
pub fn text(value: &Value) -> Result<String, BadValue> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Bool(flag) => Ok(flag.to_string()),
        // Rust prints floats with no exponent and no `.0`, both of which integer settings reject.
        Value::Number(number) => Ok(match number.as_f64().filter(|_| number.is_f64()) {
            Some(float) => float.to_string(),
            None => number.to_string(),
        }),
        Value::Array(items) => {
            let items: Result<Vec<_>, _> = items.iter().map(text).collect();
            Ok(items?.join(","))
        }
        Value::Null => Err(BadValue::Null),
        Value::Object(_) => Err(BadValue::Object),
    }
}

/// True when Kafka, given `wanted`, would report `reported`. It trims, parses by type, and may
/// store a list without its repeats.
pub(crate) fn same(wanted: &str, reported: &str) -> bool {
    let (wanted, reported) = (items(wanted), items(reported));
    wanted.len() == reported.len() && wanted.iter().zip(reported).all(|(a, b)| same_item(a, b))
}

fn items(list: &str) -> Vec<&str> {
    let mut seen = BTreeSet::new();
    let items = list.split(',').map(str::trim);
    items.filter(|item| seen.insert(*item)).collect()
}

fn same_item(wanted: &str, reported: &str) -> bool {
    if let Ok(whole) = reported.parse::<i64>() {
        // Floats cannot tell large integers apart, and an integer setting rejects `1.0`.
        return wanted.parse() == Ok(whole);
    }
    match (wanted.parse::<f64>(), reported.parse::<f64>()) {
        (Ok(a), Ok(b)) if a == b => true,
        _ if matches!(reported, "true" | "false") => wanted.eq_ignore_ascii_case(reported),
        _ => wanted == reported,
    }
}

/// A retention setting as a number that grows with what is kept. Negative means no limit.
pub(crate) fn retention(value: &str) -> Option<u64> {
    let value: i64 = value.trim().parse().ok()?;
    Some(u64::try_from(value).unwrap_or(u64::MAX))
}

/// True for a `cleanup.policy` without `delete`, under which `retention.*` have no effect.
pub(crate) fn only_compacts(policy: &str) -> bool {
    !items(policy).contains(&"delete")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_json_type_has_its_text() {
        for (value, expected) in [
            (json!("compact"), Ok("compact")),
            (json!(true), Ok("true")),
            (json!(i64::MAX), Ok("9223372036854775807")),
            (json!(0.5), Ok("0.5")),
            (json!(1.0e7), Ok("10000000")),
            (json!(["compact", ["delete", 1]]), Ok("compact,delete,1")),
            (json!([]), Ok("")),
            (json!(null), Err(BadValue::Null)),
            (json!([{}]), Err(BadValue::Object)),
        ] {
            assert_eq!(text(&value), expected.map(String::from), "{value}");
        }
    }

    #[test]
    fn values_compare_as_kafka_normalises_them() {
        for (wanted, reported, expected) in [
            ("compact, delete", "compact,delete", true),
            ("compact,compact", "compact", true),
            ("TRUE", "true", true),
            ("1", "1.0", true),
            ("0.0001", "1.0E-4", true),
            (" +010 ", "10", true),
            ("1.0", "1", false),
            ("9223372036854775806", "9223372036854775807", false),
            ("compact", "compact,delete", false),
            ("createtime", "CreateTime", false),
        ] {
            assert_eq!(same(wanted, reported), expected, "{wanted} / {reported}");
        }
    }
}
