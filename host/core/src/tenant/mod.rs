//! KafkaTenants: what the operator tells each tenant, who can see neither the platform's policies
//! nor the trash. Nothing that the operator decides rests on one.

mod outlook;
mod report;
mod status;
mod survey;
mod writes;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::Value;

pub use self::status::{
    Defaults, GrantReceived, Limits, OperatorView, PolicyExcerpt, TenantModule, TenantStatus,
    TopicUse, TrashedTopic, Use,
};
pub use self::survey::{Sums, Survey, Surveyed};
pub use self::writes::TenantWrite;
use crate::object::{Key, Kind, Metadata, Problem, Resource, read_field};
use crate::store::{Store, Watch};

#[derive(Debug, Clone, PartialEq)]
pub struct Tenant {
    pub metadata: Metadata,
    pub status: TenantStatus,
}

impl Resource for Tenant {
    const KIND: Kind = Kind::Tenant;
    type Status = TenantStatus;

    /// A status that cannot be read is as good as none, and is written anew.
    fn from_json(object: &Value) -> Result<Self, Problem> {
        Ok(Self {
            metadata: Metadata::from_object(object)?.0,
            status: read_field(&object["status"], "status").unwrap_or_default(),
        })
    }

    fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    fn status(&self) -> &TenantStatus {
        &self.status
    }
}

#[derive(Default)]
pub(crate) struct Tenants {
    /// Those of other operators too, whose names are taken.
    store: Store<Tenant>,
    /// `None` until Kafka has been asked.
    survey: Option<Survey>,
}

impl Tenants {
    pub(crate) fn seen(&mut self, tenant: Arc<Tenant>) {
        self.store.insert(tenant);
    }

    pub(crate) fn gone(&mut self, key: &Key) {
        self.store.remove(key);
    }

    pub(crate) fn listed(&mut self, watch: &Watch, keys: &BTreeSet<Key>, all: Vec<Arc<Tenant>>) {
        for key in self.store.missing_from(watch, keys) {
            self.gone(&key);
        }
        all.into_iter().for_each(|tenant| self.seen(tenant));
    }
}
