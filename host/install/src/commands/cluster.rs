//! Finds and writes manifests with the caller's credentials, and says what it did.

use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::{Value, json};
use topickeeper_kube::json::text;
use topickeeper_kube::{Client, RequestError, Write, path};
use topickeeper_terminal::tell;

const MANAGER: &str = "topickeeper-install";

pub(super) struct Cluster {
    pub client: Client,
}

pub(super) enum Found<T> {
    Present(T),
    Absent,
    Forbidden(anyhow::Error),
}

/// `Kind namespace/name`
pub(super) fn title(object: &Value) -> String {
    match namespace(object) {
        Some(namespace) => format!("{} {namespace}/{}", text(&object["kind"]), name(object)),
        None => format!("{} {}", text(&object["kind"]), name(object)),
    }
}

pub(super) fn namespace(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str()
}

pub(super) fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

/// The API server's refusal of a write, for callers that can do without it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct Forbidden(String);

fn failure(verb: &str, object: &Value, error: &RequestError) -> anyhow::Error {
    let message = format!(
        "cannot {verb} {}: {}",
        title(object).trim_end_matches([' ', '/']),
        error
    );
    if error.code == Some(403) {
        Forbidden(message).into()
    } else {
        anyhow!(message)
    }
}

fn found<T>(
    answer: Result<T, RequestError>,
    verb: &str,
    object: &Value,
) -> anyhow::Result<Found<T>> {
    match answer {
        Ok(value) => Ok(Found::Present(value)),
        Err(error) => match error.code {
            Some(404) => Ok(Found::Absent),
            Some(403) => Ok(Found::Forbidden(failure(verb, object, &error))),
            _ => Err(failure(verb, object, &error)),
        },
    }
}

impl Cluster {
    pub(super) fn new(client: Client) -> Cluster {
        Cluster { client }
    }

    pub(super) fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub(super) async fn reachable(self) -> anyhow::Result<Cluster> {
        let version = tokio::time::timeout(Duration::from_secs(10), self.client.get("/version"));
        let answer = version
            .await
            .context("the API server did not answer in 10 s; check KUBECONFIG and --context")?;
        answer.map_err(|error| {
            anyhow!("cannot reach the API server ({error}); check KUBECONFIG and --context")
        })?;
        Ok(self)
    }

    /// The live object that a manifest describes.
    pub(super) async fn find(&self, object: &Value) -> anyhow::Result<Found<Value>> {
        found(self.client.get(&path::of(object)).await, "read", object)
    }

    /// With no namespace, it lists in all of them.
    pub(super) async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        labels: &str,
    ) -> anyhow::Result<Found<Vec<Value>>> {
        let sample =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace}});
        let typed = |mut item: Value| {
            (item["apiVersion"], item["kind"]) = (json!(api_version), json!(kind));
            item
        };
        let listed = self
            .client
            .list(&format!(
                "{}?labelSelector={}",
                path::collection_of(&sample),
                path::escaped(labels)
            ))
            .await;
        found(
            listed.map(|list| list.into_iter().map(typed).collect()),
            "list",
            &sample,
        )
    }

    /// Whether a resource of `kafka.strimzi.io` is served. Anybody may ask this.
    pub(super) async fn serves(&self, plural: &str) -> bool {
        for version in ["v1", "v1beta2"] {
            let listed = self
                .client
                .resources(&format!("kafka.strimzi.io/{version}"))
                .await;
            if listed.is_ok_and(|list| list.iter().any(|resource| resource["name"] == plural)) {
                return true;
            }
        }
        false
    }

    /// It never changes an object that exists.
    pub(super) async fn create(&self, object: &Value) -> anyhow::Result<()> {
        match self
            .client
            .write(
                &path::collection_of(object),
                Write::Create(object),
                MANAGER,
                false,
            )
            .await
        {
            Ok(_) => tell!("created  {}", title(object)),
            Err(error) if error.code == Some(409) => {}
            Err(error) => return Err(failure("create", object, &error)),
        }
        Ok(())
    }

    pub(super) async fn apply(&self, object: &Value) -> anyhow::Result<()> {
        self.patch(object, false).await?;
        tell!("applied  {}", title(object));
        Ok(())
    }

    /// Applies a Deployment that has no replicas.
    pub(super) async fn stop(&self, deployment: &Value) -> anyhow::Result<()> {
        self.patch(deployment, false).await?;
        tell!("stopped  {}", title(deployment));
        Ok(())
    }

    /// Fails if applying would.
    pub(super) async fn try_out(&self, object: &Value) -> anyhow::Result<()> {
        self.patch(object, true).await
    }

    async fn patch(&self, object: &Value, dry_run: bool) -> anyhow::Result<()> {
        let answer = self
            .client
            .write(&path::of(object), Write::Apply(object), MANAGER, dry_run)
            .await;
        answer
            .map(drop)
            .map_err(|error| failure("apply", object, &error))
    }

    pub(super) async fn delete(&self, object: &Value) -> anyhow::Result<()> {
        match found(
            self.client.delete(&path::of(object)).await,
            "delete",
            object,
        )? {
            Found::Present(_) => tell!("deleted  {}", title(object)),
            Found::Absent => {}
            Found::Forbidden(refusal) => return Err(refusal),
        }
        Ok(())
    }
}
