//! The topics that a namespace holds though their names do not say so. Other tenants' clients
//! must be kept from them.

use std::collections::BTreeSet;

use super::{Topics, naming};
use crate::index::Context;

impl Topics {
    /// The names whose holder may have changed since the last call.
    pub(crate) fn take_moved(&mut self) -> BTreeSet<String> {
        let mut moved = std::mem::take(&mut self.claims.moved);
        moved.extend(std::mem::take(&mut self.trash.moved));
        moved
    }

    /// Every name that a resource has, or had before its topic went to the trash.
    pub(crate) fn held_names(&self) -> impl Iterator<Item = &String> {
        let trashed = self.trash.iter().map(|entry| &entry.spec.topic_name);
        self.claims.names().chain(trashed)
    }

    /// `None` where nobody holds the topic, or its name says who does.
    pub(crate) fn holder_abroad(&self, context: Context<'_>, name: &str) -> Option<String> {
        let (territories, home) = (context.tenancy.territories(), &context.tenancy.scope().home);
        let keepers = self.claims.keepers(name, home).map(|topic| &topic.metadata);
        let trashed = self.trash.named(name).map(|entry| &entry.origin);
        let mut namespaces = keepers.chain(trashed).map(|metadata| &metadata.namespace);
        let holder = namespaces.find(|holder| !naming::is_frozen(territories, holder, name))?;
        let is_abroad = holder == home || naming::check(territories, holder, name, true).is_err();
        is_abroad.then(|| holder.clone())
    }

    pub(crate) fn are_named(&self, namespace: &str) -> bool {
        self.claims.are_named(namespace)
    }
}
