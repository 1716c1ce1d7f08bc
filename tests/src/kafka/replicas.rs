//! Where replicas are, the throttles on brokers, and a producer that writes while they move.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread::JoinHandle;

use rdkafka::admin::{AdminOptions, ConfigSource, ResourceSpecifier};
use rdkafka::producer::{FutureProducer, FutureRecord};

use super::server::Kafka;
use crate::runtime::block_on;
use crate::wait::{DEADLINE, wait_for, wait_until};

/// A producer with `acks=all` that writes to each partition in turn.
#[must_use]
pub struct Stream {
    kafka: Kafka,
    topic: String,
    partitions: usize,
    stop: Arc<AtomicBool>,
    acknowledged: Arc<AtomicUsize>,
    thread: Option<JoinHandle<()>>,
}

impl Kafka {
    /// The brokers of each partition, as some broker shows them.
    #[track_caller]
    pub fn replicas(&self, name: &str) -> Vec<Vec<i32>> {
        let metadata = self.metadata();
        let topic = metadata.topics().iter().find(|topic| topic.name() == name);
        let partitions = topic.into_iter().flat_map(|topic| topic.partitions());
        let by_index = partitions.map(|partition| (partition.id(), partition.replicas().to_vec()));
        BTreeMap::from_iter(by_index).into_values().collect()
    }

    /// The throttled rates that are set on brokers, as `BROKER leader` or `BROKER follower`.
    #[track_caller]
    pub fn rates(&self) -> BTreeMap<String, String> {
        let mut rates = BTreeMap::new();
        for broker in 0..self.cluster.brokers.len() as i32 {
            let configs = wait_for("a broker's configs", || {
                let (resource, clients) = (ResourceSpecifier::Broker(broker), self.clients());
                let options = AdminOptions::new();
                let answers = block_on(clients.plain.describe_configs([&resource], &options));
                let answer = answers.map_err(|error| error.to_string())?.remove(0);
                let entries = answer.map_err(|error| error.to_string())?.entries;
                (!entries.is_empty())
                    .then_some(entries)
                    .ok_or_else(String::new)
            });
            for config in configs {
                if let Some(side) = config.name.strip_suffix(".replication.throttled.rate")
                    && config.source == ConfigSource::DynamicBroker
                {
                    rates.insert(format!("{broker} {side}"), config.value.unwrap_or_default());
                }
            }
        }
        rates
    }

    #[track_caller]
    pub fn stream_to(&self, topic: &str) -> Stream {
        let partitions = self.topic(topic).partitions;
        let mut config = self.client_config();
        config.set("enable.idempotence", "true").set("acks", "all");
        let producer: FutureProducer = config.create().expect("a producer");
        let (stop, acknowledged) = (Arc::<AtomicBool>::default(), Arc::<AtomicUsize>::default());
        let (name, stopped, count) = (topic.to_owned(), stop.clone(), acknowledged.clone());
        let thread = std::thread::spawn(move || {
            for number in (0..).take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let value = number.to_string();
                let record = FutureRecord::to(&name).key(&value).payload(&value);
                let record = record.partition((number % partitions) as i32);
                block_on(producer.send(record, DEADLINE)).expect("Kafka takes every record");
                count.store(number + 1, Ordering::Relaxed);
            }
        });
        Stream {
            kafka: self.clone(),
            topic: topic.to_owned(),
            partitions,
            stop,
            acknowledged,
            thread: Some(thread),
        }
    }
}

impl Stream {
    /// Waits until every partition has taken one more record.
    #[track_caller]
    pub fn wait_flowing(&self) {
        let count = || self.acknowledged.load(Ordering::Relaxed);
        let goal = count() + self.partitions;
        wait_until("the producer to go on", || count() >= goal);
    }

    /// Stops it, and reads back every record that Kafka acknowledged.
    #[track_caller]
    pub fn assert_nothing_lost(mut self) {
        self.wait_flowing();
        self.stop.store(true, Ordering::Relaxed);
        let thread = self.thread.take().expect("it runs until now");
        thread.join().expect("the producer met no error");
        let sent = self.acknowledged.load(Ordering::Relaxed);
        let read = (0..self.partitions as i32).flat_map(|p| self.kafka.records_in(&self.topic, p));
        let read: BTreeSet<_> = read.collect();
        let lost: Vec<_> = (0..sent)
            .filter(|n| !read.contains(&n.to_string()))
            .collect();
        assert!(
            lost.is_empty(),
            "of {sent} records, these are lost: {lost:?}"
        );
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
    }
}
