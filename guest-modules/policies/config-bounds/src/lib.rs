//! Holds a topic's effective config values to bounds and to lists of allowed values.

mod amount;

use built_in_heap as _;
use std::collections::BTreeMap;

use serde::Deserialize;
use topickeeper_policy::{Finding, Origin, Policy, Result, Review, field};

use crate::amount::Scalar;

topickeeper_policy::export!(ConfigBounds);

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct ConfigBounds {
    configs: BTreeMap<String, Bounds>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Bounds {
    min: Option<Scalar>,
    max: Option<Scalar>,
    allowed: Option<Vec<Scalar>>,
}

impl Policy for ConfigBounds {
    fn check(&self) -> Vec<String> {
        let problem = |(key, bounds): (&String, &Bounds)| {
            bounds
                .check(key)
                .err()
                .map(|problem| format!("configs.{key}: {problem}"))
        };
        self.configs.iter().filter_map(problem).collect()
    }

    fn review(&self, review: &Review) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (key, bounds) in &self.configs {
            let rule = if bounds.allowed.is_some() {
                "config-values"
            } else {
                "config-bounds"
            };
            let remedy = || format!("set it to {}", bounds.describe(key));
            let Some(config) = review.effective.config.get(key) else {
                let message = format!(
                    "{key} is left to the broker's default, which is not known; {}",
                    remedy()
                );
                findings.push(review.request.unknown(rule, field::config(key), message));
                continue;
            };
            let value = config.value.trim();
            // For local retention, -2 stands for the topic's whole retention.
            let whole = (key.strip_prefix("local.").filter(|_| value == "-2"))
                .and_then(|whole| review.effective.config.get(whole));
            let value = whole.map_or(value, |whole| whole.value.trim());
            if !bounds.admit(key, value)? {
                let meaning = if amount::is_unlimited(key, value) {
                    " (unlimited)"
                } else {
                    ""
                };
                let source = match config.origin {
                    Origin::Written => "",
                    Origin::Defaulted | Origin::Platform => ", by a policy's default",
                    Origin::Broker => ", by the broker's default",
                };
                let advice = bounds.advice_on_unit(key, value)?;
                let advice = advice.unwrap_or_else(|| format!("; {}", remedy()));
                let value = if value.is_empty() { "empty" } else { value };
                let message = format!("{key} is {value}{meaning}{source}{advice}");
                findings.push(Finding::refuse(rule, field::config(key), message));
            }
        }
        Ok(findings)
    }
}

impl Bounds {
    fn check(&self, key: &str) -> Result<()> {
        let has_range = self.min.is_some() || self.max.is_some();
        let (min, max) = self.range(key)?;
        Err(match &self.allowed {
            None if !has_range => "set min, max or allowed",
            Some(_) if has_range => "set either allowed, or min and max",
            Some(allowed) if allowed.is_empty() => "allowed is empty, so no topic could pass",
            _ if min > max => "min is greater than max",
            _ => return Ok(()),
        }
        .into())
    }

    fn range(&self, key: &str) -> Result<(f64, f64)> {
        let read = |bound: &Option<Scalar>, open| {
            bound.as_ref().map_or(Ok(open), |bound| bound.amount(key))
        };
        Ok((
            read(&self.min, f64::NEG_INFINITY)?,
            read(&self.max, f64::INFINITY)?,
        ))
    }

    fn admit(&self, key: &str, value: &str) -> Result<bool> {
        let Some(allowed) = &self.allowed else {
            let (min, max) = self.range(key)?;
            return Ok(
                amount::of_config(key, value).is_some_and(|amount| min <= amount && amount <= max)
            );
        };
        let is_allowed = |value: &str| {
            allowed
                .iter()
                .any(|one| one.0.eq_ignore_ascii_case(value.trim()))
        };
        // A list, such as `compact,delete`, passes when each of its items does.
        Ok(is_allowed(value) || value.split(',').all(is_allowed))
    }

    /// For a value that is no number. The bounds take units, so people expect Kafka to.
    fn advice_on_unit(&self, key: &str, value: &str) -> Result<Option<String>> {
        if self.allowed.is_some() || amount::of_config(key, value).is_some() {
            return Ok(None);
        }
        let bounds = self.describe(key);
        let fault = format!(", and Kafka takes only a plain number{}", amount::noun(key));
        let plain = amount::with_unit(key, value).map(|plain| plain.to_string());
        Ok(Some(match plain {
            Some(plain) if self.admit(key, &plain)? => format!("{fault}; write {plain}"),
            _ => format!("{fault}; write one that is {bounds}"),
        }))
    }

    /// What would pass.
    fn describe(&self, key: &str) -> String {
        if let Some(allowed) = &self.allowed {
            let values: Vec<&str> = allowed.iter().map(|one| one.0.as_str()).collect();
            return values.join(" or ");
        }
        let limit = |words: &str, bound: &Scalar| format!("{words} {}", bound.describe(key));
        let limits = [("at least", &self.min), ("at most", &self.max)];
        let limits = limits
            .iter()
            .filter_map(|(words, bound)| Some(limit(words, bound.as_ref()?)));
        limits.collect::<Vec<_>>().join(" and ")
    }
}
