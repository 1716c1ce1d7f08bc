//! The operator: it feeds the core from Kubernetes and carries out what the core decides.

pub mod kube_access;
pub mod module_loader;
