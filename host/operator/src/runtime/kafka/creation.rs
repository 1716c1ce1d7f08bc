//! Keeps a flood of new topics from piling up inside Kafka, where nothing takes turns.
//!
//! The controller accepts topics much faster than a broker makes their logs, and a broker shows no
//! new topic until it has made the logs that it has started on. A large batch is therefore sent only
//! once the last one shows, so that somebody else's topic waits for one batch at most.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};
use topickeeper_core::kafka::{KafkaError, NewTopic};
use topickeeper_kafka::Admin;

/// A smaller batch does not wait, and is not waited for.
const LARGE: usize = 32;
const POLL: Duration = Duration::from_millis(25);
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Pacer(Mutex<()>);

impl Pacer {
    pub(super) async fn create(
        &self,
        admin: &Admin,
        topics: &[NewTopic],
    ) -> Vec<Result<(), KafkaError>> {
        if topics.len() < LARGE {
            return admin.create(topics).await;
        }
        let _turn = self.0.lock().await;
        let answers = admin.create(topics).await;
        if let Some(last) = answers.iter().rposition(Result::is_ok) {
            let name = std::slice::from_ref(&topics[last].name);
            let shown = async {
                while admin.identify(name).await == [Ok(None)] {
                    sleep(POLL).await;
                }
            };
            let _ = timeout(PATIENCE, shown).await;
        }
        answers
    }
}
