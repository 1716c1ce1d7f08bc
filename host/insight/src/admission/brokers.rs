//! The little of Kafka that one review needs, without ever waiting long for it.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;
use topickeeper_core::kafka::{BrokerDefaults, KafkaErrorKind, LiveTopic};
use topickeeper_operator::kafka_access::KafkaAccess;

use crate::kafka::{self, KafkaView};
use crate::operator::Operator;

const PATIENCE: Duration = Duration::from_secs(2);
/// How long the broker's defaults and a tenant's use of its quota are taken as they were.
const FRESH: Duration = Duration::from_secs(15);

type Census = Arc<BTreeMap<String, LiveTopic>>;
/// When a census was last asked for, and where it arrives.
type Counting = (Instant, watch::Sender<Option<Census>>);

#[derive(Clone)]
struct Link {
    access: KafkaAccess,
    defaults: BrokerDefaults,
}

enum Reach {
    Untried,
    Lost,
    Linked(Link),
}

pub(super) struct Brokers {
    reach: watch::Sender<Reach>,
    /// By prefix.
    censuses: Mutex<HashMap<String, Counting>>,
}

impl Brokers {
    pub(super) fn follow(operator: &Arc<Operator>) -> Self {
        let reach = watch::Sender::new(Reach::Untried);
        tokio::spawn(keep_linked(operator.clone(), reach.clone()));
        Self {
            reach,
            censuses: Mutex::default(),
        }
    }

    async fn link(&self) -> Option<Link> {
        let mut reach = self.reach.subscribe();
        let tried = reach.wait_for(|reach| !matches!(reach, Reach::Untried));
        match &*tokio::time::timeout(PATIENCE, tried).await.ok()?.ok()? {
            Reach::Linked(link) => Some(link.clone()),
            Reach::Untried | Reach::Lost => None,
        }
    }

    /// These topics as they are now, and the others under `metered` as they lately were.
    pub(super) async fn view(&self, names: &[String], metered: Option<&str>) -> Option<KafkaView> {
        let link = self.link().await?;
        let admin = link.access.admin();
        let (described, census) = tokio::join!(
            tokio::time::timeout(PATIENCE, admin.describe(names)),
            self.census(&link, metered)
        );
        let mut view = KafkaView::default();
        view.snapshot.defaults = link.defaults;
        view.snapshot.topics = census.map(Arc::unwrap_or_clone).unwrap_or_default();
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
    async fn census(&self, link: &Link, prefix: Option<&str>) -> Option<Census> {
        let prefix = prefix?.to_owned();
        let mut census = {
            let mut censuses = self.censuses.lock();
            censuses.retain(|_, (asked, _)| asked.elapsed() < 4 * FRESH);
            let known = censuses.get(&prefix).cloned();
            let census = known
                .as_ref()
                .map_or_else(|| watch::Sender::new(None), |(_, census)| census.clone());
            if known.is_none_or(|(asked, _)| asked.elapsed() > FRESH) {
                censuses.insert(prefix.clone(), (Instant::now(), census.clone()));
                tokio::spawn(count(link.access.clone(), prefix, census.clone()));
            }
            census.subscribe()
        };
        tokio::time::timeout(PATIENCE, census.wait_for(Option::is_some))
            .await
            .ok()?
            .ok()?
            .clone()
    }
}

async fn count(access: KafkaAccess, prefix: String, census: watch::Sender<Option<Census>>) {
    let mut topics = KafkaView::read(&access.admin(), &prefix)
        .await
        .unwrap_or_default()
        .snapshot
        .topics;
    topics
        .values_mut()
        .for_each(|live| live.config.retain(|key, _| key == "retention.bytes"));
    census.send_replace(Some(Arc::new(topics)));
}

/// Notices an outage in the background, so that reviews need not each wait to find it.
async fn keep_linked(operator: Arc<Operator>, reach: watch::Sender<Reach>) {
    let mut access = None;
    loop {
        let link = async {
            let access = match access.take() {
                Some(access) => access,
                None => kafka::connect(&operator).await?,
            };
            access.admin().cluster_id().await?;
            anyhow::Ok(Link {
                defaults: kafka::broker_defaults(&operator, &access.admin()).await?,
                access,
            })
        };
        match link.await {
            Ok(link) => {
                access = Some(link.access.clone());
                if !matches!(reach.send_replace(Reach::Linked(link)), Reach::Linked(_)) {
                    tracing::info!("admission sees Kafka");
                }
            }
            Err(error) => {
                if !matches!(reach.send_replace(Reach::Lost), Reach::Lost) {
                    tracing::warn!("admission goes by the resources alone: {error:#}");
                }
            }
        }
        tokio::time::sleep(FRESH).await;
    }
}
