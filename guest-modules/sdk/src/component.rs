//! Carries calls between the generated bindings and a [`Policy`].

use std::marker::PhantomData;

use self::exports::topickeeper::policy::policy::Guest;
use self::topickeeper::policy::types as wire;
use crate::{
    ConfigValue, Effective, Finding, Live, Naming, Origin, Pairs, Policy, Request, Review,
    Severity, Topic,
};

wit_bindgen::generate!({
    path: "../../wit/policy",
    world: "policy-module",
    pub_export_macro: true,
    export_macro_name: "export_component",
});

pub struct Component<P>(PhantomData<P>);

impl<P: Policy> Guest for Component<P> {
    fn check_settings(settings: String) -> Vec<String> {
        crate::load::<P>(&settings).err().unwrap_or_default()
    }

    fn name_topic(request: wire::Request) -> Result<wire::Naming, String> {
        let (policy, request) = open::<P>(request)?;
        Ok(match policy.name(&request).map_err(|e| e.to_string())? {
            Naming::Pass => wire::Naming::Pass,
            Naming::Named(name) => wire::Naming::Named(name),
            Naming::Refused(found) => wire::Naming::Refused(findings(found)),
        })
    }

    fn config_defaults(request: wire::Request) -> Result<wire::Pairs, String> {
        let (policy, request) = open::<P>(request)?;
        let defaults = policy.config_defaults(&request);
        Ok(defaults.map_err(|e| e.to_string())?.into_iter().collect())
    }

    fn review(
        request: wire::Request,
        topic: wire::EffectiveTopic,
        live: Option<wire::LiveTopic>,
    ) -> Result<Vec<wire::Finding>, String> {
        let (policy, request) = open::<P>(request)?;
        let review = Review {
            request,
            effective: effective(topic),
            live: live.map(|live| Live {
                partitions: live.partitions,
                replicas: live.replicas,
                config: pairs(live.config),
            }),
        };
        let found = policy.review(&review).map(findings);
        // The instance ends with this call, so freeing would only burn fuel.
        std::mem::forget(review);
        found.map_err(|e| e.to_string())
    }
}

fn open<P: Policy>(request: wire::Request) -> Result<(P, Request), String> {
    let policy = crate::parse(&request.settings)?;
    let topic = request.topic;
    let request = Request {
        topic: Topic {
            namespace: topic.namespace,
            name: topic.name,
            labels: pairs(topic.labels),
            annotations: pairs(topic.annotations),
            topic_name: topic.topic_name,
            partitions: topic.partitions,
            replicas: topic.replicas,
            config: pairs(topic.config),
        },
        prefix: request.prefix,
        offline: request.offline,
    };
    Ok((policy, request))
}

fn effective(topic: wire::EffectiveTopic) -> Effective {
    let lift = |entry: wire::ConfigValue| {
        let origin = match entry.origin {
            wire::Origin::Written => Origin::Written,
            wire::Origin::Defaulted => Origin::Defaulted,
            wire::Origin::Platform => Origin::Platform,
            wire::Origin::Broker => Origin::Broker,
        };
        (entry.key, ConfigValue::new(entry.value, origin))
    };
    Effective {
        name: topic.name,
        partitions: topic.partitions,
        replicas: topic.replicas,
        config: topic.config.into_iter().map(lift).collect(),
    }
}

/// The list is sorted, so collecting it costs far less fuel than inserting each key.
fn pairs(list: wire::Pairs) -> Pairs {
    list.into_iter().collect()
}

fn findings(found: Vec<Finding>) -> Vec<wire::Finding> {
    let lower = |finding: Finding| wire::Finding {
        severity: match finding.severity {
            Severity::Refuse => wire::Severity::Refuse,
            Severity::Warn => wire::Severity::Warn,
        },
        rule: finding.rule,
        field: finding.field,
        message: finding.message,
        extra: Vec::new(),
    };
    found.into_iter().map(lower).collect()
}
