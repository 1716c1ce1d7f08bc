//! The operator: it feeds the core from Kubernetes and carries out what the core decides.

pub mod cruise_control;
pub mod kafka_access;
pub mod kube_access;
pub mod module_loader;
mod setting_files;
pub mod variables;
