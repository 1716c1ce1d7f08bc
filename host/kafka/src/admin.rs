//! The calls that the rest of the project makes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::client::Client;
use topickeeper_core::effects::Sent;
use topickeeper_core::kafka::{
    ConfigChanges, Identity, KafkaError, KafkaErrorKind, ListedTopic, LiveTopic, NewTopic,
};

use crate::batch::{self, Item};
use crate::broker::{self, BrokerSettings};
use crate::connection::Connection;
use crate::deletion::{self, Deletion};
use crate::errors::Failure;
use crate::ffi::{self, Answers};
use crate::mutations::Mutations;
use crate::rights;
use crate::tokens::Bearer;

/// A client for one Kafka cluster. While no broker answers, a call fails after 10 seconds as
/// [`KafkaErrorKind::Unavailable`].
pub struct Admin {
    pub(crate) connection: Arc<Connection>,
    pub(crate) mutations: Mutations,
    observer: Option<Observer>,
}

/// Is told of each batch: its operation (such as `create_topics`), its size and how long it took.
pub type Observer = Arc<dyn Fn(&'static str, usize, Duration) + Send + Sync>;

impl Admin {
    /// librdkafka holds each topic's three dozen configs several times over while it reads an answer.
    pub const MOST_DESCRIBED: usize = 100;

    /// Takes librdkafka's properties, and does not wait for a broker.
    pub fn new(properties: &BTreeMap<String, String>) -> anyhow::Result<Self> {
        Self::with_login(properties, None)
    }

    pub(crate) fn with_login(
        properties: &BTreeMap<String, String>,
        bearer: Option<Bearer>,
    ) -> anyhow::Result<Self> {
        let connection = Connection::open(properties, bearer)?;
        Ok(Self {
            mutations: Mutations::new(&connection),
            connection,
            observer: None,
        })
    }

    /// The same client, with its batches reported to `observer`.
    pub fn observed(&self, observer: Observer) -> Self {
        Self {
            connection: Arc::clone(&self.connection),
            mutations: self.mutations.clone(),
            observer: Some(observer),
        }
    }

    /// Waits for the first token, where the login takes one, and gives its subject if it has one.
    /// The error says why there is no token, and is not for tenants.
    pub async fn token_subject(&self) -> anyhow::Result<Option<String>> {
        let Some(tokens) = &self.connection.tokens else {
            return Ok(None);
        };
        match tokens.ready().await {
            Ok(token) => Ok(token.subject.clone()),
            Err(problem) => anyhow::bail!("cannot get a token: {problem}"),
        }
    }

    /// `None` means that the broker asked knows no such topic. It may lag behind a recent write.
    pub async fn describe(&self, names: &[String]) -> Vec<Result<Option<LiveTopic>, KafkaError>> {
        let distinct: Vec<_> = names
            .iter()
            .cloned()
            .collect::<BTreeSet<_>>()
            .into_iter()
            .collect();
        let layouts = self
            .read("describe_topics", &distinct, ffi::describe_topics)
            .await;
        let mut topics = BTreeMap::new();
        let (mut found, mut found_layouts) = (Vec::new(), Vec::new());
        for (name, layout) in distinct.into_iter().zip(layouts) {
            match layout {
                Ok(layout) => {
                    found.push(name);
                    found_layouts.push(layout);
                }
                Err(error) => drop(topics.insert(name, Err(error))),
            }
        }
        let configs = self
            .read("describe_configs", &found, ffi::topic_configs)
            .await;
        for ((name, layout), config) in found.into_iter().zip(found_layouts).zip(configs) {
            let topic = config.map(|config| LiveTopic {
                id: layout.id,
                partitions: layout.partitions,
                config,
            });
            topics.insert(name, topic);
        }
        // Configs are large, so an answer is copied only for a name that was asked twice.
        let has_repeats = topics.len() < names.len();
        let mut answer = |name| match has_repeats {
            true => topics.get(name).cloned(),
            false => topics.remove(name),
        };
        let answers = names
            .iter()
            .map(|name| answer(name).unwrap_or_else(|| Err(Failure::no_answer().into())));
        let answers = answers.map(|answer| match answer {
            Err(error) if error.kind == KafkaErrorKind::UnknownTopic => Ok(None),
            answer => answer.map(Some),
        });
        answers.collect()
    }

    /// Like [`Self::describe`], without the configs.
    pub async fn identify(&self, names: &[String]) -> Vec<Result<Option<Identity>, KafkaError>> {
        let layouts = self.read("describe_topics", names, ffi::describe_topics);
        let ids = layouts.await.into_iter().map(|layout| match layout {
            Err(error) if error.kind == KafkaErrorKind::UnknownTopic => Ok(None),
            layout => layout.map(|layout| {
                let partitions = layout.partitions.len() as u32;
                Some(Identity {
                    id: layout.id,
                    partitions,
                })
            }),
        });
        ids.collect()
    }

    /// Every topic that this client may describe, internal ones too, sorted by name.
    pub async fn list(&self) -> Result<Vec<ListedTopic>, KafkaError> {
        let listed = self.connection.read(|client, broker| {
            // This connects at once, where a new client's fetch could wait out a back-off. The
            // fetch then favours the broker that was last spoken to.
            ffi::describe_cluster(client, broker)?;
            let metadata = client
                .fetch_metadata(None, ffi::TIMEOUT)
                .map_err(|_| Failure::no_answer())?;
            let topics = metadata.topics().iter().map(|topic| {
                let replicas = topic
                    .partitions()
                    .iter()
                    .map(|partition| partition.replicas().len());
                ListedTopic {
                    name: topic.name().to_owned(),
                    partitions: topic.partitions().len() as u32,
                    replicas: replicas.min().unwrap_or(0) as u32,
                }
            });
            Ok(topics.collect::<Vec<_>>())
        });
        let mut topics = listed.await?;
        topics.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(topics)
    }

    pub async fn create(&self, topics: &[NewTopic]) -> Vec<Result<(), KafkaError>> {
        let send = |topics| self.mutations.send(topics, ffi::create_topics);
        self.batch("create_topics", topics, send).await
    }

    /// Gives the controller's answer to a creation, and creates nothing.
    pub async fn validate_create(&self, topics: &[NewTopic]) -> Vec<Result<(), KafkaError>> {
        let send = |topics| self.mutations.send(topics, ffi::validate_topics);
        self.batch("create_topics", topics, send).await
    }

    /// Sets and removes the given keys, and leaves all others as they are.
    pub async fn alter(&self, changes: &[(String, ConfigChanges)]) -> Vec<Result<(), KafkaError>> {
        let send = |changes| self.mutations.send(changes, ffi::alter_incrementally);
        self.batch("alter_configs", changes, send).await
    }

    /// Takes each topic's new total, up to 10,000. Kafka refuses a total that the topic has already.
    pub async fn add_partitions(&self, totals: &[(String, u32)]) -> Vec<Result<(), KafkaError>> {
        let send = |totals| self.mutations.send(totals, ffi::create_partitions);
        self.batch("create_partitions", totals, send).await
    }

    /// Gives the controller's answer to new totals, and adds no partition.
    pub async fn validate_partitions(
        &self,
        totals: &[(String, u32)],
    ) -> Vec<Result<(), KafkaError>> {
        let send = |totals| self.mutations.send(totals, ffi::validate_partitions);
        self.batch("create_partitions", totals, send).await
    }

    /// Deletes, by id, the topics that are still wanted gone when the request is sent.
    pub async fn delete_if_wanted(&self, deletions: &[Deletion]) -> Vec<Result<Sent, KafkaError>> {
        let send = |deletions: Vec<_>| {
            self.mutations.in_turn(move |client, wire, controller| {
                deletion::send(client, wire, controller, &deletions)
            })
        };
        self.batch("delete_topics", deletions, send).await
    }

    /// Deletes whichever topics have these names. The operator never does.
    pub async fn delete(&self, names: &[String]) -> Vec<Result<(), KafkaError>> {
        let send = |names| self.mutations.send(names, ffi::delete_topics);
        self.batch("delete_topics", names, send).await
    }

    /// The ACL operations, such as `Create`, that managing topics needs and this client lacks.
    /// `unused` is a name that no topic has. Only an `existing` topic shows them all.
    /// It changes nothing.
    pub async fn denied_operations(
        &self,
        unused: &str,
        existing: Option<&str>,
    ) -> Result<Vec<&'static str>, KafkaError> {
        let (unused, existing) = (unused.to_owned(), existing.map(String::from));
        let denied = move |client: &Client| rights::denied(client, &unused, existing.as_deref());
        Ok(self.connection.request(denied).await?)
    }

    pub async fn cluster_id(&self) -> Result<String, KafkaError> {
        Ok(self.connection.cluster().await?.id)
    }

    /// The settings of the running broker with the lowest id, or of another while one is silent.
    /// Where Kafka hides them, the error is of the kind [`KafkaErrorKind::Environment`].
    pub async fn broker_settings(&self) -> Result<BrokerSettings, KafkaError> {
        let lowest = self.connection.cluster().await?.brokers.into_keys().next();
        let configs = self.connection.read(move |client, detour| {
            let broker = detour.or(lowest).ok_or_else(Failure::no_answer)?;
            let mut answers = ffi::broker_configs(client, broker)?.into_values();
            answers.next().ok_or_else(Failure::no_answer)?
        });
        Ok(broker::settings(&configs.await?))
    }

    /// For a request that any broker can answer.
    async fn read<T: Send + 'static>(
        &self,
        operation: &'static str,
        names: &[String],
        request: fn(&Client, Option<i32>, &[String]) -> Answers<T>,
    ) -> Vec<Result<T, KafkaError>> {
        let send = |names: Vec<String>| {
            self.connection
                .read(move |client, broker| request(client, broker, &names))
        };
        self.batch(operation, names, send).await
    }

    pub(crate) async fn each<I: Item + Send + 'static, T: Send + 'static>(
        &self,
        operation: &'static str,
        items: &[I],
        request: fn(&Client, &[I]) -> Answers<T>,
    ) -> Vec<Result<T, KafkaError>> {
        let send = |items: Vec<I>| {
            self.connection
                .request(move |client| request(client, &items))
        };
        self.batch(operation, items, send).await
    }

    pub(crate) async fn batch<I: Item, T, F: Future<Output = Answers<T>>>(
        &self,
        operation: &'static str,
        items: &[I],
        send: impl Fn(Vec<I>) -> F,
    ) -> Vec<Result<T, KafkaError>> {
        let started = Instant::now();
        let results = batch::run(items, send).await;
        if let Some(observer) = self.observer.as_ref().filter(|_| !items.is_empty()) {
            observer(operation, items.len(), started.elapsed());
        }
        results
            .into_iter()
            .map(|result| result.map_err(KafkaError::from))
            .collect()
    }
}
