//! What a reconcile gets from the real world.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use topickeeper_core::effects::{
    ApiError, ApiReader, ApiWriter, Clock, Definition, LastCheck, MetadataPatch, Modules, Sent,
    TopicReader, TopicWriter,
};
use topickeeper_core::kafka::{BrokerDefaults, ConfigChanges, KafkaError, LiveTopic, NewTopic};
use topickeeper_core::object::{Kind, Resource};
use topickeeper_core::topic::{FINALIZER, TaskProgress, UsageListing};
use topickeeper_kafka::Deletion;
use topickeeper_kube::{Request, metadata_patch, status_patch};

use super::{Operator, Replicas};

impl Operator {
    /// Every request about a single resource passes here.
    async fn send<R: Resource>(&self, known: &R, request: Request) -> Result<R, ApiError> {
        let not_served = || ApiError::Failed(format!("{} are not served", R::KIND.plural()));
        let collection = self.discovery.collection(R::KIND).ok_or_else(not_served)?;
        let _permit = self.api_gate.enter(&known.metadata().namespace).await;
        // Boxed once its turn has come, so that the hundreds that wait reserve no room for HTTP.
        let sending = Box::pin(request.send(&self.client, collection, known));
        let answer = self.leadership.fence(sending).await;
        self.metrics.api_request(request.is_write(), answer.is_ok());
        answer
    }

    fn cruise_control(&self) -> Result<&Replicas, &'static str> {
        self.cruise_control
            .as_ref()
            .ok_or("Cruise Control is not enabled")
    }
}

impl Clock for Operator {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn sleep(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }
}

impl Modules for Operator {
    async fn run_modules<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        self.lanes.run(namespace, work).await
    }
}

impl TopicReader for Operator {
    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError> {
        self.kafka.read(&self.kafka.describe, name).await
    }

    async fn identify(&self, name: &str) -> Result<Option<String>, KafkaError> {
        self.kafka.read(&self.kafka.identify, name).await
    }

    async fn has_held_records(&self, name: &str, partitions: u32) -> Result<bool, KafkaError> {
        self.kafka
            .call(&self.kafka.were_written, (name.to_owned(), partitions))
            .await
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        self.kafka.broker_defaults().await
    }

    async fn list_usage(
        &self,
        prefix: &str,
        with_bytes: bool,
    ) -> Result<Arc<UsageListing>, KafkaError> {
        self.kafka
            .list_usage(prefix, with_bytes, self.batching.is_busy())
            .await
    }

    async fn replicas_progress(&self, task: &str) -> Result<TaskProgress, String> {
        let progress = Box::pin(self.cruise_control()?.client.progress(task));
        self.metrics
            .timed("cruisecontrol_user_tasks", progress)
            .await
    }
}

impl TopicWriter for Operator {
    async fn create(&self, topic: &NewTopic) -> Result<(), KafkaError> {
        self.kafka.call(&self.kafka.create, topic.clone()).await
    }

    async fn validate_create(&self, topic: &NewTopic) -> Result<(), KafkaError> {
        self.kafka
            .call(&self.kafka.validate_create, topic.clone())
            .await
    }

    async fn configure(&self, name: &str, changes: &ConfigChanges) -> Result<(), KafkaError> {
        self.kafka
            .call(&self.kafka.configure, (name.to_owned(), changes.clone()))
            .await
    }

    async fn add_partitions(&self, name: &str, total: u32) -> Result<(), KafkaError> {
        self.kafka
            .call(&self.kafka.add_partitions, (name.to_owned(), total))
            .await
    }

    async fn validate_partitions(&self, name: &str, total: u32) -> Result<(), KafkaError> {
        self.kafka
            .call(&self.kafka.validate_partitions, (name.to_owned(), total))
            .await
    }

    async fn delete(&self, name: &str, check: LastCheck) -> Result<Sent, KafkaError> {
        let deletion = Deletion {
            name: name.to_owned(),
            is_wanted: Arc::new(move || check(Timestamp::now())),
        };
        self.kafka.call(&self.kafka.delete, deletion).await
    }

    async fn request_replicas(&self, name: &str, replicas: u32) -> Result<String, String> {
        let answer = self
            .cruise_control()?
            .requests
            .call((name.to_owned(), replicas));
        let answer = self
            .metrics
            .timed("cruisecontrol_topic_config", answer)
            .await;
        answer.ok_or("the request to Cruise Control was dropped")?
    }
}

impl ApiReader for Operator {
    async fn read<R: Resource>(&self, known: &R) -> Result<R, ApiError> {
        self.send(known, Request::Get).await
    }

    async fn confirm_policies(&self, namespace: &str) -> Result<(), ApiError> {
        self.fresh_policies.confirm(&self.index, namespace).await
    }

    async fn definition(&self, kind: Kind) -> Result<Definition, ApiError> {
        let served = Box::pin(self.discovery.ask(kind))
            .await
            .map_err(ApiError::Failed)?;
        Ok(match served {
            Some(served) if served.withdrawn => Definition::Withdrawn,
            Some(_) => Definition::Served,
            None => Definition::Absent,
        })
    }
}

impl ApiWriter for Operator {
    async fn write_metadata<R: Resource>(
        &self,
        known: &R,
        patch: &MetadataPatch,
    ) -> Result<R, ApiError> {
        let operation = match patch
            .finalizers
            .iter()
            .flatten()
            .any(|name| name == FINALIZER)
        {
            true => "add_finalizer",
            false => "remove_finalizer",
        };
        let write = self.send(known, metadata_patch(known.metadata(), patch));
        self.metrics.timed(operation, write).await
    }

    async fn write_status<R: Resource>(
        &self,
        known: &R,
        status: &R::Status,
    ) -> Result<R, ApiError> {
        let write = self.send(known, status_patch(known, status));
        match R::KIND {
            Kind::Topic => self.metrics.timed("update_status", write).await,
            // Strimzi's metrics are about topics.
            Kind::Policy => write.await,
        }
    }
}
