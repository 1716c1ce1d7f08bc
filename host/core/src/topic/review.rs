//! Filling in a topic's defaults, and putting the result before the modules.

use std::collections::BTreeMap;

use super::module_calls::Calls;
use super::{Alterable, Topic, TopicSpec, refusals};
use crate::kafka::config_value::same;
use crate::kafka::{BrokerDefaults, LiveTopic};
use crate::modules::{ConfigValue, EffectiveTopic, LiveView, Origin};
use crate::object::{Finding, Key, Reason};
use crate::tenancy::{LoadedRules, Mode, Rules, Step};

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
    pub alterable: &'a Alterable,
    pub offline: bool,
    /// `ownedTopics` gives the name to its tenant.
    pub is_owned: bool,
    /// The name is not its tenant's, so an exception for it is none of its business.
    pub is_foreign: bool,
}

impl Review {
    pub(crate) fn of(subject: &Subject<'_>, loaded: &LoadedRules) -> Self {
        let Subject {
            spec, live, broker, ..
        } = subject;
        let rules = &loaded.rules;
        let mut calls = Calls::new(loaded, subject.topic, spec, subject.offline);
        let mut review = Self {
            effective: EffectiveTopic {
                name: subject.name.into(),
                partitions: spec
                    .partitions
                    .or(live.map(LiveTopic::partition_count))
                    .or(rules.default_partitions.or(broker.partitions)),
                replicas: spec
                    .replicas
                    .or(live.map(LiveTopic::replica_count))
                    .or(rules.default_replicas.or(broker.replicas)),
                config: BTreeMap::new(),
            },
            default_sources: BTreeMap::new(),
            findings: loaded.fault_findings(),
        };
        review.findings.extend(refusals::textless(subject));
        review
            .findings
            .extend(too_many_partitions(&review.effective, *live, rules));

        review.fill(&calls.request.topic.config, Origin::Written);
        let failed = review.fill_defaults(&mut calls, *live);
        let inherited = live.iter().flat_map(|live| &live.config);
        let inherited = inherited.filter(|(_, entry)| !entry.overridden);
        let inherited = inherited.map(|(key, entry)| (key, &entry.value));
        review.fill(inherited.chain(&broker.config), Origin::Broker);

        let live = live.map(live_view);
        for (step, module) in loaded.steps().filter(|(step, _)| !failed.contains(step)) {
            let effective = &review.effective;
            match calls.call(Some(step), |r| module.review(r, effective, live.as_ref())) {
                Ok(found) => review
                    .findings
                    .extend(found.into_iter().map(|f| step.finding(f))),
                Err(error) => review.findings.push(step.failure(&error)),
            }
        }
        // A namespace policy's prefix is for new names, and a given name has none.
        let is_moot = |finding: &Finding| subject.is_owned && finding.rule == "topic-name-prefix";
        review.findings = std::mem::take(&mut review.findings)
            .into_iter()
            .filter(|finding| !is_moot(finding))
            .map(|finding| match subject.is_foreign {
                true => finding,
                false => rules.exceptions.excuse(subject.name, finding),
            })
            .collect();
        // Last, as Kafka would be asked only after the policies.
        review.findings.extend(refusals::counts(subject, &review));
        review.findings.extend(refusals::configs(subject, &review));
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
                self.effective
                    .config
                    .insert(key.clone(), ConfigValue { value, origin });
            }
        }
    }

    /// A namespace's defaults beat the platform's, and a policy's own beat its modules'.
    /// Returns the steps that failed, which there is no point in calling again.
    fn fill_defaults<'a>(
        &mut self,
        calls: &mut Calls<'a>,
        live: Option<&LiveTopic>,
    ) -> Vec<&'a Step> {
        let steps = calls.loaded.steps();
        let mut steps: Vec<_> = steps.filter(|(step, _)| step.may_give_defaults).collect();
        steps.sort_by_key(|(step, _)| (step.from_platform, step.name.is_some()));
        let (mut failed, mut left_alone) = (Vec::new(), Vec::new());
        for (step, module) in steps {
            match calls.call(Some(step), |request| module.config_defaults(request)) {
                Ok(mut defaults) => {
                    if let Some(live) = live.filter(|_| step.mode == Mode::Audit) {
                        left_alone.push((step, spare(&mut defaults, live)));
                    }
                    self.fill_from(step, defaults);
                }
                Err(error) => {
                    self.findings.push(step.failure(&error));
                    failed.push(step);
                }
            }
        }
        // An enforced default goes first, as it would with no audited one.
        for (step, present) in left_alone {
            self.fill_from(step, present);
        }
        failed
    }

    fn fill_from(&mut self, step: &Step, mut defaults: BTreeMap<String, String>) {
        defaults.retain(|key, _| !self.effective.config.contains_key(key));
        let source = (step.policy.clone(), step.name.clone());
        let sources = defaults.keys().map(|key| (key.clone(), source.clone()));
        self.default_sources.extend(sources);
        self.fill(&defaults, step.origin());
    }
}

/// Under Audit a default changes no running topic. Drops the defaults that the topic does not have
/// already, and gives the overrides that it has in their place.
fn spare(defaults: &mut BTreeMap<String, String>, live: &LiveTopic) -> BTreeMap<String, String> {
    let mut present = BTreeMap::new();
    defaults.retain(|key, default| match live.override_of(key) {
        Some(value) if same(value, default) => true,
        value => {
            present.extend(value.map(|value| (key.clone(), value.to_owned())));
            false
        }
    });
    present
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

/// A topic that has more already is left in peace.
fn too_many_partitions(
    effective: &EffectiveTopic,
    live: Option<&LiveTopic>,
    rules: &Rules,
) -> Option<Finding> {
    let (wanted, most) = (effective.partitions?, rules.default_max_partitions?);
    (wanted > most.max(live.map_or(0, LiveTopic::partition_count))).then(|| {
        let message = format!(
            "{wanted} partitions are over the limit of {most}; set spec.partitions to {most} or \
             fewer, or ask the platform team for a higher maxPartitions"
        );
        let field = "spec.partitions";
        Finding::refuse(Reason::PolicyViolation, "max-partitions", field, message)
    })
}
