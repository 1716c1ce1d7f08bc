//! When each topic was last written, from its offsets and without reading a record.

use jiff::Timestamp;
use kafka_protocol::messages::ListOffsetsRequest;
use topickeeper_core::kafka::{KafkaError, LastWrite};

use crate::Admin;
use crate::errors::Failure;
use crate::ffi::{self, NEWEST};
use crate::wire::{Session, Trouble};

impl Admin {
    /// Takes topics with their partition counts. An error says why it cannot be seen.
    pub async fn last_writes(&self, topics: &[(String, u32)]) -> Vec<Result<LastWrite, String>> {
        let questions = topics.iter().map(|(name, n)| (name.clone(), *n, NEWEST));
        let questions: Vec<_> = questions.collect();
        // In this order, a first record that comes between the two is not taken for an expired one.
        let written = self.were_written(topics).await;
        let (newest, offers) = tokio::join!(
            self.each("list_offsets", &questions, ffi::list_timestamps),
            self.ask_each_broker(finds_the_newest),
        );
        let lacking = offers.into_iter().flatten().find_map(|offer| match offer {
            Err(Trouble::Unable(cause)) => Some(cause),
            _ => None,
        });
        let last_write =
            |(written, newest): (Result<bool, KafkaError>, Result<Vec<_>, KafkaError>)| {
                if !written.map_err(|error| error.message)? {
                    return Ok(LastWrite::Never);
                }
                lacking.clone().map_or(Ok(()), Err)?;
                let times = newest.map_err(|error| error.message)?.into_iter();
                let times: Result<Vec<Option<u64>>, Failure> = times.collect();
                let times = times.map_err(|failure| Trouble::from(failure).cause())?;
                // A producer can stamp a record with any time.
                let time =
                    |ms: u64| Timestamp::from_millisecond(ms as i64).unwrap_or(Timestamp::MAX);
                let newest = times.into_iter().flatten().max();
                Ok(newest.map_or(LastWrite::Expired, |ms| LastWrite::At(time(ms))))
            };
        written.into_iter().zip(newest).map(last_write).collect()
    }
}

/// librdkafka puts the question to a broker before Kafka 3.0 too, which takes it for a time.
fn finds_the_newest(session: &mut Session) -> Result<(), Trouble> {
    session.call_in(7..=7, &ListOffsetsRequest::default())?;
    Ok(())
}
