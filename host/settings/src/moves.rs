//! How the operator moves replicas when Cruise Control does not.

use topickeeper_core::tenancy::Bytes;
use topickeeper_core::topic::MoveLimits;

group! {
    pub struct MoveSettings under "Replica changes" {
        /// Without Cruise Control, reassign partitions when `spec.replicas` changes
        move_replicas: bool { default: "true" },

        /// The most partitions that move at once. One tenant gets half of them. Above 1000 counts as 1000
        max_moving_partitions: usize { value: "N", default: "20" },

        /// The bytes a second that those moves may send to and from each broker. 0 sets no throttle
        move_rate: Bytes { value: "SIZE", default: "50Mi" },
    }
}

impl MoveSettings {
    pub(crate) fn limits(&self) -> MoveLimits {
        MoveLimits {
            partitions: self.max_moving_partitions.min(1000),
            rate: Some(self.move_rate.0).filter(|rate| *rate > 0),
        }
    }
}
