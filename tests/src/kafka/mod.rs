//! Apache Kafka, a view of it that does not go through the operator, and a gate in front of it.

mod application;
mod clients;
mod gate;
mod quota;
mod records;
mod replicas;
mod secured;
mod server;
mod topics;

pub use application::Application;
pub use clients::Member;
pub use gate::{Gate, GateCounts};
pub use records::Seeded;
pub use replicas::Stream;
pub use secured::Secured;
pub use server::{Kafka, KafkaBuilder};
pub use topics::{TopicView, new_topic};
