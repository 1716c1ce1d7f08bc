//! The API server, with objects as plain JSON so that no field is dropped on the way.

use std::time::Duration;

use anyhow::Context;
use http::Method;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;
use topickeeper_kube::{Client, explain, status_code};
use topickeeper_settings::KubeSettings;

const PAGE_SIZE: usize = 500;
const TIMEOUT: Duration = Duration::from_secs(60);

pub const STRICT: &str = "fieldManager=topickeeper&fieldValidation=Strict";
const JSON: &str = "application/json";
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";

pub struct Api(kube::Client);

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
struct Refusal {
    code: Option<u16>,
    message: String,
}

#[derive(Deserialize)]
struct Page {
    metadata: Value,
    items: Vec<Box<RawValue>>,
}

/// Kubernetes stores objects that nest deeper than we read, and the error must say which one.
fn object(item: &RawValue) -> anyhow::Result<Value> {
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

/// The HTTP status behind an error.
pub fn code(error: &anyhow::Error) -> Option<u16> {
    error.downcast_ref::<Refusal>()?.code
}

/// Makes text safe as one segment of a path or one value of a query.
pub fn escaped(text: &str) -> String {
    let escape = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"-._".contains(&byte) {
            char::from(byte).into()
        } else {
            format!("%{byte:02X}")
        }
    };
    text.bytes().map(escape).collect()
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

impl Api {
    pub async fn connect(settings: &KubeSettings) -> anyhow::Result<Self> {
        Client::connect(settings)
            .await
            .map(|client| Self(client.inner().clone()))
    }

    pub fn default_namespace(&self) -> &str {
        self.0.default_namespace()
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<Option<Value>> {
        match self.send(Method::GET, path, None, JSON).await {
            Err(error) if code(&error) == Some(404) => Ok(None),
            other => other
                .map(Some)
                .with_context(|| format!("cannot read {path}")),
        }
    }

    pub async fn list(&self, path: &str) -> anyhow::Result<Vec<Value>> {
        self.select(path, "").await
    }

    /// Lists the objects that fit a label selector.
    pub async fn select(&self, path: &str, labels: &str) -> anyhow::Result<Vec<Value>> {
        let labels = escaped(labels);
        let (mut all, mut token) = (Vec::new(), String::new());
        loop {
            let query = format!("{path}?limit={PAGE_SIZE}&labelSelector={labels}&continue={token}");
            let page = self.send::<Page>(Method::GET, &query, None, JSON).await;
            let page = page.with_context(|| format!("cannot list {path}"))?;
            for item in &page.items {
                all.push(object(item)?);
            }
            token = escaped(page.metadata["continue"].as_str().unwrap_or_default());
            if token.is_empty() {
                return Ok(all);
            }
        }
    }

    /// The server refuses a field that it would otherwise drop. A PATCH is a JSON patch.
    pub async fn write(
        &self,
        method: Method,
        path: &str,
        body: &Value,
        dry_run: bool,
    ) -> anyhow::Result<Value> {
        let dry_run = if dry_run { "&dryRun=All" } else { "" };
        self.send(
            method,
            &format!("{path}?{STRICT}{dry_run}"),
            Some(body),
            JSON,
        )
        .await
    }

    /// Any request, answered with the table that kubectl would print.
    pub async fn table(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> anyhow::Result<Value> {
        self.send(method, path, body, TABLE).await
    }

    /// What discovery says of a kind, if it is served at `api_version`.
    pub async fn discover(&self, api_version: &str, kind: &str) -> anyhow::Result<Option<Value>> {
        let list = self.get(&prefix(api_version)).await?.unwrap_or_default();
        let is_it = |resource: &&Value| {
            resource["kind"] == kind
                && resource["name"]
                    .as_str()
                    .is_some_and(|name| !name.contains('/'))
        };
        Ok(items(&list["resources"]).iter().find(is_it).cloned())
    }

    async fn send<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
        accept: &str,
    ) -> anyhow::Result<T> {
        let content_type = if method == Method::PATCH {
            "application/json-patch+json"
        } else {
            JSON
        };
        let request = http::Request::builder()
            .method(method)
            .uri(path)
            .header("accept", accept)
            .header("content-type", content_type);
        let request =
            request.body(body.map_or_else(Vec::new, |body| body.to_string().into_bytes()))?;
        let answer = tokio::time::timeout(TIMEOUT, self.0.request(request))
            .await
            .context("the API server did not answer in 60 s; try again")?;
        Ok(answer.map_err(|error| Refusal {
            code: status_code(&error),
            message: explain(&error),
        })?)
    }
}

/// The path of a collection. With no namespace, it spans them all.
pub fn collection(api_version: &str, namespace: Option<&str>, plural: &str) -> String {
    let scope = namespace.map_or(String::new(), |namespace| {
        format!("/namespaces/{}", escaped(namespace))
    });
    format!("{}{scope}/{}", prefix(api_version), escaped(plural))
}

pub fn crd_path(name: &str) -> String {
    format!(
        "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{}",
        escaped(name)
    )
}

fn prefix(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", escaped(group), escaped(version)),
        None => format!("/api/{}", escaped(api_version)),
    }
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
        let page: Page = serde_json::from_str(&page).unwrap();
        assert!(object(&page.items[0]).is_ok());
        let error = object(&page.items[1]).unwrap_err().to_string();
        assert!(
            error.starts_with("cannot read K a/b (recursion limit"),
            "{error}"
        );
    }
}
