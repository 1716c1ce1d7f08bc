//! Gets round a broker that has stopped answering while its connection stays open.
//!
//! librdkafka would go on asking it for a minute. So a read that has no answer after a moment is
//! also put to a broker that does answer, and for a while all reads go there.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rdkafka::client::Client;
use tokio::task::JoinSet;

use crate::connection::Connection;
use crate::errors::Failure;
use crate::ffi::{self, Cluster};
use crate::wire::Address;

const PATIENCE: Duration = Duration::from_secs(2);
/// By then the controller has fenced the silent broker, and nobody names it any more.
const DETOUR: Duration = Duration::from_secs(30);
const MOST_PROBES: usize = 4;
/// Under KRaft with two brokers, one time in 65,000 this many answers all name the other one.
const CONTROLLER_QUESTIONS: usize = 16;

#[derive(Default)]
pub struct Routes {
    /// As a broker last listed them.
    brokers: Mutex<Vec<i32>>,
    detour: Mutex<Option<(i32, Instant)>>,
}

/// The broker that takes changes, which has just answered.
pub struct Controller {
    pub id: i32,
    pub address: Address,
    /// All that are running.
    pub brokers: BTreeMap<i32, Address>,
}

impl Connection {
    /// Runs a request that changes nothing, perhaps twice. It takes the broker to ask, or `None`
    /// for whichever librdkafka picks.
    pub async fn read<T: Send + 'static>(
        self: &Arc<Self>,
        request: impl Fn(&Client, Option<i32>) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Result<T, Failure> {
        if self.routes.brokers.lock().is_empty() {
            self.cluster().await?;
        }
        self.hedged(request).await
    }

    pub async fn cluster(self: &Arc<Self>) -> Result<Cluster, Failure> {
        let cluster = self.hedged(ffi::describe_cluster).await?;
        *self.routes.brokers.lock() = cluster.brokers.keys().copied().collect();
        Ok(cluster)
    }

    pub async fn controller(self: &Arc<Self>) -> Result<Controller, Failure> {
        let controller = self.hedged(listening_controller).await?;
        *self.routes.brokers.lock() = controller.brokers.keys().copied().collect();
        Ok(controller)
    }

    async fn hedged<T: Send + 'static>(
        self: &Arc<Self>,
        request: impl Fn(&Client, Option<i32>) -> Result<T, Failure> + Send + Sync + 'static,
    ) -> Result<T, Failure> {
        let request = Arc::new(request);
        let send = |broker| {
            let request = Arc::clone(&request);
            self.request(move |client| request(client, broker))
        };
        let detour = *self.routes.detour.lock();
        let asked = detour
            .filter(|(_, since)| since.elapsed() < DETOUR)
            .map(|(broker, _)| broker);
        let second = pin!(async {
            tokio::time::sleep(PATIENCE).await;
            let other = self.answering_broker(asked).await?;
            *self.routes.detour.lock() = Some((other, Instant::now()));
            send(Some(other)).await.ok()
        });
        tokio::select! {
            biased;
            answer = send(asked) => answer,
            Some(answer) = second => Ok(answer),
        }
    }

    /// The first to answer, of a few that are not `silent`.
    async fn answering_broker(self: &Arc<Self>, silent: Option<i32>) -> Option<i32> {
        let mut brokers = self.routes.brokers.lock().clone();
        if brokers.len() < 2 {
            return None;
        }
        brokers.retain(|&broker| Some(broker) != silent);
        fastrand::shuffle(&mut brokers);
        let mut probes = JoinSet::new();
        for broker in brokers.into_iter().take(MOST_PROBES) {
            let connection = Arc::clone(self);
            let probe = move |client: &Client| ffi::describe_cluster(client, Some(broker));
            probes.spawn(async move { connection.request(probe).await.map(|_| broker) });
        }
        loop {
            if let Ok(Ok(broker)) = probes.join_next().await? {
                return Some(broker);
            }
        }
    }
}

fn listening_controller(client: &Client, detour: Option<i32>) -> Result<Controller, Failure> {
    let cluster = ffi::describe_cluster(client, detour)?;
    let named = cluster.controller.ok_or_else(Failure::no_answer)?;
    let id = match detour {
        Some(broker) if broker == named || any_takes_changes(client, broker, named)? => broker,
        _ if cluster.brokers.keys().eq([&named]) => named,
        _ => ffi::describe_cluster(client, Some(named)).map(|_| named)?,
    };
    Ok(Controller {
        id,
        address: cluster
            .brokers
            .get(&id)
            .ok_or_else(Failure::no_answer)?
            .clone(),
        brokers: cluster.brokers,
    })
}

/// Under KRaft every broker passes changes on, and names one at random as the controller. Under
/// ZooKeeper there is one, which is always named.
fn any_takes_changes(client: &Client, broker: i32, named: i32) -> Result<bool, Failure> {
    for _ in 1..CONTROLLER_QUESTIONS {
        if ffi::describe_cluster(client, Some(broker))?.controller != Some(named) {
            return Ok(true);
        }
    }
    Ok(false)
}
