//! The whole simulation, and a pass's view of it.

use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use topickeeper_core::kafka::{BrokerDefaults, KafkaError, KafkaErrorKind, LiveTopic};
use topickeeper_core::plan::Change;
use topickeeper_core::quota::{Survey, Usage};
use topickeeper_core::reconcile::{ApiError, Definition, Effects, Marks};
use topickeeper_core::replicas::TaskProgress;
use topickeeper_core::resource::{Key, NAME_ANNOTATION, Topic};
use topickeeper_core::status::Status;

use crate::cluster::{Cluster, error};
use crate::oracle::{self, Oracle, Witness};
use crate::support;
use crate::users::{self, Theme};

pub struct World {
    pub rng: fastrand::Rng,
    pub cluster: Cluster,
    pub oracle: Oracle,
    pub theme: Theme,
    /// Whether the operator watches `*`, or a list.
    pub watches_all: bool,
    /// While set, no request fails.
    pub calm: bool,
    /// Kafka was changed behind the operator's back.
    pub drifted: bool,
    pub writes: usize,
    pub history: Vec<String>,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let mut world = Self {
            rng: fastrand::Rng::with_seed(seed),
            cluster: Cluster::default(),
            oracle: Oracle::default(),
            watches_all: seed.is_multiple_of(2),
            theme: match seed % 5 {
                3 => Theme::Rivals,
                4 => Theme::Quotas,
                _ => Theme::Everything,
            },
            calm: false,
            drifted: false,
            writes: 0,
            history: Vec::new(),
        };
        users::set_up(&mut world);
        world
    }

    pub fn note(&mut self, line: String) {
        self.history.push(line);
    }

    fn fails(&mut self) -> bool {
        !self.calm && self.rng.usize(..25) == 0
    }
}

/// The world as one pass meets it.
pub struct Door {
    pub world: Rc<RefCell<World>>,
    pub key: Key,
    pub witness: RefCell<Witness>,
}

impl Door {
    /// A request: others may act before it arrives and before its answer does, and either may be lost.
    async fn request<T, E: Clone>(
        &self,
        lost: E,
        serve: impl FnOnce(&mut World) -> Result<T, E>,
    ) -> Result<T, E> {
        let_others_act().await;
        if self.world().fails() {
            return Err(lost);
        }
        let answer = serve(&mut self.world());
        let_others_act().await;
        if self.world().fails() {
            Err(lost)
        } else {
            answer
        }
    }

    async fn kafka<T>(
        &self,
        serve: impl FnOnce(&mut World) -> Result<T, KafkaError>,
    ) -> Result<T, KafkaError> {
        self.request(error(KafkaErrorKind::Unavailable, "timed out"), serve)
            .await
    }

    async fn api<T>(
        &self,
        serve: impl FnOnce(&mut World) -> Result<T, ApiError>,
    ) -> Result<T, ApiError> {
        self.request(ApiError::Failed("timed out".into()), serve)
            .await
    }

    fn world(&self) -> RefMut<'_, World> {
        self.world.borrow_mut()
    }

    fn stored(&self, world: &World, known: &Topic) -> Result<Topic, ApiError> {
        let stored = world.cluster.topics.get(&self.key);
        stored
            .filter(|t| t.metadata.uid == known.metadata.uid)
            .cloned()
            .ok_or(ApiError::Changed)
    }

    fn write(&self, world: &mut World, before: &Topic, after: Topic, what: String) -> Topic {
        world.note(format!("    {} writes {what}", self.key));
        oracle::check_api_write(before, &after);
        world.writes += 1;
        world.cluster.put(after)
    }
}

async fn let_others_act() {
    let mut yielded = false;
    let poll = move |_: &mut std::task::Context<'_>| match std::mem::replace(&mut yielded, true) {
        true => std::task::Poll::Ready(()),
        false => std::task::Poll::Pending,
    };
    std::future::poll_fn(poll).await;
}

impl Effects for Door {
    fn now(&self) -> Timestamp {
        self.world().cluster.now += SignedDuration::from_micros(1);
        self.world().cluster.now
    }

    async fn pause(&self, _: Duration) {
        let_others_act().await;
    }

    async fn run_modules<T>(&self, _: &str, work: impl FnOnce() -> T) -> T {
        let_others_act().await;
        let result = work();
        let_others_act().await;
        result
    }

    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError> {
        let serve = |world: &mut World| {
            oracle::check_reach(world, &self.key, name);
            let live = world.cluster.kafka.get(name).cloned();
            self.witness.borrow_mut().described.clone_from(&live);
            Ok(live)
        };
        self.kafka(serve).await
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        Ok(Arc::new(support::broker()))
    }

    async fn survey(&self, prefix: &str, _: bool) -> Result<Arc<Survey>, KafkaError> {
        let taken = self.now();
        let serve = |world: &mut World| {
            let under = world
                .cluster
                .kafka
                .iter()
                .filter(|(name, _)| name.starts_with(prefix));
            let topics = under
                .map(|(name, live)| (name.clone(), Usage::of_live(live)))
                .collect();
            Ok(Arc::new(Survey { taken, topics }))
        };
        self.kafka(serve).await
    }

    async fn apply(&self, change: &Change) -> Result<(), KafkaError> {
        let serve = |world: &mut World| {
            world.note(format!("    {} applies {change:?}", self.key));
            oracle::check_change(world, &self.key, &self.witness.borrow(), change);
            world.cluster.change_kafka(change)?;
            world.writes += 1;
            Ok(())
        };
        self.kafka(serve).await
    }

    async fn request_replicas(&self, _: &str, _: u32) -> Result<String, String> {
        unreachable!("the model has no Cruise Control")
    }

    async fn replicas_progress(&self, _: &str) -> Result<TaskProgress, String> {
        unreachable!("the model has no Cruise Control")
    }

    async fn read(&self, topic: &Topic) -> Result<Topic, ApiError> {
        let serve = |world: &mut World| {
            let stored = self.stored(world, topic)?;
            self.witness.borrow_mut().read = Some(stored.clone());
            Ok(stored)
        };
        self.api(serve).await
    }

    async fn definition(&self) -> Result<Definition, ApiError> {
        let serve = |world: &mut World| match world.cluster.crd_is_deleting {
            true => Ok(Definition::Withdrawn),
            false => Ok(Definition::Served),
        };
        self.api(serve).await
    }

    async fn write_marks(&self, topic: &Topic, marks: &Marks) -> Result<Topic, ApiError> {
        let serve = |world: &mut World| {
            let before = self.stored(world, topic)?;
            if before.metadata.resource_version != topic.metadata.resource_version {
                return Err(ApiError::Changed);
            }
            let mut after = before.clone();
            after.metadata.finalizers.clone_from(&marks.finalizers);
            let annotations = &mut after.metadata.annotations;
            annotations.remove(NAME_ANNOTATION);
            if let Some(name) = &marks.name_annotation {
                annotations.insert(NAME_ANNOTATION.into(), name.clone());
            }
            Ok(self.write(world, &before, after, format!("{marks:?}")))
        };
        self.api(serve).await
    }

    async fn write_status(&self, topic: &Topic, status: &Status) -> Result<Topic, ApiError> {
        let serve = |world: &mut World| {
            let before = self.stored(world, topic)?;
            if before.metadata.labels != topic.metadata.labels {
                return Err(ApiError::Changed);
            }
            let mut after = before.clone();
            after.status = status.clone();
            let shown = status
                .conditions
                .iter()
                .filter(|c| !["NotReady", "Stalled"].contains(&&*c.kind));
            let shown =
                shown.map(|c| format!("{}={} {} {:.70}", c.kind, c.status, c.reason, c.message));
            let what = format!("{:?} {:?}", after.pin(), Vec::from_iter(shown));
            Ok(self.write(world, &before, after, what))
        };
        self.api(serve).await
    }
}
