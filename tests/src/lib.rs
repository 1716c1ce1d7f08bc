//! The harness under the demo, the end-to-end tests and the benchmarks: real servers on loopback,
//! and the real binary under the RBAC that we ship.
//!
//! ```text
//! let rig = Rig::new();
//! let team = rig.tenant("team");
//! let _operator = rig.operator().watch(&[&team]).start();
//! team.topic("orders", json!({"partitions": 3})).wait_ready();
//! assert_eq!(rig.kafka.topic(&team.prefixed("orders")).partitions, 3);
//! ```
//!
//! Everything is synchronous, and panics with what it saw when something fails. Set
//! `TOPICKEEPER_KEEP_LOGS=1` to keep the servers' files after a run.

mod cli;
mod kafka;
mod kube;
mod metrics;
mod operator;
mod paths;
pub mod pki;
mod port;
mod process;
mod rig;
mod runtime;
mod wait;

pub use cli::{Cli, Run, cli};
pub use kafka::{
    Application, Gate, GateCounts, Kafka, KafkaBuilder, Member, Secured, Seeded, Stream, TopicView,
    new_topic,
};
pub use kube::{
    Account, Api, ApiProxy, ApiRequest, ApiTrouble, Crds, Kube, KubeBuilder, Laggard, Object,
    ProxyCounts, Response, condition, documents, self_signed,
};
pub use metrics::Metrics;
pub use operator::{Operator, OperatorBuilder};
pub use paths::{binary, repository, scratch_dir, strimzi_crds, tool, unique};
pub use port::Port;
pub use process::{Process, proc_field, proc_number, process_status};
pub use rig::{Namespace, Rig};
pub use runtime::{block_on, http_get};
pub use serde_json::{Value, json};
pub use wait::{DEADLINE, wait_eq, wait_for, wait_until, wait_within};
