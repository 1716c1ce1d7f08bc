//! Reads the Secrets and ConfigMaps that settings name, for crates that know no Kubernetes.

use std::collections::BTreeMap;

use futures::future::BoxFuture;

/// An object's entries, or `None` when there is no such object.
pub type Entries = anyhow::Result<Option<BTreeMap<String, Vec<u8>>>>;

pub trait NamedObjects: Send + Sync {
    fn secret<'a>(&'a self, namespace: &'a str, name: &'a str) -> BoxFuture<'a, Entries>;

    /// Its `binaryData`.
    fn config_map<'a>(&'a self, namespace: &'a str, name: &'a str) -> BoxFuture<'a, Entries>;
}
