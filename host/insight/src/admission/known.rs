//! What a review needs to know of the other resources, kept current by watches.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;
use kube::runtime::watcher::{self, Event, watcher};
use serde_json::Value;
use tokio::sync::watch;
use topickeeper_core::kafka::fold;
use topickeeper_core::object::{Key, Kind};
use topickeeper_core::store::Watch;
use topickeeper_core::tenancy::Policy;
use topickeeper_core::tenancy::scope::{Scope, Selection};
use topickeeper_core::topic::Topic;
use topickeeper_operator::api::{Collection, discover, read_topic};
use topickeeper_operator::kube_access::{explain, status_code};

use crate::json::text;
use crate::operator::Operator;
use crate::resources::can_do_without_policies;

const RETRY: Duration = Duration::from_secs(5);
const MOST_RIVALS: usize = 8;

/// Only resources that are ours.
#[derive(Default)]
pub(super) struct Known {
    /// Whether each feed's last listing succeeded. Absent before the first has ended.
    feeds: BTreeMap<Watch, bool>,
    pub policies: BTreeMap<Key, Policy>,
    /// Each KafkaTopic's folded Kafka name, where that needs no module to tell.
    names: BTreeMap<Key, Option<String>>,
    claimants: HashMap<String, BTreeMap<Key, Topic>>,
}

/// The watches that a review in `namespace` rests on.
pub(super) fn feeds_for(scope: &Scope, namespace: &str) -> Vec<Watch> {
    let relevant = |feed: &Watch| {
        let own = feed.kind == Kind::Policy && feed.covers(&scope.operator_namespace);
        own || feed.covers(namespace)
    };
    Watch::all(scope).into_iter().filter(relevant).collect()
}

pub(super) fn our_policy(scope: &Scope, object: &Value) -> Option<Policy> {
    let policy = Policy::from_json(object).ok()?;
    (scope.select_policy(&policy.metadata, policy.spec.namespaces.is_some()) == Selection::Ours)
        .then_some(policy)
}

pub(super) fn our_topic(scope: &Scope, object: Value) -> Option<Topic> {
    let topic = read_topic(object).ok()?;
    (scope.select_topic(&topic.metadata) == Selection::Ours).then_some(topic)
}

fn key_of(object: &Value) -> Key {
    Key::new(
        text(&object["metadata"]["namespace"]),
        text(&object["metadata"]["name"]),
    )
}

impl Known {
    pub(super) fn follow(operator: &Arc<Operator>) -> watch::Receiver<Self> {
        let (known, receiver) = watch::channel(Self::default());
        for feed in Watch::all(&operator.scope) {
            tokio::spawn(follow(operator.clone(), feed, known.clone()));
        }
        receiver
    }

    pub(super) fn has_tried(&self, feeds: &[Watch]) -> bool {
        feeds.iter().all(|feed| self.feeds.contains_key(feed))
    }

    pub(super) fn has_listed(&self, feeds: &[Watch]) -> bool {
        feeds.iter().all(|feed| self.feeds.get(feed) == Some(&true))
    }

    /// The namespaces that hold a resource, found without a walk over the topics.
    pub(super) fn namespaces(&self) -> BTreeSet<String> {
        let mut namespaces =
            BTreeSet::from_iter(self.policies.keys().map(|key| key.namespace.clone()));
        let mut from = Key::default();
        while let Some((key, _)) = self.names.range(&from..).next() {
            namespaces.insert(key.namespace.clone());
            from = Key::new(&format!("{}\0", key.namespace), "");
        }
        namespaces
    }

    /// The other resources that have or ask for a name, those that have it first.
    pub(super) fn rivals(&self, name: &str, of: &Key) -> Vec<Topic> {
        let claimants = self.claimants.get(&fold(name)).into_iter().flatten();
        let mut rivals = Vec::from_iter(
            claimants
                .filter(|(key, _)| *key != of)
                .map(|(_, topic)| topic),
        );
        rivals.sort_by_key(|topic| (topic.pin().is_none(), topic.metadata.creation_timestamp));
        rivals.into_iter().take(MOST_RIVALS).cloned().collect()
    }

    fn forget(&mut self, kind: Kind, key: &Key) {
        if kind == Kind::Policy {
            self.policies.remove(key);
        } else if let Some(name) = self.names.remove(key).flatten()
            && let Some(claimants) = self.claimants.get_mut(&name)
        {
            claimants.remove(key);
            if claimants.is_empty() {
                self.claimants.remove(&name);
            }
        }
    }

    fn store(&mut self, scope: &Scope, kind: Kind, object: Value) {
        let key = key_of(&object);
        self.forget(kind, &key);
        if kind == Kind::Policy {
            self.policies
                .extend(our_policy(scope, &object).map(|policy| (key, policy)));
        } else if let Some(topic) = our_topic(scope, object) {
            let name = topic
                .pin()
                .map(|pin| pin.name)
                .or(topic.written_name())
                .map(fold);
            self.names.insert(key.clone(), name.clone());
            if let Some(name) = name {
                self.claimants.entry(name).or_default().insert(key, topic);
            }
        }
    }

    /// Ends a listing, and forgets what it did not hold.
    fn listed(&mut self, feed: &Watch, keys: &BTreeSet<Key>) {
        let known = match feed.kind {
            Kind::Policy => Vec::from_iter(self.policies.keys()),
            Kind::Topic => Vec::from_iter(self.names.keys()),
        };
        let gone = Vec::from_iter(
            known
                .into_iter()
                .filter(|key| feed.covers(&key.namespace) && !keys.contains(key))
                .cloned(),
        );
        gone.iter().for_each(|key| self.forget(feed.kind, key));
        self.feeds.insert(feed.clone(), true);
    }
}

async fn follow(operator: Arc<Operator>, feed: Watch, known: watch::Sender<Known>) {
    let mut reported = None;
    loop {
        let (code, error) = watch_until_failure(&operator, &feed, &known).await;
        if code == Some(410) {
            continue;
        }
        if feed.kind == Kind::Policy && can_do_without_policies(&operator.scope, code) {
            known.send_modify(|known| known.listed(&feed, &BTreeSet::new()));
        } else {
            known.send_modify(|known| known.feeds.extend([(feed.clone(), false)]));
            if reported.replace(error.clone()).as_ref() != Some(&error) {
                tracing::warn!(
                    ?feed,
                    error,
                    "cannot watch; what depends on it is admitted unchecked"
                );
            }
        }
        tokio::time::sleep(RETRY).await;
    }
}

async fn watch_until_failure(
    operator: &Operator,
    feed: &Watch,
    known: &watch::Sender<Known>,
) -> (Option<u16>, String) {
    let collection = match feed.kind {
        Kind::Policy => Collection::POLICIES,
        Kind::Topic => match discover(&operator.client, Kind::Topic).await {
            Ok(Some(served)) => served.collection,
            Ok(None) => return (None, "KafkaTopics are not served".into()),
            Err(error) => return (None, explain(&error)),
        },
    };
    let api = collection.api(&operator.client, feed.namespace.as_deref());
    let (mut events, mut listing) = (
        watcher(api, watcher::Config::default()).boxed(),
        BTreeSet::new(),
    );
    let store = |object| known.send_modify(|known| known.store(&operator.scope, feed.kind, object));
    loop {
        match events.next().await {
            Some(Ok(Event::Init)) => listing.clear(),
            Some(Ok(Event::InitApply(object))) => {
                listing.insert(key_of(&object.json));
                store(object.json);
            }
            Some(Ok(Event::InitDone)) => {
                known.send_modify(|known| known.listed(feed, &std::mem::take(&mut listing)))
            }
            Some(Ok(Event::Apply(object))) => store(object.json),
            Some(Ok(Event::Delete(object))) => {
                known.send_modify(|known| known.forget(feed.kind, &key_of(&object.json)))
            }
            Some(Err(watcher::Error::InitialListFailed(error))) => {
                return (status_code(&error), explain(&error));
            }
            Some(Err(watcher::Error::WatchError(status))) if status.code == 410 => {
                return (Some(410), status.message);
            }
            Some(Err(error)) => return (None, error.to_string()),
            None => return (None, "the watch ended".into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use topickeeper_core::tenancy::scope::ScopeSettings;

    use super::*;

    #[test]
    fn names_and_namespaces_follow_edits_and_listings() {
        let settings = ScopeSettings {
            watch: Some("*".into()),
            operator_namespace: "ops".into(),
            ..ScopeSettings::default()
        };
        let (scope, mut known) = (Scope::new(&settings).unwrap(), Known::default());
        for (namespace, name, wish) in [
            ("a", "x", "old"),
            ("a", "x", "t.1"),
            ("a", "y", "t.2"),
            ("a-b", "x", "t_1"),
            ("b", "x", "t.1"),
        ] {
            known.store(&scope, Kind::Topic, json!({"metadata": {"namespace": namespace, "name": name}, "spec": {"topicName": wish}}));
        }
        assert_eq!(Vec::from_iter(known.namespaces()), ["a", "a-b", "b"]);
        known.listed(
            &Watch {
                kind: Kind::Topic,
                namespace: Some("b".into()),
            },
            &BTreeSet::new(),
        );
        let rivals = |name| {
            Vec::from_iter(
                known
                    .rivals(name, &Key::new("a-b", "x"))
                    .iter()
                    .map(|topic| topic.key().to_string()),
            )
        };
        assert_eq!(
            (rivals("t_1"), rivals("old")),
            (vec!["a/x".to_owned()], vec![])
        );
    }
}
