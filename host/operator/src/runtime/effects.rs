//! What a pass gets from the real world.
//!
//! Every pass under way reserves room for the largest step that it might take, and a backlog has
//! thousands under way. So a step that speaks HTTP is boxed, once its turn has come.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use topickeeper_core::kafka::{BrokerDefaults, KafkaError, LiveTopic};
use topickeeper_core::plan::Change;
use topickeeper_core::quota::Survey;
use topickeeper_core::reconcile::{ApiError, Definition, Effects, Marks};
use topickeeper_core::replicas::TaskProgress;
use topickeeper_core::resource::{FINALIZER, Metadata, Topic};
use topickeeper_core::status::Status;

use super::Operator;
use crate::api::{Collection, Request, marks_patch, read_topic, status_patch};

const NO_CRUISE_CONTROL: &str = "Cruise Control is not enabled";

impl Operator {
    /// Every request about a single KafkaTopic or policy passes here.
    pub(super) async fn send(
        &self,
        collection: Collection,
        object: &Metadata,
        request: Request,
    ) -> Result<Value, ApiError> {
        let _permit = self.api_gate.enter(&object.namespace).await;
        let sending = Box::pin(request.send(&self.client, collection, object));
        let answer = self.leadership.fence(sending).await;
        self.metrics.api_request(request.is_write(), answer.is_ok());
        answer
    }

    async fn send_topic(&self, topic: &Topic, request: Request) -> Result<Topic, ApiError> {
        let served = self.discovery.current();
        let served = served.ok_or_else(|| ApiError::Failed("KafkaTopics are not served".into()))?;
        let object = self.send(served.topics, &topic.metadata, request).await?;
        let answer = read_topic(object).map_err(|problem| ApiError::Failed(problem.to_string()))?;
        if answer.metadata.uid == topic.metadata.uid {
            Ok(answer)
        } else {
            Err(ApiError::Changed)
        }
    }
}

impl Effects for Operator {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    async fn pause(&self, duration: Duration) {
        tokio::time::sleep(duration).await;
    }

    async fn run_modules<T: Send + 'static>(
        &self,
        namespace: &str,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        self.lanes.run(namespace, work).await
    }

    async fn describe(&self, name: &str) -> Result<Option<LiveTopic>, KafkaError> {
        self.kafka.describe(name).await
    }

    async fn identify(&self, name: &str) -> Result<Option<String>, KafkaError> {
        self.kafka.identify(name).await
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        self.kafka.broker_defaults().await
    }

    async fn survey(&self, prefix: &str, with_bytes: bool) -> Result<Arc<Survey>, KafkaError> {
        self.kafka.survey(prefix, with_bytes).await
    }

    async fn apply(&self, change: &Change) -> Result<(), KafkaError> {
        self.kafka.apply(change).await
    }

    async fn request_replicas(&self, topic: &str, replicas: u32) -> Result<String, String> {
        let requests = &self
            .cruise_control
            .as_ref()
            .ok_or(NO_CRUISE_CONTROL)?
            .requests;
        let answer = requests.call((topic.to_owned(), replicas));
        let answer = self
            .metrics
            .timed("cruisecontrol_topic_config", answer)
            .await;
        answer.ok_or("the request to Cruise Control was dropped")?
    }

    async fn replicas_progress(&self, task: &str) -> Result<TaskProgress, String> {
        let client = &self
            .cruise_control
            .as_ref()
            .ok_or(NO_CRUISE_CONTROL)?
            .client;
        self.metrics
            .timed("cruisecontrol_user_tasks", Box::pin(client.progress(task)))
            .await
    }

    async fn read(&self, topic: &Topic) -> Result<Topic, ApiError> {
        if let Some(served) = self.discovery.current()
            && (self
                .watch_progress
                .has_caught_up(served.topics, topic.key()))
            .await
        {
            let ledger = self.ledger.lock();
            let known = ledger.topic(&topic.key());
            let same = known.filter(|known| known.metadata.uid == topic.metadata.uid);
            return same
                .map(|known| Topic::clone(known))
                .ok_or(ApiError::Changed);
        }
        self.send_topic(topic, Request::Get).await
    }

    async fn confirm_policies(&self, namespace: &str) -> Result<(), ApiError> {
        self.fresh_policies.confirm(&self.ledger, namespace).await
    }

    async fn definition(&self) -> Result<Definition, ApiError> {
        Ok(
            match Box::pin(self.discovery.ask())
                .await
                .map_err(ApiError::Failed)?
            {
                Some(served) if served.withdrawn => Definition::Withdrawn,
                Some(_) => Definition::Served,
                None => Definition::Absent,
            },
        )
    }

    async fn write_marks(&self, topic: &Topic, marks: &Marks) -> Result<Topic, ApiError> {
        let keeps_finalizer = marks.finalizers.iter().any(|name| name == FINALIZER);
        let operation = if keeps_finalizer {
            "add_finalizer"
        } else {
            "remove_finalizer"
        };
        let write = self.send_topic(topic, marks_patch(&topic.metadata, marks));
        self.metrics.timed(operation, write).await
    }

    async fn write_status(&self, topic: &Topic, status: &Status) -> Result<Topic, ApiError> {
        let write = self.send_topic(topic, status_patch(&topic.metadata, &topic.status, status));
        self.metrics.timed("update_status", write).await
    }
}
