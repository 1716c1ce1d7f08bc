//! Finds which consumer groups have which topics assigned.

use std::collections::BTreeSet;

use rdkafka::bindings as sys;
use rdkafka::client::Client;

use super::call::{Manner, call};
use super::values::{c_string, check_error, items, text};
use crate::errors::{Failure, code};

/// Kafka leaves out the groups that this client may not describe.
pub fn list_groups(client: &Client) -> Result<Vec<String>, Failure> {
    // SAFETY: see the comment on `ffi`.
    unsafe {
        let event = call(client, Manner::Usual, |handle, options, queue| {
            sys::rd_kafka_ListConsumerGroups(handle, options, queue);
        })?;
        for error in items(event.get(), sys::rd_kafka_ListConsumerGroups_result_errors) {
            check_error(error)?;
        }
        let groups = items(event.get(), sys::rd_kafka_ListConsumerGroups_result_valid);
        let names = groups.map(|group| text(sys::rd_kafka_ConsumerGroupListing_group_id(group)));
        // librdkafka refuses a request that names a group twice, as two brokers can in a move.
        let names: BTreeSet<_> = names.filter(|name| !name.is_empty()).collect();
        Ok(names.into_iter().collect())
    }
}

/// Pairs of a topic and a group in which some member has it.
pub fn assignments(
    client: &Client,
    groups: &[String],
) -> Result<BTreeSet<(String, String)>, Failure> {
    let names = groups.iter().map(|name| c_string(name));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    let mut assigned = BTreeSet::new();
    // SAFETY: see the comment on `ffi`. A list of partitions has `cnt` elements.
    unsafe {
        let event = call(client, Manner::Usual, |handle, options, queue| {
            let (first, count) = (pointers.as_mut_ptr(), pointers.len());
            sys::rd_kafka_DescribeConsumerGroups(handle, first, count, options, queue);
        })?;
        for group in items(
            event.get(),
            sys::rd_kafka_DescribeConsumerGroups_result_groups,
        ) {
            match check_error(sys::rd_kafka_ConsumerGroupDescription_error(group)) {
                Err(failure)
                    if matches!(
                        failure.code,
                        code::GROUP_AUTHORIZATION | code::GROUP_NOT_FOUND
                    ) =>
                {
                    continue;
                }
                checked => checked?,
            }
            let name = text(sys::rd_kafka_ConsumerGroupDescription_group_id(group));
            for index in 0..sys::rd_kafka_ConsumerGroupDescription_member_count(group) {
                let member = sys::rd_kafka_ConsumerGroupDescription_member(group, index);
                let assignment = sys::rd_kafka_MemberDescription_assignment(member);
                let list = sys::rd_kafka_MemberAssignment_partitions(assignment).as_ref();
                for (list, at) in list
                    .iter()
                    .flat_map(|list| (0..list.cnt).map(move |at| (list, at)))
                {
                    assigned.insert((text((*list.elems.add(at as usize)).topic), name.clone()));
                }
            }
        }
    }
    Ok(assigned)
}
