//! Where replicas are, and where they are going.

use std::collections::BTreeMap;

use super::KafkaError;
use super::throttle::{Lists, Rates};

pub type BrokerId = i32;

/// Whether replicas can be moved in a cluster.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Capacity {
    /// How many are running, if that is known.
    pub brokers: Option<u32>,
    /// A right or a request that a move needs, and that we do not have.
    pub lacking: Option<String>,
}

/// The brokers of one partition.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Assignment {
    /// The preferred leader comes first. During a move, the old and the new ones are all here.
    pub replicas: Vec<BrokerId>,
    pub in_sync: Vec<BrokerId>,
    pub leader: Option<BrokerId>,
}

/// A topic as one broker shows it.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Layout {
    pub id: String,
    /// In partition order.
    pub partitions: Vec<Assignment>,
    pub min_in_sync: u32,
    pub throttled: Lists,
}

/// A partition's reassignment that is under way.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Move {
    /// The replicas that it will have at the end.
    pub target: Vec<BrokerId>,
    pub adding: Vec<BrokerId>,
}

/// By topic and partition.
pub type Moving = BTreeMap<String, BTreeMap<u32, Move>>;

/// New replicas for some partitions of a topic.
pub type Targets = BTreeMap<u32, Vec<BrokerId>>;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Broker {
    pub rack: Option<String>,
    pub rates: Rates,
}

/// The cluster, as far as one round of moves needs it.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// Those that are running.
    pub brokers: BTreeMap<BrokerId, Broker>,
    /// Everybody's moves, from the controller.
    pub moving: Moving,
    /// The topics that were asked about, as each broker shows them.
    pub topics: BTreeMap<String, Result<Vec<Option<Layout>>, KafkaError>>,
    /// A topic that was not asked about is moving under a throttle.
    pub is_throttled_elsewhere: bool,
}

impl Survey {
    pub fn has_our_rates(&self) -> bool {
        let mut rates = self.brokers.values().flat_map(|broker| broker.rates);
        rates.any(|rate| rate.is_some_and(|rate| rate.is_ours()))
    }
}
