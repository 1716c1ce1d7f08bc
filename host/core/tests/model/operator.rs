//! The operator's loop, one randomly chosen step at a time.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use topickeeper_core::effects::{Retry, TopicReader};
use topickeeper_core::index::{Index, Object, Outcome, SharedIndex, TenantQuota, reconcile};
use topickeeper_core::modules::ModuleSpec;
use topickeeper_core::object::{Key, Kind, ObjectKey};
use topickeeper_core::store::{Health, Watch};
use topickeeper_core::tenancy::scope::{Scope, ScopeSettings};
use topickeeper_core::topic::Options;

use crate::cluster::Event;
use crate::effects::Simulated;
use crate::support::{Scripted, loaded};
use crate::users::{CLUSTER, HOME, NAMESPACES};
use crate::world::World;

pub struct Operator {
    world: Rc<RefCell<World>>,
    index: SharedIndex,
    queue: BTreeSet<ObjectKey>,
    running: BTreeMap<ObjectKey, LocalBoxFuture<'static, Option<Outcome>>>,
    backing_off: BTreeSet<ObjectKey>,
    timers: BTreeMap<ObjectKey, Timestamp>,
}

enum Step {
    List(Watch),
    Deliver(Watch),
    Load(ModuleSpec),
    Begin(ObjectKey),
    Advance(ObjectKey),
}

impl Operator {
    /// Starting a second one is `kill -9` for the first, whose reconciles stop where they are.
    pub fn start(world: &Rc<RefCell<World>>) -> Self {
        let watch = if world.borrow().watches_all {
            "*".into()
        } else {
            NAMESPACES.join(",")
        };
        let scope = Scope::new(&ScopeSettings {
            watch: Some(watch),
            operator_namespace: HOME.into(),
            cluster: Some(CLUSTER.into()),
            ..ScopeSettings::default()
        });
        let index = Index::new(scope.unwrap(), Options::default(), Arc::new(Scripted));
        world.borrow_mut().cluster.watches.clear();
        // No broker lags for as long as a restart takes.
        world.borrow_mut().cluster.stale.clear();
        world.borrow_mut().note("-- the operator starts".into());
        Self {
            world: Rc::clone(world),
            index: Arc::new(index.into()),
            queue: BTreeSet::new(),
            running: BTreeMap::new(),
            backing_off: BTreeSet::new(),
            timers: BTreeMap::new(),
        }
    }

    pub fn resync(&mut self) {
        self.world.borrow_mut().note("-- resync".into());
        self.list_usage(|_| true);
        self.index.lock().enqueue_all();
    }

    fn list_usage(&self, wanted: fn(&TenantQuota) -> bool) {
        let tenants = self.index.lock().tenant_quotas();
        for tenant in tenants.into_values().filter(wanted) {
            let effects = self.effects(Key::default());
            let mut list_usage = effects.list_usage(&tenant.listed, true).boxed_local();
            let answer = std::iter::repeat_with(|| (&mut list_usage).now_or_never())
                .flatten()
                .next();
            if let Some(Ok(list_usage)) = answer {
                self.index
                    .lock()
                    .usage_listed(&tenant.territory, &list_usage);
            }
        }
    }

    pub fn lose_a_watch(&mut self) {
        let mut world = self.world.borrow_mut();
        let watches = Watch::all(self.index.lock().scope());
        let watch = world.rng.choice(watches).unwrap();
        world.note(format!("-- {watch:?} fails"));
        world.cluster.watches.remove(&watch);
        self.index.lock().set_health(&watch, Health::Failed);
    }

    /// Runs until only timers and lasting failures are left.
    pub fn run_until_idle(&mut self) {
        // Each round outlasts the time for which the core distrusts a broker, and two every poll.
        for _ in 0..4 {
            self.world.borrow_mut().cluster.now += Duration::from_secs(170);
            self.queue.append(&mut self.backing_off);
            self.list_usage(|tenant| tenant.is_full);
            self.run_without_waiting();
        }
    }

    pub fn run_without_waiting(&mut self) {
        let busy = (0..50_000).all(|_| self.step());
        assert!(!busy, "the operator never comes to rest");
    }

    /// False when there is nothing to do.
    pub fn step(&mut self) -> bool {
        self.queue.extend(self.index.lock().take_enqueued());
        let now = self.world.borrow().cluster.now;
        self.queue.extend(
            self.timers
                .extract_if(.., |_, due| *due <= now)
                .map(|(key, _)| key),
        );
        let steps = self.possible_steps();
        let Some(step) = self.world.borrow_mut().rng.choice(steps) else {
            return false;
        };
        match step {
            Step::List(watch) => self.list(&watch),
            Step::Deliver(watch) => self.deliver(&watch),
            Step::Load(spec) => {
                let checked = loaded().checked(&spec.settings);
                self.index.lock().module_loaded(&spec, checked);
            }
            Step::Begin(key) => {
                self.queue.remove(&key);
                let (index, effects) = (Arc::clone(&self.index), self.effects(key.key.clone()));
                let own = key.clone();
                let run = async move {
                    let known = index
                        .lock()
                        .topics()
                        .get(&own.key)
                        .filter(|_| own.kind == Kind::Topic)
                        .cloned();
                    effects.witness.borrow_mut().resource = known;
                    reconcile(&index, &effects, Some(&effects), &own).await
                };
                self.running.insert(key, run.boxed_local());
            }
            Step::Advance(key) => self.advance(key, now),
        }
        true
    }

    fn effects(&self, key: Key) -> Simulated {
        Simulated {
            world: Rc::clone(&self.world),
            key,
            witness: RefCell::default(),
        }
    }

    fn possible_steps(&self) -> Vec<Step> {
        let (world, index) = (self.world.borrow(), self.index.lock());
        let watches = index.watches().all().cloned();
        let mut steps = watches
            .filter_map(|watch| match world.cluster.watches.get(&watch) {
                None => Some(Step::List(watch)),
                Some(events) => (!events.is_empty()).then_some(Step::Deliver(watch)),
            })
            .collect::<Vec<_>>();
        let modules = index.tenancy().wanted_modules().keys().cloned();
        steps.extend(
            modules
                .filter(|spec| !index.tenancy().has_module(spec))
                .map(Step::Load),
        );
        let idle = self
            .queue
            .iter()
            .filter(|key| !self.running.contains_key(key));
        steps.extend(idle.cloned().map(Step::Begin));
        steps.extend(self.running.keys().cloned().map(Step::Advance));
        steps
    }

    fn list(&self, watch: &Watch) {
        let has_trash = self.world.borrow().has_trash;
        let cluster = &mut self.world.borrow_mut().cluster;
        cluster.watches.insert(watch.clone(), VecDeque::new());
        let objects: Vec<Object> = match watch.kind {
            Kind::DeletedTopic if !has_trash => return self.index.lock().absent(watch),
            Kind::DeletedTopic => cluster.trash.values().cloned().map(Object::from).collect(),
            Kind::Tenant | Kind::User | Kind::Grant => Vec::new(),
            Kind::Topic => cluster.topics.values().cloned().map(Object::from).collect(),
            Kind::Policy => cluster
                .policies
                .values()
                .cloned()
                .map(Object::from)
                .collect(),
        };
        let carried = objects
            .into_iter()
            .filter(|o| watch.covers(&o.metadata().namespace));
        self.index.lock().listed(watch, carried.collect());
    }

    fn deliver(&self, watch: &Watch) {
        let cluster = &mut self.world.borrow_mut().cluster;
        match cluster
            .watches
            .get_mut(watch)
            .and_then(VecDeque::pop_front)
            .unwrap()
        {
            Event::Seen(object) => self.index.lock().seen(object),
            Event::Deleted(object) => self.index.lock().deleted(object, cluster.now),
        }
    }

    fn advance(&mut self, key: ObjectKey, now: Timestamp) {
        let Some(ended) = self.running.get_mut(&key).unwrap().now_or_never() else {
            return;
        };
        self.running.remove(&key);
        self.timers.remove(&key);
        self.backing_off.remove(&key);
        match ended.map_or(Retry::No, |outcome| outcome.retry()) {
            Retry::No => {}
            Retry::Backoff => self.backing_off.extend([key]),
            Retry::After(wait) => {
                self.timers
                    .extend([(key, now + wait + Duration::from_secs(1))]);
            }
        }
    }
}
