//! One watch for each feed, into the ledger. They are not filtered by label, so that a label that
//! stops matching never looks like a deletion.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::watcher::{self, Event, watcher};
use serde_json::Value;
use topickeeper_core::ledger::{Feed, Kind, Ledger};
use topickeeper_core::policy::Policy;
use topickeeper_core::resource::{Problem, Topic};

use super::Operator;
use crate::api::{Collection, Stored, prepare_to_read, read_topic};
use crate::kube_access::{explain, status_code};

const FIRST_RETRY: Duration = Duration::from_millis(250);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// How long a list may be silent before the other namespaces go on without it.
const PATIENCE: Duration = Duration::from_secs(30);

/// A kind of resource, as the ledger takes it.
trait Watched: Sized {
    fn read(object: Value) -> Result<Self, Problem>;
    /// The ledger's copy where that is the same, so that listing anew does not double the memory.
    fn shared(self, _: &Ledger) -> Self {
        self
    }
    fn seen(self, ledger: &mut Ledger);
    fn deleted(self, ledger: &mut Ledger);
    fn listed(all: Vec<Self>, feed: &Feed, ledger: &mut Ledger);
}

impl Watched for Arc<Topic> {
    fn read(object: Value) -> Result<Self, Problem> {
        read_topic(object).map(Arc::new)
    }

    fn shared(self, ledger: &Ledger) -> Self {
        let known = ledger.topic(&self.key()).filter(|known| **known == self);
        known.cloned().unwrap_or(self)
    }

    fn seen(self, ledger: &mut Ledger) {
        ledger.topic_seen(self);
    }

    fn deleted(self, ledger: &mut Ledger) {
        ledger.topic_deleted(Arc::unwrap_or_clone(self), Timestamp::now());
    }

    fn listed(all: Vec<Self>, feed: &Feed, ledger: &mut Ledger) {
        ledger.topics_listed(feed, all);
    }
}

impl Watched for Policy {
    fn read(object: Value) -> Result<Self, Problem> {
        Self::from_json(&object)
    }

    fn seen(self, ledger: &mut Ledger) {
        let key = self.key();
        let was_unlabelled = ledger.unlabelled_policies().any(|known| *known == key);
        ledger.policy_seen(self);
        if !was_unlabelled && ledger.unlabelled_policies().any(|known| *known == key) {
            super::resync::warn_of_unlabelled_policy(ledger, &key);
        }
    }

    fn deleted(self, ledger: &mut Ledger) {
        ledger.policy_deleted(&self.key());
    }

    fn listed(all: Vec<Self>, feed: &Feed, ledger: &mut Ledger) {
        ledger.policies_listed(feed, all);
    }
}

struct Watch {
    operator: Arc<Operator>,
    feed: Feed,
    /// What was last reported, so that a failure that lasts is logged once.
    failure: Option<String>,
    retry: Duration,
    /// No event since the last list was unreadable, so the ledger has every edit up to the last.
    is_whole: bool,
}

pub(super) async fn run(operator: Arc<Operator>, feed: Feed) {
    let mut served = operator.discovery.subscribe();
    let mut watch = Watch {
        operator,
        feed,
        failure: None,
        retry: FIRST_RETRY,
        is_whole: true,
    };
    loop {
        if watch.feed.kind == Kind::Policies {
            watch.follow::<Policy>(Collection::POLICIES).await;
            continue;
        }
        let topics = served.borrow_and_update().map(|served| served.topics);
        let moved = served.wait_for(|now| now.map(|now| now.topics) != topics);
        tokio::select! {
            _ = moved => {}
            () = watch.follow_if_served(topics) => {}
        }
        if topics.is_some() && watch.operator.discovery.current().map(|now| now.topics) != topics {
            watch.update(|feed, ledger| ledger.feed_failed(feed));
        }
    }
}

impl Watch {
    async fn follow_if_served(&mut self, topics: Option<Collection>) {
        match topics {
            Some(topics) => {
                prepare_to_read(topics.version).await;
                self.follow::<Arc<Topic>>(topics).await;
            }
            None => std::future::pending().await,
        }
    }

    /// Lists and watches until something fails. The next call lists again, because a watch that
    /// resumes gives no sign of having caught up, and nothing may be decided on a stale view.
    async fn follow<T: Watched>(&mut self, collection: Collection) {
        let api = collection.api(&self.operator.client, self.feed.namespace.as_deref());
        let mut events = watcher(api, watcher::Config::default()).boxed();
        let mut listing = Some(Vec::new());
        let error = loop {
            let patience = if listing.is_some() {
                PATIENCE
            } else {
                Duration::MAX
            };
            let event = match tokio::time::timeout(patience, events.next()).await {
                Ok(Some(Ok(event))) => event,
                Ok(Some(Err(error))) => break describe(&error),
                Ok(None) | Err(_) => break (None, "the API server did not answer".into()),
            };
            match event {
                Event::Init => listing = Some(Vec::new()),
                Event::InitApply(object) => {
                    let shared = |resource: T| resource.shared(&self.operator.ledger.lock());
                    (listing.get_or_insert_default()).extend(read(object).map(shared));
                }
                Event::InitDone => {
                    let all = listing.take().unwrap_or_default();
                    self.update(|feed, ledger| T::listed(all, feed, ledger));
                    self.is_whole = true;
                    self.recovered(collection);
                }
                Event::Apply(object) => self.take(object, T::seen),
                Event::Delete(object) => self.take(object, T::deleted),
            }
        };
        self.failed(collection, error).await;
    }

    fn take<T: Watched>(&mut self, object: Stored, store: fn(T, &mut Ledger)) {
        self.retry = FIRST_RETRY;
        let version = object.resource_version().unwrap_or_default();
        match read(object) {
            Some(resource) => self.update(|_, ledger| store(resource, ledger)),
            None => self.is_whole = false,
        }
        if self.is_whole {
            (self.operator.watch_progress).delivered(&self.feed, &version);
        }
    }

    fn update(&self, change: impl FnOnce(&Feed, &mut Ledger)) {
        let starts = self.operator.update(|ledger| {
            let had_started = ledger.has_started();
            change(&self.feed, ledger);
            !had_started && ledger.has_started()
        });
        // Policies get no status until every feed has reported, and topics may be the last.
        if starts || self.feed.kind == Kind::Policies {
            self.operator.policies_changed.notify_one();
            self.operator.statuses_stale.notify_one();
        }
    }

    fn namespace(&self) -> &str {
        self.feed.namespace.as_deref().unwrap_or("*")
    }

    fn recovered(&mut self, collection: Collection) {
        if self.failure.take().is_some() {
            tracing::info!(
                namespace = self.namespace(),
                "watching {} again",
                collection.plural()
            );
        }
    }

    async fn failed(&mut self, collection: Collection, (code, error): (Option<u16>, String)) {
        let is_policies = self.feed.kind == Kind::Policies;
        let refused = matches!(code, Some(403 | 404));
        let optional =
            is_policies && refused && self.operator.ledger.lock().scope().watches_only_home();
        self.update(|feed, ledger| {
            if !optional {
                return ledger.feed_failed(feed);
            }
            if code == Some(404) {
                ledger.policies_listed(feed, Vec::new());
            }
            ledger.feed_waived(feed);
        });
        // An expired watch is routine.
        if code != Some(410) && self.failure.as_ref() != Some(&error) {
            let (namespace, plural) = (self.namespace(), collection.plural());
            if optional {
                tracing::info!(namespace, cause = error, "going on without {plural}");
            } else {
                tracing::warn!(
                    namespace,
                    error,
                    "cannot watch {plural}; what depends on them waits"
                );
            }
            self.failure = Some(error);
        }
        if !is_policies && code == Some(404) {
            let _ = self.operator.discovery.ask().await;
        }
        tokio::time::sleep(self.retry).await;
        self.retry = (self.retry * 2).min(if optional {
            6 * LONGEST_RETRY
        } else {
            LONGEST_RETRY
        });
    }
}

fn read<T: Watched>(object: Stored) -> Option<T> {
    let (namespace, name) = (object.namespace(), object.name_any());
    let report =
        |problem: &Problem| tracing::warn!(namespace, name, ?problem, "cannot read a resource");
    T::read(object.json).inspect_err(report).ok()
}

fn describe(error: &watcher::Error) -> (Option<u16>, String) {
    use watcher::Error::{
        InitialListFailed, NoResourceVersion, WatchError, WatchFailed, WatchStartFailed,
    };
    match error {
        InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => {
            (status_code(error), explain(error))
        }
        WatchError(status) => (Some(status.code), status.message.clone()),
        NoResourceVersion => (None, error.to_string()),
    }
}
