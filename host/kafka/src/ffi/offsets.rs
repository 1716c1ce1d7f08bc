//! Asks the leaders of partitions for offsets.

use std::collections::BTreeMap;
use std::ffi::c_int;

use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::Answers;
use super::call::{Manner, call};
use super::values::{Owned, c_string, check, items, text};
use crate::errors::Failure;

/// In place of a time: the end of the log.
pub const LATEST: i64 = -1;
/// In place of a time: the record with the latest one.
pub const NEWEST: i64 = -3;

/// A topic, its partition count, and a time in milliseconds.
pub type Question = (String, u32, i64);

type ByPartition = Vec<Result<Option<u64>, Failure>>;

/// For each partition, the offset of its first record from that time on, if there is one.
pub fn list_offsets(client: &Client, topics: &[Question]) -> Answers<ByPartition> {
    list(client, topics, |offset, _| Some(offset))
}

/// The same, with each record's time in milliseconds.
pub fn list_timestamps(client: &Client, topics: &[Question]) -> Answers<ByPartition> {
    list(client, topics, |_, time| time.try_into().ok())
}

fn list(
    client: &Client,
    topics: &[Question],
    pick: fn(u64, i64) -> Option<u64>,
) -> Answers<ByPartition> {
    // SAFETY: see the comment on `ffi`. The list owns the elements that it hands out, and each is
    // set before the next is added, which may move them.
    unsafe {
        let list = sys::rd_kafka_topic_partition_list_new(0);
        let list = Owned::new(list, sys::rd_kafka_topic_partition_list_destroy)?;
        for (name, partitions, time) in topics {
            let name = c_string(name)?;
            for partition in 0..c_int::try_from(*partitions).unwrap_or(c_int::MAX) {
                (*sys::rd_kafka_topic_partition_list_add(list.get(), name.as_ptr(), partition))
                    .offset = *time;
            }
        }
        let event = call(client, Manner::Usual, |handle, options, queue| {
            sys::rd_kafka_ListOffsets(handle, list.get(), options, queue);
        })?;
        let mut answers = BTreeMap::<_, Vec<_>>::new();
        for info in items(event.get(), sys::rd_kafka_ListOffsets_result_infos) {
            let partition = sys::rd_kafka_ListOffsetsResultInfo_topic_partition(info);
            // Read as a number, since a broker can send any.
            let code = *(&raw const (*partition).err).cast::<c_int>();
            let found = check(code, std::ptr::null()).and(match (*partition).offset {
                -1 => Ok(None),
                // librdkafka leaves a partition that no broker spoke of at another negative number.
                offset => u64::try_from(offset)
                    .map(|offset| pick(offset, sys::rd_kafka_ListOffsetsResultInfo_timestamp(info)))
                    .map_err(|_| Failure::no_answer()),
            });
            answers
                .entry(text((*partition).topic))
                .or_default()
                .push(found);
        }
        Ok(answers
            .into_iter()
            .map(|(name, offsets)| (name, Ok(offsets)))
            .collect())
    }
}
