//! Policies, topics and a Kafka in; names, findings and changes out.

mod compacted;
mod existing;
mod keeping;
mod replicas;
mod scene;
#[path = "../support/mod.rs"]
mod support;
mod tenancy;
mod tenants;
mod trash;
mod users;
