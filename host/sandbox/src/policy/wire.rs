//! Turns the core's types into those of the WIT, and a guest's answers into clean core types.

use topickeeper_answers::policy as answers;
pub(super) use topickeeper_answers::policy::{defaults, error, problems};
use topickeeper_core::module::{
    EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, Origin, Pairs, Request, Severity,
};

pub(super) use self::generated::PolicyModulePre;
pub(super) use self::generated::exports::topickeeper::policy::policy::Guest as Exports;
use self::generated::topickeeper::policy::types as wit;

mod generated {
    wasmtime::component::bindgen!({ path: "../../wit/policy", world: "policy-module" });
}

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
    let cloned = (pairs.iter()).map(|(key, value)| (key.clone(), value.clone()));
    cloned.collect()
}

pub(super) fn naming(naming: wit::Naming) -> Result<Naming, ModuleError> {
    answers::naming(match naming {
        wit::Naming::Pass => Naming::Pass,
        wit::Naming::Named(name) => Naming::Named(name),
        wit::Naming::Refused(found) => Naming::Refused(lift(found)),
    })
}

pub(super) fn findings(findings: Vec<wit::Finding>) -> Result<Vec<ModuleFinding>, ModuleError> {
    answers::findings(lift(findings))
}

fn lift(findings: Vec<wit::Finding>) -> Vec<ModuleFinding> {
    let lift = |finding: wit::Finding| ModuleFinding {
        severity: match finding.severity {
            wit::Severity::Refuse => Severity::Refuse,
            wit::Severity::Warn => Severity::Warn,
        },
        rule: finding.rule,
        field: finding.field,
        message: finding.message,
    };
    findings.into_iter().map(lift).collect()
}
