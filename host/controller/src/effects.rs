//! What a reconcile gets from the real world.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;
use topickeeper_core::effects::{
    ApiError, ApiReader, ApiWriter, Clock, Definition, LastCheck, MetadataPatch, Modules, Sent,
    TopicReader, TopicWriter,
};
use topickeeper_core::kafka::reassignment::Capacity;
use topickeeper_core::kafka::{
    Activity, BrokerDefaults, ConfigChanges, Identity, KafkaError, LiveTopic, NamePrefixes,
    NewTopic, Sizes,
};
use topickeeper_core::object::{Kind, Resource};
use topickeeper_core::topic::{FINALIZER, TaskProgress, UsageListing};
use topickeeper_kafka::Deletion;
use topickeeper_kube::{Collection, Request, create, metadata_patch, spec_patch, status_patch};

use super::Operator;
use super::replicas::Replicas;

impl Operator {
    async fn send<R: Resource>(&self, known: &R, request: Request) -> Result<R, ApiError> {
        let sending = |collection| request.send(&self.client, collection, known);
        self.in_turn(
            R::KIND,
            &known.metadata().namespace,
            request.is_write(),
            sending,
        )
        .await
    }

    async fn in_turn<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        kind: Kind,
        namespace: &str,
        is_write: bool,
        send: impl FnOnce(Collection) -> F,
    ) -> Result<T, ApiError> {
        let not_served = || ApiError::Failed(format!("{} are not served", kind.plural()));
        let collection = self.discovery.collection(kind).ok_or_else(not_served)?;
        self.take_turn(kind, namespace, is_write, || send(collection))
            .await
    }

    /// Every request about a single object passes here.
    pub(crate) async fn take_turn<T, F: Future<Output = Result<T, ApiError>>>(
        &self,
        kind: Kind,
        namespace: &str,
        is_write: bool,
        send: impl FnOnce() -> F,
    ) -> Result<T, ApiError> {
        // All users together count as one namespace, so that no flood of them holds up a topic.
        let _share = match kind.is_about_access() {
            true => Some(self.users.api_share.enter(namespace).await),
            false => None,
        };
        let lane = if kind.is_about_access() {
            ""
        } else {
            namespace
        };
        let _permit = self.api_gate.enter(lane).await;
        // Boxed once its turn has come, so that the hundreds that wait reserve no room for HTTP.
        let answer = self.leadership.fence(Box::pin(send())).await;
        self.metrics.api_request(is_write, answer.is_ok());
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

    async fn identify(&self, name: &str) -> Result<Option<Identity>, KafkaError> {
        self.kafka.read(&self.kafka.identify, name).await
    }

    async fn has_held_records(&self, name: &str, partitions: u32) -> Result<bool, KafkaError> {
        self.kafka
            .call(&self.kafka.were_written, (name.to_owned(), partitions))
            .await
    }

    async fn activity(
        &self,
        name: &str,
        partitions: u32,
        since: Timestamp,
    ) -> Result<Activity, KafkaError> {
        let question = (name.to_owned(), partitions, since.as_millisecond());
        self.kafka.call(&self.kafka.activity, question).await
    }

    async fn is_moving(&self, name: &str) -> Result<Option<bool>, KafkaError> {
        self.kafka
            .call(&self.kafka.are_moving, name.to_owned())
            .await
    }

    async fn capacity(&self) -> Result<Capacity, KafkaError> {
        let throttled = self.move_limits.rate.is_some();
        self.kafka.call(&self.kafka.capacity, throttled).await
    }

    async fn broker_defaults(&self) -> Result<Arc<BrokerDefaults>, KafkaError> {
        self.kafka.broker_defaults().await
    }

    async fn sizes(&self) -> Result<Option<Arc<Sizes>>, KafkaError> {
        self.kafka.call(&self.kafka.sizes, ()).await
    }

    async fn list_usage(
        &self,
        prefixes: &NamePrefixes,
        with_bytes: bool,
    ) -> Result<Arc<UsageListing>, KafkaError> {
        self.kafka
            .list_usage(prefixes, with_bytes, self.batching.is_busy())
            .await
    }

    async fn replicas_progress(&self, task: &str) -> Result<TaskProgress, String> {
        Box::pin(self.cruise_control()?.progress(task, &self.metrics)).await
    }
}

impl TopicWriter for Operator {
    async fn cluster_id(&self) -> Result<String, KafkaError> {
        self.kafka.call(&self.kafka.cluster_id, ()).await
    }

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

    async fn delete(&self, name: &str, id: &str, check: LastCheck) -> Result<Sent, KafkaError> {
        let deletion = Deletion {
            name: name.to_owned(),
            id: id.to_owned(),
            is_wanted: Arc::new(move || check(Timestamp::now())),
        };
        self.kafka.call(&self.kafka.delete, deletion).await
    }

    async fn request_replicas(&self, name: &str, replicas: u32) -> Result<String, String> {
        let answer = self.cruise_control()?.request(name, replicas);
        self.metrics
            .timed("cruisecontrol_topic_config", answer)
            .await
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
        Box::pin(self.discovery.definition(kind))
            .await
            .map_err(ApiError::Failed)
    }
}

impl ApiWriter for Operator {
    async fn create_object<R: Resource>(&self, object: &Value) -> Result<R, ApiError> {
        let namespace = object["metadata"]["namespace"].as_str().unwrap_or_default();
        let sending = |collection| create(&self.client, collection, object);
        self.in_turn(R::KIND, namespace, true, sending).await
    }

    async fn delete_object<R: Resource>(&self, known: &R) -> Result<(), ApiError> {
        let metadata = known.metadata();
        let sending = |collection| Request::Delete.answer(&self.client, collection, metadata);
        match self
            .in_turn(R::KIND, &metadata.namespace, true, sending)
            .await
        {
            Ok(_) | Err(ApiError::Changed) => Ok(()),
            Err(error) => Err(error),
        }
    }

    async fn write_spec<R: Resource>(&self, known: &R, patch: &Value) -> Result<R, ApiError> {
        self.send(known, spec_patch(known.metadata(), patch)).await
    }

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
        match R::KIND.is_about_access() {
            true => write.await,
            false => self.metrics.timed(operation, write).await,
        }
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
            Kind::Policy | Kind::DeletedTopic | Kind::User | Kind::Grant | Kind::Tenant => {
                write.await
            }
        }
    }
}
