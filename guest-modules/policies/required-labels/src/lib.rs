//! Demands labels, and holds their values to a list or a pattern.

use built_in_heap as _;
use std::collections::BTreeMap;

use regex_lite::Regex;
use serde::Deserialize;
use topickeeper_policy::{Finding, Policy, Result, Review, field};

topickeeper_policy::export!(RequiredLabels);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RequiredLabels {
    labels: BTreeMap<String, Values>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Values {
    allowed: Option<Vec<String>>,
    pattern: Option<String>,
}

impl Policy for RequiredLabels {
    fn check(&self) -> Vec<String> {
        if self.labels.is_empty() {
            return vec!["labels: name at least one label".to_owned()];
        }
        let problem = |(key, values): (&String, &Values)| {
            values
                .check()
                .err()
                .map(|problem| format!("labels.{key}: {problem}"))
        };
        self.labels.iter().filter_map(problem).collect()
    }

    fn review(&self, review: &Review) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for (key, values) in &self.labels {
            let written = review.request.topic.labels.get(key);
            let (rule, state) = match written.filter(|value| !value.is_empty()) {
                Some(value) if values.admit(value)? => continue,
                Some(value) => ("label-value", format!("\"{value}\"")),
                None => ("required-label", "missing".to_owned()),
            };
            let message = format!("the label {key} is {state}; {}", values.remedy());
            findings.push(Finding::refuse(rule, field::label(key), message));
        }
        Ok(findings)
    }
}

impl Values {
    fn check(&self) -> Result<()> {
        match (&self.allowed, &self.pattern) {
            (Some(_), Some(_)) => Err("set either allowed or pattern".into()),
            (Some(allowed), _) if allowed.is_empty() => {
                Err("allowed is empty, so no topic could pass".into())
            }
            _ => self.admit("").map(drop),
        }
    }

    fn admit(&self, value: &str) -> Result<bool> {
        Ok(match (&self.allowed, &self.pattern) {
            (Some(allowed), _) => allowed.iter().any(|one| one == value),
            (_, Some(pattern)) => Regex::new(&format!("^(?:{pattern})$"))?.is_match(value),
            _ => true,
        })
    }

    fn remedy(&self) -> String {
        match (&self.allowed, &self.pattern) {
            (Some(allowed), _) => format!("set it to {}", allowed.join(" or ")),
            (_, Some(pattern)) => format!("give it a value that matches {pattern}"),
            _ => "add it to metadata.labels".to_owned(),
        }
    }
}
