//! All that a reconcile asks of the world. The operator answers over the network, a dry run from
//! a snapshot, and the model test from a simulation.
//!
//! Reading and writing are apart, so that a dry run is simply one without a [`Writer`]. No method
//! has a default: a forgotten check must not pass for one that was made.

// Whether these futures are `Send` is for each implementation to say.
#![allow(async_fn_in_trait)]

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::kafka::reassignment::Capacity;
use crate::kafka::{
    Activity, BrokerDefaults, ConfigChanges, Identity, KafkaError, LiveTopic, NamePrefixes,
    NewTopic, Sizes,
};
use crate::object::{Kind, Resource};
use crate::topic::{TaskProgress, UsageListing};

pub trait Reader: Clock + Modules + TopicReader + ApiReader {}
impl<T: Clock + Modules + TopicReader + ApiReader> Reader for T {}

pub trait Writer: TopicWriter + ApiWriter {}
impl<T: TopicWriter + ApiWriter> Writer for T {}

/// When to reconcile a resource again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// Only after a change, or at a resync.
    No,
    Backoff,
    After(Duration),
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The resource is no longer as we knew it, or is not there. A watch will say which.
    #[error("the resource has changed")]
    Changed,
    #[error("{0}")]
    Failed(String),
}

/// The state of a CRD.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Definition {
    Served,
    /// Served, by the word of an API server's cache, which may not have heard of its deletion yet.
    Listed,
    /// It is being deleted, and takes every resource with it.
    Withdrawn,
    /// Discovery does not list it: it is gone, or the API server has only just started.
    Absent,
}

/// A change to the metadata that we own.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MetadataPatch {
    /// The whole list, with the finalizers of others. `None` leaves it as it is.
    pub finalizers: Option<Vec<String>>,
    /// A value of `None` removes the annotation.
    pub annotations: Vec<(&'static str, Option<String>)>,
}

/// Says, at the time that it is given, whether a deletion may still go ahead.
pub type LastCheck = Arc<dyn Fn(Timestamp) -> bool + Send + Sync>;

/// What became of a deletion.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sent {
    Yes,
    /// Its last check said no.
    Withdrawn,
}

pub trait Clock {
    fn now(&self) -> Timestamp;

    async fn sleep(&self, duration: Duration);
}

pub trait Modules {
    /// Runs work that calls modules, where it cannot hold up other namespaces.
    async fn run_modules<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T;
}

pub trait TopicReader {
    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError>;

    /// A topic without its configs, which is much less work for Kafka.
    async fn identify(&self, name: &str) -> Result<Option<Identity>, KafkaError>;

    /// True when any partition's end offset is past zero, whether or not its records are left.
    async fn has_held_records(&self, name: &str, partitions: u32) -> Result<bool, KafkaError>;

    async fn activity(
        &self,
        name: &str,
        partitions: u32,
        since: Timestamp,
    ) -> Result<Activity, KafkaError>;

    /// Whether a reassignment of the topic is under way. `None` where Kafka does not say.
    async fn is_moving(&self, name: &str) -> Result<Option<bool>, KafkaError>;

    async fn capacity(&self) -> Result<Capacity, KafkaError>;

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError>;

    /// As they were at most a moment ago. `None` where Kafka does not say.
    async fn sizes(&self) -> Result<Option<Arc<Sizes>>, KafkaError>;

    /// The topics under some prefixes, as they were at most a moment ago.
    async fn list_usage(
        &self,
        prefixes: &NamePrefixes,
        with_bytes: bool,
    ) -> Result<Arc<UsageListing>, KafkaError>;

    async fn replicas_progress(&self, task: &str) -> Result<TaskProgress, String>;
}

/// Kafka's controller answers these, so unlike a broker's answers they are never stale.
pub trait TopicWriter {
    /// The cluster that the writes go to.
    async fn cluster_id(&self) -> Result<String, KafkaError>;

    async fn create(&self, topic: &NewTopic) -> Result<(), KafkaError>;

    /// Gives the answer that [`Self::create`] would, and creates nothing.
    async fn validate_create(&self, topic: &NewTopic) -> Result<(), KafkaError>;

    async fn configure(&self, name: &str, changes: &ConfigChanges) -> Result<(), KafkaError>;

    async fn add_partitions(&self, name: &str, total: u32) -> Result<(), KafkaError>;

    /// Gives the answer that [`Self::add_partitions`] would, and adds none.
    async fn validate_partitions(&self, name: &str, total: u32) -> Result<(), KafkaError>;

    /// Deletes the topic with this id, and no other of its name. If none has it, the topic is unknown.
    /// A request can wait in queues for long, so `check` is asked when only the wire is left.
    async fn delete(&self, name: &str, id: &str, check: LastCheck) -> Result<Sent, KafkaError>;

    /// Asks Cruise Control for a replica count, and gives its task id.
    async fn request_replicas(&self, name: &str, replicas: u32) -> Result<String, String>;
}

pub trait ApiReader {
    /// The resource with every edit that was stored before this call.
    async fn read<R: Resource>(&self, known: &R) -> Result<R, ApiError>;

    /// Fails unless the index has every policy for this namespace that was stored before this call.
    /// Policies come by a watch of their own, which a topic that was applied later can overtake.
    async fn confirm_policies(&self, namespace: &str) -> Result<(), ApiError>;

    /// Asks discovery, after this call was made.
    async fn definition(&self, kind: Kind) -> Result<Definition, ApiError>;
}

/// Each patch is made only if the resource is still at the version of `known`.
pub trait ApiWriter {
    /// One of that name that exists already counts as changed.
    async fn create_object<R: Resource>(&self, object: &Value) -> Result<R, ApiError>;

    /// At any version. One that has gone already is no error.
    async fn delete_object<R: Resource>(&self, known: &R) -> Result<(), ApiError>;

    /// Takes a merge patch.
    async fn write_spec<R: Resource>(&self, known: &R, patch: &Value) -> Result<R, ApiError>;

    async fn write_metadata<R: Resource>(
        &self,
        known: &R,
        patch: &MetadataPatch,
    ) -> Result<R, ApiError>;

    async fn write_status<R: Resource>(&self, known: &R, status: &R::Status)
    -> Result<R, ApiError>;
}

/// The type of the writer that a dry run does not have.
pub enum NoWriter {}

impl TopicWriter for NoWriter {
    async fn cluster_id(&self) -> Result<String, KafkaError> {
        match *self {}
    }

    async fn create(&self, _: &NewTopic) -> Result<(), KafkaError> {
        match *self {}
    }

    async fn validate_create(&self, _: &NewTopic) -> Result<(), KafkaError> {
        match *self {}
    }

    async fn configure(&self, _: &str, _: &ConfigChanges) -> Result<(), KafkaError> {
        match *self {}
    }

    async fn add_partitions(&self, _: &str, _: u32) -> Result<(), KafkaError> {
        match *self {}
    }

    async fn validate_partitions(&self, _: &str, _: u32) -> Result<(), KafkaError> {
        match *self {}
    }

    async fn delete(&self, _: &str, _: &str, _: LastCheck) -> Result<Sent, KafkaError> {
        match *self {}
    }

    async fn request_replicas(&self, _: &str, _: u32) -> Result<String, String> {
        match *self {}
    }
}

impl ApiWriter for NoWriter {
    async fn create_object<R: Resource>(&self, _: &Value) -> Result<R, ApiError> {
        match *self {}
    }

    async fn delete_object<R: Resource>(&self, _: &R) -> Result<(), ApiError> {
        match *self {}
    }

    async fn write_spec<R: Resource>(&self, _: &R, _: &Value) -> Result<R, ApiError> {
        match *self {}
    }

    async fn write_metadata<R: Resource>(&self, _: &R, _: &MetadataPatch) -> Result<R, ApiError> {
        match *self {}
    }

    async fn write_status<R: Resource>(&self, _: &R, _: &R::Status) -> Result<R, ApiError> {
        match *self {}
    }
}
