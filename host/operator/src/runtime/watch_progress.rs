//! Tells many passes at once that a watch is not behind, so that each need not read its resource.
//!
//! A watch delivers in the order of resource versions. Once it has delivered the version that the
//! API server was at when we asked, it has delivered every edit that was stored before then.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use kube::Client;
use kube::api::ListParams;
use tokio::sync::watch;
use topickeeper_core::ledger::{Feed, Kind};
use topickeeper_core::resource::Key;

use super::batcher::{Batcher, Batching};
use crate::api::Collection;

/// For fewer resources of one feed, reading each is as cheap and quicker.
const WORTH_ASKING: usize = 8;
/// Only a write moves a watch on. Under load our own do, within milliseconds.
const PATIENCE: Duration = Duration::from_millis(250);

/// The position of a feed that has only listed.
const NO_EVENT: u64 = 0;

/// The version of the last event that each feed of topics has put into the ledger.
type Positions = BTreeMap<Feed, watch::Sender<u64>>;

pub(super) struct WatchProgress {
    positions: Arc<Positions>,
    questions: Batcher<(Collection, Key), bool>,
}

impl WatchProgress {
    pub(super) fn new(client: Client, feeds: BTreeSet<Feed>, batching: &Batching) -> Self {
        let of_topics = feeds.into_iter().filter(|feed| feed.kind == Kind::Topics);
        let positions = of_topics.map(|feed| (feed, watch::Sender::new(NO_EVENT)));
        let positions = Arc::new(Positions::from_iter(positions));
        let known = Arc::clone(&positions);
        let questions = Batcher::spawn(batching, move |asked: Vec<(Collection, Key)>| {
            let (client, positions) = (client.clone(), Arc::clone(&known));
            async move { answer(&client, &positions, &asked).await }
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
        self.questions.call((topics, resource)).await == Some(true)
    }
}

async fn answer(client: &Client, positions: &Positions, asked: &[(Collection, Key)]) -> Vec<bool> {
    let feeds = positions.iter().filter_map(|(feed, position)| {
        let mut askers = asked.iter().filter(|(_, key)| feed.carries(key));
        let (topics, key) = askers.nth(WORTH_ASKING - 1)?;
        let version = current_version(client, *topics, key);
        Some(async move { reaches(position, version).await.then_some(feed) })
    });
    let current = Vec::from_iter(join_all(feeds).await.into_iter().flatten());
    let is_current = |(_, key): &(_, Key)| current.iter().any(|feed| feed.carries(key));
    asked.iter().map(is_current).collect()
}

/// A list has the version of the whole collection, however little it selects.
async fn current_version(client: &Client, topics: Collection, any: &Key) -> Option<u64> {
    let one = ListParams::default().fields(&format!("metadata.name={}", any.name));
    let list = topics.api(client, Some(&any.namespace)).list(&one).await;
    list.ok()?.metadata.resource_version?.parse().ok()
}

async fn reaches(
    position: &watch::Sender<u64>,
    version: impl Future<Output = Option<u64>>,
) -> bool {
    // Only what arrives from now on counts: after a restore of etcd, an old position is too high.
    let mut position = position.subscribe();
    // After a start, nothing may move the watch until one of those who ask has written something.
    if *position.borrow() == NO_EVENT {
        return false;
    }
    let reached = async {
        let version = version.await?;
        loop {
            position.changed().await.ok()?;
            if *position.borrow_and_update() >= version {
                return Some(());
            }
        }
    };
    tokio::time::timeout(PATIENCE, reached).await == Ok(Some(()))
}

#[cfg(test)]
mod tests {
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
                    tokio::time::sleep(Duration::from_millis(10)).await;
                    position.send_replace(*version);
                }
            };
            let (answer, ()) = tokio::join!(reaches(&position, async { version }), deliver);
            assert_eq!(answer, proven, "{before} {delivered:?} {version:?}");
        }
    }

    #[tokio::test(start_paused = true)]
    async fn nobody_waits_for_a_watch_that_has_never_moved() {
        let asked = tokio::time::Instant::now();
        assert!(!reaches(&watch::Sender::new(NO_EVENT), async { Some(9) }).await);
        assert_eq!(asked.elapsed(), Duration::ZERO);
    }
}
