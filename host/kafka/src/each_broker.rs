//! Questions that each broker answers only for its own share.

use std::sync::Arc;

use tokio::task::JoinSet;
use topickeeper_core::kafka::KafkaError;

use crate::Admin;
use crate::errors::{Failure, code};
use crate::wire::{Session, Trouble};

impl Admin {
    /// Asks all running brokers at once. The answers come in any order.
    pub(crate) async fn ask_each_broker<T: Send + 'static>(
        &self,
        ask: fn(&mut Session) -> Result<T, Trouble>,
    ) -> Result<Vec<Result<T, Trouble>>, Failure> {
        let mut questions = JoinSet::new();
        for address in self.connection.cluster().await?.brokers.into_values() {
            let connection = Arc::clone(&self.connection);
            let wire = Arc::clone(&connection.wire);
            questions.spawn(async move {
                connection
                    .request(move |_| Ok(wire.with(&address, ask)))
                    .await?
            });
        }
        Ok(questions.join_all().await)
    }
}

impl Trouble {
    /// Completes "It cannot be seen, because ...".
    pub(crate) fn cause(self) -> String {
        match self {
            Self::Unable(cause) => cause,
            Self::Failed(failure) if failure.code == code::CLUSTER_AUTHORIZATION => {
                "that takes the right to Describe the cluster".to_owned()
            }
            Self::Failed(failure) => KafkaError::from(failure).message,
        }
    }
}
