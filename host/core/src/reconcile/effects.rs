//! All that a pass asks of the world. The operator answers over the network, a forecast from a
//! snapshot, and the model test from a simulation.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::kafka::{BrokerDefaults, KafkaError, LiveTopic};
use crate::plan::Change;
use crate::quota::Survey;
use crate::replicas::TaskProgress;
use crate::resource::Topic;
use crate::status::Status;

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ApiError {
    /// The resource is no longer as the pass knew it, or is not there. A watch will say which.
    #[error("the resource has changed")]
    Changed,
    #[error("{0}")]
    Failed(String),
}

/// The state of the KafkaTopic CRD.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Definition {
    Served,
    /// It is being deleted, and takes every resource with it.
    Withdrawn,
    /// Discovery does not list it: it is gone, or the API server has only just started.
    Absent,
}

/// The metadata that we own, as it should be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Marks {
    /// The whole list, with the finalizers of others.
    pub finalizers: Vec<String>,
    pub name_annotation: Option<String>,
}

// Whether these futures are `Send` is for each implementation to say.
#[allow(async_fn_in_trait)]
pub trait Effects {
    fn now(&self) -> Timestamp;

    async fn pause(&self, duration: Duration);

    /// Runs work that calls modules, where it cannot hold up other namespaces.
    async fn run_modules<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T;

    /// The same, for work that depends on nothing and changes nothing, so it may run at any time.
    async fn run_review<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        self.run_modules(namespace, work).await
    }

    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError>;

    /// Of a topic, only its id, which is much less work for Kafka.
    async fn identify(&self, name: &str) -> Result<Option<String>, KafkaError> {
        Ok(self.describe(name).await?.map(|live| live.id))
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError>;

    /// Lists the topics under a prefix, asking Kafka after this call was made.
    async fn survey(&self, prefix: &str, with_bytes: bool) -> Result<Arc<Survey>, KafkaError>;

    /// Makes any change but [`Change::SetReplicas`].
    async fn apply(&self, change: &Change) -> Result<(), KafkaError>;

    /// Asks Cruise Control for a replica count, and gives its task id.
    async fn request_replicas(&self, topic: &str, replicas: u32) -> Result<String, String>;

    async fn replicas_progress(&self, task: &str) -> Result<TaskProgress, String>;

    /// The resource with every edit that was stored before this call.
    async fn read(&self, topic: &Topic) -> Result<Topic, ApiError>;

    /// Fails unless the ledger has every policy for this namespace that was stored before this call.
    /// Policies come by a watch of their own, which a topic that was applied later can overtake.
    async fn confirm_policies(&self, _namespace: &str) -> Result<(), ApiError> {
        Ok(())
    }

    /// Asks discovery, after this call was made.
    async fn definition(&self) -> Result<Definition, ApiError>;

    /// Writes only if the resource is still at the version of `topic`.
    async fn write_marks(&self, topic: &Topic, marks: &Marks) -> Result<Topic, ApiError>;

    /// Writes only if the resource still has the uid and the labels of `topic`. A newer spec must
    /// not stop it, or the pin of a topic that was just created would be lost.
    async fn write_status(&self, topic: &Topic, status: &Status) -> Result<Topic, ApiError>;
}
