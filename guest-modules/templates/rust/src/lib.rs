//! Names each topic `<prefix><domain>.<name>`, after its `domain` label.

use serde::Deserialize;
use topickeeper_policy::{Finding, Naming, Policy, Request, Result, Review, field};

topickeeper_policy::export!(Settings);

/// The module's `settings` in the KafkaTopicPolicy.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    domains: Vec<String>,
}

impl Policy for Settings {
    fn check(&self) -> Vec<String> {
        if self.domains.is_empty() {
            return vec!["domains: list at least one domain".into()];
        }
        vec![]
    }

    fn name(&self, request: &Request) -> Result<Naming> {
        let Request { topic, prefix, .. } = request;
        match topic.labels.get("domain") {
            Some(domain) if self.domains.contains(domain) => {
                Ok(Naming::Named(format!("{prefix}{domain}.{}", topic.name)))
            }
            _ => {
                let message = format!("set the label domain to {}", self.domains.join(" or "));
                let finding = Finding::refuse("domain", field::label("domain"), message);
                Ok(Naming::Refused(vec![finding]))
            }
        }
    }

    fn review(&self, review: &Review) -> Result<Vec<Finding>> {
        let mut findings = vec![];
        // A topic with spec.topicName is never sent to `name`, so the convention is checked here.
        if let Some(written) = &review.request.topic.topic_name {
            match self.name(&review.request)? {
                Naming::Named(name) if name != *written => {
                    let message = format!("remove spec.topicName, or set it to {name}");
                    findings.push(Finding::refuse("convention", field::TOPIC_NAME, message));
                }
                Naming::Refused(refusals) => findings.extend(refusals),
                _ => {}
            }
        }
        let retention = review.effective.config.get("retention.ms");
        if retention.is_some_and(|retention| retention.value == "-1") {
            let message = "this topic keeps its data for ever";
            findings.push(Finding::warn(
                "retention",
                field::config("retention.ms"),
                message,
            ));
        }
        Ok(findings)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings() -> Settings {
        topickeeper_policy::load(r#"{"domains": ["payments"]}"#).unwrap()
    }

    #[test]
    fn a_topic_is_named_after_its_domain() {
        let request = Request::new("team-a", "orders").with_label("domain", "payments");
        let naming = settings().name(&request).unwrap();
        assert_eq!(naming, Naming::Named("team-a.payments.orders".into()));
    }

    #[test]
    fn keeping_data_for_ever_draws_a_warning() {
        let request = Request::new("team-a", "audit").with_config("retention.ms", "-1");
        let findings = settings().review(&Review::new(request)).unwrap();
        assert_eq!(findings[0].rule, "retention");
    }
}
