//! Turns the core's types into those of the WIT, and a guest's answers into clean core types.

use topickeeper_core::kafka::Pairs;
use topickeeper_core::modules::{
    ConfigValue, EffectiveTopic, LiveView, ModuleError, ModuleFinding, Naming, Origin, Request,
};
use topickeeper_core::object::Severity;
use topickeeper_guest_replies::policy as replies;
pub(super) use topickeeper_guest_replies::policy::{defaults, error, problems};

pub(super) use self::generated::PolicyModulePre;
pub(super) use self::generated::exports::topickeeper::policy::policy::Guest as Exports;
use self::generated::topickeeper::policy::types as wit;

mod generated {
    wasmtime::component::bindgen!({
        path: "../../wit/policy",
        world: "policy-module",
        // A review shows each of Kafka's three dozen configs twice, so copies would add up.
        ownership: Borrowing { duplicate_if_necessary: true },
    });
}

/// Lends `call` a request as a guest takes it.
pub(super) fn with_request<T>(request: &Request, call: impl FnOnce(wit::Request) -> T) -> T {
    let topic = &request.topic;
    call(wit::Request {
        settings: &request.settings,
        topic: wit::TopicResource {
            namespace: &topic.namespace,
            name: &topic.name,
            labels: &pairs(&topic.labels),
            annotations: &pairs(&topic.annotations),
            topic_name: topic.topic_name.as_deref(),
            partitions: topic.partitions,
            replicas: topic.replicas,
            config: &pairs(&topic.config),
        },
        prefix: &request.prefix,
        offline: request.offline,
        extra: &[],
    })
}

/// The same, for the further arguments of a review.
pub(super) fn with_topics<T>(
    effective: &EffectiveTopic,
    live: Option<&LiveView>,
    call: impl FnOnce(wit::EffectiveTopic, Option<wit::LiveTopic>) -> T,
) -> T {
    let config: Vec<_> = effective.config.iter().map(config_value).collect();
    let effective = wit::EffectiveTopic {
        name: &effective.name,
        partitions: effective.partitions,
        replicas: effective.replicas,
        config: &config,
        extra: &[],
    };
    let live_config = live.map_or_else(Vec::new, |live| pairs(&live.config));
    let live = live.map(|live| wit::LiveTopic {
        partitions: live.partitions,
        replicas: live.replicas,
        config: &live_config,
        extra: &[],
    });
    call(effective, live)
}

fn config_value<'a>((key, config): (&'a String, &'a ConfigValue)) -> wit::ConfigValue<'a> {
    wit::ConfigValue {
        key,
        value: &config.value,
        origin: match config.origin {
            Origin::Written => wit::Origin::Written,
            Origin::Defaulted => wit::Origin::Defaulted,
            Origin::Platform => wit::Origin::Platform,
            Origin::Broker => wit::Origin::Broker,
        },
    }
}

fn pairs(pairs: &Pairs) -> Vec<(&str, &str)> {
    let borrowed = pairs
        .iter()
        .map(|(key, value)| (key.as_str(), value.as_str()));
    borrowed.collect()
}

pub(super) fn naming(naming: wit::Naming) -> Result<Naming, ModuleError> {
    replies::naming(match naming {
        wit::Naming::Pass => Naming::Pass,
        wit::Naming::Named(name) => Naming::Named(name),
        wit::Naming::Refused(found) => Naming::Refused(lift(found)),
    })
}

pub(super) fn findings(findings: Vec<wit::Finding>) -> Result<Vec<ModuleFinding>, ModuleError> {
    replies::findings(lift(findings))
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
