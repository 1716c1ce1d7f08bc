//! Carries out the fields of a KafkaTopicPolicy, and gives the default name.

use built_in_heap as _;
use serde::Deserialize;
use topickeeper_policy::{Finding, Naming, Origin, Pairs, Policy, Request, Result, Review, field};

topickeeper_policy::export!(Standard);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Standard {
    allowed_configs: Option<Vec<String>>,
    max_partitions: Option<u32>,
    max_replicas: Option<u32>,
    defaults: Pairs,
    topic_name_prefix: Option<String>,
}

impl Policy for Standard {
    fn name(&self, request: &Request) -> Result<Naming> {
        Ok(Naming::Named(request.prefixed(&request.topic.name)))
    }

    fn config_defaults(&self, _: &Request) -> Result<Pairs> {
        Ok(self.defaults.clone())
    }

    fn review(&self, review: &Review) -> Result<Vec<Finding>> {
        let (request, topic) = (&review.request, &review.effective);
        let partitions = Count {
            noun: "partitions",
            written: request.topic.partitions.is_some(),
            effective: topic.partitions,
        };
        let replicas = Count {
            noun: "replicas",
            written: request.topic.replicas.is_some(),
            effective: topic.replicas,
        };
        let mut findings = Vec::new();
        findings.extend(self.review_topic_name(request));
        findings.extend(
            self.max_partitions
                .and_then(|max| partitions.at_most(max, request)),
        );
        findings.extend(
            self.max_replicas
                .and_then(|max| replicas.at_most(max, request)),
        );
        findings.extend(self.review_config_keys(review));
        Ok(findings)
    }
}

impl Standard {
    fn review_topic_name(&self, request: &Request) -> Option<Finding> {
        let prefix = self.topic_name_prefix.as_ref()?;
        let name = request.topic.topic_name.as_ref()?;
        if name.starts_with(prefix) {
            return None;
        }
        // The prefix in force may be longer than this policy's, and the advice must pass both.
        let longest = match request.prefix.starts_with(prefix) {
            true => &request.prefix,
            false => prefix,
        };
        let message = format!(
            "spec.topicName \"{name}\" does not start with \"{prefix}\"; \"{longest}{name}\" would pass"
        );
        Some(Finding::refuse(
            "topic-name-prefix",
            field::TOPIC_NAME,
            message,
        ))
    }

    fn review_config_keys(&self, review: &Review) -> Vec<Finding> {
        let Some(allowed) = &self.allowed_configs else {
            return Vec::new();
        };
        let mut findings = Vec::new();
        for (key, value) in &review.effective.config {
            let source = match value.origin {
                _ if allowed.contains(key) => continue,
                Origin::Platform | Origin::Broker => continue,
                Origin::Written => "",
                Origin::Defaulted => ", which a default sets,",
            };
            let remedy = match allowed.is_empty() {
                true => "no config may be set".to_owned(),
                false => format!("the allowed keys are {}", allowed.join(", ")),
            };
            let message = format!("config {key}{source} is not allowed; {remedy}");
            findings.push(Finding::refuse(
                "allowed-configs",
                field::config(key),
                message,
            ));
        }
        findings
    }
}

/// A topic's partitions or its replicas.
struct Count {
    noun: &'static str,
    written: bool,
    effective: Option<u32>,
}

impl Count {
    fn at_most(&self, max: u32, request: &Request) -> Option<Finding> {
        let noun = self.noun;
        if self.effective.is_some_and(|count| count <= max) {
            return None;
        }
        let (rule, field) = (format!("max-{noun}"), format!("spec.{noun}"));
        let remedy = format!("set {field} to {max} or fewer");
        let Some(count) = self.effective else {
            let message = format!(
                "the number of {noun} is left to the broker's default, which is not known; {remedy}"
            );
            return Some(request.unknown(&rule, field, message));
        };
        let source = if self.written {
            ""
        } else {
            ", which the topic has when it sets none,"
        };
        let message = format!("{count} {noun}{source} are over the limit of {max}; {remedy}");
        Some(Finding::refuse(&rule, field, message))
    }
}
