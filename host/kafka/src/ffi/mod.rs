//! Blocking wrappers around librdkafka's admin calls.
//!
//! rdkafka lacks DescribeTopics, DescribeCluster and IncrementalAlterConfigs, and drops the
//! broker's error text from the calls that it has, so all of them are made here.
//!
//! Three facts of librdkafka's API carry every `unsafe` block here. A call copies its arguments.
//! Its result arrives as one event on the queue that it was given. Whatever an accessor returns
//! lives as long as that event, and is copied out before the event is dropped.

mod call;
mod configs;
mod describe;
mod groups;
mod mutate;
mod notices;
mod offsets;
mod token;
mod values;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::configs::{
    Configs, alter_broker, alter_incrementally, broker_configs, edit_lists, topic_configs,
};
pub use self::describe::{
    Cluster, cluster_rights, describe_assignments, describe_cluster, describe_rights,
    describe_topics,
};
pub use self::groups::{assignments, list_groups};
pub use self::mutate::{
    create_partitions, create_topics, delete_topics, validate_creation, validate_partitions,
    validate_topics,
};
pub use self::notices::{Notice, next_notice};
pub use self::offsets::{LATEST, NEWEST, Question, list_offsets, list_timestamps};
pub use self::token::set_token;
use crate::errors::Failure;

/// How long a request may take, the wait for a connection included.
pub const TIMEOUT: Duration = Duration::from_secs(10);

/// The outcome of a whole request and, inside it, of each name.
pub type Answers<T> = Result<BTreeMap<String, Result<T, Failure>>, Failure>;
