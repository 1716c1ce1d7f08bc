//! Reading and writing manifests as plain JSON, with the caller's credentials.

use std::time::Duration;

use anstream::eprintln;
use anyhow::{Context, anyhow};
use kube::api::{
    ApiResource, DeleteParams, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams,
    PostParams,
};
use serde_json::{Value, json};
use topickeeper_operator::kube_access::{explain, status_code};

const MANAGER: &str = "topickeeper-install";

pub struct Api {
    pub client: kube::Client,
}

pub enum Found<T> {
    Present(T),
    Absent,
    Forbidden(anyhow::Error),
}

/// `Kind namespace/name`
pub fn title(object: &Value) -> String {
    match namespace(object) {
        Some(namespace) => format!("{} {namespace}/{}", text(&object["kind"]), name(object)),
        None => format!("{} {}", text(&object["kind"]), name(object)),
    }
}

pub fn namespace(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str()
}

pub fn name(object: &Value) -> &str {
    text(&object["metadata"]["name"])
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The API server's refusal of a write, for callers that can do without it.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Forbidden(String);

fn failure(verb: &str, object: &Value, error: &kube::Error) -> anyhow::Error {
    let message = format!(
        "cannot {verb} {}: {}",
        title(object).trim_end_matches([' ', '/']),
        explain(error)
    );
    if status_code(error) == Some(403) {
        Forbidden(message).into()
    } else {
        anyhow!(message)
    }
}

fn found<T>(answer: kube::Result<T>, verb: &str, object: &Value) -> anyhow::Result<Found<T>> {
    match answer {
        Ok(value) => Ok(Found::Present(value)),
        Err(error) => match status_code(&error) {
            Some(404) => Ok(Found::Absent),
            Some(403) => Ok(Found::Forbidden(failure(verb, object, &error))),
            _ => Err(failure(verb, object, &error)),
        },
    }
}

impl Api {
    pub fn new(client: kube::Client) -> Api {
        Api { client }
    }

    pub fn default_namespace(&self) -> &str {
        self.client.default_namespace()
    }

    pub async fn reachable(self) -> anyhow::Result<Api> {
        let version =
            tokio::time::timeout(Duration::from_secs(10), self.client.apiserver_version());
        let answer = version
            .await
            .context("the API server did not answer in 10 s; check KUBECONFIG and --context")?;
        answer.map_err(|error| {
            anyhow!(
                "cannot reach the API server ({}); check KUBECONFIG and --context",
                explain(&error)
            )
        })?;
        Ok(self)
    }

    fn collection(&self, object: &Value) -> kube::Api<DynamicObject> {
        let api_version = text(&object["apiVersion"]);
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(
            group,
            version,
            text(&object["kind"]),
        ));
        match namespace(object) {
            Some(namespace) => {
                kube::Api::namespaced_with(self.client.clone(), namespace, &resource)
            }
            None => kube::Api::all_with(self.client.clone(), &resource),
        }
    }

    /// The live object that a manifest describes.
    pub async fn find(&self, object: &Value) -> anyhow::Result<Found<Value>> {
        found(
            self.collection(object)
                .get(name(object))
                .await
                .map(|live| json!(live)),
            "read",
            object,
        )
    }

    /// With no namespace, it lists in all of them.
    pub async fn list(
        &self,
        api_version: &str,
        kind: &str,
        namespace: Option<&str>,
        labels: &str,
    ) -> anyhow::Result<Found<Vec<Value>>> {
        let sample =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"namespace": namespace}});
        let typed = |item: DynamicObject| {
            let mut item = json!(item);
            (item["apiVersion"], item["kind"]) = (json!(api_version), json!(kind));
            item
        };
        let listed = self
            .collection(&sample)
            .list(&ListParams::default().labels(labels))
            .await;
        found(
            listed.map(|list| list.items.into_iter().map(typed).collect()),
            "list",
            &sample,
        )
    }

    /// Whether a resource of `kafka.strimzi.io` is served. Anybody may ask this.
    pub async fn serves(&self, plural: &str) -> bool {
        for version in ["v1", "v1beta2"] {
            let listed = self
                .client
                .list_api_group_resources(&format!("kafka.strimzi.io/{version}"))
                .await;
            if listed.is_ok_and(|list| {
                list.resources
                    .iter()
                    .any(|resource| resource.name == plural)
            }) {
                return true;
            }
        }
        false
    }

    /// It never changes an object that exists.
    pub async fn create(&self, object: &Value) -> anyhow::Result<()> {
        let params = PostParams {
            dry_run: false,
            field_manager: Some(MANAGER.to_owned()),
        };
        match self
            .collection(object)
            .create(&params, &serde_json::from_value(object.clone())?)
            .await
        {
            Ok(_) => eprintln!("created  {}", title(object)),
            Err(error) if status_code(&error) == Some(409) => {}
            Err(error) => return Err(failure("create", object, &error)),
        }
        Ok(())
    }

    pub async fn apply(&self, object: &Value) -> anyhow::Result<()> {
        self.patch(object, PatchParams::apply(MANAGER)).await?;
        eprintln!("applied  {}", title(object));
        Ok(())
    }

    /// Fails if applying would.
    pub async fn try_out(&self, object: &Value) -> anyhow::Result<()> {
        self.patch(object, PatchParams::apply(MANAGER).dry_run())
            .await
    }

    async fn patch(&self, object: &Value, params: PatchParams) -> anyhow::Result<()> {
        let answer = self
            .collection(object)
            .patch(name(object), &params.force(), &Patch::Apply(object))
            .await;
        answer
            .map(drop)
            .map_err(|error| failure("apply", object, &error))
    }

    pub async fn delete(&self, object: &Value) -> anyhow::Result<()> {
        match found(
            self.collection(object)
                .delete(name(object), &DeleteParams::background())
                .await,
            "delete",
            object,
        )? {
            Found::Present(_) => eprintln!("deleted  {}", title(object)),
            Found::Absent => {}
            Found::Forbidden(refusal) => return Err(refusal),
        }
        Ok(())
    }
}
