//! The input is a YAML value, for `quota.bytes` and for `deletionDelay`.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};
use topickeeper_core::crd;
use topickeeper_core::tenancy::{Bytes, Delay};
use topickeeper_yaml::Document;

/// What the CRD lets the API server store in a field.
struct Schema {
    pattern: Regex,
    longest: u64,
    takes_integers: bool,
}

static SCHEMAS: LazyLock<[Schema; 2]> = LazyLock::new(|| {
    let crd = crd::kafka_topic_policy();
    let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    let fields = &root["properties"]["spec"]["properties"];
    [
        &fields["quota"]["properties"]["bytes"],
        &fields["deletionDelay"],
    ]
    .map(|field| Schema {
        pattern: Regex::new(field["pattern"].as_str().unwrap()).unwrap(),
        longest: field["maxLength"].as_u64().unwrap_or(u64::MAX),
        takes_integers: field["x-kubernetes-int-or-string"] == true,
    })
});

impl Schema {
    fn takes(&self, value: &Value) -> bool {
        match value {
            Value::String(text) => self.pattern.is_match(text) && text.len() as u64 <= self.longest,
            other => self.takes_integers && other.is_u64(),
        }
    }
}

pub(crate) fn check(input: &[u8]) -> Option<()> {
    let value = Document::parse(str::from_utf8(input).ok()?).ok()?.value();
    let text = value.as_str().map_or(value.to_string(), str::to_owned);
    let [size_schema, delay_schema] = &*SCHEMAS;

    let size = serde_json::from_value::<Bytes>(value.clone()).ok();
    let expected = size_schema.takes(&value).then(|| roughly_bytes(&text));
    match size {
        Some(size) => {
            let expected = expected.expect("the API server would refuse this size");
            assert!(
                (size.0 as f64 - expected).abs() <= 1.0 + expected * 1e-12,
                "{size}"
            );
            assert!(size_schema.takes(&json!(size)));
            assert_eq!(serde_json::from_value(json!(size)).ok(), Some(size));
        }
        None => assert!(
            expected.is_none_or(|bytes| bytes > 9e18),
            "a good size is refused"
        ),
    }

    let delay = serde_json::from_value::<Delay>(value.clone()).ok();
    let expected = delay_schema.takes(&value).then(|| seconds(&text));
    let expected = expected.filter(|seconds| *seconds <= 365.0 * 86_400.0);
    assert_eq!(delay.map(|delay| delay.0.as_secs_f64()), expected);
    if let Some(delay) = delay {
        assert!(delay_schema.takes(&json!(delay)));
        assert_eq!(serde_json::from_value(json!(delay)).ok(), Some(delay));
    }
    (size.is_some() || delay.is_some()).then_some(())
}

fn roughly_bytes(text: &str) -> f64 {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let base: f64 = if unit.ends_with('i') { 1024.0 } else { 1000.0 };
    let power = "KMGTPE"
        .chars()
        .position(|letter| unit.to_uppercase().starts_with(letter));
    number.parse::<f64>().unwrap() * base.powi(power.map_or(0, |power| power as i32 + 1))
}

fn seconds(text: &str) -> f64 {
    let units = [('d', 86_400.0), ('h', 3600.0), ('m', 60.0), ('s', 1.0)];
    let terms = text.split_inclusive(char::is_alphabetic);
    let in_seconds = |term: &str| {
        units
            .iter()
            .find_map(|(unit, size)| Some(term.strip_suffix(*unit)?.parse::<f64>().ok()? * size))
    };
    terms.filter_map(in_seconds).sum()
}
