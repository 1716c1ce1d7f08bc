//! The one watch loop, from the API server into an index. Watches are not filtered by label, so
//! that a label that stops matching never looks like a deletion.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use futures::StreamExt;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::watcher::{self, Event, watcher};
use topickeeper_core::index::{Index, Object};
use topickeeper_core::object::{Kind, Problem};
use topickeeper_core::store::{Health, Watch};

use super::old_topics::{prepare_to_read, read_object};
use super::{Collection, Discovery, Stored};
use crate::{Client, explain, status_code};

const LONGEST_RETRY: Duration = Duration::from_secs(10);
/// For a kind that is done without, which is likely to stay so.
const LONGEST_RETRY_IF_WAIVED: Duration = Duration::from_secs(60);
/// How long a list may be silent before the other namespaces go on without it.
const PATIENCE: Duration = Duration::from_secs(30);

/// The owner of the index that a watch fills.
pub trait Sink {
    fn read<T>(&self, work: impl FnOnce(&Index) -> T) -> T;

    /// Makes a change that a watch of this kind has brought.
    fn update(&self, kind: Kind, change: impl FnOnce(&mut Index));

    /// Is shown each object that is listed, added or changed.
    fn notice(&self, object: &Object);
}

/// Keeps one watch going, and never ends. [`Discovery::follow`] must run for a kind whose version can move.
pub async fn follow(client: &Client, discovery: &Discovery, watch: Watch, sink: &impl Sink) {
    let mut served = discovery.subscribe(watch.kind);
    let mut follower = Follower {
        client,
        discovery,
        watch,
        sink,
        failure: None,
        was_forbidden: false,
        retries: retries(),
    };
    loop {
        let collection = *served.borrow_and_update();
        tokio::select! {
            _ = served.wait_for(|now| *now != collection) => {}
            () = follower.follow(collection) => {}
        }
        let watch = &follower.watch;
        if collection.is_some() && discovery.collection(watch.kind) != collection {
            sink.update(watch.kind, |index| index.set_health(watch, Health::Failed));
        }
    }
}

fn retries() -> ExponentialBackoff {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(250))
        .with_max_delay(LONGEST_RETRY_IF_WAIVED)
        .without_max_times()
        .build()
}

struct Follower<'a, S> {
    client: &'a Client,
    discovery: &'a Discovery,
    watch: Watch,
    sink: &'a S,
    /// What was last reported, so that a failure that lasts is logged once.
    failure: Option<String>,
    /// A kind that cannot be done without has had a 403 since it was last listed.
    was_forbidden: bool,
    retries: ExponentialBackoff,
}

impl<S: Sink> Follower<'_, S> {
    /// Lists and watches until something fails. The next call lists again, because a watch that
    /// resumes gives no sign of having caught up, and nothing may be decided on a stale view.
    async fn follow(&mut self, collection: Option<Collection>) {
        let Some(collection) = collection else {
            return std::future::pending().await;
        };
        prepare_to_read(collection.version).await;
        let mut rights_returned = self.discovery.rights_returned.subscribe();
        let api = collection.api(self.client, self.watch.namespace.as_deref());
        let mut events = watcher(api, watcher::Config::default()).boxed();
        let (kind, sink, mut listing) = (self.watch.kind, self.sink, Some(Vec::new()));
        let (code, error) = loop {
            let patience = listing.as_ref().map_or(Duration::MAX, |_| PATIENCE);
            let event = match tokio::time::timeout(patience, events.next()).await {
                Ok(Some(Ok(event))) => event,
                Ok(Some(Err(error))) => break describe(&error),
                Ok(None) | Err(_) => break (None, "the API server did not answer".into()),
            };
            match event {
                Event::Init => listing = Some(Vec::new()),
                Event::InitApply(object) => {
                    let object = read(kind, object).inspect(|object| sink.notice(object));
                    let shared = object.map(|object| sink.read(|index| index.share(object)));
                    listing.get_or_insert_default().extend(shared);
                }
                Event::InitDone => {
                    let all = listing.take().unwrap_or_default();
                    if std::mem::take(&mut self.was_forbidden) {
                        sink.update(kind, Index::doubt_waived);
                        self.discovery.rights_returned.send_replace(());
                    }
                    sink.update(kind, |index| index.listed(&self.watch, all));
                    if self.failure.take().is_some() {
                        let plural = kind.plural();
                        tracing::info!(namespace = self.namespace(), "watching {plural} again");
                    }
                }
                Event::Apply(object) => {
                    self.retries = retries();
                    if let Some(object) = read(kind, object) {
                        sink.notice(&object);
                        sink.update(kind, |index| index.seen(object));
                    }
                }
                Event::Delete(object) => {
                    if let Some(object) = read(kind, object) {
                        sink.update(kind, |index| index.deleted(object, Timestamp::now()));
                    }
                }
            }
        };
        let is_waived = self.failed(code, error).await;
        let wait = self.retries.next().unwrap_or(LONGEST_RETRY_IF_WAIVED);
        if is_waived {
            let _ = tokio::time::timeout(wait, rights_returned.changed()).await;
        } else {
            tokio::time::sleep(wait.min(LONGEST_RETRY)).await;
        }
    }

    fn namespace(&self) -> &str {
        self.watch.namespace.as_deref().unwrap_or("*")
    }

    /// True when the operator goes on without the kind.
    async fn failed(&mut self, code: Option<u16>, error: String) -> bool {
        let (watch, kind) = (&self.watch, self.watch.kind);
        let is_waived = matches!(code, Some(403 | 404))
            && self.sink.read(|index| watch.is_optional(index.scope()));
        self.sink.update(kind, |index| match code {
            Some(404) if is_waived => index.absent(watch),
            _ if is_waived => index.set_health(watch, Health::Waived),
            // An outage does not make it likelier that the kind has come.
            _ if index.watches().is_waived(watch) => {}
            _ => index.set_health(watch, Health::Failed),
        });
        // An expired watch is routine.
        if code != Some(410) && self.failure.as_ref() != Some(&error) {
            let (namespace, plural) = (self.namespace(), kind.plural());
            if is_waived {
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
        if code == Some(404) && !is_waived {
            let _ = self.discovery.ask(kind).await;
        }
        self.was_forbidden |= code == Some(403) && !is_waived;
        is_waived
    }
}

fn read(kind: Kind, object: Stored) -> Option<Object> {
    let (namespace, name) = (object.namespace(), object.name_any());
    let report =
        |problem: &Problem| tracing::warn!(namespace, name, ?problem, "cannot read a resource");
    read_object(kind, object.json).inspect_err(report).ok()
}

pub(crate) fn describe(error: &watcher::Error) -> (Option<u16>, String) {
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
