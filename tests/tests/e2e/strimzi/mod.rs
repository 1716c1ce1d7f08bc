//! What users of Strimzi's Topic Operator rely on. Each operator here is deployed as Strimzi
//! deploys its own: one namespace, Strimzi's variables, and only Strimzi's Role.

mod configs;
mod conflicts;
mod connecting;
mod creating;
mod deleting;
mod dry_run;
mod metrics;
mod replicas;
mod selecting;
mod starting;
pub mod support;
mod takeover;
mod updating;
mod versions;
