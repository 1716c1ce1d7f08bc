//! Which topics have partitions that are moving between brokers.

use std::collections::BTreeSet;
use std::sync::{Arc, Once};

use kafka_protocol::messages::ListPartitionReassignmentsRequest;
use topickeeper_core::kafka::KafkaError;

use crate::Admin;
use crate::errors::{Failure, code};
use crate::wire::{self, Address, Trouble, Wire};

impl Admin {
    /// Asks the controller. `None` where Kafka or its ACLs do not let us.
    pub async fn are_moving(&self, names: &[String]) -> Vec<Result<Option<bool>, KafkaError>> {
        let moving = self.moving().await;
        let answer = |name| match &moving {
            Ok(moving) => Ok(moving.as_ref().map(|moving| moving.contains(name))),
            Err(failure) => Err(failure.clone().into()),
        };
        names.iter().map(answer).collect()
    }

    async fn moving(&self) -> Result<Option<BTreeSet<String>>, Failure> {
        static SAID: Once = Once::new();
        let address = self.connection.controller().await?.address;
        let wire = Arc::clone(&self.connection.wire);
        let listed = self.connection.request(move |_| Ok(list(&wire, &address)));
        let cause = match listed.await? {
            Ok(moving) => return Ok(Some(moving)),
            Err(Trouble::Failed(failure)) if failure.is_unavailable() => return Err(failure),
            Err(Trouble::Failed(failure)) if failure.code == code::CLUSTER_AUTHORIZATION => {
                "that takes the right to Describe the cluster".to_owned()
            }
            Err(Trouble::Failed(failure)) => KafkaError::from(failure).message,
            Err(Trouble::Unable(cause)) => cause,
        };
        SAID.call_once(|| {
            tracing::warn!(
                cause,
                "reassignments cannot be listed, so a move is told by replicas that are catching up"
            );
        });
        Ok(None)
    }
}

fn list(wire: &Wire, controller: &Address) -> Result<BTreeSet<String>, Trouble> {
    // To name a topic takes its partitions, so this asks about all.
    let request = ListPartitionReassignmentsRequest::default()
        .with_timeout_ms(wire::TIMEOUT_MS)
        .with_topics(None);
    let answer = wire.call(controller, &request)?;
    wire::outcome(answer.error_code, answer.error_message.as_ref())?;
    let topics = answer.topics.into_iter();
    let moving = topics.filter(|topic| !topic.partitions.is_empty());
    Ok(moving.map(|topic| topic.name.to_string()).collect())
}
