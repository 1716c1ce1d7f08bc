//! Apache Kafka, a view of it that does not go through the operator, and a gate in front of it.

mod clients;
mod gate;
mod quota;
mod records;
mod server;
mod topics;

pub use clients::Member;
pub use gate::{Gate, GateCounts};
pub use records::Seeded;
pub use server::{Kafka, KafkaBuilder};
pub use topics::{TopicView, new_topic};
