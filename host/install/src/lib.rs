//! The Kubernetes objects that make up an installation. It does no I/O.

pub mod permissions;
