//! One of our kinds at one version.

use kube::Api;
use kube::api::ApiResource;
use serde_json::Value;
use topickeeper_core::object::{GROUP, Kind};

use crate::{Client, RequestError, Stored, path};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Collection {
    pub kind: Kind,
    pub version: &'static str,
}

impl Collection {
    pub const POLICIES: Self = Self {
        kind: Kind::Policy,
        version: "v1",
    };

    pub const fn topics(version: &'static str) -> Self {
        let kind = Kind::Topic;
        Self { kind, version }
    }

    pub fn plural(&self) -> &'static str {
        self.kind.plural()
    }

    /// `None` is every namespace.
    pub(crate) fn api(&self, client: &Client, namespace: Option<&str>) -> Api<Stored> {
        let resource = ApiResource {
            group: GROUP.into(),
            version: self.version.into(),
            api_version: format!("{GROUP}/{}", self.version),
            kind: self.kind.name().into(),
            plural: self.plural().into(),
        };
        match namespace {
            Some(namespace) => Api::namespaced_with(client.inner().clone(), namespace, &resource),
            None => Api::all_with(client.inner().clone(), &resource),
        }
    }

    /// Every object, fetched in pages.
    pub async fn list(
        &self,
        client: &Client,
        namespace: Option<&str>,
    ) -> Result<Vec<Value>, RequestError> {
        client.list(&self.path(namespace)).await
    }

    pub fn path(&self, namespace: Option<&str>) -> String {
        path::collection(
            &format!("{GROUP}/{}", self.version),
            namespace,
            self.plural(),
        )
    }
}
