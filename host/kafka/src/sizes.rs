//! What each partition takes up on the brokers' disks.

use kafka_protocol::messages::DescribeLogDirsRequest;
use kafka_protocol::messages::describe_log_dirs_response::DescribeLogDirsResult;
use topickeeper_core::kafka::{KafkaError, Sizes};

use crate::Admin;
use crate::errors::{Failure, code};
use crate::wire::{self, Session, Trouble};

impl Admin {
    /// Asks every running broker, and goes on without those that are silent. The inner error says
    /// why Kafka or its ACLs do not let us.
    pub async fn sizes(&self) -> Result<Result<Sizes, String>, KafkaError> {
        let (mut sizes, mut any_answered) = (Sizes::default(), false);
        for answer in self.ask_each_broker(log_dirs).await? {
            let dirs = match answer {
                Ok(dirs) => dirs,
                Err(Trouble::Failed(failure)) if failure.is_unavailable() => continue,
                Err(trouble) => return Ok(Err(trouble.cause())),
            };
            any_answered = true;
            for topic in dirs.iter().flat_map(|dir| &dir.topics) {
                // A future copy is one on its way to another disk of the same broker.
                for copy in topic.partitions.iter().filter(|copy| !copy.is_future_key) {
                    if let (Ok(partition), Ok(bytes)) = (
                        copy.partition_index.try_into(),
                        copy.partition_size.try_into(),
                    ) {
                        sizes.add(&topic.name, partition, bytes);
                    }
                }
            }
        }
        match any_answered {
            true => Ok(Ok(sizes)),
            false => Err(Failure::no_answer().into()),
        }
    }
}

fn log_dirs(session: &mut Session) -> Result<Vec<DescribeLogDirsResult>, Trouble> {
    let answer = session.call(&DescribeLogDirsRequest::default().with_topics(None))?;
    wire::outcome(answer.error_code, None)?;
    // Before Kafka 3.2, a refusal is an answer without directories.
    if answer.results.is_empty() {
        wire::outcome(code::CLUSTER_AUTHORIZATION as i16, None)?;
    }
    Ok(answer.results)
}
