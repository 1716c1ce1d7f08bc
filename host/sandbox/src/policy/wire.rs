//! Turns the core's types into those of the WIT, and a guest's answers into clean core types.

use topickeeper_core::module::{
    EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, Origin, Pairs, Request, Severity,
};

pub(super) use self::generated::PolicyModulePre;
pub(super) use self::generated::exports::topickeeper::policy::policy::Guest as Exports;
use self::generated::topickeeper::policy::types as wit;
use crate::text::{MAX_MESSAGE, clean};

mod generated {
    wasmtime::component::bindgen!({ path: "../../wit/policy", world: "policy-module" });
}

/// Findings, or config defaults, in one answer.
const MAX_ITEMS: usize = 100;
const MAX_RULE: usize = 64;
/// Past the longest legal topic name and label key, so that cutting never makes one legal.
const MAX_NAME: usize = 400;

pub(super) fn request(request: &Request) -> wit::Request {
    let topic = &request.topic;
    wit::Request {
        settings: request.settings.clone(),
        topic: wit::TopicResource {
            namespace: topic.namespace.clone(),
            name: topic.name.clone(),
            labels: pairs(&topic.labels),
            annotations: pairs(&topic.annotations),
            topic_name: topic.topic_name.clone(),
            partitions: topic.partitions,
            replicas: topic.replicas,
            config: pairs(&topic.config),
        },
        prefix: request.prefix.clone(),
        offline: request.offline,
        extra: Vec::new(),
    }
}

pub(super) fn effective(topic: &EffectiveTopic) -> wit::EffectiveTopic {
    let config = topic.config.iter().map(|(key, config)| wit::ConfigValue {
        key: key.clone(),
        value: config.value.clone(),
        origin: match config.origin {
            Origin::Written => wit::Origin::Written,
            Origin::Defaulted => wit::Origin::Defaulted,
            Origin::Platform => wit::Origin::Platform,
            Origin::Broker => wit::Origin::Broker,
        },
    });
    wit::EffectiveTopic {
        name: topic.name.clone(),
        partitions: topic.partitions,
        replicas: topic.replicas,
        config: config.collect(),
        extra: Vec::new(),
    }
}

pub(super) fn live(topic: &LiveView) -> wit::LiveTopic {
    wit::LiveTopic {
        partitions: topic.partitions,
        replicas: topic.replicas,
        config: pairs(&topic.config),
        extra: Vec::new(),
    }
}

fn pairs(pairs: &Pairs) -> wit::Pairs {
    pairs.clone().into_iter().collect()
}

pub(super) fn error(text: String) -> ModuleError {
    ModuleError::Failed(format!("returned an error: {}", clean(&text, MAX_MESSAGE)))
}

pub(super) fn problems(problems: &[String]) -> Vec<String> {
    let shown = problems.iter().take(MAX_ITEMS);
    shown.map(|problem| clean(problem, MAX_MESSAGE)).collect()
}

pub(super) fn naming(naming: wit::Naming) -> Result<Naming, ModuleError> {
    Ok(match naming {
        wit::Naming::Pass => Naming::Pass,
        // Whatever cleaning changes was illegal in a name, and stays so.
        wit::Naming::Named(name) => Naming::Named(clean(&name, MAX_NAME)),
        wit::Naming::Refused(found) => Naming::Refused(findings(found)?),
    })
}

/// These go to Kafka, so text that needs cleaning is refused and never altered.
pub(super) fn defaults(defaults: wit::Pairs) -> Result<Pairs, ModuleError> {
    at_most(defaults.len(), "config defaults")?;
    for (key, value) in &defaults {
        let shown = clean(key, MAX_NAME);
        if shown != *key || clean(value, usize::MAX) != *value {
            return Err(ModuleError::Failed(format!(
                "gave a default for {shown} that holds control characters or has too long a key"
            )));
        }
    }
    Ok(defaults.into_iter().collect())
}

pub(super) fn findings(findings: Vec<wit::Finding>) -> Result<Vec<ModuleFinding>, ModuleError> {
    // Dropping the excess could drop a refusal.
    at_most(findings.len(), "findings")?;
    let lift = |finding: wit::Finding| ModuleFinding {
        severity: match finding.severity {
            wit::Severity::Refuse => Severity::Refuse,
            wit::Severity::Warn => Severity::Warn,
        },
        rule: clean(&finding.rule, MAX_RULE),
        field: clean(&finding.field, MAX_NAME),
        message: clean(&finding.message, MAX_MESSAGE),
    };
    Ok(findings.into_iter().map(lift).collect())
}

fn at_most(count: usize, what: &str) -> Result<(), ModuleError> {
    if count > MAX_ITEMS {
        let text = format!("returned {count} {what}, and the limit is {MAX_ITEMS}");
        return Err(ModuleError::Failed(text));
    }
    Ok(())
}
