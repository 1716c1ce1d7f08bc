//! Filling in a topic's defaults, and putting the result before the modules.

use std::collections::BTreeMap;

use crate::config_value::{self, BadValue};
use crate::finding::{Finding, Reason, config_field, quoted};
use crate::governance::Governance;
use crate::kafka::{BrokerDefaults, LiveTopic};
use crate::module::{ConfigValue, EffectiveTopic, LiveView, Origin, Request};
use crate::policy::Step;
use crate::resource::{Key, Topic, TopicSpec};

#[derive(Debug, Clone, Default)]
pub struct Review {
    pub effective: EffectiveTopic,
    /// The policy, and its module if any, behind each config value that is a default.
    pub default_sources: BTreeMap<String, (Key, Option<String>)>,
    pub(crate) findings: Vec<Finding>,
}

pub(crate) struct Subject<'a> {
    pub topic: &'a Topic,
    pub spec: &'a TopicSpec,
    pub name: &'a str,
    pub live: Option<&'a LiveTopic>,
    pub broker: &'a BrokerDefaults,
}

impl Review {
    pub(crate) fn of(subject: &Subject<'_>, governance: &Governance) -> Self {
        let Subject {
            spec, live, broker, ..
        } = subject;
        let rules = &governance.rules;
        let mut request = governance.request(subject.topic, spec);
        let mut review = Self {
            effective: EffectiveTopic {
                name: subject.name.into(),
                partitions: (spec.partitions.or(live.map(LiveTopic::partition_count)))
                    .or(rules.default_partitions.or(broker.partitions)),
                replicas: (spec.replicas.or(live.map(LiveTopic::replica_count)))
                    .or(rules.default_replicas.or(broker.replicas)),
                config: BTreeMap::new(),
            },
            default_sources: BTreeMap::new(),
            findings: governance.fault_findings(),
        };
        review.findings.extend(bad_values(spec));

        review.fill(&request.topic.config, Origin::Written);
        let failed = review.fill_defaults(&mut request, governance);
        let inherited = live.iter().flat_map(|live| &live.config);
        let inherited = inherited.filter(|(_, entry)| !entry.overridden);
        let inherited = inherited.map(|(key, entry)| (key, &entry.value));
        review.fill(inherited.chain(&broker.config), Origin::Broker);

        let live = live.map(live_view);
        for (step, module) in governance
            .calls()
            .filter(|(step, _)| !failed.contains(step))
        {
            request.settings.clone_from(&step.module.settings);
            match module.review(&request, &review.effective, live.as_ref()) {
                Ok(found) => (review.findings).extend(found.into_iter().map(|f| step.finding(f))),
                Err(error) => review.findings.push(step.failure(&error)),
            }
        }
        review
    }

    /// Sets the keys that have no value yet.
    fn fill<'a>(
        &mut self,
        values: impl IntoIterator<Item = (&'a String, &'a String)>,
        origin: Origin,
    ) {
        for (key, value) in values {
            if !self.effective.config.contains_key(key) {
                let value = value.clone();
                (self.effective.config).insert(key.clone(), ConfigValue { value, origin });
            }
        }
    }

    /// A namespace's defaults beat the platform's, and a policy's own beat its modules'.
    /// Returns the steps that failed, which there is no point in calling again.
    fn fill_defaults<'a>(&mut self, request: &mut Request, gov: &'a Governance) -> Vec<&'a Step> {
        let mut calls = Vec::from_iter(gov.calls().filter(|(step, _)| step.may_give_defaults));
        calls.sort_by_key(|(step, _)| (step.from_platform, step.name.is_some()));
        let mut failed = Vec::new();
        for (step, module) in calls {
            request.settings.clone_from(&step.module.settings);
            match module.config_defaults(request) {
                Ok(mut defaults) => {
                    defaults.retain(|key, _| !self.effective.config.contains_key(key));
                    let source = (step.policy.clone(), step.name.clone());
                    let sources = defaults.keys().map(|key| (key.clone(), source.clone()));
                    self.default_sources.extend(sources);
                    self.fill(&defaults, step.origin());
                }
                Err(error) => {
                    self.findings.push(step.failure(&error));
                    failed.push(step);
                }
            }
        }
        failed
    }
}

fn live_view(live: &LiveTopic) -> LiveView {
    let config = live.config.iter();
    LiveView {
        partitions: live.partition_count(),
        replicas: live.replica_count(),
        config: config
            .map(|(k, entry)| (k.clone(), entry.value.clone()))
            .collect(),
    }
}

/// Values that have no text, under the reasons that Strimzi gives them.
fn bad_values(spec: &TopicSpec) -> impl Iterator<Item = Finding> {
    spec.config.iter().filter_map(|(key, value)| {
        let (reason, message) = match config_value::text(value).err()? {
            BadValue::Null => (
                Reason::KafkaError,
                format!(
                    "org.apache.kafka.common.errors.InvalidConfigurationException: the config {} \
                     is null; give it a value, or remove the key to get the default",
                    quoted(key)
                ),
            ),
            BadValue::Object => (
                Reason::InternalError,
                format!(
                    "the config {} is an object; give a string, a number, a boolean or a list",
                    quoted(key)
                ),
            ),
        };
        Some(Finding::refuse(
            reason,
            "config-value",
            &config_field(key),
            message,
        ))
    })
}
