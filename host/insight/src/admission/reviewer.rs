//! One review: a forecast over the resource, its policies and its rivals, and nothing else.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use anyhow::{Context, ensure};
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{Semaphore, watch};
use topickeeper_core::index::Object;
use topickeeper_core::modules::ModuleSource;
use topickeeper_core::object::{Finding, GROUP, Key, Kind};
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::is_namespace_name;
use topickeeper_core::topic::{MANAGED_ANNOTATION, NAME_ANNOTATION, PAUSE_ANNOTATION, Topic};

use super::brokers::Brokers;
use super::known::{Known, feeds_for, our_policy, our_topic};
use super::ruling::Ruling;
use crate::json::text;
use crate::judge::{Case, Judge};
use crate::kafka::KafkaView;
use crate::operator::Operator;
use crate::resources::list_policies;

/// A namespace that floods the webhook waits for itself.
const REVIEWS_PER_NAMESPACE: usize = 4;

pub(super) struct Reviewer {
    operator: Arc<Operator>,
    judge: Judge,
    known: watch::Receiver<Known>,
    brokers: Brokers,
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// A resource that is ours, with its earlier state if that was ours too.
enum Subject {
    Topic(Box<(Topic, Option<Topic>)>),
    Policy(Box<(Policy, Option<Policy>)>),
}

impl Reviewer {
    pub(super) fn start(operator: Operator) -> anyhow::Result<Arc<Self>> {
        operator
            .notes
            .iter()
            .for_each(|note| tracing::info!("{note}"));
        let operator = Arc::new(operator);
        let reviewer = Arc::new(Self {
            judge: Judge::new(&operator)?,
            known: Known::follow(&operator),
            brokers: Brokers::follow(&operator),
            turns: Mutex::default(),
            operator,
        });
        tokio::spawn(reviewer.clone().load_modules());
        Ok(reviewer)
    }

    /// Compiles the platform's modules at the start, which may take longer than a review can wait.
    async fn load_modules(self: Arc<Self>) {
        if let Ok(case) = self.case(&self.operator.scope.operator_namespace).await {
            self.judge.hear(case, &KafkaView::default()).await;
        }
    }

    pub(super) async fn review(self: &Arc<Self>, new: Value, old: Value) -> anyhow::Result<Ruling> {
        let scope = &self.operator.scope;
        let namespace = text(&new["metadata"]["namespace"]).to_owned();
        let kind = Kind::ALL
            .into_iter()
            .find(|kind| kind.name() == new["kind"]);
        let overlooked =
            kind.and_then(|kind| Object::from_json(kind, &new).ok()?.overlooked(scope));
        let subject = match text(&new["kind"]) {
            // Whoever can reach this server can send a review, and we would ask the API about it.
            _ if !is_namespace_name(&namespace) => None,
            _ if text(&new["apiVersion"]).split('/').next() != Some(GROUP) => None,
            "KafkaTopic" => our_topic(scope, new)
                .map(|new| Subject::Topic(Box::new((new, our_topic(scope, old))))),
            "KafkaTopicPolicy" => our_policy(scope, &new)
                .map(|new| Subject::Policy(Box::new((new, our_policy(scope, &old))))),
            _ => None,
        };
        let Some(subject) = subject else {
            return Ok(Ruling::warning(overlooked));
        };
        let (turn, reviewer) = (
            self.turns_of(&namespace).acquire_owned().await?,
            self.clone(),
        );
        // It runs to its end even past the deadline, so a slow module is compiled for the next one.
        let work = tokio::spawn(async move {
            let _turn = turn;
            let mut case = reviewer.case(&namespace).await?;
            let ruling = reviewer.rule(&subject, &case).await?;
            // The watch may not have shown a policy that was applied a moment ago.
            if ruling.refuses() && reviewer.refresh_policies(&mut case, &namespace).await? {
                return reviewer.rule(&subject, &case).await;
            }
            Ok(ruling)
        });
        work.await?
    }

    fn turns_of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut turns = self.turns.lock();
        turns.retain(|_, turns| turns.strong_count() > 0);
        turns
            .get(namespace)
            .and_then(Weak::upgrade)
            .unwrap_or_else(|| {
                let new = Arc::new(Semaphore::new(REVIEWS_PER_NAMESPACE));
                turns.insert(namespace.to_owned(), Arc::downgrade(&new));
                new
            })
    }

    /// The policies that can bear on a namespace, and no topics.
    async fn case(&self, namespace: &str) -> anyhow::Result<Case> {
        let scope = &self.operator.scope;
        let (feeds, mut known) = (feeds_for(scope, namespace), self.known.clone());
        let known = known.wait_for(|known| known.has_tried(&feeds)).await?;
        ensure!(
            known.has_listed(&feeds),
            "the resources or policies of {namespace} cannot be watched"
        );
        let bears = |policy: &&Policy| {
            scope.trust_namespace_policies
                || [namespace, &scope.operator_namespace].contains(&&*policy.metadata.namespace)
        };
        Ok(Case {
            policies: known.policies.values().filter(bears).cloned().collect(),
            namespaces: known.namespaces(),
            ..Case::default()
        })
    }

    /// Reads policies past the watch. True when they differ from the case's.
    async fn refresh_policies(&self, case: &mut Case, namespace: &str) -> anyhow::Result<bool> {
        let scope = &self.operator.scope;
        let specs = |case: &Case| {
            BTreeMap::from_iter(
                case.policies
                    .iter()
                    .map(|policy| (policy.key(), policy.spec.clone())),
            )
        };
        let before = specs(case);
        let listed = tokio::try_join!(
            list_policies(&self.operator, Some(namespace)),
            list_policies(&self.operator, Some(&scope.operator_namespace))
        )?;
        case.policies.retain(|policy| {
            ![namespace, &scope.operator_namespace].contains(&&*policy.metadata.namespace)
        });
        case.policies.extend(
            listed
                .0
                .iter()
                .chain(&listed.1)
                .filter_map(|object| our_policy(scope, object)),
        );
        Ok(specs(case) != before)
    }

    async fn rule(&self, subject: &Subject, case: &Case) -> anyhow::Result<Ruling> {
        match subject {
            Subject::Topic(topics) => {
                self.rule_on_topic(case.clone(), &topics.0, topics.1.clone())
                    .await
            }
            Subject::Policy(policies) => Ok(self
                .rule_on_policy(case.clone(), &policies.0, policies.1.clone())
                .await),
        }
    }

    async fn rule_on_topic(
        &self,
        mut case: Case,
        new: &Topic,
        old: Option<Topic>,
    ) -> anyhow::Result<Ruling> {
        let key = new.key();
        // Without Kafka, a spec tells what is live only if the operator has carried it out.
        let settled = |old: &&Topic| {
            old.status.is_ready() && old.status.observed_generation == Some(old.metadata.generation)
        };
        let assumed = KafkaView::assume([old.as_ref().filter(settled).unwrap_or(new)]);

        let named = self
            .judge
            .hear(with(&case, new), &KafkaView::assume([]))
            .await;
        let wished = named
            .reports
            .get(&key)
            .and_then(|report| report.kafka_name.as_deref());
        let names = [
            wished,
            new.annotation(NAME_ANNOTATION),
            new.status.topic_name.as_deref(),
        ];
        let names = Vec::from_iter(names.into_iter().flatten().map(String::from));
        let rules = named.forecast.index().tenancy().rules(&key.namespace);
        let metered = (!rules.quota.is_empty()).then(|| rules.territory.prefix());
        let kafka = self.brokers.view(&names, metered).await.unwrap_or(assumed);
        case.topics = names
            .iter()
            .flat_map(|name| self.known.borrow().rivals(name, &key))
            .collect();

        let findings = self.findings(&case, new, &kafka).await?;
        let mut standing = Vec::new();
        if let Some(mut old) = old.filter(|_| findings.iter().any(Finding::refuses)) {
            // Pausing and unmanaging hide refusals, so ending either brings no new one.
            for annotation in [PAUSE_ANNOTATION, MANAGED_ANNOTATION] {
                old.metadata.annotations.remove(annotation);
            }
            standing = self.findings(&case, &old, &kafka).await?;
        }
        Ok(Ruling::on_topic(&findings, &standing))
    }

    async fn findings(
        &self,
        case: &Case,
        topic: &Topic,
        kafka: &KafkaView,
    ) -> anyhow::Result<Vec<Finding>> {
        let report = self
            .judge
            .hear(with(case, topic), kafka)
            .await
            .reports
            .remove(&topic.key());
        Ok(report
            .context("the forecast passed the resource over")?
            .findings)
    }

    async fn rule_on_policy(&self, mut case: Case, new: &Policy, old: Option<Policy>) -> Ruling {
        let key = new.key();
        let speaks_for_others = new.spec.namespaces.is_some()
            && key.namespace == self.operator.scope.operator_namespace;
        // Whoever can reach this server can send a review, so only a stored policy makes it pull.
        let stored = Vec::from_iter(
            case.policies
                .iter()
                .flat_map(Policy::modules)
                .map(|(_, module)| module.source),
        );
        let sources = new
            .modules()
            .chain(old.iter().flat_map(Policy::modules))
            .map(|(_, module)| module.source);
        let unpulled = sources
            .filter(|source| matches!(source, ModuleSource::Oci(_)) && !stored.contains(source));
        case.substitutes = unpulled
            .map(|source| {
                (
                    source,
                    Err("is pulled and checked only once the policy is stored".into()),
                )
            })
            .collect();
        case.policies.retain(|policy| policy.key() != key);
        if speaks_for_others {
            let known = self.known.borrow();
            let tenants = known
                .policies
                .values()
                .filter(|policy| policy.metadata.namespace != key.namespace);
            case.policies.extend(tenants.cloned());
        }

        let faults_with = async |policy: Option<Policy>| {
            let mut case = case.clone();
            case.policies.extend(policy);
            let verdicts = self.judge.hear(case, &KafkaView::default()).await;
            verdicts.forecast.index().tenancy().policy_faults()
        };
        let (mut after, before) = (faults_with(Some(new.clone())).await, faults_with(old).await);
        let standing = |key: &Key| before.get(key).map_or(&[][..], Vec::as_slice);
        let mut faults = after.remove(&key).unwrap_or_default();
        let is_unpulled = |index: usize| {
            new.modules()
                .nth(index)
                .is_some_and(|(_, module)| case.substitutes.contains_key(&module.source))
        };
        let unchecked = Vec::from_iter(
            (0..new.modules().count())
                .filter(|index| is_unpulled(*index))
                .map(|index| format!("spec.modules[{index}]")),
        );
        let unchecked = Vec::from_iter(faults.extract_if(.., |fault| {
            fault.transient && unchecked.contains(&fault.problem.field)
        }));

        let mut ruling = Ruling::on_policy(&faults, standing(&key));
        ruling.warnings.extend(
            unchecked
                .iter()
                .map(|fault| &fault.problem)
                .chain(&new.warnings())
                .map(ToString::to_string),
        );
        for (other, faults) in after.iter().filter(|_| speaks_for_others) {
            let caused = faults
                .iter()
                .filter(|fault| !standing(other).contains(fault));
            ruling
                .warnings
                .extend(caused.map(|fault| {
                    format!("it makes the policy {other} invalid: {}", fault.problem)
                }));
        }
        ruling
    }
}

fn with(case: &Case, topic: &Topic) -> Case {
    let mut case = case.clone();
    case.topics.push(topic.clone());
    case
}
