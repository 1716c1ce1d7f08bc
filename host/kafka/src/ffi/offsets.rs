//! Asks the leaders of partitions where their logs end.

use std::collections::BTreeMap;
use std::ffi::c_int;

use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::Answers;
use super::call::{Manner, call};
use super::values::{Owned, c_string, check, items, text};
use crate::errors::Failure;

const LATEST: i64 = -1;

/// For topics with their partition counts: whether any partition's log ends past zero.
pub fn were_written(client: &Client, topics: &[(String, u32)]) -> Answers<bool> {
    // SAFETY: see the comment on `ffi`. The list owns the elements that it hands out, and each is
    // set before the next is added, which may move them.
    unsafe {
        let list = sys::rd_kafka_topic_partition_list_new(0);
        let list = Owned::new(list, sys::rd_kafka_topic_partition_list_destroy)?;
        for (name, partitions) in topics {
            let name = c_string(name)?;
            for partition in 0..c_int::try_from(*partitions).unwrap_or(c_int::MAX) {
                (*sys::rd_kafka_topic_partition_list_add(list.get(), name.as_ptr(), partition))
                    .offset = LATEST;
            }
        }
        let event = call(client, Manner::Usual, |handle, options, queue| {
            sys::rd_kafka_ListOffsets(handle, list.get(), options, queue);
        })?;
        let mut answers = BTreeMap::new();
        for info in items(event.get(), sys::rd_kafka_ListOffsets_result_infos) {
            let partition = sys::rd_kafka_ListOffsetsResultInfo_topic_partition(info);
            // Read as a number, since a broker can send any.
            let code = *(&raw const (*partition).err).cast::<c_int>();
            let found = check(code, std::ptr::null()).and(match (*partition).offset {
                ..0 => Err(Failure::no_answer()),
                end => Ok(end > 0),
            });
            let answer = answers.entry(text((*partition).topic)).or_insert(Ok(false));
            // One record settles it, and until then one partition that did not answer leaves it open.
            if *answer == Ok(false) || found == Ok(true) {
                *answer = found;
            }
        }
        Ok(answers)
    }
}
