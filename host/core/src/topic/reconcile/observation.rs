//! Asking Kafka about a topic, when the broker that answers may lag behind the controller.

use std::sync::Arc;
use std::time::Duration;

use super::Reconciler;
use crate::effects::{Reader, Retry, Writer};
use crate::kafka::{KafkaError, KafkaErrorKind, LiveTopic};

/// How long to go on asking.
#[derive(Clone, Copy)]
pub(super) enum Patience {
    /// For a topic that is on record and was not there. Mostly it is really gone.
    Doubt,
    /// For a change that Kafka has taken.
    Change,
    /// A broker lags by seconds while it makes many topics. Waiting keeps us from adding more.
    Creation,
}

impl Patience {
    /// The milliseconds before each question.
    fn waits(self) -> impl Iterator<Item = u64> {
        let times_and_waits: &[(usize, u64)] = match self {
            Self::Doubt => &[(1, 100)],
            Self::Change => &[(1, 5), (1, 15), (1, 100), (2, 400)],
            Self::Creation => &[(1, 0), (1, 5), (1, 15), (15, 100), (7, 1000)],
        };
        times_and_waits
            .iter()
            .flat_map(|&(times, wait)| std::iter::repeat_n(wait, times))
    }
}

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    pub(super) async fn observe(&self, name: &str) -> Result<Option<Arc<LiveTopic>>, KafkaError> {
        let live = self.reader.describe(name).await?;
        let live = live.filter(|live| !self.is_gone(name, &live.id));
        Ok(live.map(Arc::new))
    }

    async fn identify(&self, name: &str) -> Result<Option<String>, KafkaError> {
        let found = super::removal::identify(self.index, self.reader, name).await?;
        Ok(found.map(|found| found.id))
    }

    fn is_gone(&self, name: &str, id: &str) -> bool {
        self.topics(|topics, _| topics.recent.is_gone(name, id))
    }

    /// Where Kafka does not say, the answer is yes.
    pub(super) async fn has_held_records(&mut self, name: &str, live: &LiveTopic) -> bool {
        let answer = self
            .reader
            .has_held_records(name, live.partition_count())
            .await;
        if answer
            .as_ref()
            .is_err_and(|error| error.kind != KafkaErrorKind::Invalid)
        {
            self.report.retry = Retry::Backoff;
        }
        answer.unwrap_or(true)
    }

    /// The topic once it is there and `shows` our change, or else as it was last seen.
    pub(super) async fn await_topic(
        &self,
        name: &str,
        patience: Patience,
        shows: impl Fn(&LiveTopic) -> bool,
    ) -> Result<Option<Arc<LiveTopic>>, KafkaError> {
        self.poll(patience, || self.observe(name), |live| shows(live))
            .await
    }

    /// The id of a topic that we have just created, once a broker shows it and not the `old` one.
    pub(super) async fn await_id(
        &self,
        name: &str,
        old: Option<&str>,
    ) -> Result<Option<String>, KafkaError> {
        let is_new = |id: &String| Some(id.as_str()) != old;
        let id = self
            .poll(Patience::Creation, || self.identify(name), is_new)
            .await?;
        Ok(id.filter(is_new))
    }

    async fn poll<T, F: Future<Output = Result<Option<T>, KafkaError>>>(
        &self,
        patience: Patience,
        ask: impl Fn() -> F,
        will_do: impl Fn(&T) -> bool,
    ) -> Result<Option<T>, KafkaError> {
        let mut answer = None;
        for wait in patience.waits() {
            if wait > 0 {
                self.reader.sleep(Duration::from_millis(wait)).await;
            }
            answer = ask().await?;
            if answer.as_ref().is_some_and(&will_do) {
                break;
            }
        }
        Ok(answer)
    }
}
