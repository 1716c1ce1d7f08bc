//! Kafka for the passes: they call one topic at a time, and the calls travel in batches that span
//! namespaces.

mod creation;
mod link;
mod survey;

use std::sync::Arc;

use tokio::sync::Mutex;
use topickeeper_core::kafka::{
    BrokerDefaults, ConfigChanges, KafkaError, KafkaErrorKind, LiveTopic, NewTopic,
};
use topickeeper_core::plan::Change;
use topickeeper_kafka::Admin;

pub(super) use self::creation::MOST_NEW_TOPICS;
pub(super) use self::link::Link;
use super::batcher::{Batcher, Batching, in_backlog};

/// librdkafka holds each topic's three dozen configs several times over while it reads an answer.
const MOST_DESCRIBED: usize = 100;

type Calls<I, T = ()> = Batcher<I, Result<T, KafkaError>>;

pub(super) struct Kafka {
    pub link: Arc<Link>,
    describe: Calls<String, Option<LiveTopic>>,
    identify: Calls<String, Option<String>>,
    create: Calls<NewTopic>,
    configure: Calls<(String, ConfigChanges)>,
    add_partitions: Calls<(String, u32)>,
    delete: Calls<String>,
    survey: Batcher<survey::Question, survey::Answer>,
    recent_surveys: Arc<survey::Recent>,
    reads_broker_configs: bool,
    defaults: Mutex<Option<Arc<BrokerDefaults>>>,
}

impl Kafka {
    pub(super) fn new(link: Arc<Link>, batching: &Batching, reads_broker_configs: bool) -> Self {
        let pacer = Arc::new(creation::Pacer::default());
        let creations = batching.resized(batching.size.min(MOST_NEW_TOPICS));
        let descriptions = batching.resized(batching.size.min(MOST_DESCRIBED));
        let recent_surveys = Arc::new(survey::Recent::default());
        let recent = Arc::clone(&recent_surveys);
        Self {
            describe: batched(&link, &descriptions, |admin, names| async move {
                admin.describe(&names).await
            }),
            identify: batched(&link, batching, |admin, names| async move {
                admin.identify(&names).await
            }),
            create: batched(&link, &creations, move |admin, topics: Vec<NewTopic>| {
                let pacer = Arc::clone(&pacer);
                async move { pacer.create(&admin, &topics).await }
            }),
            configure: batched(&link, batching, |admin, changes| async move {
                admin.alter(&changes).await
            }),
            add_partitions: batched(&link, batching, |admin, totals| async move {
                admin.add_partitions(&totals).await
            }),
            delete: batched(&link, batching, |admin, names| async move {
                admin.delete(&names).await
            }),
            survey: batched(&link, batching, move |admin, questions: Vec<_>| {
                let recent = Arc::clone(&recent);
                async move {
                    recent
                        .keep(&questions, survey::take(&admin, &questions))
                        .await
                }
            }),
            recent_surveys,
            link,
            reads_broker_configs,
            defaults: Mutex::default(),
        }
    }

    pub(super) async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError> {
        self.read(&self.describe, name).await
    }

    pub(super) async fn identify(&self, name: &str) -> Result<Option<String>, KafkaError> {
        self.read(&self.identify, name).await
    }

    async fn read<T: Send + 'static>(
        &self,
        calls: &Calls<String, T>,
        name: &str,
    ) -> Result<T, KafkaError> {
        let described = self.call(calls, name.to_owned()).await;
        // Only a read tells of an outage. A write can time out by being large.
        if let Err(error) = &described
            && error.kind == KafkaErrorKind::Unavailable
            && self.link.outage().is_none()
        {
            self.link.failed(error);
        }
        described
    }

    pub(super) async fn survey(&self, prefix: &str, with_bytes: bool) -> survey::Answer {
        let question = (prefix.to_owned(), with_bytes);
        match self.recent_surveys.get(&question).filter(|_| in_backlog()) {
            Some(recent) => Ok(recent),
            None => self.call(&self.survey, question).await,
        }
    }

    pub(super) async fn apply(&self, change: &Change) -> Result<(), KafkaError> {
        match change.clone() {
            Change::Create(topic) => self.call(&self.create, topic).await,
            Change::Configure { topic, config } => {
                self.call(&self.configure, (topic, config)).await
            }
            Change::AddPartitions { topic, total } => {
                self.call(&self.add_partitions, (topic, total)).await
            }
            Change::Delete { topic } => self.call(&self.delete, topic).await,
            Change::SetReplicas { .. } => Err(KafkaError {
                kind: KafkaErrorKind::Invalid,
                message: "only Cruise Control changes replicas".into(),
            }),
        }
    }

    /// Read once for each resync. Where Kafka hides them they are unknown, which is no error.
    pub(super) async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        let mut cached = self.defaults.lock().await;
        if let Some(defaults) = cached.as_ref() {
            return Ok(Arc::clone(defaults));
        }
        let mut defaults = BrokerDefaults::default();
        if self.reads_broker_configs {
            match self.link.open().await?.broker_settings().await {
                Ok(settings) => defaults = settings.defaults,
                Err(error) if error.kind == KafkaErrorKind::Unavailable => {
                    self.link.failed(&error);
                    return Err(error);
                }
                Err(error) => tracing::debug!(%error, "the broker's defaults are unknown"),
            }
        }
        Ok(Arc::clone(cached.insert(Arc::new(defaults))))
    }

    pub(crate) async fn forget_broker_defaults(&self) {
        *self.defaults.lock().await = None;
    }

    /// Warns of a broker that lets clients make topics behind the policies' back.
    pub(crate) async fn review_cluster_config(&self) {
        let review = async { self.link.open().await?.broker_settings().await };
        if self.reads_broker_configs {
            match review.await {
                Ok(settings) if settings.auto_create_topics => tracing::warn!(
                    "auto.create.topics.enable is true, so clients can create topics that no \
                     KafkaTopic asked for; set it to false"
                ),
                Ok(_) => {}
                Err(error) => tracing::warn!(%error, "the broker's configs cannot be read"),
            }
        }
    }

    async fn call<I, T>(&self, calls: &Calls<I, T>, item: I) -> Result<T, KafkaError>
    where
        I: Send + 'static,
        T: Send + 'static,
    {
        self.link.outage().map_or(Ok(()), Err)?;
        calls.call(item).await.unwrap_or_else(|| {
            Err(KafkaError {
                kind: KafkaErrorKind::Unavailable,
                message: "the request to Kafka was dropped".into(),
            })
        })
    }
}

fn batched<I, T, F>(
    link: &Arc<Link>,
    batching: &Batching,
    send: impl Fn(Arc<Admin>, Vec<I>) -> F + Clone + Send + Sync + 'static,
) -> Calls<I, T>
where
    I: Send + 'static,
    T: Send + 'static,
    F: Future<Output = Vec<Result<T, KafkaError>>> + Send + 'static,
{
    let link = Arc::clone(link);
    Batcher::spawn(batching, move |items: Vec<I>| {
        let (link, send) = (Arc::clone(&link), send.clone());
        async move {
            match link.open().await {
                Ok(admin) => link.leadership.fence(send(admin, items)).await,
                Err(error) => items.into_iter().map(|_| Err(error.clone())).collect(),
            }
        }
    })
}
