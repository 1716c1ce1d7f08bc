//! The Kafka admin client, its logins, and Cruise Control. It knows topics and users, and nothing
//! of Kubernetes, tenants or policies.
//!
//! Every call takes a batch and answers for each item, in input order. A bad item fails alone.
//! Calls may overlap, and dropping one is safe: the request on the wire completes, and no
//! further one is sent.

mod access;
mod activity;
mod admin;
mod batch;
mod broker;
mod connection;
mod cruise_control;
mod deletion;
mod each_broker;
mod errors;
#[allow(unsafe_code)]
mod ffi;
mod last_writes;
mod limits;
mod mutations;
mod readers;
mod reassignments;
mod rights;
mod routing;
mod sizes;
mod survey;
mod throttles;
mod tokens;
mod users;
mod wire;

pub use access::{KafkaAccess, has_credentials, translate_java};
pub use admin::{Admin, Observer};
pub use broker::BrokerSettings;
pub use cruise_control::CruiseControl;
pub use deletion::Deletion;
