//! Moving partitions between brokers, and listing those that move.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};

use kafka_protocol::messages::alter_partition_reassignments_request::{
    ReassignablePartition, ReassignableTopic,
};
use kafka_protocol::messages::{
    AlterPartitionReassignmentsRequest, BrokerId, ListPartitionReassignmentsRequest, TopicName,
};
use topickeeper_core::kafka::KafkaError;
use topickeeper_core::kafka::reassignment::{Capacity, Move, Moving, Targets};

use crate::Admin;
use crate::batch::Item;
use crate::errors::{Failure, code};
use crate::ffi::{self, Answers};
use crate::wire::{self, Address, Wire};

/// The operations on the cluster that a move takes, with their codes in the protocol.
const TO_MOVE: [(&str, i32); 2] = [("Describe", 8), ("Alter", 7)];
const TO_THROTTLE: [(&str, i32); 2] = [("DescribeConfigs", 10), ("AlterConfigs", 11)];

impl Admin {
    /// Asks the controller. `None` where Kafka or its ACLs do not let us.
    pub async fn are_moving(&self, names: &[String]) -> Vec<Result<Option<bool>, KafkaError>> {
        static SAID: Once = Once::new();
        let moving = match self.moving().await {
            Ok(moving) => Ok(Some(moving)),
            Err(failure) if failure.is_unavailable() => Err(KafkaError::from(failure)),
            Err(failure) => {
                let cause = match failure.code {
                    code::CLUSTER_AUTHORIZATION => "that takes the right to Describe the cluster",
                    _ => &KafkaError::from(failure).message,
                };
                SAID.call_once(|| {
                    tracing::warn!(
                        cause,
                        "reassignments cannot be listed, so a move is told by replicas that are catching up"
                    );
                });
                Ok(None)
            }
        };
        let answer = |name| match &moving {
            Ok(moving) => Ok(moving.as_ref().map(|moving| moving.contains_key(name))),
            Err(error) => Err(error.clone()),
        };
        names.iter().map(answer).collect()
    }

    pub async fn running_brokers(&self) -> Result<u32, KafkaError> {
        Ok(self.connection.cluster().await?.brokers.len() as u32)
    }

    /// The ACL operations on the cluster that moving replicas needs and this client lacks.
    pub async fn denied_for_moves(&self, throttled: bool) -> Result<Vec<&'static str>, KafkaError> {
        let allowed = self.connection.read(ffi::cluster_rights).await?;
        let needed = TO_MOVE
            .iter()
            .chain(TO_THROTTLE.iter().filter(|_| throttled));
        let denied = needed.filter(|(_, code)| allowed.as_ref().is_some_and(|a| !a.contains(code)));
        Ok(denied.map(|(operation, _)| *operation).collect())
    }

    /// Whether this client could move replicas. It changes nothing.
    pub async fn capacity(&self, throttled: bool) -> Result<Capacity, KafkaError> {
        let denied = self.denied_for_moves(throttled).await?.join(", ");
        let lacking = if denied.is_empty() {
            match self.moving().await {
                Ok(_) => None,
                Err(failure) if failure.is_unavailable() => return Err(failure.into()),
                Err(failure) => Some(format!(
                    "a Kafka that lets clients reassign partitions ({})",
                    KafkaError::from(failure)
                )),
            }
        } else {
            Some(format!(
                "the operator to have {denied} on the Kafka cluster"
            ))
        };
        Ok(Capacity {
            brokers: Some(self.running_brokers().await?),
            lacking,
        })
    }

    /// Starts to move partitions. A topic fails if any of its partitions does.
    pub async fn reassign(&self, topics: &[(String, Targets)]) -> Vec<Result<(), KafkaError>> {
        let send = |topics: Vec<_>| {
            self.mutations
                .in_turn(move |_, wire, controller| alter(wire, &controller.address, &topics))
        };
        self.batch("alter_reassignments", topics, send).await
    }

    pub(crate) async fn moving(&self) -> Result<Moving, Failure> {
        let address = self.connection.controller().await?.address;
        let wire = Arc::clone(&self.connection.wire);
        self.connection
            .request(move |_| list(&wire, &address))
            .await
    }
}

impl Item for (String, Targets) {
    fn name(&self) -> &str {
        &self.0
    }
    fn check(&self) -> Result<(), Failure> {
        self.0.check()
    }
    fn records(&self) -> usize {
        self.1.len()
    }
}

fn list(wire: &Wire, controller: &Address) -> Result<Moving, Failure> {
    // To name a topic takes its partitions, so this asks about all.
    let request = ListPartitionReassignmentsRequest::default()
        .with_timeout_ms(wire::TIMEOUT_MS)
        .with_topics(None);
    let answer = wire.call(controller, &request)?;
    wire::outcome(answer.error_code, answer.error_message.as_ref())?;
    let mut moving = Moving::new();
    for topic in answer.topics {
        for mut partition in topic.partitions {
            let removing = partition.removing_replicas;
            partition.replicas.retain(|id| !removing.contains(id));
            let ids = |brokers: Vec<BrokerId>| brokers.into_iter().map(|id| id.0).collect();
            let each = Move {
                target: ids(partition.replicas),
                adding: ids(partition.adding_replicas),
            };
            let of_topic = moving.entry(topic.name.to_string()).or_default();
            of_topic.insert(partition.partition_index.unsigned_abs(), each);
        }
    }
    Ok(moving)
}

fn alter(wire: &Wire, controller: &Address, topics: &[(String, Targets)]) -> Answers<()> {
    let partition = |(index, replicas): (&u32, &Vec<i32>)| {
        ReassignablePartition::default()
            .with_partition_index(index.cast_signed())
            .with_replicas(Some(replicas.iter().copied().map(BrokerId).collect()))
    };
    let topic = |(name, targets): &(String, Targets)| {
        ReassignableTopic::default()
            .with_name(TopicName(name.clone().into()))
            .with_partitions(targets.iter().map(partition).collect())
    };
    let request = AlterPartitionReassignmentsRequest::default()
        .with_timeout_ms(wire::TIMEOUT_MS)
        .with_topics(topics.iter().map(topic).collect());
    let answer = wire.call(controller, &request)?;
    wire::outcome(answer.error_code, answer.error_message.as_ref())?;
    let mut answers = BTreeMap::new();
    for topic in answer.responses {
        let mut partitions = topic.partitions.iter();
        let outcome =
            partitions.try_for_each(|p| wire::outcome(p.error_code, p.error_message.as_ref()));
        answers.insert(topic.name.to_string(), outcome);
    }
    Ok(answers)
}
