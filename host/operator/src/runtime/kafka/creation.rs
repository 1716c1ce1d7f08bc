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
/// A broker makes this many logs in well under a second.
pub(crate) const MOST_NEW_TOPICS: usize = 100;
const POLL: Duration = Duration::from_millis(25);
const PATIENCE: Duration = Duration::from_secs(5);

type Answers = Vec<Result<(), KafkaError>>;

#[derive(Default)]
pub(super) struct Pacer(Mutex<()>);

impl Pacer {
    pub(super) async fn create(&self, admin: &Admin, topics: &[NewTopic]) -> Answers {
        let is_missing = |index: usize| async move {
            let name = std::slice::from_ref(&topics[index].name);
            admin.identify(name).await == [Ok(None)]
        };
        (self.pace(topics.len(), admin.create(topics), is_missing)).await
    }

    async fn pace<F: Future<Output = bool>>(
        &self,
        count: usize,
        create: impl Future<Output = Answers>,
        is_missing: impl Fn(usize) -> F,
    ) -> Answers {
        if count < LARGE {
            return create.await;
        }
        let _turn = self.0.lock().await;
        let answers = create.await;
        if let Some(last) = answers.iter().rposition(Result::is_ok) {
            let shown = async {
                while is_missing(last).await {
                    sleep(POLL).await;
                }
            };
            let _ = timeout(PATIENCE, shown).await;
        }
        answers
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use futures::future::join_all;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_large_batch_waits_until_the_last_shows_and_a_small_one_does_not() {
        const NEVER: u128 = u128::MAX;
        // Each batch's size and when a broker shows it; then when it was sent.
        let batches = [(32, 100), (100, NEVER), (31, NEVER), (32, 0)];
        let expected = [0, 100, 0, 5100];

        let (pacer, start) = (&Pacer::default(), Instant::now());
        let sent = batches.map(|(count, shown)| async move {
            let (sent, now) = (Cell::new(NEVER), || start.elapsed().as_millis());
            let create = async {
                sent.set(now());
                vec![Ok(()); count]
            };
            (pacer.pace(count, create, |_| async { now() < shown })).await;
            sent.get()
        });
        assert_eq!(join_all(sent).await, expected);
    }
}
