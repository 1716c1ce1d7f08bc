//! The operator's loop, one randomly chosen step at a time.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use topickeeper_core::ledger::{Feed, Kind, Ledger, Metered};
use topickeeper_core::options::Options;
use topickeeper_core::policy::ModuleSpec;
use topickeeper_core::reconcile::{Effects, Report, Retry, SharedLedger, reconcile};
use topickeeper_core::resource::Key;
use topickeeper_core::scope::{Scope, ScopeSettings};

use crate::cluster::Event;
use crate::support::{Scripted, loaded};
use crate::users::{CLUSTER, HOME, NAMESPACES};
use crate::world::{Door, World};

pub struct Operator {
    world: Rc<RefCell<World>>,
    ledger: SharedLedger,
    queue: BTreeSet<Key>,
    passes: BTreeMap<Key, LocalBoxFuture<'static, Option<Report>>>,
    backing_off: BTreeSet<Key>,
    timers: BTreeMap<Key, Timestamp>,
}

enum Step {
    List(Feed),
    Deliver(Feed),
    Load(ModuleSpec),
    Begin(Key),
    Advance(Key),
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
        let ledger = Ledger::new(scope.unwrap(), Options::default(), Arc::new(Scripted));
        world.borrow_mut().cluster.watches.clear();
        world.borrow_mut().note("-- the operator starts".into());
        Self {
            world: Rc::clone(world),
            ledger: Arc::new(ledger.into()),
            queue: BTreeSet::new(),
            passes: BTreeMap::new(),
            backing_off: BTreeSet::new(),
            timers: BTreeMap::new(),
        }
    }

    pub fn resync(&mut self) {
        self.world.borrow_mut().note("-- resync".into());
        self.survey(|_| true);
        self.ledger.lock().wake_all();
    }

    fn survey(&self, wanted: fn(&Metered) -> bool) {
        let tenants = self.ledger.lock().metered();
        for (prefix, tenant) in tenants.into_iter().filter(|(_, tenant)| wanted(tenant)) {
            let door = self.door(Key::default());
            let mut survey = door.survey(&prefix, true).boxed_local();
            let answer = std::iter::repeat_with(|| (&mut survey).now_or_never())
                .flatten()
                .next();
            if let Some(Ok(survey)) = answer {
                self.ledger.lock().surveyed(&tenant.territory, &survey);
            }
        }
    }

    pub fn lose_a_watch(&mut self) {
        let mut world = self.world.borrow_mut();
        let feeds = self.ledger.lock().feeds();
        let feed = world.rng.choice(feeds).unwrap();
        world.note(format!("-- {feed:?} fails"));
        world.cluster.watches.remove(&feed);
        self.ledger.lock().feed_failed(&feed);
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
        self.queue.extend(self.ledger.lock().take_woken());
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
                self.ledger.lock().module_loaded(&spec, checked);
            }
            Step::Begin(key) => {
                self.queue.remove(&key);
                let (ledger, door) = (Arc::clone(&self.ledger), self.door(key.clone()));
                let pass = async move { reconcile(&ledger, &door, &door.key).await };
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
        let (world, ledger) = (self.world.borrow(), self.ledger.lock());
        let feeds = ledger.feeds().into_iter();
        let mut steps =
            Vec::from_iter(
                feeds.filter_map(|feed| match world.cluster.watches.get(&feed) {
                    None => Some(Step::List(feed)),
                    Some(events) => (!events.is_empty()).then_some(Step::Deliver(feed)),
                }),
            );
        let modules = ledger.wanted_modules().into_iter();
        steps.extend(
            modules
                .filter(|spec| !ledger.has_module(spec))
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

    fn list(&self, feed: &Feed) {
        let cluster = &mut self.world.borrow_mut().cluster;
        cluster.watches.insert(feed.clone(), VecDeque::new());
        fn within<T: Clone>(feed: &Feed, all: &BTreeMap<Key, T>) -> Vec<T> {
            let carried = all.iter().filter(|(key, _)| feed.carries(key));
            carried.map(|(_, object)| object.clone()).collect()
        }
        match feed.kind {
            Kind::Topics => self
                .ledger
                .lock()
                .topics_listed(feed, within(feed, &cluster.topics)),
            Kind::Policies => self
                .ledger
                .lock()
                .policies_listed(feed, within(feed, &cluster.policies)),
        }
    }

    fn deliver(&self, feed: &Feed) {
        let cluster = &mut self.world.borrow_mut().cluster;
        let mut ledger = self.ledger.lock();
        match cluster
            .watches
            .get_mut(feed)
            .and_then(VecDeque::pop_front)
            .unwrap()
        {
            Event::Topic(topic) => ledger.topic_seen(topic),
            Event::TopicDeleted(topic) => ledger.topic_deleted(topic, cluster.now),
            Event::Policy(policy) => ledger.policy_seen(*policy),
            Event::PolicyDeleted(key) => ledger.policy_deleted(&key),
        }
    }

    fn advance(&mut self, key: Key, now: Timestamp) {
        let Some(ended) = self.passes.get_mut(&key).unwrap().now_or_never() else {
            return;
        };
        self.passes.remove(&key);
        self.timers.remove(&key);
        self.backing_off.remove(&key);
        match ended.map_or(Retry::No, |report| report.retry) {
            Retry::No => {}
            Retry::Backoff => self.backing_off.extend([key]),
            Retry::After(wait) => {
                self.timers
                    .extend([(key, now + wait + Duration::from_secs(1))]);
            }
        }
    }
}
