//! Our kinds on the API server: finding their version, and listing, watching and patching them.

mod discovery;
mod old_topics;
mod requests;
mod stored;
pub mod watch;

use futures::{Stream, TryStreamExt, stream};
use kube::api::{ApiResource, ListParams, ObjectList};
use kube::{Api, Client};
use serde_json::Value;
use topickeeper_core::object::{GROUP, Kind};

pub use self::discovery::{Discovery, Served, discover};
pub use self::old_topics::read_topic;
pub(crate) use self::requests::{Request, metadata_patch, status_patch};
pub use self::stored::Stored;

/// One kind at one version.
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
    pub fn api(&self, client: &Client, namespace: Option<&str>) -> Api<Stored> {
        let resource = ApiResource {
            group: GROUP.into(),
            version: self.version.into(),
            api_version: format!("{GROUP}/{}", self.version),
            kind: self.kind.name().into(),
            plural: self.plural().into(),
        };
        match namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource),
            None => Api::all_with(client.clone(), &resource),
        }
    }

    /// Every object, fetched in pages.
    pub async fn list(&self, client: &Client, namespace: Option<&str>) -> kube::Result<Vec<Value>> {
        let path = self.api(client, namespace).resource_url().to_owned();
        pages(client, &path).try_concat().await
    }
}

/// The objects at a path, a page at a time, so that no answer is large.
pub fn pages(client: &Client, path: &str) -> impl Stream<Item = kube::Result<Vec<Value>>> {
    let first = ListParams::default().limit(500);
    stream::try_unfold(Some(first), move |params| async move {
        let Some(params) = params else {
            return Ok(None);
        };
        let request = kube::core::Request::new(path).list(&params);
        let request = request.map_err(kube::Error::BuildRequest)?;
        let page: ObjectList<Stored> = client.request(request).await?;
        let token = page.metadata.continue_.filter(|token| !token.is_empty());
        let objects = Vec::from_iter(page.items.into_iter().map(|item| item.json));
        Ok(Some((
            objects,
            token.map(|token| params.continue_token(&token)),
        )))
    })
}
