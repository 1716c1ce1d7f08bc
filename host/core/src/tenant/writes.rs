//! Which namespaces get a KafkaTenant, and what has to be written for each to be current.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Tenant, TenantStatus};
use crate::index::Index;
use crate::object::{GROUP, Key, Kind};
use crate::store::Health;
use crate::tenancy::scope::{CLUSTER_LABEL, Selection};

#[derive(Debug, Clone, PartialEq)]
pub enum TenantWrite {
    /// An object, and the status that it then gets.
    Create(Value, TenantStatus),
    Status(Arc<Tenant>, TenantStatus),
    Delete(Arc<Tenant>),
}

impl Index {
    /// At most one write for each namespace, and none for one that is not wholly in sight.
    pub fn tenant_writes(&self, now: Timestamp) -> Vec<(String, TenantWrite)> {
        let (scope, watches, topics) = (self.scope(), self.watches(), self.topics());
        let sees_users = watches.were_tried(Kind::Grant);
        if !watches.have_started() || !watches.trash().is_usable() || !sees_users {
            return Vec::new();
        }
        let active = self.active_namespaces();
        // An entry outlasts its namespace, so it keeps a KafkaTenant and brings none.
        let left = topics.trash().iter().map(|entry| &entry.origin.namespace);
        let occupied: BTreeSet<_> = left.chain(topics.namespaces()).collect();
        let mut namespaces = active.clone();
        namespaces.extend(self.tenants.store.namespaces());
        let is_in_sight = |namespace: &&String| {
            scope.watches(namespace)
                && watches.health(Kind::Tenant, namespace) == Health::Listed
                && watches.is_listed(Kind::Topic, namespace)
                && self.context().loaded_rules(namespace).is_some()
        };
        let write = |namespace: &String| {
            let all = self.tenants.store.in_namespace(namespace);
            let mut ours = all.filter(|t| scope.select_topic(&t.metadata) == Selection::Ours);
            let is_wanted = *namespace != scope.home
                && (active.contains(namespace) || occupied.contains(namespace));
            match (ours.next().cloned(), ours.next()) {
                (_, Some(surplus)) => Some(TenantWrite::Delete(Arc::clone(surplus))),
                (Some(known), None) if !is_wanted => Some(TenantWrite::Delete(known)),
                (Some(known), None) => {
                    let status = self.tenant_status(namespace, &known.status, now);
                    (status != known.status).then_some(TenantWrite::Status(known, status))
                }
                (None, None) => (is_wanted && active.contains(namespace)).then(|| {
                    let status = self.tenant_status(namespace, &TenantStatus::default(), now);
                    TenantWrite::Create(self.new_tenant(namespace), status)
                }),
            }
        };
        let in_sight = namespaces.into_iter().filter(is_in_sight);
        in_sight
            .filter_map(|namespace| Some((namespace.clone(), write(namespace)?)))
            .collect()
    }

    /// Those with a resource that is not on its way out. One that only lacks the second label
    /// counts, because its author needs to be told the labels most.
    fn active_namespaces(&self) -> BTreeSet<&String> {
        let topics = self.topics().iter().filter(|topic| !topic.is_deleting());
        let policies = self.tenancy().policies();
        let policies = policies.filter(|policy| policy.spec.namespaces.is_none());
        let overlooked = self.topics().others();
        let overlooked = overlooked.filter(|(_, o)| o.lacks_cluster_namespace && o.is_unbound);
        let users = self.users().iter().filter(|user| !user.is_deleting());
        topics
            .map(|topic| &topic.metadata.namespace)
            .chain(users.map(|user| &user.metadata.namespace))
            .chain(policies.map(|policy| &policy.metadata.namespace))
            .chain(overlooked.map(|(key, _)| &key.namespace))
            .collect()
    }

    /// Named after the cluster. Where another cluster of that name came first, its namespace is added.
    fn new_tenant(&self, namespace: &str) -> Value {
        let scope = self.scope();
        let cluster = scope
            .selector
            .get(CLUSTER_LABEL)
            .map_or("kafka", |name| name);
        let cluster = cluster
            .to_ascii_lowercase()
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let (mut name, mut tries) = (cluster.clone(), 0);
        while self
            .tenants
            .store
            .get(&Key::new(namespace, &name))
            .is_some()
        {
            tries += 1;
            name = match tries {
                1 => format!("{cluster}.{}", scope.cluster_namespace),
                _ => format!("{cluster}.{}.{tries}", scope.cluster_namespace),
            };
        }
        let labels = scope.labels();
        json!({
            "apiVersion": format!("{GROUP}/v1"),
            "kind": Kind::Tenant.name(),
            "metadata": {"name": name, "namespace": namespace, "labels": labels},
        })
    }
}
