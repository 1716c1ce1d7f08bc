//! A cluster, a Kafka, and the operator between them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use futures::FutureExt;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};
use topickeeper_core::effects::Retry;
use topickeeper_core::index::{Index, Object, SharedIndex, reconcile_access};
use topickeeper_core::kafka::principal::{Principal, Principals};
use topickeeper_core::object::{Key, Kind, ObjectKey};
use topickeeper_core::store::Watch;
use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};
use topickeeper_core::topic::Options;
use topickeeper_core::user::Secret;

use crate::support::Scripted;

pub const HOME: &str = "home";
pub const TENANTS: [&str; 3] = ["a", "b", "c"];

pub struct State {
    pub seed: u64,
    pub random: fastrand::Rng,
    pub now: Timestamp,
    /// While set, writes fail before or after they happen, and brokers lag.
    pub is_troubled: bool,
    pub objects: BTreeMap<ObjectKey, Value>,
    pub secrets: BTreeMap<Key, Secret>,
    pub kafka: BTreeMap<String, Principal>,
    /// What a broker that lags shows.
    pub stale: BTreeMap<String, Principal>,
    /// The password that Kafka has for each principal.
    pub passwords: BTreeMap<String, String>,
    pub writes: usize,
    pub version: u64,
    pub story: Vec<String>,
}

pub struct World {
    pub state: RefCell<State>,
    pub index: SharedIndex,
    queue: RefCell<Vec<ObjectKey>>,
}

fn new_index() -> Index {
    let scope = Scope::new(&ScopeSettings {
        watch: Some(format!("{HOME},{}", TENANTS.join(","))),
        operator_namespace: HOME.into(),
        cluster: Some("main".into()),
        users: true,
        ..ScopeSettings::default()
    });
    Index::new(scope.unwrap(), Options::default(), Arc::new(Scripted))
}

impl State {
    pub fn next_version(&mut self) -> String {
        self.version += 1;
        self.version.to_string()
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = (&Key, &Value)> {
        let of_kind = self.objects.iter().filter(move |(key, _)| key.kind == kind);
        of_kind.map(|(key, object)| (&key.key, object))
    }

    pub fn fail(&self, what: &str) -> ! {
        panic!("seed {}: {what}\n{}", self.seed, self.story.join("\n"))
    }
}

impl World {
    pub fn new(seed: u64) -> Self {
        let world = Self {
            state: RefCell::new(State {
                seed,
                random: fastrand::Rng::with_seed(seed),
                now: Timestamp::UNIX_EPOCH,
                is_troubled: false,
                objects: BTreeMap::new(),
                secrets: BTreeMap::new(),
                kafka: BTreeMap::new(),
                stale: BTreeMap::new(),
                passwords: BTreeMap::new(),
                writes: 0,
                version: 0,
                story: Vec::new(),
            }),
            index: Arc::new(Mutex::new(new_index())),
            queue: RefCell::default(),
        };
        world.restart();
        world
    }

    pub fn restart(&self) {
        let (mut index, mut state) = (new_index(), self.state.borrow_mut());
        // No broker lags for as long as a restart takes.
        state.stale = state.kafka.clone();
        let mut watches = Vec::from_iter(Watch::all(index.scope()));
        state.random.shuffle(&mut watches);
        for watch in watches {
            let listed = state
                .all(watch.kind)
                .filter(|(key, _)| watch.covers(&key.namespace));
            let listed = listed.map(|(_, object)| Object::from_json(watch.kind, object).unwrap());
            index.listed(&watch, listed.collect());
        }
        index.principals_listed(&Principals {
            by_name: state.kafka.clone(),
            ..Principals::default()
        });
        *self.index.lock() = index;
        self.queue.borrow_mut().clear();
    }

    /// Changes an object as the API server would, and tells the watch.
    pub fn edit(&self, key: &ObjectKey, edit: impl FnOnce(&mut Value)) -> Value {
        let mut state = self.state.borrow_mut();
        let version = state.next_version();
        let mut object = state.objects.remove(key).unwrap_or_else(|| {
            let Key { namespace, name } = &key.key;
            json!({"metadata": {"namespace": namespace, "name": name, "uid": version}})
        });
        edit(&mut object);
        object["metadata"]["resourceVersion"] = json!(version);
        let metadata = &object["metadata"];
        let is_held = metadata["finalizers"]
            .as_array()
            .is_some_and(|f| !f.is_empty());
        let read = Object::from_json(key.kind, &object).unwrap();
        if metadata["deletionTimestamp"].is_null() || is_held {
            state.objects.insert(key.clone(), object.clone());
            self.index.lock().seen(read);
        } else {
            self.index.lock().deleted(read, state.now);
        }
        object
    }

    /// False when nothing was enqueued.
    fn reconcile_one(&self) -> bool {
        let key = {
            let (mut queue, mut state) = (self.queue.borrow_mut(), self.state.borrow_mut());
            queue.extend(self.index.lock().take_enqueued_access());
            if queue.is_empty() {
                return false;
            }
            let chosen = state.random.usize(..queue.len());
            let key = queue.remove(chosen);
            queue.retain(|other| *other != key);
            key
        };
        let outcome = reconcile_access(&self.index, self, Some(self), &key).now_or_never();
        if outcome
            .unwrap()
            .is_some_and(|outcome| outcome.retry() != Retry::No)
        {
            self.queue.borrow_mut().push(key);
        }
        true
    }

    pub fn work_a_little(&self) {
        self.state.borrow_mut().is_troubled = true;
        let turns = self.state.borrow_mut().random.usize(..8);
        (0..turns).for_each(|_| _ = self.reconcile_one());
    }

    /// With no resync, so that each change must have enqueued whom it concerns. A restart then
    /// finds nothing to write.
    pub fn come_to_rest(&self) {
        let drain = || {
            if !(0..1000).any(|_| !self.reconcile_one()) {
                self.state
                    .borrow()
                    .fail("the operator does not come to rest");
            }
        };
        self.state.borrow_mut().is_troubled = false;
        drain();
        crate::promise::check_at_rest(&self.state.borrow());
        self.state.borrow_mut().now += SignedDuration::from_mins(5);
        let writes = self.state.borrow().writes;
        self.state.borrow_mut().story.push("-- at rest".into());
        self.restart();
        drain();
        if self.state.borrow().writes != writes {
            self.state
                .borrow()
                .fail("a restart wrote to Kafka or to a Secret");
        }
    }
}
