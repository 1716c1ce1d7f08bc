//! The simulation, as one reconcile meets it.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use topickeeper_core::effects::{
    ApiError, ApiReader, ApiWriter, Clock, Definition, LastCheck, MetadataPatch, Modules, Sent,
    TopicReader, TopicWriter,
};
use topickeeper_core::kafka::reassignment::Capacity;
use topickeeper_core::kafka::{
    Activity, BrokerDefaults, ConfigChanges, Identity, KafkaError, KafkaErrorKind, LiveTopic,
    NamePrefixes, NewTopic,
};
use topickeeper_core::object::{Key, Kind, Resource};
use topickeeper_core::topic::{Change, DeletedTopic, TaskProgress, Topic, Usage, UsageListing};

use crate::cluster::{error, may_have, target};
use crate::oracle::{self, Witness};
use crate::support;
use crate::world::World;

pub struct Simulated {
    pub world: Rc<RefCell<World>>,
    pub key: Key,
    pub witness: RefCell<Witness>,
}

impl Simulated {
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

    async fn change(&self, change: Change) -> Result<(), KafkaError> {
        self.kafka(|world| self.carry_out(world, &change)).await
    }

    fn carry_out(&self, world: &mut World, change: &Change) -> Result<(), KafkaError> {
        world.note(format!("    {} applies {change:?}", self.key));
        oracle::check_change(world, &self.key, &self.witness.borrow(), change);
        let name = target(change);
        let before = world.cluster.kafka.get(name).cloned();
        world.cluster.change_kafka(change)?;
        world.cluster.stale.entry(name.into()).or_insert(before);
        self.witness.borrow_mut().created |= matches!(change, Change::Create(_));
        world.writes += 1;
        Ok(())
    }

    /// The resource, if it is at the version of `known`.
    fn unchanged(&self, world: &World, known: &impl Resource) -> Result<Topic, ApiError> {
        let stored = self.stored(world, known)?;
        let is_same = stored.metadata.resource_version == known.metadata().resource_version;
        is_same.then_some(stored).ok_or(ApiError::Changed)
    }

    fn stored(&self, world: &World, known: &impl Resource) -> Result<Topic, ApiError> {
        let stored = world.cluster.topics.get(&self.key);
        stored
            .filter(|t| t.metadata.uid == known.metadata().uid)
            .cloned()
            .ok_or(ApiError::Changed)
    }

    fn write(&self, world: &mut World, before: &Topic, after: Topic, what: String) -> Topic {
        world.note(format!("    {} writes {what}", self.key));
        oracle::check_api_write(world, &self.witness.borrow(), before, &after);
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

fn stored_entry(world: &World, known: &impl Resource) -> Result<DeletedTopic, ApiError> {
    let stored = world.cluster.trash.get(&known.metadata().key());
    stored
        .filter(|entry| entry.metadata.uid == known.metadata().uid)
        .cloned()
        .ok_or(ApiError::Changed)
}

/// Changes an entry that is at the version of `known`.
fn edit_entry<R: Resource>(
    world: &mut World,
    known: &R,
    edit: impl FnOnce(&mut DeletedTopic),
) -> Result<R, ApiError> {
    let mut entry = stored_entry(world, known)?;
    if entry.metadata.resource_version != known.metadata().resource_version {
        return Err(ApiError::Changed);
    }
    edit(&mut entry);
    world.note(format!(
        "    entry {}: due {:?}, {}",
        entry.key(),
        entry.spec.due,
        json!(entry.status)
    ));
    world.writes += 1;
    Ok(cast(world.cluster.put_entry(entry)))
}

fn cast<R: 'static>(resource: impl Any) -> R {
    *(Box::new(resource) as Box<dyn Any>)
        .downcast()
        .expect("a resource of the kind asked for")
}

impl Clock for Simulated {
    fn now(&self) -> Timestamp {
        self.world().cluster.now += SignedDuration::from_micros(1);
        self.world().cluster.now
    }

    async fn sleep(&self, _: Duration) {
        let_others_act().await;
    }
}

impl Modules for Simulated {
    async fn run_modules<T>(&self, _: &str, work: impl FnOnce() -> T) -> T {
        let_others_act().await;
        let result = work();
        let_others_act().await;
        result
    }
}

impl TopicReader for Simulated {
    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError> {
        let serve = |world: &mut World| {
            oracle::check_reach(world, &self.key, name);
            let lags = !world.calm && world.rng.usize(..4) == 0;
            let stale = world.cluster.stale.get(name).filter(|_| lags).cloned();
            let live = stale.unwrap_or_else(|| world.cluster.kafka.get(name).cloned());
            self.witness.borrow_mut().described.clone_from(&live);
            Ok(live)
        };
        self.kafka(serve).await
    }

    async fn identify(&self, name: &str) -> Result<Option<Identity>, KafkaError> {
        Ok(self.describe(name).await?.map(|live| Identity {
            partitions: live.partition_count(),
            id: live.id,
        }))
    }

    async fn has_held_records(&self, name: &str, _: u32) -> Result<bool, KafkaError> {
        let serve = |world: &mut World| {
            let has_records = world.cluster.log(name)?.records > 0;
            self.witness.borrow_mut().saw_it_empty = !has_records;
            Ok(has_records)
        };
        self.kafka(serve).await
    }

    async fn activity(&self, name: &str, _: u32, since: Timestamp) -> Result<Activity, KafkaError> {
        let serve = |world: &mut World| {
            let log = world.cluster.log(name)?;
            Ok(Activity {
                end_offset: log.records,
                has_recent_record: log.records > 0 && log.last_write >= since,
                groups: log.is_read.then(|| "readers".into()).into_iter().collect(),
            })
        };
        self.kafka(serve).await
    }

    async fn is_moving(&self, _: &str) -> Result<Option<bool>, KafkaError> {
        self.kafka(|_| Ok(Some(false))).await
    }

    async fn capacity(&self) -> Result<Capacity, KafkaError> {
        Ok(Capacity {
            brokers: None,
            lacking: Some("a model that moves replicas".into()),
        })
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        Ok(Arc::new(support::broker()))
    }

    async fn sizes(&self) -> Result<Option<Arc<topickeeper_core::kafka::Sizes>>, KafkaError> {
        Ok(None)
    }

    async fn list_usage(
        &self,
        prefixes: &NamePrefixes,
        _: bool,
    ) -> Result<Arc<UsageListing>, KafkaError> {
        let taken = self.now();
        let serve = |world: &mut World| {
            let under = world
                .cluster
                .kafka
                .iter()
                .filter(|(name, _)| prefixes.matches(name));
            let topics = under
                .map(|(name, live)| (name.clone(), Usage::of_live(live)))
                .collect();
            Ok(Arc::new(UsageListing { taken, topics }))
        };
        self.kafka(serve).await
    }

    async fn replicas_progress(&self, _: &str) -> Result<TaskProgress, String> {
        unreachable!("the model has no Cruise Control")
    }
}

impl TopicWriter for Simulated {
    async fn cluster_id(&self) -> Result<String, KafkaError> {
        self.kafka(|_| Ok("the-cluster".into())).await
    }

    async fn create(&self, topic: &NewTopic) -> Result<(), KafkaError> {
        self.change(Change::Create(topic.clone())).await
    }

    async fn validate_create(&self, topic: &NewTopic) -> Result<(), KafkaError> {
        self.kafka(|world| world.cluster.may_create(&topic.name, &topic.config))
            .await
    }

    async fn configure(&self, name: &str, changes: &ConfigChanges) -> Result<(), KafkaError> {
        let (topic, config) = (name.into(), changes.clone());
        self.change(Change::Configure { topic, config }).await
    }

    async fn add_partitions(&self, name: &str, total: u32) -> Result<(), KafkaError> {
        let topic = name.into();
        self.change(Change::AddPartitions { topic, total }).await
    }

    async fn validate_partitions(&self, _: &str, total: u32) -> Result<(), KafkaError> {
        self.kafka(|_| may_have(total)).await
    }

    async fn delete(&self, name: &str, id: &str, check: LastCheck) -> Result<Sent, KafkaError> {
        let serve = |world: &mut World| {
            if !check(world.cluster.now) {
                return Ok(Sent::Withdrawn);
            }
            if world
                .cluster
                .kafka
                .get(name)
                .is_none_or(|live| live.id != id)
            {
                if world.cluster.kafka.contains_key(name) {
                    oracle::replacement_spared(world);
                }
                return Err(error(KafkaErrorKind::UnknownTopic, "no topic has this id"));
            }
            let change = Change::Delete { topic: name.into() };
            self.carry_out(world, &change).map(|()| Sent::Yes)
        };
        self.kafka(serve).await
    }

    async fn request_replicas(&self, _: &str, _: u32) -> Result<String, String> {
        unreachable!("the model has no Cruise Control")
    }
}

impl ApiReader for Simulated {
    async fn read<R: Resource>(&self, known: &R) -> Result<R, ApiError> {
        let serve = |world: &mut World| {
            if R::KIND == Kind::DeletedTopic {
                return stored_entry(world, known).map(cast);
            }
            let stored = self.stored(world, known)?;
            self.witness.borrow_mut().read = Some(stored.clone());
            Ok(cast(stored))
        };
        self.api(serve).await
    }

    async fn confirm_policies(&self, _: &str) -> Result<(), ApiError> {
        Ok(())
    }

    async fn definition(&self, _: Kind) -> Result<Definition, ApiError> {
        let serve = |world: &mut World| match world.cluster.crd_is_deleting {
            true => Ok(Definition::Withdrawn),
            false => Ok(Definition::Served),
        };
        self.api(serve).await
    }
}

impl ApiWriter for Simulated {
    async fn create_object<R: Resource>(&self, object: &Value) -> Result<R, ApiError> {
        let serve = |world: &mut World| {
            let mut entry = DeletedTopic::from_json(object).unwrap();
            if world.cluster.trash.contains_key(&entry.key()) {
                return Err(ApiError::Changed);
            }
            entry.metadata.uid = world.cluster.next_serial();
            world.note(format!(
                "    {} leaves {} for {:?}",
                self.key,
                entry.key(),
                entry.pin()
            ));
            oracle::trashed(world, &self.witness.borrow(), &entry);
            world.writes += 1;
            Ok(cast(world.cluster.put_entry(entry)))
        };
        self.api(serve).await
    }

    async fn delete_object<R: Resource>(&self, known: &R) -> Result<(), ApiError> {
        let serve = |world: &mut World| {
            if let Ok(entry) = stored_entry(world, known) {
                world.note(format!(
                    "    {} removes the entry {}",
                    self.key,
                    entry.key()
                ));
                world.writes += 1;
                world.cluster.delete_entry(&entry.key());
            }
            Ok(())
        };
        self.api(serve).await
    }

    async fn write_spec<R: Resource>(&self, known: &R, patch: &Value) -> Result<R, ApiError> {
        assert_eq!(*patch, json!({"due": null}));
        self.api(|world| edit_entry(world, known, |entry| entry.spec.due = None))
            .await
    }

    async fn write_metadata<R: Resource>(
        &self,
        known: &R,
        patch: &MetadataPatch,
    ) -> Result<R, ApiError> {
        let serve = |world: &mut World| {
            let before = self.unchanged(world, known)?;
            let mut after = before.clone();
            if let Some(finalizers) = &patch.finalizers {
                after.metadata.finalizers.clone_from(finalizers);
            }
            for (key, value) in patch.annotations.clone() {
                let annotations = &mut after.metadata.annotations;
                annotations.remove(key);
                annotations.extend(value.map(|value| (key.to_owned(), value)));
            }
            Ok(cast(self.write(
                world,
                &before,
                after,
                format!("{patch:?}"),
            )))
        };
        self.api(serve).await
    }

    async fn write_status<R: Resource>(
        &self,
        known: &R,
        status: &R::Status,
    ) -> Result<R, ApiError> {
        let serve = |world: &mut World| {
            if R::KIND == Kind::DeletedTopic {
                let status = serde_json::from_value(json!(status)).unwrap();
                return edit_entry(world, known, |entry| entry.status = status);
            }
            let before = self.unchanged(world, known)?;
            let mut after = before.clone();
            after.status = serde_json::from_value(json!(status)).unwrap();
            let shown = after.status.conditions.iter();
            let shown = shown.filter(|c| !["NotReady", "Stalled"].contains(&&*c.kind));
            let shown =
                shown.map(|c| format!("{}={} {} {:.70}", c.kind, c.status, c.reason, c.message));
            let what = format!("{:?} {:?}", after.pin(), shown.collect::<Vec<_>>());
            Ok(cast(self.write(world, &before, after, what)))
        };
        self.api(serve).await
    }
}
