//! What a review needs to know of the other resources: an index, kept current by watches.

use std::sync::Arc;

use anyhow::ensure;
use parking_lot::Mutex;
use tokio::sync::watch::Sender;
use topickeeper_core::index::{Index, Object};
use topickeeper_core::kafka::fold;
use topickeeper_core::modules::PolicyModule;
use topickeeper_core::object::{Key, Kind};
use topickeeper_core::store::Health;
use topickeeper_core::topic::{Options, Topic};
use topickeeper_inspect::Operator;
use topickeeper_kube::Discovery;
use topickeeper_kube::watch::{self, Sink};

const MOST_RIVALS: usize = 8;

/// Nothing is reconciled in this index. A review copies what concerns it into a dry run.
#[derive(Clone)]
pub(super) struct Cache(Sender<Mutex<Index>>);

impl Sink for Cache {
    fn read<T>(&self, work: impl FnOnce(&Index) -> T) -> T {
        work(&self.0.borrow().lock())
    }

    fn update(&self, _: Kind, change: impl FnOnce(&mut Index)) {
        self.0.send_modify(|index| change(index.get_mut()));
    }

    fn notice(&self, _: &Object) {}
}

impl Cache {
    pub(super) fn follow(operator: &Operator, standard: Arc<dyn PolicyModule>) -> Self {
        // Without finalizers, the index would keep each deleted resource for a reconcile.
        let options = Options {
            finalizers: true,
            ..operator.settings.options()
        };
        let index = Index::new(operator.scope.clone(), options, standard);
        let watches = index.watches().all().filter(|w| w.kind != Kind::Tenant);
        let watches: Vec<_> = watches.cloned().collect();
        let cache = Self(Sender::new(Mutex::new(index)));
        let discovery = Arc::new(Discovery::new(operator.client.clone()));
        for watch in watches {
            let (client, discovery, cache) =
                (operator.client.clone(), discovery.clone(), cache.clone());
            tokio::spawn(async move { watch::follow(&client, &discovery, watch, &cache).await });
        }
        if operator.scope.users {
            let discovery = discovery.clone();
            tokio::spawn(async move { discovery.follow(Kind::User, || {}).await });
        }
        tokio::spawn(async move { discovery.follow(Kind::Topic, || {}).await });
        cache
    }

    /// Waits until the watches that a review in `namespace` rests on have been tried.
    pub(super) async fn require(&self, namespace: &str) -> anyhow::Result<()> {
        let health = |index: &Mutex<Index>| {
            let index = index.lock();
            let (scope, watches) = (index.scope(), index.watches());
            let mut health = vec![watches.health(Kind::Policy, &scope.operator_namespace)];
            // A refusal is checked against the trash as it is, so a failed watch of it does no harm.
            health.extend((watches.trash() == Health::Untried).then_some(Health::Untried));
            if scope.watches(namespace) {
                health.extend(
                    [Kind::Topic, Kind::Policy].map(|kind| watches.health(kind, namespace)),
                );
            }
            health
        };
        let mut index = self.0.subscribe();
        let index = index
            .wait_for(|index| !health(index).contains(&Health::Untried))
            .await?;
        ensure!(
            health(&index).into_iter().all(Health::is_usable),
            "the resources or policies of {namespace} cannot be watched"
        );
        Ok(())
    }

    /// The other resources that have a name or have written it, those that have it first.
    pub(super) fn rivals(&self, name: &str, of: &Key) -> Vec<Topic> {
        let (shared, folded) = (self.0.borrow(), fold(name));
        let index = shared.lock();
        let pinned = index
            .topics()
            .claimants(name)
            .filter(|topic| topic.pin().is_some());
        // The index claims these names only once modules have run.
        let mut asking: Vec<_> = index
            .topics()
            .iter()
            .filter(|topic| {
                topic.pin().is_none()
                    && topic
                        .written_name()
                        .is_some_and(|name| fold(name) == folded)
            })
            .collect();
        asking.sort_by_key(|topic| topic.metadata.creation_timestamp);
        let rivals = pinned.chain(asking).filter(|topic| topic.key() != *of);
        rivals
            .take(MOST_RIVALS)
            .map(|topic| Topic::clone(topic))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use topickeeper_core::modules::STANDARD;
    use topickeeper_core::store::Watch;
    use topickeeper_settings::OperatorSettings;

    use super::*;

    #[test]
    fn rivals_are_those_that_hold_a_name_and_then_those_that_wrote_it() {
        let mut settings = OperatorSettings::default();
        settings.selection.watch = Some("*".into());
        let scope = settings.selection.scope("ops").unwrap();
        let sandbox = topickeeper_sandbox::Sandbox::new(None).unwrap();
        let standard = sandbox.builtin_policy(STANDARD).unwrap();
        let mut index = Index::new(scope.clone(), settings.options(), standard);
        let pin = json!({"topicName": "t.1", "topicId": "id"});
        let topics = [
            ("asks", "t_1", json!({})),
            ("holds", "t.1", pin),
            ("other", "t.2", json!({})),
            ("own", "t.1", json!({})),
        ];
        let topics = topics.map(|(name, written, status)| {
            let object = json!({"metadata": {"namespace": "a", "name": name}, "spec": {"topicName": written}, "status": status});
            Object::from_json(Kind::Topic, &object).unwrap()
        });
        index.listed(&Watch::of(&scope, Kind::Topic, "a"), topics.into());
        let rivals = Cache(Sender::new(Mutex::new(index))).rivals("t.1", &Key::new("a", "own"));
        let names: Vec<_> = rivals.iter().map(|topic| &topic.metadata.name).collect();
        assert_eq!(names, ["holds", "asks"]);
    }
}
