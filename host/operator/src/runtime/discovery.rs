//! Follows the version at which KafkaTopics are served.

use std::sync::Arc;
use std::time::Duration;

use kube::Client;
use tokio::sync::watch;

use super::Operator;
use super::batcher::{Batcher, Batching};
use crate::api::{Served, discover_topics};
use crate::kube_access::explain;

const TIMEOUT: Duration = Duration::from_secs(15);
const POLL: Duration = Duration::from_secs(10);
const POLL_WHILE_MISSING: Duration = Duration::from_secs(1);

type Answer = Result<Option<Served>, String>;

pub(super) struct Discovery {
    served: watch::Sender<Option<Served>>,
    questions: Batcher<(), Answer>,
}

impl Discovery {
    pub(super) fn new(client: Client, batching: &Batching) -> Self {
        let served = watch::Sender::new(None);
        let publisher = served.clone();
        let questions = Batcher::spawn(batching, move |askers: Vec<()>| {
            let (client, publisher) = (client.clone(), publisher.clone());
            async move {
                let answer = match tokio::time::timeout(TIMEOUT, discover_topics(&client)).await {
                    Ok(answer) => answer.map_err(|error| explain(&error)),
                    Err(_) => Err("discovery did not answer in time".into()),
                };
                if let Ok(now) = answer {
                    publisher.send_if_modified(|known| std::mem::replace(known, now) != now);
                }
                vec![answer; askers.len()]
            }
        });
        Self { served, questions }
    }

    pub(super) fn current(&self) -> Option<Served> {
        *self.served.borrow()
    }

    pub(super) fn subscribe(&self) -> watch::Receiver<Option<Served>> {
        self.served.subscribe()
    }

    /// Asks afresh. Those who ask at the same time share one request.
    pub(super) async fn ask(&self) -> Answer {
        self.questions
            .call(())
            .await
            .ok_or("discovery was dropped")?
    }
}

pub(super) async fn follow(operator: Arc<Operator>) {
    let mut last = None;
    loop {
        let answer = operator.discovery.ask().await;
        if last.as_ref() != Some(&answer) {
            match &answer {
                Ok(Some(served)) if served.withdrawn => {
                    tracing::warn!("the KafkaTopic CRD is being deleted; every topic is kept");
                    // Resources that were waiting out a deletionDelay get no event of their own.
                    operator.update(|ledger| ledger.wake_all());
                }
                Ok(Some(served)) => {
                    tracing::info!(version = served.topics.version, "KafkaTopics are served")
                }
                Ok(None) => tracing::warn!(
                    "waiting for the CRD kafkatopics.kafka.strimzi.io; install Strimzi's, or \
                     ours with `topickeeper install --crds-only`"
                ),
                Err(error) => tracing::warn!(error, "the API server cannot be reached"),
            }
        }
        let found = matches!(answer, Ok(Some(_)));
        last = Some(answer);
        tokio::time::sleep(if found { POLL } else { POLL_WHILE_MISSING }).await;
    }
}
