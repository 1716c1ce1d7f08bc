//! Everything that topickeeper decides, and nothing that it does.
//!
//! This crate performs no I/O and reads no clock, so it also builds for the browser.
//! [`ledger`] holds what is known, [`reconcile`] is the one path from a resource to its changes
//! and its status, and [`forecast`] runs that path dry.

#![warn(unreachable_pub)]

pub mod config_value;
pub mod crd;
mod deletion_policy;
pub mod finding;
pub mod forecast;
pub mod governance;
pub mod kafka;
pub mod ledger;
pub mod module;
mod naming;
pub mod options;
pub mod plan;
pub mod policy;
pub mod quota;
pub mod reconcile;
pub mod replicas;
pub mod resource;
pub mod review;
pub mod scope;
pub mod small_map;
pub mod source;
pub mod status;
