//! Gives the core's limits the error codes that Kafka would.

use topickeeper_core::kafka::limits;
pub use topickeeper_core::kafka::limits::MAX_RECORDS;

use crate::errors::{Failure, code};

fn coded(code: i32, result: Result<(), String>) -> Result<(), Failure> {
    result.map_err(|why| Failure::new(code, why))
}

pub fn name(name: &str) -> Result<(), Failure> {
    coded(code::INVALID_TOPIC, limits::name(name))
}

/// No topic has an illegal name, so a change to one is a change to an unknown topic.
pub fn existing_name(topic: &str) -> Result<(), Failure> {
    name(topic).map_err(|_| Failure::new(code::UNKNOWN_TOPIC, "No topic can have this name."))
}

pub fn partitions(count: u32) -> Result<(), Failure> {
    coded(code::INVALID_PARTITIONS, limits::partitions(count))
}

pub fn new_total(count: u32) -> Result<(), Failure> {
    coded(code::INVALID_PARTITIONS, limits::new_total(count))
}

pub fn replicas(count: u32) -> Result<(), Failure> {
    coded(code::INVALID_REPLICATION_FACTOR, limits::replicas(count))
}

pub fn config<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), Failure> {
    let checked = entries.zip(1..).try_for_each(|((key, value), count)| {
        limits::key_count(count)?;
        limits::entry(key, value)
    });
    coded(code::INVALID_CONFIG, checked)
}
