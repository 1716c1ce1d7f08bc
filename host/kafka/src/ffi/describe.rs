//! Describes topics and the cluster.

use std::collections::BTreeMap;
use std::ffi::c_int;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use rdkafka::bindings as sys;
use rdkafka::client::Client;
use topickeeper_core::kafka::Partition;
use topickeeper_core::kafka::reassignment::Assignment;

use super::Answers;
use super::call::{Manner, call};
use super::values::{Owned, c_string, check_error, items, text};
use crate::errors::Failure;
use crate::wire::Address;

type PartitionInfo = *const sys::rd_kafka_TopicPartitionInfo_t;

pub struct Layout<P = Partition> {
    pub id: String,
    pub partitions: Vec<P>,
    /// The codes of the ACL operations that are allowed, if they were asked for.
    pub operations: Option<Vec<c_int>>,
}

pub struct Cluster {
    pub id: String,
    pub brokers: BTreeMap<i32, Address>,
    /// Of the brokers that have one.
    pub racks: BTreeMap<i32, String>,
    /// The broker that takes changes. Under KRaft, each answer names one at random.
    pub controller: Option<i32>,
}

/// Unlike a producer's metadata request, this never creates the topics that it asks about.
pub fn describe_topics(client: &Client, broker: Option<i32>, names: &[String]) -> Answers<Layout> {
    let manner = broker.map_or(Manner::Usual, Manner::Via);
    describe_with(client, manner, names, partition)
}

/// Also says which brokers the replicas are on.
pub fn describe_assignments(
    client: &Client,
    broker: i32,
    names: &[String],
) -> Answers<Layout<Assignment>> {
    describe_with(client, Manner::Via(broker), names, assignment)
}

/// Also asks what this client may do to each topic, which costs the broker more.
pub fn describe_rights(client: &Client, names: &[String]) -> Answers<Layout> {
    describe_with(client, Manner::WithRights, names, partition)
}

fn describe_with<P>(
    client: &Client,
    manner: Manner,
    names: &[String],
    partition: unsafe fn(PartitionInfo) -> P,
) -> Answers<Layout<P>> {
    let names = names.iter().map(|name| c_string(name));
    let names = names.collect::<Result<Vec<_>, _>>()?;
    let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
    // SAFETY: see the comment on `ffi`. A description without an error has an id.
    unsafe {
        let topics =
            sys::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
        let topics = Owned::new(topics, sys::rd_kafka_TopicCollection_destroy)?;
        let event = call(client, manner, |handle, options, queue| {
            sys::rd_kafka_DescribeTopics(handle, topics.get(), options, queue);
        })?;
        let answers = items(event.get(), sys::rd_kafka_DescribeTopics_result_topics).map(|topic| {
            let name = text(sys::rd_kafka_TopicDescription_name(topic));
            if let Err(failure) = check_error(sys::rd_kafka_TopicDescription_error(topic)) {
                return (name, Err(failure));
            }
            let id = sys::rd_kafka_TopicDescription_topic_id(topic);
            let halves = [
                sys::rd_kafka_Uuid_most_significant_bits(id),
                sys::rd_kafka_Uuid_least_significant_bits(id),
            ];
            let id = URL_SAFE_NO_PAD.encode(halves.map(i64::to_be_bytes).as_flattened());
            let mut partitions: Vec<_> =
                items(topic, sys::rd_kafka_TopicDescription_partitions).collect();
            partitions.sort_by_key(|&info| sys::rd_kafka_TopicPartitionInfo_partition(info));
            let partitions = partitions.into_iter().map(|info| partition(info)).collect();
            let mut count = 0;
            // These are read as numbers, since a broker can send any.
            let first = sys::rd_kafka_TopicDescription_authorized_operations(topic, &mut count)
                .cast::<c_int>();
            let operations =
                (!first.is_null()).then(|| std::slice::from_raw_parts(first, count).to_vec());
            (
                name,
                Ok(Layout {
                    id,
                    partitions,
                    operations,
                }),
            )
        });
        Ok(answers.collect())
    }
}

unsafe fn assignment(info: PartitionInfo) -> Assignment {
    // SAFETY: the caller keeps the event alive.
    unsafe {
        let id = |node| sys::rd_kafka_Node_id(node);
        let leader = sys::rd_kafka_TopicPartitionInfo_leader(info);
        let leader = (!leader.is_null()).then(|| id(leader));
        Assignment {
            replicas: (items(info, sys::rd_kafka_TopicPartitionInfo_replicas).map(id)).collect(),
            in_sync: (items(info, sys::rd_kafka_TopicPartitionInfo_isr).map(id)).collect(),
            leader: leader.filter(|id| *id >= 0),
        }
    }
}

unsafe fn partition(info: PartitionInfo) -> Partition {
    // SAFETY: the caller keeps the event alive.
    unsafe {
        let in_sync = items(info, sys::rd_kafka_TopicPartitionInfo_isr);
        let in_sync: Vec<_> = in_sync.map(|node| sys::rd_kafka_Node_id(node)).collect();
        let mut partition = Partition {
            replicas: 0,
            catching_up: 0,
        };
        for node in items(info, sys::rd_kafka_TopicPartitionInfo_replicas) {
            // Kafka gives no address for a broker that is down.
            let running = !sys::rd_kafka_Node_host(node).is_null();
            partition.replicas += 1;
            partition.catching_up +=
                u32::from(running && !in_sync.contains(&sys::rd_kafka_Node_id(node)));
        }
        partition
    }
}

/// Asks one broker, or with `None` whichever librdkafka picks.
pub fn describe_cluster(client: &Client, broker: Option<i32>) -> Result<Cluster, Failure> {
    let manner = broker.map_or(Manner::Usual, Manner::Via);
    // SAFETY: see the comment on `ffi`.
    unsafe {
        let event = call(client, manner, |handle, options, queue| {
            sys::rd_kafka_DescribeCluster(handle, options, queue)
        })?;
        let nodes = || items(event.get(), sys::rd_kafka_DescribeCluster_result_nodes);
        let racks = nodes().map(|n| (sys::rd_kafka_Node_id(n), text(sys::rd_kafka_Node_rack(n))));
        let controller = sys::rd_kafka_DescribeCluster_result_controller(event.get());
        Ok(Cluster {
            id: text(sys::rd_kafka_DescribeCluster_result_cluster_id(event.get())),
            racks: racks.filter(|(_, rack)| !rack.is_empty()).collect(),
            brokers: nodes()
                .map(|node| {
                    let host = text(sys::rd_kafka_Node_host(node));
                    (
                        sys::rd_kafka_Node_id(node),
                        (host, sys::rd_kafka_Node_port(node)),
                    )
                })
                .collect(),
            controller: (!controller.is_null()).then(|| sys::rd_kafka_Node_id(controller)),
        })
    }
}

/// The codes of the ACL operations that this client is allowed on the cluster, if Kafka says.
pub fn cluster_rights(client: &Client, broker: Option<i32>) -> Result<Option<Vec<c_int>>, Failure> {
    let manner = broker.map_or(Manner::WithRights, Manner::WithRightsVia);
    // SAFETY: see the comment on `ffi`. These are read as numbers, since a broker can send any.
    unsafe {
        let event = call(client, manner, |handle, options, queue| {
            sys::rd_kafka_DescribeCluster(handle, options, queue)
        })?;
        let mut count = 0;
        let first =
            sys::rd_kafka_DescribeCluster_result_authorized_operations(event.get(), &mut count)
                .cast::<c_int>();
        Ok((!first.is_null()).then(|| std::slice::from_raw_parts(first, count).to_vec()))
    }
}
