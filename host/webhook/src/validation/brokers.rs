//! The little of Kafka that one review needs, without ever waiting long for it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use topickeeper_core::dry_run::Snapshot;
use topickeeper_core::kafka::{BrokerDefaults, KafkaErrorKind, NamePrefixes};
use topickeeper_inspect::Operator;
use topickeeper_inspect::kafka::{self, KafkaView};
use topickeeper_kafka::KafkaAccess;

const PATIENCE: Duration = Duration::from_secs(2);
/// How long the broker's defaults and a tenant's use of its quota are taken as they were.
const FRESH: Duration = Duration::from_secs(15);

type Usage = Arc<Snapshot>;
/// When a tenant's usage was last asked for, and where it arrives.
type UsageRequest = (Instant, watch::Sender<Option<Usage>>);

#[derive(Clone)]
struct Connection {
    access: KafkaAccess,
    defaults: BrokerDefaults,
    running: u32,
}

enum ConnectionState {
    Untried,
    Lost,
    Connected(Connection),
}

pub(super) struct Brokers {
    state: watch::Sender<ConnectionState>,
    /// By prefix.
    usages: Mutex<HashMap<NamePrefixes, UsageRequest>>,
}

impl Brokers {
    pub(super) fn follow(operator: &Arc<Operator>) -> Self {
        let state = watch::Sender::new(ConnectionState::Untried);
        tokio::spawn(stay_connected(operator.clone(), state.clone()));
        Self {
            state,
            usages: Mutex::default(),
        }
    }

    async fn connection(&self) -> Option<Connection> {
        let mut state = self.state.subscribe();
        let tried = state.wait_for(|state| !matches!(state, ConnectionState::Untried));
        match &*tokio::time::timeout(PATIENCE, tried).await.ok()?.ok()? {
            ConnectionState::Connected(connection) => Some(connection.clone()),
            ConnectionState::Untried | ConnectionState::Lost => None,
        }
    }

    /// These topics as they are now, and the others under `metered` as they lately were.
    pub(super) async fn view(
        &self,
        names: &[String],
        metered: Option<&NamePrefixes>,
    ) -> Option<KafkaView> {
        let connection = self.connection().await?;
        let admin = connection.access.admin();
        let (described, usage) = tokio::join!(
            tokio::time::timeout(PATIENCE, admin.describe(names)),
            self.usage(&connection, metered)
        );
        let mut view = KafkaView {
            snapshot: usage.map(Arc::unwrap_or_clone).unwrap_or_default(),
            ..KafkaView::default()
        };
        view.snapshot.defaults = connection.defaults;
        // What cannot be seen from here must not refuse a compacted topic that the operator takes.
        view.snapshot.sizes.get_or_insert_default();
        view.snapshot.brokers = Some(connection.running);
        for (name, live) in names.iter().zip(described.ok()?) {
            match live {
                Ok(Some(live)) => drop(view.snapshot.topics.insert(name.clone(), live)),
                Err(error) if error.kind != KafkaErrorKind::Invalid => return None,
                _ => drop(view.snapshot.topics.remove(name)),
            }
        }
        let unwritten = view.find_unwritten(&admin, |name| names.contains(name));
        let _ = tokio::time::timeout(PATIENCE, unwritten).await;
        Some(view)
    }

    /// An old count is used while a new one is taken.
    async fn usage(
        &self,
        connection: &Connection,
        prefixes: Option<&NamePrefixes>,
    ) -> Option<Usage> {
        let prefixes = prefixes?.clone();
        let mut usage = {
            let mut usages = self.usages.lock();
            usages.retain(|_, (asked, _)| asked.elapsed() < 4 * FRESH);
            let known = usages.get(&prefixes).cloned();
            let usage = known
                .as_ref()
                .map_or_else(|| watch::Sender::new(None), |(_, usage)| usage.clone());
            if known.is_none_or(|(asked, _)| asked.elapsed() > FRESH) {
                usages.insert(prefixes.clone(), (Instant::now(), usage.clone()));
                tokio::spawn(count(connection.access.clone(), prefixes, usage.clone()));
            }
            usage.subscribe()
        };
        tokio::time::timeout(PATIENCE, usage.wait_for(Option::is_some))
            .await
            .ok()?
            .ok()?
            .clone()
    }
}

async fn count(access: KafkaAccess, prefixes: NamePrefixes, usage: watch::Sender<Option<Usage>>) {
    let admin = access.admin();
    let mut view = KafkaView::read(&admin, &prefixes).await.unwrap_or_default();
    if view
        .snapshot
        .topics
        .values()
        .any(|live| live.is_compacted())
    {
        view.find_sizes(&admin).await;
    }
    for live in view.snapshot.topics.values_mut() {
        live.config
            .retain(|key, _| key == "retention.bytes" || key == "cleanup.policy");
    }
    usage.send_replace(Some(Arc::new(view.snapshot)));
}

/// Notices an outage in the background, so that reviews need not each wait to find it.
async fn stay_connected(operator: Arc<Operator>, state: watch::Sender<ConnectionState>) {
    let mut access = None;
    loop {
        let connection = async {
            let access = match access.take() {
                Some(access) => access,
                None => kafka::connect(&operator).await?,
            };
            anyhow::Ok(Connection {
                running: access.admin().running_brokers().await?,
                defaults: kafka::broker_defaults(&operator, &access.admin()).await?,
                access,
            })
        };
        match connection.await {
            Ok(connection) => {
                access = Some(connection.access.clone());
                if !matches!(
                    state.send_replace(ConnectionState::Connected(connection)),
                    ConnectionState::Connected(_)
                ) {
                    tracing::info!("admission sees Kafka");
                }
            }
            Err(error) => {
                if !matches!(
                    state.send_replace(ConnectionState::Lost),
                    ConnectionState::Lost
                ) {
                    tracing::warn!("admission goes by the resources alone: {error:#}");
                }
            }
        }
        tokio::time::sleep(FRESH).await;
    }
}
