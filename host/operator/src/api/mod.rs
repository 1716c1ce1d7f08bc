//! KafkaTopics and policies on the API server: finding their version, reading and patching them.

mod discovery;
mod old_topics;
mod requests;
mod stored;

use kube::api::{ApiResource, ListParams};
use kube::{Api, Client};
use serde_json::Value;
use topickeeper_core::resource::GROUP;

pub use self::discovery::{Served, discover_topics};
pub(crate) use self::old_topics::prepare_to_read;
pub use self::old_topics::read_topic;
pub(crate) use self::requests::{Request, marks_patch, status_patch};
pub use self::stored::Stored;

/// One kind at one version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Collection {
    pub version: &'static str,
    kind: &'static str,
    plural: &'static str,
}

impl Collection {
    pub const POLICIES: Self = Self {
        version: "v1",
        kind: "KafkaTopicPolicy",
        plural: "kafkatopicpolicies",
    };

    pub const fn topics(version: &'static str) -> Self {
        Self {
            version,
            kind: "KafkaTopic",
            plural: "kafkatopics",
        }
    }

    pub fn plural(&self) -> &'static str {
        self.plural
    }

    /// `None` is every namespace.
    pub fn api(&self, client: &Client, namespace: Option<&str>) -> Api<Stored> {
        let resource = ApiResource {
            group: GROUP.into(),
            version: self.version.into(),
            api_version: format!("{GROUP}/{}", self.version),
            kind: self.kind.into(),
            plural: self.plural.into(),
        };
        match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        }
    }

    /// Every object, fetched in pages.
    pub async fn list(&self, client: &Client, namespace: Option<&str>) -> kube::Result<Vec<Value>> {
        let api = self.api(client, namespace);
        let (mut objects, mut params) = (Vec::new(), ListParams::default().limit(500));
        loop {
            let page = api.list(&params).await?;
            objects.extend(page.items.into_iter().map(|item| item.json));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok(objects);
            }
        }
    }
}
