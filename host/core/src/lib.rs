//! Everything that topickeeper decides, and nothing that it does.
//!
//! This crate performs no I/O and reads no clock, so it also builds for the browser. Watches fill
//! the [`index`], [`index::reconcile`] takes one resource to its changes and its status through
//! the [`effects`], and a [`dry_run`] takes the same path with nothing to write to.

#![warn(unreachable_pub)]

pub mod crd;
pub mod dry_run;
pub mod effects;
pub mod index;
pub mod kafka;
pub mod modules;
pub mod object;
pub mod store;
pub mod tenancy;
pub mod tenant;
pub mod topic;
pub mod user;
