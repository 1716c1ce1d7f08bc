//! Kafka for the reconciles: they call one topic at a time, and the calls travel in batches that span
//! namespaces.

mod connection;
mod usage;

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;
use topickeeper_core::effects::Sent;
use topickeeper_core::kafka::reassignment::Capacity;
use topickeeper_core::kafka::{
    Activity, BrokerDefaults, ConfigChanges, Identity, KafkaError, KafkaErrorKind, LiveTopic,
    NamePrefixes, NewTopic, Sizes,
};
use topickeeper_core::tenant::Survey;
use topickeeper_kafka::{Admin, Deletion};

pub(super) use self::connection::Connection;
use super::batcher::{Batcher, Batching};

/// Whether a dropped key may go to the broker's default depends on what that is now.
const DEFAULTS_LAST: Duration = Duration::from_secs(5);

pub(super) type Calls<I, T = ()> = Batcher<I, Result<T, KafkaError>>;

pub(super) struct Kafka {
    pub connection: Arc<Connection>,
    pub describe: Calls<String, Option<LiveTopic>>,
    pub identify: Calls<String, Option<Identity>>,
    pub activity: Calls<(String, u32, i64), Activity>,
    pub cluster_id: Calls<(), String>,
    pub were_written: Calls<(String, u32), bool>,
    pub are_moving: Calls<String, Option<bool>>,
    /// For moves with a throttle, or without.
    pub capacity: Calls<bool, Capacity>,
    pub create: Calls<NewTopic>,
    pub validate_create: Calls<NewTopic>,
    pub configure: Calls<(String, ConfigChanges)>,
    pub add_partitions: Calls<(String, u32)>,
    pub validate_partitions: Calls<(String, u32)>,
    pub delete: Calls<Deletion, Sent>,
    pub sizes: Calls<(), Option<Arc<Sizes>>>,
    list_usage: Batcher<usage::Question, usage::Answer>,
    recent_usage: usage::Recent,
    reads_broker_configs: bool,
    defaults: Mutex<Option<(Instant, Arc<BrokerDefaults>)>>,
}

impl Kafka {
    pub(super) fn new(
        connection: Arc<Connection>,
        batching: &Batching,
        reads_broker_configs: bool,
    ) -> Self {
        macro_rules! calls {
            ($method:path, $batching:expr) => {
                batched(&connection, $batching, |admin, items: Vec<_>| async move {
                    $method(&admin, &items).await
                })
            };
        }
        Self {
            describe: calls!(Admin::describe, &batching.at_most(Admin::MOST_DESCRIBED)),
            identify: calls!(Admin::identify, batching),
            were_written: calls!(Admin::were_written, batching),
            activity: calls!(Admin::activity, batching),
            are_moving: calls!(Admin::are_moving, batching),
            capacity: calls!(capacity, batching),
            cluster_id: calls!(cluster_id, batching),
            create: calls!(Admin::create, batching),
            validate_create: calls!(Admin::validate_create, batching),
            configure: calls!(Admin::alter, batching),
            add_partitions: calls!(Admin::add_partitions, batching),
            validate_partitions: calls!(Admin::validate_partitions, batching),
            delete: calls!(Admin::delete_if_wanted, batching),
            sizes: calls!(usage::sizes_for_all, batching),
            list_usage: calls!(usage::list, batching),
            recent_usage: usage::Recent::default(),
            connection,
            reads_broker_configs,
            defaults: Mutex::default(),
        }
    }

    pub(super) async fn read<T: Send + 'static>(
        &self,
        calls: &Calls<String, T>,
        name: &str,
    ) -> Result<T, KafkaError> {
        let described = self.call(calls, name.to_owned()).await;
        // Only a read tells of an outage. A write can time out by being large.
        if let Err(error) = &described
            && error.kind == KafkaErrorKind::Unavailable
            && self.connection.outage().is_none()
        {
            self.connection.failed(error);
        }
        described
    }

    pub(super) async fn list_usage(
        &self,
        prefixes: &NamePrefixes,
        with_bytes: bool,
        may_reuse: bool,
    ) -> usage::Answer {
        let question = (prefixes.clone(), with_bytes);
        if let Some(recent) = self.recent_usage.get(&question).filter(|_| may_reuse) {
            return Ok(recent);
        }
        let listing = self.call(&self.list_usage, question.clone()).await?;
        self.recent_usage.keep(question, &listing);
        Ok(listing)
    }

    pub(super) async fn survey(&self) -> Result<Survey, KafkaError> {
        let (taken, admin) = (jiff::Timestamp::now(), self.connection.open().await?);
        let topics = admin.list().await?;
        let sizes = usage::sizes(&admin).await?;
        Ok(Survey::new(taken, topics, sizes.as_deref()))
    }

    /// Where Kafka hides them they are unknown, which is no error.
    pub(super) async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        let mut cached = self.defaults.lock().await;
        if let Some((_, defaults)) = cached
            .as_ref()
            .filter(|(at, _)| at.elapsed() < DEFAULTS_LAST)
        {
            return Ok(Arc::clone(defaults));
        }
        let mut defaults = BrokerDefaults::default();
        if self.reads_broker_configs {
            match self.connection.open().await?.broker_settings().await {
                Ok(settings) => defaults = settings.defaults,
                Err(error) if error.kind == KafkaErrorKind::Unavailable => {
                    self.connection.failed(&error);
                    return Err(error);
                }
                Err(error) => tracing::debug!(%error, "the broker's defaults are unknown"),
            }
        }
        Ok(Arc::clone(
            &cached.insert((Instant::now(), Arc::new(defaults))).1,
        ))
    }

    /// Warns of a broker that lets clients make topics behind the policies' back.
    pub(crate) async fn review_cluster_config(&self) {
        let review = async { self.connection.open().await?.broker_settings().await };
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

    pub(super) async fn call<I, T>(&self, calls: &Calls<I, T>, item: I) -> Result<T, KafkaError>
    where
        I: Send + 'static,
        T: Send + 'static,
    {
        self.connection.outage().map_or(Ok(()), Err)?;
        calls.call(item).await.unwrap_or_else(|| {
            Err(KafkaError {
                kind: KafkaErrorKind::Unavailable,
                message: "the request to Kafka was dropped".into(),
            })
        })
    }
}

async fn cluster_id(admin: &Admin, askers: &[()]) -> Vec<Result<String, KafkaError>> {
    vec![admin.cluster_id().await; askers.len()]
}

async fn capacity(admin: &Admin, askers: &[bool]) -> Vec<Result<Capacity, KafkaError>> {
    vec![admin.capacity(askers.contains(&true)).await; askers.len()]
}

pub(super) fn batched<I, T, F>(
    connection: &Arc<Connection>,
    batching: &Batching,
    send: impl Fn(Arc<Admin>, Vec<I>) -> F + Clone + Send + Sync + 'static,
) -> Calls<I, T>
where
    I: Send + 'static,
    T: Send + 'static,
    F: Future<Output = Vec<Result<T, KafkaError>>> + Send + 'static,
{
    let connection = Arc::clone(connection);
    Batcher::spawn(batching, move |items: Vec<I>| {
        let (connection, send) = (Arc::clone(&connection), send.clone());
        async move {
            match connection.open().await {
                Ok(admin) => connection.leadership.fence(send(admin, items)).await,
                Err(error) => items.into_iter().map(|_| Err(error.clone())).collect(),
            }
        }
    })
}
