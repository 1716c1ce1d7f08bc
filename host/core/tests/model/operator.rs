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
use crate::support::{Scripted, loaded};
use crate::users::{CLUSTER, HOME, NAMESPACES};
use crate::world::{Door, World};

pub struct Operator {
    world: Rc<RefCell<World>>,
    index: SharedIndex,
    queue: BTreeSet<ObjectKey>,
    passes: BTreeMap<ObjectKey, LocalBoxFuture<'static, Option<Outcome>>>,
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
    /// Starting a second one is `kill -9` for the first, whose passes stop where they are.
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
        world.borrow_mut().note("-- the operator starts".into());
        Self {
            world: Rc::clone(world),
            index: Arc::new(index.into()),
            queue: BTreeSet::new(),
            passes: BTreeMap::new(),
            backing_off: BTreeSet::new(),
            timers: BTreeMap::new(),
        }
    }

    pub fn resync(&mut self) {
        self.world.borrow_mut().note("-- resync".into());
        self.survey(|_| true);
        self.index.lock().enqueue_all();
    }

    fn survey(&self, wanted: fn(&TenantQuota) -> bool) {
        let tenants = self.index.lock().tenant_quotas();
        for (prefix, tenant) in tenants.into_iter().filter(|(_, tenant)| wanted(tenant)) {
            let door = self.door(Key::default());
            let mut survey = door.list_usage(&prefix, true).boxed_local();
            let answer = std::iter::repeat_with(|| (&mut survey).now_or_never())
                .flatten()
                .next();
            if let Some(Ok(survey)) = answer {
                self.index.lock().usage_listed(&tenant.territory, &survey);
            }
        }
    }

    pub fn lose_a_watch(&mut self) {
        let mut world = self.world.borrow_mut();
        let feeds = Watch::all(self.index.lock().scope());
        let feed = world.rng.choice(feeds).unwrap();
        world.note(format!("-- {feed:?} fails"));
        world.cluster.watches.remove(&feed);
        self.index.lock().set_health(&feed, Health::Failed);
    }

    /// Runs until only timers and lasting failures are left.
    pub fn run_until_idle(&mut self) {
        // Each round outlasts the time for which the core distrusts Kafka's metadata.
        for _ in 0..3 {
            self.world.borrow_mut().cluster.now += Duration::from_secs(20);
            self.queue.append(&mut self.backing_off);
            self.survey(|tenant| tenant.is_full);
            let busy = (0..50_000).all(|_| self.step());
            assert!(!busy, "the operator never comes to rest");
        }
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
            Step::List(feed) => self.list(&feed),
            Step::Deliver(feed) => self.deliver(&feed),
            Step::Load(spec) => {
                let checked = loaded().checked(&spec.settings);
                self.index.lock().module_loaded(&spec, checked);
            }
            Step::Begin(key) => {
                self.queue.remove(&key);
                let (index, door) = (Arc::clone(&self.index), self.door(key.key.clone()));
                let own = key.clone();
                let pass = async move { reconcile(&index, &door, Some(&door), &own).await };
                self.passes.insert(key, pass.boxed_local());
            }
            Step::Advance(key) => self.advance(key, now),
        }
        true
    }

    fn door(&self, key: Key) -> Door {
        Door {
            world: Rc::clone(&self.world),
            key,
            witness: RefCell::default(),
        }
    }

    fn possible_steps(&self) -> Vec<Step> {
        let (world, index) = (self.world.borrow(), self.index.lock());
        let feeds = index.watches().all().cloned();
        let mut steps =
            Vec::from_iter(
                feeds.filter_map(|feed| match world.cluster.watches.get(&feed) {
                    None => Some(Step::List(feed)),
                    Some(events) => (!events.is_empty()).then_some(Step::Deliver(feed)),
                }),
            );
        let modules = index.tenancy().wanted_modules().keys().cloned();
        steps.extend(
            modules
                .filter(|spec| !index.tenancy().has_module(spec))
                .map(Step::Load),
        );
        let idle = self
            .queue
            .iter()
            .filter(|key| !self.passes.contains_key(key));
        steps.extend(idle.cloned().map(Step::Begin));
        steps.extend(self.passes.keys().cloned().map(Step::Advance));
        steps
    }

    fn list(&self, feed: &Watch) {
        let cluster = &mut self.world.borrow_mut().cluster;
        cluster.watches.insert(feed.clone(), VecDeque::new());
        let objects: Vec<Object> = match feed.kind {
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
            .filter(|o| feed.covers(&o.metadata().namespace));
        self.index.lock().listed(feed, carried.collect());
    }

    fn deliver(&self, feed: &Watch) {
        let cluster = &mut self.world.borrow_mut().cluster;
        match cluster
            .watches
            .get_mut(feed)
            .and_then(VecDeque::pop_front)
            .unwrap()
        {
            Event::Seen(object) => self.index.lock().seen(object),
            Event::Deleted(object) => self.index.lock().deleted(object, cluster.now),
        }
    }

    fn advance(&mut self, key: ObjectKey, now: Timestamp) {
        let Some(ended) = self.passes.get_mut(&key).unwrap().now_or_never() else {
            return;
        };
        self.passes.remove(&key);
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
