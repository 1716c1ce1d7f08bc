//! The operator: it feeds the core from Kubernetes and carries out what the core decides.

#![warn(unreachable_pub)]

pub mod api;
pub mod confirm;
pub mod crd_skew;
pub mod cruise_control;
pub mod kafka_access;
pub mod kube_access;
mod leadership;
mod lease;
pub mod logging;
mod metrics;
pub mod module_loader;
pub mod release;
mod runtime;
pub mod selection;
mod setting_files;
pub mod settings;
pub mod variables;
pub mod webhook;

pub use runtime::run;
