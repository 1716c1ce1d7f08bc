//! One review: a dry run over the resource, its policies, its rivals and its entries in the trash, and nothing else.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};

use anyhow::Context;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::Semaphore;
use topickeeper_core::index::Object;
use topickeeper_core::modules::ModuleSource;
use topickeeper_core::object::{Finding, GROUP, Key, Kind};
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::{Scope, Selection, is_namespace_name};
use topickeeper_core::topic::{
    Binding, DeletedTopic, MANAGED_ANNOTATION, NAME_ANNOTATION, PAUSE_ANNOTATION, Report, Topic,
};
use topickeeper_inspect::Operator;
use topickeeper_inspect::evaluator::{Evaluator, Inputs};
use topickeeper_inspect::kafka::KafkaView;
use topickeeper_inspect::resources::list_policies;
use topickeeper_kube::json::text;
use topickeeper_kube::watch::Sink;
use topickeeper_kube::{read_object, read_topic};

use super::brokers::Brokers;
use super::cache::Cache;
use super::decision::Decision;
use super::trash;

/// A namespace that floods the webhook waits for itself.
const REVIEWS_PER_NAMESPACE: usize = 4;

pub(super) struct Reviewer {
    pub operator: Arc<Operator>,
    pub evaluator: Evaluator,
    pub cache: Cache,
    brokers: Brokers,
    turns: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// A resource that is ours, with its earlier state if that was ours too.
enum Subject {
    Topic(Box<(Topic, Option<Topic>)>),
    Policy(Box<(Policy, Option<Policy>)>),
    /// A user or a grant.
    Access(Object, Option<Object>),
}

impl Reviewer {
    pub(super) fn start(operator: Operator) -> anyhow::Result<Arc<Self>> {
        operator
            .notes
            .iter()
            .for_each(|note| tracing::info!("{note}"));
        let operator = Arc::new(operator);
        let evaluator = Evaluator::new(&operator)?;
        let reviewer = Arc::new(Self {
            cache: Cache::follow(&operator, evaluator.standard()),
            evaluator,
            brokers: Brokers::follow(&operator),
            turns: Mutex::default(),
            operator,
        });
        tokio::spawn(reviewer.clone().load_modules());
        Ok(reviewer)
    }

    /// Compiles the platform's modules at the start, which may take longer than a review can wait.
    async fn load_modules(self: Arc<Self>) {
        if let Ok(inputs) = self.inputs(&self.operator.scope.operator_namespace).await {
            self.evaluator.evaluate(inputs, &KafkaView::default()).await;
        }
    }

    pub(super) async fn review(
        self: &Arc<Self>,
        new: Value,
        old: Value,
    ) -> anyhow::Result<Decision> {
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
            "KafkaUser" | "KafkaTopicGrant" if scope.users => {
                let ours = |json| {
                    read_object(kind?, json)
                        .ok()
                        .filter(|o| o.selection(scope) == Selection::Ours)
                };
                ours(new).map(|new| Subject::Access(new, ours(old)))
            }
            _ => None,
        };
        let Some(subject) = subject else {
            return Ok(Decision::warning(overlooked));
        };
        let (turn, reviewer) = (
            self.turns_of(&namespace).acquire_owned().await?,
            self.clone(),
        );
        // It runs to its end even past the deadline, so a slow module is compiled for the next one.
        let work = tokio::spawn(async move {
            let _turn = turn;
            let mut inputs = reviewer.inputs(&namespace).await?;
            let decision = reviewer.decide(&subject, &inputs).await?;
            // The watches may not have shown a policy or an entry that was written a moment ago.
            if decision.refuses() {
                let is_news = reviewer.refresh_policies(&mut inputs, &namespace).await?;
                let has_more = match &subject {
                    Subject::Access(new, _) => reviewer.refresh_grants(&mut inputs, new).await?,
                    _ => reviewer.refresh_trash(&mut inputs, &subject).await?,
                };
                if has_more || is_news {
                    return reviewer.decide(&subject, &inputs).await;
                }
            }
            Ok(decision)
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
    async fn inputs(&self, namespace: &str) -> anyhow::Result<Inputs> {
        let scope = &self.operator.scope;
        self.cache.require(namespace).await?;
        let bears = |policy: &&Policy| {
            scope.trust_namespace_policies
                || [namespace, &scope.operator_namespace].contains(&&*policy.metadata.namespace)
        };
        Ok(self.cache.read(|index| {
            let policies = || index.tenancy().policies().map(Arc::as_ref);
            let with_policies = policies().map(|policy| &policy.metadata.namespace);
            Inputs {
                policies: policies().filter(bears).cloned().collect(),
                namespaces: index
                    .topics()
                    .namespaces()
                    .chain(with_policies)
                    .cloned()
                    .collect(),
                ..Inputs::default()
            }
        }))
    }

    /// Reads policies past the watch. True when they differ from those of `inputs`.
    async fn refresh_policies(&self, inputs: &mut Inputs, namespace: &str) -> anyhow::Result<bool> {
        let scope = &self.operator.scope;
        let specs = |inputs: &Inputs| {
            inputs
                .policies
                .iter()
                .map(|policy| (policy.key(), policy.spec.clone()))
                .collect::<BTreeMap<_, _>>()
        };
        let before = specs(inputs);
        let listed = tokio::try_join!(
            list_policies(&self.operator, Some(namespace)),
            list_policies(&self.operator, Some(&scope.operator_namespace))
        )?;
        inputs.policies.retain(|policy| {
            ![namespace, &scope.operator_namespace].contains(&&*policy.metadata.namespace)
        });
        inputs.policies.extend(
            listed
                .0
                .iter()
                .chain(&listed.1)
                .filter_map(|object| our_policy(scope, object)),
        );
        Ok(specs(inputs) != before)
    }

    /// Reads the entries of a new resource's namespace past the watch. True when there are any.
    async fn refresh_trash(&self, inputs: &mut Inputs, subject: &Subject) -> anyhow::Result<bool> {
        let origin = match subject {
            Subject::Topic(topics) if topics.0.pin().is_none() => &topics.0.metadata.namespace,
            _ => return Ok(false),
        };
        let (client, own) = (
            &self.operator.client,
            &self.operator.scope.operator_namespace,
        );
        inputs.entries = match topickeeper_kube::trash::list_from(client, own, origin).await {
            // We have the operator's rights, so it has no trash either.
            Err(refusal) if refusal.code == Some(403) => Vec::new(),
            listed => listed?.unwrap_or_default(),
        };
        Ok(!inputs.entries.is_empty())
    }

    async fn decide(&self, subject: &Subject, inputs: &Inputs) -> anyhow::Result<Decision> {
        match subject {
            Subject::Topic(topics) => {
                self.decide_on_topic(inputs.clone(), &topics.0, topics.1.clone())
                    .await
            }
            Subject::Access(new, old) => Ok(self
                .decide_on_access(inputs.clone(), new, old.as_ref())
                .await),
            Subject::Policy(policies) => Ok(self
                .decide_on_policy(inputs.clone(), &policies.0, policies.1.clone())
                .await),
        }
    }

    async fn decide_on_topic(
        &self,
        mut inputs: Inputs,
        new: &Topic,
        old: Option<Topic>,
    ) -> anyhow::Result<Decision> {
        let key = new.key();
        // Without Kafka, a spec tells what is live only if the operator has carried it out.
        let settled = |old: &&Topic| {
            old.status.is_ready() && old.status.observed_generation == Some(old.metadata.generation)
        };
        let fresh = std::mem::take(&mut inputs.entries);
        let mut assumed = KafkaView::assume([old.as_ref().filter(settled).unwrap_or(new)]);

        let named = self
            .evaluator
            .evaluate(with(&inputs, new), &KafkaView::assume([]))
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
        let mut names: Vec<_> = names.into_iter().flatten().map(String::from).collect();
        let entries = self.cache.read(|index| {
            let is_known = |entry: &&DeletedTopic| fresh.iter().any(|f| f.key() == entry.key());
            let watched = index.topics().trash().iter().map(Arc::as_ref);
            trash::concerning(watched.filter(|e| !is_known(e)).chain(&fresh), new, &names)
        });
        names.extend(
            entries
                .meant
                .iter()
                .map(|entry| entry.spec.topic_name.clone()),
        );
        names.sort();
        names.dedup();
        assumed.assume_trash(&entries.meant);
        inputs.entries = [entries.meant, entries.neighbours].concat();
        let rules = named.dry_run.index().tenancy().rules(&key.namespace);
        let metered = (!rules.quota.is_empty()).then_some(&rules.listed);
        let kafka = self.brokers.view(&names, metered).await.unwrap_or(assumed);
        inputs.topics = names
            .iter()
            .flat_map(|name| self.cache.rivals(name, &key))
            .collect();

        let Report {
            findings, binding, ..
        } = self.report(&inputs, new, &kafka).await?;
        if binding == Some(Binding::Restored) {
            // Refused, for whatever reason, it would leave its topic to become due.
            return Ok(Decision::on_topic(&findings, &findings));
        }
        let mut standing = Vec::new();
        if let Some(mut old) = old.filter(|_| findings.iter().any(Finding::refuses)) {
            // Pausing and unmanaging hide refusals, so ending either brings no new one.
            for annotation in [PAUSE_ANNOTATION, MANAGED_ANNOTATION] {
                old.metadata.annotations.remove(annotation);
            }
            standing = self.report(&inputs, &old, &kafka).await?.findings;
        }
        Ok(Decision::on_topic(&findings, &standing))
    }

    async fn report(
        &self,
        inputs: &Inputs,
        topic: &Topic,
        kafka: &KafkaView,
    ) -> anyhow::Result<Report> {
        let report = self
            .evaluator
            .evaluate(with(inputs, topic), kafka)
            .await
            .reports
            .remove(&topic.key());
        report.context("the dry run passed the resource over")
    }

    async fn decide_on_policy(
        &self,
        mut inputs: Inputs,
        new: &Policy,
        old: Option<Policy>,
    ) -> Decision {
        let key = new.key();
        let speaks_for_others = new.spec.namespaces.is_some()
            && key.namespace == self.operator.scope.operator_namespace;
        // Whoever can reach this server can send a review, so only a stored policy makes it pull.
        let stored: Vec<_> = inputs
            .policies
            .iter()
            .flat_map(Policy::modules)
            .map(|(_, module)| module.source)
            .collect();
        let sources = new
            .modules()
            .chain(old.iter().flat_map(Policy::modules))
            .map(|(_, module)| module.source);
        let unpulled = sources
            .filter(|source| matches!(source, ModuleSource::Oci(_)) && !stored.contains(source));
        inputs.substitutes = unpulled
            .map(|source| {
                (
                    source,
                    Err("is pulled and checked only once the policy is stored".into()),
                )
            })
            .collect();
        inputs.policies.retain(|policy| policy.key() != key);
        if speaks_for_others {
            self.cache.read(|index| {
                let all = index.tenancy().policies().map(Arc::as_ref);
                let tenants = all.filter(|policy| policy.metadata.namespace != key.namespace);
                inputs.policies.extend(tenants.cloned());
            });
        }

        let faults_with = async |policy: Option<Policy>| {
            let mut inputs = inputs.clone();
            inputs.policies.extend(policy);
            let verdicts = self.evaluator.evaluate(inputs, &KafkaView::default()).await;
            let index = verdicts.dry_run.index();
            (
                index.tenancy().policy_faults(),
                index.tenancy().policy_warnings(new),
            )
        };
        let (mut after, warnings) = faults_with(Some(new.clone())).await;
        let (before, _) = faults_with(old).await;
        let standing = |key: &Key| before.get(key).map_or(&[][..], Vec::as_slice);
        let mut faults = after.remove(&key).unwrap_or_default();
        let is_unpulled = |index: usize| {
            new.modules()
                .nth(index)
                .is_some_and(|(_, module)| inputs.substitutes.contains_key(&module.source))
        };
        let unchecked: Vec<_> = (0..new.modules().count())
            .filter(|index| is_unpulled(*index))
            .map(|index| format!("spec.modules[{index}]"))
            .collect();
        let unchecked: Vec<_> = faults
            .extract_if(.., |fault| {
                fault.transient && unchecked.contains(&fault.problem.field)
            })
            .collect();

        let mut decision = Decision::on_policy(&faults, standing(&key));
        decision.warnings.extend(
            unchecked
                .iter()
                .map(|fault| &fault.problem)
                .chain(&warnings)
                .map(ToString::to_string),
        );
        for (other, faults) in after.iter().filter(|_| speaks_for_others) {
            let caused = faults
                .iter()
                .filter(|fault| !standing(other).contains(fault));
            decision
                .warnings
                .extend(caused.map(|fault| {
                    format!("it makes the policy {other} invalid: {}", fault.problem)
                }));
        }
        decision
    }
}

fn our_policy(scope: &Scope, object: &Value) -> Option<Policy> {
    let policy = Policy::from_json(object).ok()?;
    let selection = scope.select_policy(&policy.metadata, policy.spec.namespaces.is_some());
    (selection == Selection::Ours).then_some(policy)
}

fn our_topic(scope: &Scope, object: Value) -> Option<Topic> {
    let topic = read_topic(object).ok()?;
    (scope.select_topic(&topic.metadata) == Selection::Ours).then_some(topic)
}

fn with(inputs: &Inputs, topic: &Topic) -> Inputs {
    let mut inputs = inputs.clone();
    inputs.topics.push(topic.clone());
    inputs
}
