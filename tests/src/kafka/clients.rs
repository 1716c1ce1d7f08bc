//! Clients that use a topic, and one that used it long ago.

use std::sync::mpsc::{Sender, TryRecvError, channel};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{FutureProducer, FutureRecord};
use rdkafka::{Offset, TopicPartitionList};

use super::server::Kafka;
use crate::paths::unique;
use crate::runtime::block_on;
use crate::wait::{DEADLINE, wait_until};

/// The one member of a consumer group. It leaves when it is dropped.
#[must_use]
pub struct Member {
    pub group: String,
    polling: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Kafka {
    /// Joins a new group, and waits until that has the topic assigned.
    #[track_caller]
    pub fn consume(&self, topic: &str) -> Member {
        let (group, mut config) = (unique("group"), self.client_config());
        let consumer: BaseConsumer = config.set("group.id", &group).create().expect("a consumer");
        consumer.subscribe(&[topic]).expect("a subscription");
        let pause = Duration::from_millis(100);
        wait_until("an assignment", || {
            consumer.poll(pause);
            consumer.assignment().is_ok_and(|list| list.count() > 0)
        });
        let (stop, stopped) = channel();
        let thread = std::thread::spawn(move || {
            while stopped.try_recv() == Err(TryRecvError::Empty) {
                consumer.poll(pause);
            }
        });
        Member {
            group,
            polling: Some((stop, thread)),
        }
    }

    /// Leaves a new group with an offset in partition 0 and no member, as a batch job does.
    #[track_caller]
    pub fn commit(&self, topic: &str) -> String {
        let (group, mut config) = (unique("job"), self.client_config());
        let consumer: BaseConsumer = config.set("group.id", &group).create().expect("a consumer");
        let mut offsets = TopicPartitionList::new();
        offsets
            .add_partition_offset(topic, 0, Offset::Offset(0))
            .expect("a valid offset");
        wait_until("a commit", || {
            consumer.commit(&offsets, CommitMode::Sync).is_ok()
        });
        group
    }

    /// Writes one record to partition 0, with a timestamp that is `age` old.
    #[track_caller]
    pub fn produce_dated(&self, topic: &str, age: Duration) {
        self.topic(topic);
        let time = (SystemTime::now() - age).duration_since(UNIX_EPOCH);
        let millis = time.expect("a time after 1970").as_millis() as i64;
        let producer: FutureProducer = self.client_config().create().expect("a producer");
        let record = FutureRecord::to(topic)
            .partition(0)
            .key("old")
            .payload("old");
        block_on(producer.send(record.timestamp(millis), DEADLINE)).expect("Kafka takes it");
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.polling.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
