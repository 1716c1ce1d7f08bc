//! Tells many passes at once that a watch is not behind, so that each need not read its resource.
//!
//! A watch delivers in the order of resource versions. Once it has delivered the version that the
//! API server was at when we asked, it has delivered every edit that was stored before then.
//!
//! Only a write moves a watch on. Under load our own do, within milliseconds. When nobody writes,
//! as after a start, one of those who ask goes ahead as a scout, and its write serves the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kube::Client;
use kube::api::ListParams;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use topickeeper_core::ledger::{Feed, Kind};
use topickeeper_core::resource::Key;

use super::batcher::{Batcher, Batching, hurry};
use crate::api::Collection;

/// For fewer resources of one feed, reading each is as cheap and quicker.
const WORTH_ASKING: usize = 8;
/// From the question on. It covers a scout's read, its deletion in Kafka and its write.
const PATIENCE: Duration = Duration::from_millis(500);
/// From the answer on.
const SCOUTS_PATIENCE: Duration = Duration::from_millis(25);

/// The version of the last event that each feed of topics has put into the ledger.
type Positions = BTreeMap<Feed, watch::Sender<u64>>;

pub(super) struct WatchProgress {
    positions: Arc<Positions>,
    questions: Batcher<(Collection, Key), Option<Goal>>,
}

impl WatchProgress {
    pub(super) fn new(client: Client, feeds: BTreeSet<Feed>, batching: &Batching) -> Self {
        let of_topics = feeds.into_iter().filter(|feed| feed.kind == Kind::Topics);
        let positions = of_topics.map(|feed| (feed, watch::Sender::new(0)));
        let positions = Arc::new(Positions::from_iter(positions));
        let known = Arc::clone(&positions);
        let questions = Batcher::spawn(batching, move |asked: Vec<(Collection, Key)>| {
            let (client, positions) = (client.clone(), Arc::clone(&known));
            async move {
                let version = |index: usize| {
                    let (topics, key) = &asked[index];
                    current_version(&client, *topics, key)
                };
                let keys = Vec::from_iter(asked.iter().map(|(_, key)| key));
                goals(&positions, &keys, version).await
            }
        });
        Self {
            positions,
            questions,
        }
    }

    pub(crate) fn delivered(&self, feed: &Feed, version: &str) {
        if let (Some(position), Ok(version)) = (self.positions.get(feed), version.parse()) {
            position.send_replace(version);
        }
    }

    /// True when the ledger has every edit of this resource that was stored before this call.
    /// False says nothing.
    pub(crate) async fn has_caught_up(&self, topics: Collection, resource: Key) -> bool {
        match self.questions.call((topics, resource)).await.flatten() {
            Some(goal) => goal.wait().await,
            None => false,
        }
    }
}

/// The version that a watch must deliver.
#[derive(Clone)]
struct Goal {
    position: watch::Receiver<u64>,
    version: u64,
    until: Instant,
    is_scout: bool,
}

impl Goal {
    async fn set(
        position: &watch::Sender<u64>,
        version: impl Future<Output = Option<u64>>,
    ) -> Option<Self> {
        // Only what arrives from now on counts: after a restore of etcd, an old position is too high.
        let (position, until) = (position.subscribe(), Instant::now() + PATIENCE);
        Some(Self {
            version: timeout_at(until, version).await.ok()??,
            position,
            until,
            is_scout: false,
        })
    }

    fn for_a_scout(&self) -> Self {
        Self {
            until: self.until.min(Instant::now() + SCOUTS_PATIENCE),
            is_scout: true,
            ..self.clone()
        }
    }

    /// False when it was not reached in time.
    async fn wait(mut self) -> bool {
        while let Ok(Ok(())) = timeout_at(self.until, self.position.changed()).await {
            if *self.position.borrow_and_update() >= self.version {
                return true;
            }
        }
        if self.is_scout {
            hurry();
        }
        false
    }
}

/// For each resource. `version` asks the API server by way of the resource at an index.
async fn goals<F: Future<Output = Option<u64>>>(
    positions: &Positions,
    asked: &[&Key],
    version: impl Fn(usize) -> F,
) -> Vec<Option<Goal>> {
    let feeds = positions.iter().filter_map(|(feed, position)| {
        let askers = Vec::from_iter((0..asked.len()).filter(|&index| feed.carries(asked[index])));
        let version = version(*askers.get(WORTH_ASKING - 1)?);
        Some(async move { Some((askers, Goal::set(position, version).await?)) })
    });
    let mut goals = vec![None; asked.len()];
    for (askers, goal) in join_all(feeds).await.into_iter().flatten() {
        for &index in &askers[1..] {
            goals[index] = Some(goal.clone());
        }
        goals[askers[0]] = Some(goal.for_a_scout());
    }
    goals
}

/// A list has the version of the whole collection, however little it selects.
async fn current_version(client: &Client, topics: Collection, any: &Key) -> Option<u64> {
    let one = ListParams::default().fields(&format!("metadata.name={}", any.name));
    let list = topics.api(client, Some(&any.namespace)).list(&one).await;
    list.ok()?.metadata.resource_version?.parse().ok()
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_new_event_at_or_past_the_version_proves_anything() {
        for (before, delivered, version, proven) in [
            (5, &[6, 9][..], Some(9), true),
            (5, &[12], Some(9), true),
            (5, &[6, 8], Some(9), false),
            (5, &[12], None, false),
            (900, &[], Some(9), false),
        ] {
            let position = watch::Sender::new(before);
            let deliver = async {
                for version in delivered {
                    sleep(Duration::from_millis(10)).await;
                    position.send_replace(*version);
                }
            };
            let ask = async {
                let goal = Goal::set(&position, async { version }).await?;
                Some(goal.wait().await)
            };
            let (answer, ()) = tokio::join!(ask, deliver);
            let case = format!("{before} {delivered:?} {version:?}");
            assert_eq!(answer == Some(true), proven, "{case}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn each_feed_with_enough_askers_sends_one_scout_when_its_watch_stands_still() {
        let feed = |namespace: &str| Feed {
            kind: Kind::Topics,
            namespace: Some(namespace.into()),
        };
        // Each namespace's askers, and when its watch moves.
        let feeds = [
            ("few", 7, 10),
            ("busy", 8, 10),
            ("calm", 8, 90),
            ("stuck", 8, 900),
        ];
        let expected = [
            [None; 7].as_slice(),
            &[Some((true, 10)); 8],
            &[Some((false, 25))],
            &[Some((true, 90)); 7],
            &[Some((false, 25))],
            &[Some((false, 500)); 7],
        ];

        let positions =
            Positions::from(feeds.map(|(name, ..)| (feed(name), watch::Sender::new(0))));
        let keys = feeds.map(|(name, askers, _)| vec![Key::new(name, "orders"); askers]);
        let keys = Vec::from_iter(keys.iter().flatten());
        let start = Instant::now();
        let goals = goals(&positions, &keys, |_| async { Some(9) }).await;
        let answers = goals
            .into_iter()
            .map(|goal| async move { Some((goal?.wait().await, start.elapsed().as_millis())) });
        let moves = feeds.map(|(name, _, at)| {
            let position = &positions[&feed(name)];
            async move {
                sleep(Duration::from_millis(at)).await;
                position.send_replace(9);
            }
        });
        let (answers, _) = tokio::join!(join_all(answers), join_all(moves));
        assert_eq!(answers, expected.concat());
    }
}
