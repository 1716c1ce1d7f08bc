//! Creates and deletes topics, and adds partitions.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;

use rdkafka::bindings as sys;
use rdkafka::client::Client;
use topickeeper_core::kafka::NewTopic;

use super::Answers;
use super::call::{Manner, call_with};
use super::values::{Accessor, Event, Owned, accepted, c_string, check, items, text};
use crate::errors::Failure;

// The bindings give it a Rust enum as its result, but a broker can send any number.
unsafe extern "C" {
    fn rd_kafka_topic_result_error(result: *const sys::rd_kafka_topic_result_t) -> c_int;
}

pub fn create_topics(client: &Client, broker: i32, topics: &[NewTopic]) -> Answers<()> {
    create(client, Manner::Via(broker), topics)
}

pub fn validate_topics(client: &Client, broker: i32, topics: &[NewTopic]) -> Answers<()> {
    create(client, Manner::ValidateVia(broker), topics)
}

/// Asks whether a topic could be created, and creates nothing.
pub fn validate_creation(client: &Client, name: &str) -> Answers<()> {
    let topic = NewTopic {
        name: name.to_owned(),
        partitions: Some(1),
        replicas: None,
        config: Default::default(),
    };
    create(client, Manner::ValidateOnly, &[topic])
}

fn create(client: &Client, manner: Manner, topics: &[NewTopic]) -> Answers<()> {
    let or_default = |count: Option<u32>| count.map_or(-1, |n| n.try_into().unwrap_or(c_int::MAX));
    // SAFETY: see the comment on `ffi`. An error buffer of length 0 is never written to.
    unsafe {
        let mut owned = Vec::new();
        for topic in topics {
            let new = sys::rd_kafka_NewTopic_new(
                c_string(&topic.name)?.as_ptr(),
                or_default(topic.partitions),
                or_default(topic.replicas),
                ptr::null_mut(),
                0,
            );
            let new = Owned::new(new, sys::rd_kafka_NewTopic_destroy)?;
            for (key, value) in &topic.config {
                let (key, value) = (c_string(key)?, c_string(value)?);
                accepted(sys::rd_kafka_NewTopic_set_config(
                    new.get(),
                    key.as_ptr(),
                    value.as_ptr(),
                ))?;
            }
            owned.push(new);
        }
        let event = call_with(client, manner, &owned, sys::rd_kafka_CreateTopics)?;
        Ok(topic_results(
            &event,
            sys::rd_kafka_CreateTopics_result_topics,
        ))
    }
}

pub fn create_partitions(client: &Client, broker: i32, totals: &[(String, u32)]) -> Answers<()> {
    grow(client, Manner::Via(broker), totals)
}

pub fn validate_partitions(client: &Client, broker: i32, totals: &[(String, u32)]) -> Answers<()> {
    grow(client, Manner::ValidateVia(broker), totals)
}

fn grow(client: &Client, manner: Manner, totals: &[(String, u32)]) -> Answers<()> {
    // SAFETY: see the comment on `ffi`. An error buffer of length 0 is never written to.
    unsafe {
        let mut owned = Vec::new();
        for (name, total) in totals {
            let name = c_string(name)?;
            let new =
                sys::rd_kafka_NewPartitions_new(name.as_ptr(), *total as usize, ptr::null_mut(), 0);
            owned.push(Owned::new(new, sys::rd_kafka_NewPartitions_destroy)?);
        }
        let event = call_with(client, manner, &owned, sys::rd_kafka_CreatePartitions)?;
        Ok(topic_results(
            &event,
            sys::rd_kafka_CreatePartitions_result_topics,
        ))
    }
}

pub fn delete_topics(client: &Client, broker: i32, names: &[String]) -> Answers<()> {
    // SAFETY: see the comment on `ffi`.
    unsafe {
        let mut owned = Vec::new();
        for name in names {
            let topic = sys::rd_kafka_DeleteTopic_new(c_string(name)?.as_ptr());
            owned.push(Owned::new(topic, sys::rd_kafka_DeleteTopic_destroy)?);
        }
        let event = call_with(
            client,
            Manner::Via(broker),
            &owned,
            sys::rd_kafka_DeleteTopics,
        )?;
        Ok(topic_results(
            &event,
            sys::rd_kafka_DeleteTopics_result_topics,
        ))
    }
}

unsafe fn topic_results(
    event: &Event,
    accessor: Accessor<sys::rd_kafka_event_t, sys::rd_kafka_topic_result_t>,
) -> BTreeMap<String, Result<(), Failure>> {
    // SAFETY: the caller passes the accessor for this type of event.
    unsafe {
        let results = items(event.get(), accessor).map(|result| {
            let outcome = check(
                rd_kafka_topic_result_error(result),
                sys::rd_kafka_topic_result_error_string(result),
            );
            (text(sys::rd_kafka_topic_result_name(result)), outcome)
        });
        results.collect()
    }
}
