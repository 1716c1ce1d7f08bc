//! A simulated API server and Kafka.

use std::collections::{BTreeMap, VecDeque};

use jiff::Timestamp;
use topickeeper_core::index::Object;
use topickeeper_core::kafka::{KafkaError, KafkaErrorKind, LiveTopic, Pairs, fold};
use topickeeper_core::object::{Key, Kind};
use topickeeper_core::store::Watch;
use topickeeper_core::tenancy::Policy;
use topickeeper_core::topic::{Change, DeletedTopic, Topic};

use crate::support::live_topic;

#[derive(Debug, Clone)]
pub enum Event {
    Seen(Object),
    Deleted(Object),
}

/// What clients have done with a topic.
#[derive(Default, Clone, Copy)]
pub struct Log {
    pub records: u64,
    pub last_write: Timestamp,
    pub is_read: bool,
}

#[derive(Default)]
pub struct Cluster {
    pub now: Timestamp,
    pub topics: BTreeMap<Key, Topic>,
    pub policies: BTreeMap<Key, Policy>,
    pub trash: BTreeMap<Key, DeletedTopic>,
    pub crd_is_deleting: bool,
    /// What each open watch has yet to deliver.
    pub watches: BTreeMap<Watch, VecDeque<Event>>,
    pub kafka: BTreeMap<String, LiveTopic>,
    /// By topic id.
    pub logs: BTreeMap<String, Log>,
    /// What a broker that has not heard of the operator's last writes shows.
    pub stale: BTreeMap<String, Option<LiveTopic>>,
    serial: u64,
}

impl Cluster {
    pub fn next_serial(&mut self) -> String {
        self.serial += 1;
        self.serial.to_string()
    }

    /// Stores a resource, or removes it if it is deleted and has no finalizer.
    pub fn put(&mut self, mut topic: Topic) -> Topic {
        let key = topic.key();
        topic.metadata.resource_version = self.next_serial();
        let event = if topic.is_deleting() && topic.metadata.finalizers.is_empty() {
            self.topics.remove(&key);
            Event::Deleted(topic.clone().into())
        } else {
            self.topics.insert(key.clone(), topic.clone());
            Event::Seen(topic.clone().into())
        };
        self.publish(Kind::Topic, &key, &event);
        topic
    }

    pub fn delete(&mut self, key: &Key) {
        if let Some(mut topic) = self.topics.get(key).filter(|t| !t.is_deleting()).cloned() {
            topic.metadata.deletion_timestamp = Some(self.now);
            topic.metadata.generation += 1;
            self.put(topic);
        }
    }

    pub fn put_policy(&mut self, policy: Policy) {
        self.policies.insert(policy.key(), policy.clone());
        self.publish(Kind::Policy, &policy.key(), &Event::Seen(policy.into()));
    }

    pub fn delete_policy(&mut self, key: &Key) {
        if let Some(policy) = self.policies.remove(key) {
            self.publish(Kind::Policy, key, &Event::Deleted(policy.into()));
        }
    }

    pub fn put_entry(&mut self, mut entry: DeletedTopic) -> DeletedTopic {
        entry.metadata.resource_version = self.next_serial();
        self.trash.insert(entry.key(), entry.clone());
        self.publish(
            Kind::DeletedTopic,
            &entry.key(),
            &Event::Seen(entry.clone().into()),
        );
        entry
    }

    pub fn delete_entry(&mut self, key: &Key) {
        if let Some(entry) = self.trash.remove(key) {
            self.publish(Kind::DeletedTopic, key, &Event::Deleted(entry.into()));
        }
    }

    pub fn log(&mut self, name: &str) -> Result<&mut Log, KafkaError> {
        let live = self
            .kafka
            .get(name)
            .ok_or(error(KafkaErrorKind::UnknownTopic, "unknown"))?;
        Ok(self.logs.entry(live.id.clone()).or_default())
    }

    pub fn has_records(&self, id: &str) -> bool {
        self.logs.get(id).is_some_and(|log| log.records > 0)
    }

    fn publish(&mut self, kind: Kind, key: &Key, event: &Event) {
        for (watch, events) in &mut self.watches {
            if watch.kind == kind && watch.covers(&key.namespace) {
                events.push_back(event.clone());
            }
        }
    }

    pub fn may_create(&self, name: &str, config: &Pairs) -> Result<(), KafkaError> {
        if self.kafka.contains_key(name) {
            return Err(error(KafkaErrorKind::AlreadyExists, "exists"));
        }
        if let Some(other) = self.kafka.keys().find(|other| fold(other) == fold(name)) {
            return Err(error(
                KafkaErrorKind::Environment,
                &format!("{name} collides with {other}"),
            ));
        }
        may_be(config.values())
    }

    pub fn create_in_kafka(
        &mut self,
        name: &str,
        partitions: u32,
        config: &Pairs,
    ) -> Result<(), KafkaError> {
        self.may_create(name, config)?;
        let id = format!("id{}", self.next_serial());
        self.kafka
            .insert(name.into(), live_topic(&id, partitions, config));
        Ok(())
    }

    pub fn change_kafka(&mut self, change: &Change) -> Result<(), KafkaError> {
        if let Change::Create(new) = change {
            self.create_in_kafka(&new.name, new.partitions.unwrap_or(1), &new.config)?;
            self.set_replicas(&new.name, new.replicas.unwrap_or(1));
            return Ok(());
        }
        match change {
            Change::Configure { config, .. } => may_be(config.values().flatten())?,
            Change::AddPartitions { total, .. } => may_have(*total)?,
            _ => {}
        }
        let name = target(change);
        let live = self
            .kafka
            .remove(name)
            .ok_or(error(KafkaErrorKind::UnknownTopic, "unknown"))?;
        let own = live.config.iter().filter(|(_, entry)| entry.overridden);
        let mut overrides = own
            .map(|(k, entry)| (k.clone(), entry.value.clone()))
            .collect::<Pairs>();
        let mut partitions = live.partition_count();
        match change {
            Change::Configure { config, .. } => {
                overrides.retain(|key, _| !config.contains_key(key));
                overrides.extend(
                    config
                        .iter()
                        .filter_map(|(k, v)| Some((k.clone(), v.clone()?))),
                );
            }
            Change::AddPartitions { total, .. } => partitions = partitions.max(*total),
            _ => return Ok(()),
        }
        self.kafka
            .insert(name.into(), live_topic(&live.id, partitions, &overrides));
        self.set_replicas(name, live.replica_count());
        Ok(())
    }

    fn set_replicas(&mut self, name: &str, replicas: u32) {
        for partition in &mut self.kafka.get_mut(name).unwrap().partitions {
            partition.replicas = replicas;
        }
    }
}

/// A value that only Kafka refuses, as a plug-in of the broker's might.
pub const BAD_VALUE: &str = "31337";
pub const TOO_MANY_PARTITIONS: u32 = 9;

fn may_be<'a>(mut values: impl Iterator<Item = &'a String>) -> Result<(), KafkaError> {
    match values.any(|value| value == BAD_VALUE) {
        true => Err(error(KafkaErrorKind::Invalid, "bad value")),
        false => Ok(()),
    }
}

pub fn may_have(partitions: u32) -> Result<(), KafkaError> {
    match partitions >= TOO_MANY_PARTITIONS {
        true => Err(error(KafkaErrorKind::Invalid, "too many partitions")),
        false => Ok(()),
    }
}

pub fn target(change: &Change) -> &str {
    match change {
        Change::Create(new) => &new.name,
        Change::Configure { topic, .. }
        | Change::AddPartitions { topic, .. }
        | Change::SetReplicas { topic, .. }
        | Change::Delete { topic } => topic,
    }
}

pub fn error(kind: KafkaErrorKind, message: &str) -> KafkaError {
    KafkaError {
        kind,
        message: message.into(),
    }
}
