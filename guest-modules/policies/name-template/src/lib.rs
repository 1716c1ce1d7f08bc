//! Names topics from a template, and holds names to a pattern.

mod template;

use built_in_heap as _;
use regex_lite::Regex;
use serde::Deserialize;
use topickeeper_policy::{Finding, Naming, Pairs, Policy, Request, Result, Review, field};

use crate::template::{Part, Template};

topickeeper_policy::export!(NameTemplate);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct NameTemplate {
    template: Option<Template>,
    /// Values for the labels that a topic leaves out.
    defaults: Pairs,
    pattern: Option<String>,
    allow_topic_name: bool,
}

impl Policy for NameTemplate {
    fn check(&self) -> Vec<String> {
        let mut problems = Vec::new();
        if self.template.is_none() && self.pattern.is_none() {
            problems.push("set template, pattern or both".to_owned());
        }
        if let Some(Err(error)) = self.pattern.as_deref().map(whole_match) {
            problems.push(format!("pattern: {error}"));
        }
        let parts = self
            .template
            .as_ref()
            .map_or(&[][..], |template| &template.parts);
        for key in self.defaults.keys() {
            if !parts.contains(&Part::Label(key.clone())) {
                problems.push(format!("defaults.{key}: the template uses no such label"));
            }
        }
        problems
    }

    fn name(&self, request: &Request) -> Result<Naming> {
        Ok(
            match self
                .template
                .as_ref()
                .map(|template| self.fill(template, request))
            {
                None => Naming::Pass,
                Some(Ok(name)) => Naming::Named(name),
                Some(Err(missing)) => Naming::Refused(missing),
            },
        )
    }

    fn review(&self, review: &Review) -> Result<Vec<Finding>> {
        let (request, name) = (&review.request, &review.effective.name);
        let is_written = request.topic.topic_name.is_some();
        let mut findings = Vec::new();
        // Without this, spec.topicName would be a way around the convention.
        if let Some(template) = self
            .template
            .as_ref()
            .filter(|_| is_written && !self.allow_topic_name)
        {
            let expected = self.fill(template, request);
            if expected.as_ref() != Ok(name) {
                let remedy = match expected {
                    Ok(expected) => format!("remove it to get \"{expected}\""),
                    Err(_) => "remove it and add the template's labels".to_owned(),
                };
                let text = &template.text;
                let message = format!(
                    "spec.topicName \"{name}\" does not follow the template {text}; {remedy}"
                );
                findings.push(Finding::refuse("name-template", field::TOPIC_NAME, message));
            }
        }
        if let Some(pattern) = &self.pattern
            && !whole_match(pattern)?.is_match(name)
        {
            let at_fault = if is_written {
                field::TOPIC_NAME
            } else {
                field::NAME
            };
            let message = format!("the Kafka name \"{name}\" must match {pattern}");
            findings.push(Finding::refuse("name-pattern", at_fault, message));
        }
        Ok(findings)
    }
}

impl NameTemplate {
    fn fill(
        &self,
        template: &Template,
        request: &Request,
    ) -> std::result::Result<String, Vec<Finding>> {
        let topic = &request.topic;
        let (mut name, mut missing) = (String::new(), Vec::new());
        for part in &template.parts {
            name += match part {
                Part::Text(text) => text,
                Part::Namespace => &topic.namespace,
                Part::Name => topic
                    .name
                    .strip_prefix(&request.prefix)
                    .unwrap_or(&topic.name),
                Part::Label(key) => {
                    let written = topic.labels.get(key).filter(|value| !value.is_empty());
                    let Some(value) = written.or(self.defaults.get(key)) else {
                        let message = format!(
                            "add the label {key}, which the name template {} needs",
                            template.text
                        );
                        let finding = Finding::refuse("name-template", field::label(key), message);
                        if !missing.contains(&finding) {
                            missing.push(finding);
                        }
                        continue;
                    };
                    value
                }
            };
        }
        match missing.is_empty() {
            true => Ok(request.prefixed(&name)),
            false => Err(missing),
        }
    }
}

fn whole_match(pattern: &str) -> std::result::Result<Regex, regex_lite::Error> {
    Regex::new(&format!("^(?:{pattern})$"))
}
