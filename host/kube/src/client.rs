//! Requests with objects as plain JSON, so that no field is dropped on the way.

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::BoxFuture;
use http::Method;
use k8s_openapi::ByteString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use topickeeper_settings::{Entries, NamedObjects};

use crate::json::{items, text};
use crate::{RequestError, Stored, path};

const TIMEOUT: Duration = Duration::from_secs(60);
const PAGE_SIZE: usize = 500;
const JSON: &str = "application/json";

type Result<T> = std::result::Result<T, RequestError>;

/// Every request has a time limit. Clones share their connections.
#[derive(Clone)]
pub struct Client {
    inner: kube::Client,
    accept: &'static str,
}

/// A way to change an object.
#[derive(Clone, Copy)]
pub enum Write<'a> {
    /// At the path of its collection.
    Create(&'a Value),
    Replace(&'a Value),
    /// Server-side, and by force.
    Apply(&'a Value),
    JsonPatch(&'a [json_patch::PatchOperation]),
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(default)]
    metadata: Value,
    items: Option<Vec<T>>,
}

impl From<kube::Client> for Client {
    fn from(client: kube::Client) -> Self {
        Self {
            inner: client,
            accept: JSON,
        }
    }
}

impl Client {
    /// For kube's typed helpers, such as its watcher and its recorder of Events.
    pub fn inner(&self) -> &kube::Client {
        &self.inner
    }

    /// A client whose requests are answered with the table that kubectl would print.
    pub fn as_table(&self) -> Self {
        Self {
            accept: "application/json;as=Table;v=v1;g=meta.k8s.io",
            ..self.clone()
        }
    }

    /// A client whose reads of one object give only its metadata.
    pub(crate) fn as_metadata(&self) -> Self {
        Self {
            accept: "application/json;as=PartialObjectMetadata;v=v1;g=meta.k8s.io",
            ..self.clone()
        }
    }

    /// The context's, or the pod's.
    pub fn default_namespace(&self) -> &str {
        self.inner.default_namespace()
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.get_as(path).await
    }

    pub(crate) async fn get_as<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.send(Method::GET, path, JSON, Vec::new()).await
    }

    /// `None` when there is no such object.
    pub async fn find(&self, path: &str) -> Result<Option<Value>> {
        match self.get(path).await {
            Err(error) if error.code == Some(404) => Ok(None),
            other => other.map(Some),
        }
    }

    /// What discovery says of the resources of a version. Anybody may ask this.
    pub async fn resources(&self, api_version: &str) -> Result<Vec<Value>> {
        let list = self
            .find(&path::version(api_version))
            .await?
            .unwrap_or_default();
        let all = items(&list["resources"]).iter();
        Ok(all
            .filter(|resource| !text(&resource["name"]).contains('/'))
            .cloned()
            .collect())
    }

    /// Every object at a path, as [`Stored`] has it. The path may have a query.
    pub async fn list(&self, path: &str) -> Result<Vec<Value>> {
        self.pages(path, |item: Stored| Some(item.json)).await
    }

    /// As [`Client::list`], holding only what `keep` takes of each object.
    pub async fn list_with<T, I: IntoIterator<Item = T>>(
        &self,
        path: &str,
        keep: impl Fn(&Value) -> I,
    ) -> Result<Vec<T>> {
        self.pages(path, |item: Stored| keep(&item.json)).await
    }

    /// Every object at a path, with nothing left out, for a caller that writes them back.
    pub async fn list_whole(&self, path: &str) -> Result<Vec<Value>> {
        let read = |item: Box<RawValue>| Some(whole(&item).map_err(RequestError::unanswered));
        self.pages(path, read).await?.into_iter().collect()
    }

    /// For a review, which stores nothing.
    pub async fn post(&self, path: &str, review: &Value) -> Result<Value> {
        self.send(Method::POST, path, JSON, review.to_string().into())
            .await
    }

    /// Gives the object as it is afterwards. The server refuses a field that it would otherwise drop.
    pub async fn write(
        &self,
        path: &str,
        write: Write<'_>,
        manager: &str,
        dry_run: bool,
    ) -> Result<Value> {
        let (method, content_type, body, force) = match write {
            Write::Create(object) => (Method::POST, JSON, object.to_string(), ""),
            Write::Replace(object) => (Method::PUT, JSON, object.to_string(), ""),
            Write::Apply(object) => (
                Method::PATCH,
                "application/apply-patch+yaml",
                object.to_string(),
                "&force=true",
            ),
            Write::JsonPatch(patch) => (
                Method::PATCH,
                "application/json-patch+json",
                serde_json::json!(patch).to_string(),
                "",
            ),
        };
        let dry_run = if dry_run { "&dryRun=All" } else { "" };
        let path = format!("{path}?fieldManager={manager}&fieldValidation=Strict{force}{dry_run}");
        self.send(method, &path, content_type, body.into()).await
    }

    /// It does not wait for the object's dependents.
    pub async fn delete(&self, path: &str) -> Result<Value> {
        let options = br#"{"propagationPolicy": "Background"}"#;
        self.send(Method::DELETE, path, JSON, options.into()).await
    }

    /// A page at a time, so that no answer is large.
    async fn pages<R: DeserializeOwned, T, I: IntoIterator<Item = T>>(
        &self,
        path: &str,
        keep: impl Fn(R) -> I,
    ) -> Result<Vec<T>> {
        let first = format!(
            "{path}{}limit={PAGE_SIZE}",
            if path.contains('?') { '&' } else { '?' }
        );
        let (mut kept, mut next) = (Vec::new(), first.clone());
        loop {
            let page: Page<R> = self.get_as(&next).await?;
            kept.extend(page.items.into_iter().flatten().flat_map(&keep));
            match text(&page.metadata["continue"]) {
                "" => return Ok(kept),
                token => next = format!("{first}&continue={}", path::escaped(token)),
            }
        }
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        content_type: &str,
        body: Vec<u8>,
    ) -> Result<T> {
        let request = http::Request::builder().method(method).uri(path);
        let request = request
            .header("content-type", content_type)
            .header("accept", self.accept)
            .body(body);
        let answer = self
            .inner
            .request(request.map_err(RequestError::unanswered)?);
        match tokio::time::timeout(TIMEOUT, answer).await {
            Ok(answer) => Ok(answer?),
            Err(_) => Err(RequestError::unanswered(format!(
                "the API server did not answer within {TIMEOUT:?}"
            ))),
        }
    }

    async fn entries(&self, plural: &str, field: &str, namespace: &str, name: &str) -> Entries {
        let Some(mut object) = self
            .find(&path::object("v1", Some(namespace), plural, name))
            .await?
        else {
            return Ok(None);
        };
        // A parser's error could quote a secret.
        let entries: Option<BTreeMap<String, ByteString>> =
            serde_json::from_value(object[field].take())
                .map_err(|_| anyhow::anyhow!("its {field} is not in base64"))?;
        Ok(Some(
            entries
                .into_iter()
                .flatten()
                .map(|(key, bytes)| (key, bytes.0))
                .collect(),
        ))
    }
}

impl NamedObjects for Client {
    fn secret<'a>(&'a self, namespace: &'a str, name: &'a str) -> BoxFuture<'a, Entries> {
        Box::pin(self.entries("secrets", "data", namespace, name))
    }

    fn config_map<'a>(&'a self, namespace: &'a str, name: &'a str) -> BoxFuture<'a, Entries> {
        Box::pin(self.entries("configmaps", "binaryData", namespace, name))
    }
}

/// Kubernetes stores objects that nest deeper than we read, and the error must say which one.
fn whole(item: &RawValue) -> anyhow::Result<Value> {
    #[derive(Deserialize)]
    struct Named {
        kind: String,
        metadata: Name,
    }
    #[derive(Deserialize)]
    struct Name {
        name: String,
        #[serde(default)]
        namespace: String,
    }
    serde_json::from_str(item.get()).or_else(|error| {
        let Named { kind, metadata } = serde_json::from_str(item.get())?;
        let Name { name, namespace } = metadata;
        anyhow::bail!(
            "cannot read {kind} {namespace}/{name} ({error}); mend or delete it, and run this again"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_that_nests_too_deeply_is_named() {
        let spec = "[".repeat(200) + &"]".repeat(200);
        let deep = format!(
            r#"{{"spec": {spec}, "kind": "K", "metadata": {{"name": "b", "namespace": "a"}}}}"#
        );
        let page = format!(r#"{{"metadata": {{}}, "items": [{{}}, {deep}]}}"#);
        let page: Page<Box<RawValue>> = serde_json::from_str(&page).unwrap();
        let items = page.items.unwrap();
        assert!(whole(&items[0]).is_ok());
        let error = whole(&items[1]).unwrap_err().to_string();
        assert!(
            error.starts_with("cannot read K a/b (recursion limit"),
            "{error}"
        );
    }
}
