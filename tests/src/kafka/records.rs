//! Records, to show that a topic's data survived.

use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::server::Kafka;
use crate::runtime::block_on;
use crate::wait::{DEADLINE, wait_for};

impl Kafka {
    /// Writes one record to partition 0 of a topic that exists.
    #[track_caller]
    pub fn produce(&self, topic: &str, value: &str) {
        self.topic(topic);
        if let Err(error) = self.try_produce(topic, value, DEADLINE) {
            panic!("cannot produce to {topic}: {error}");
        }
    }

    /// Like [`Kafka::produce`], for a Kafka that may be down. After an error, the record may be there.
    pub fn try_produce(&self, topic: &str, value: &str, limit: Duration) -> Result<(), String> {
        self.produce_at(&self.bootstrap(), topic, value, limit)
    }

    /// Like [`Kafka::try_produce`], through other bootstrap servers, such as a gate.
    pub fn produce_at(
        &self,
        servers: &str,
        topic: &str,
        value: &str,
        limit: Duration,
    ) -> Result<(), String> {
        // A producer remembers its topics and asks for them again, so it does not outlive the call.
        let producer: FutureProducer = self
            .client_config()
            .set("bootstrap.servers", servers)
            .set("linger.ms", "0")
            .set("message.timeout.ms", limit.as_millis().to_string())
            .create()
            .expect("a producer");
        let record = FutureRecord::to(topic)
            .partition(0)
            .key(value)
            .payload(value);
        let sent = block_on(producer.send(record, limit));
        sent.map(drop).map_err(|(error, _)| error.to_string())
    }

    /// Every record of partition 0.
    #[track_caller]
    pub fn records(&self, topic: &str) -> Vec<String> {
        self.records_in(topic, 0)
    }

    #[track_caller]
    pub(super) fn records_in(&self, topic: &str, partition: i32) -> Vec<String> {
        self.topic(topic);
        let mut config = self.client_config();
        config
            .set("group.id", "unused")
            .set("enable.auto.commit", "false");
        config
            .set("enable.partition.eof", "true")
            .set("fetch.wait.max.ms", "10");
        let consumer: BaseConsumer = config.create().expect("a consumer");
        let mut partitions = TopicPartitionList::new();
        partitions
            .add_partition_offset(topic, partition, Offset::Beginning)
            .expect("a valid offset");
        consumer.assign(&partitions).expect("an assignment");
        let mut records = Vec::new();
        wait_for(&format!("the end of {topic}"), || {
            loop {
                match consumer.poll(Duration::from_secs(1)).ok_or("no answer")? {
                    Ok(record) => records.push(
                        String::from_utf8_lossy(record.payload().unwrap_or_default()).into_owned(),
                    ),
                    Err(KafkaError::PartitionEOF(_)) => return Ok(()),
                    Err(error) => return Err(error.to_string()),
                }
            }
        });
        records
    }

    /// Puts a record into a topic. The result can later assert that the topic was left alone.
    #[track_caller]
    pub fn seed(&self, topic: &str) -> Seeded {
        let record = crate::paths::unique("record");
        self.produce(topic, &record);
        Seeded {
            kafka: self.clone(),
            id: self.topic(topic).id,
            topic: topic.to_owned(),
            record,
        }
    }
}

/// A topic that holds a known record.
#[must_use]
pub struct Seeded {
    pub topic: String,
    pub id: String,
    record: String,
    kafka: Kafka,
}

impl Seeded {
    /// The topic still has its id and its record.
    #[track_caller]
    pub fn assert_intact(&self) {
        let id = self.kafka.describe(&self.topic).map(|topic| topic.id);
        assert_eq!(
            id.as_ref(),
            Some(&self.id),
            "{} was deleted or recreated",
            self.topic
        );
        assert!(
            self.kafka.records(&self.topic).contains(&self.record),
            "{} lost its record",
            self.topic
        );
    }
}
