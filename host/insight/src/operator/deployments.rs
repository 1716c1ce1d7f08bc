//! Finds the topic operators among a cluster's Deployments, and reads their settings.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::Client;
use serde_json::Value;
use topickeeper_core::object::{Key, Metadata};
use topickeeper_core::tenancy::scope::{Scope, Selection};
use topickeeper_install::{NAME, Settings};

use super::flags;
use crate::api::{self, Refusal};
use crate::json::{items, text};

const STRIMZI_SCRIPT: &str = "topic_operator_run.sh";

#[derive(Debug, Clone)]
pub(crate) struct Deployed {
    pub key: Key,
    /// False for Strimzi's own Topic Operator.
    pub is_topickeeper: bool,
    /// Without those that it takes from a Secret or a ConfigMap.
    pub settings: Settings,
    pub deployment: Value,
    container: Value,
}

/// Looks everywhere. Where that is forbidden it looks in `likely`, and also gives the refusal.
pub(crate) async fn find(
    client: &Client,
    likely: &str,
) -> Result<(Vec<Deployed>, Option<Refusal>), Refusal> {
    match api::list(client, "/apis/apps/v1/deployments", Deployed::read).await {
        Ok(found) => Ok((found, None)),
        Err(refusal) if refusal.code == Some(403) => {
            let path = format!("/apis/apps/v1/namespaces/{likely}/deployments");
            Ok((
                api::list(client, &path, Deployed::read)
                    .await
                    .unwrap_or_default(),
                Some(refusal),
            ))
        }
        Err(refusal) => Err(refusal),
    }
}

fn arguments(container: &Value) -> Vec<&str> {
    items(&container["command"])
        .iter()
        .chain(items(&container["args"]))
        .map(text)
        .collect()
}

impl Deployed {
    fn read(deployment: &Value) -> Option<Self> {
        let template = &deployment["spec"]["template"];
        let label =
            |name: &str| text(&template["metadata"]["labels"][format!("app.kubernetes.io/{name}")]);
        let labelled = label("name") == NAME && label("component") == "operator";
        let mut containers = items(&template["spec"]["containers"]).iter().enumerate();
        containers.find_map(|(index, container)| {
            let as_strimzi = arguments(container)
                .iter()
                .any(|argument| argument.ends_with(STRIMZI_SCRIPT));
            let runs = items(&container["args"])
                .first()
                .is_none_or(|first| first == "run");
            let our_image = text(&container["image"]).contains(NAME);
            let is_topickeeper = (labelled && index == 0) || (our_image && (runs || as_strimzi));
            (is_topickeeper || as_strimzi).then(|| {
                let metadata = &deployment["metadata"];
                let mut found = Self {
                    key: Key::new(text(&metadata["namespace"]), text(&metadata["name"])),
                    is_topickeeper,
                    settings: Settings::default(),
                    deployment: deployment.clone(),
                    container: container.clone(),
                };
                found.settings = found.settings_over(BTreeMap::new());
                found
            })
        })
    }

    fn settings_over(&self, mut variables: BTreeMap<String, String>) -> Settings {
        for variable in items(&self.container["env"]) {
            let value = match &variable["valueFrom"] {
                Value::Null => Some(text(&variable["value"]).replace("$$", "$")),
                source => self.pod_field(text(&source["fieldRef"]["fieldPath"])),
            };
            variables.extend(value.map(|value| (text(&variable["name"]).to_owned(), value)));
        }
        let mut settings = flags::of_container(&variables, &arguments(&self.container));
        if settings.get("operator-namespace").is_none() {
            settings.set("operator-namespace", &self.key.namespace);
        }
        settings
    }

    /// The downward API, by which OLM says what to watch.
    fn pod_field(&self, path: &str) -> Option<String> {
        if path == "metadata.namespace" {
            return Some(self.key.namespace.clone());
        }
        let (map, key) = path
            .strip_prefix("metadata.")?
            .strip_suffix("']")?
            .split_once("['")?;
        Some(text(&self.deployment["spec"]["template"]["metadata"][map][key]).to_owned())
    }

    /// Its settings, with the Secrets and ConfigMaps that the user may read.
    pub(crate) async fn settings_with_references(
        &self,
        client: &Client,
        notes: &mut Vec<String>,
    ) -> Settings {
        let mut variables = BTreeMap::new();
        for source in items(&self.container["envFrom"]) {
            let entries = self
                .entries(client, &source["secretRef"], &source["configMapRef"], notes)
                .await;
            variables.extend(
                entries
                    .into_iter()
                    .map(|(key, value)| (format!("{}{key}", text(&source["prefix"])), value)),
            );
        }
        for variable in items(&self.container["env"]) {
            let [secret, map] =
                ["secretKeyRef", "configMapKeyRef"].map(|kind| &variable["valueFrom"][kind]);
            let key = secret["key"].as_str().unwrap_or(text(&map["key"]));
            let value = self.entries(client, secret, map, notes).await.remove(key);
            variables.extend(value.map(|value| (text(&variable["name"]).to_owned(), value)));
        }
        notes.dedup();
        self.settings_over(variables)
    }

    async fn entries(
        &self,
        client: &Client,
        secret: &Value,
        map: &Value,
        notes: &mut Vec<String>,
    ) -> BTreeMap<String, String> {
        let (plural, reference) = match (secret, map) {
            (Value::Null, Value::Null) => return BTreeMap::new(),
            (Value::Null, map) => ("configmaps", map),
            (secret, _) => ("secrets", secret),
        };
        let name = text(&reference["name"]);
        let object = api::get(
            client,
            &format!("/api/v1/namespaces/{}/{plural}/{name}", self.key.namespace),
        )
        .await;
        let object = object.unwrap_or_else(|refusal| {
            if refusal.code != Some(404) || reference["optional"] != true {
                notes.push(format!(
                    "the operator's settings in {plural}/{name} cannot be read: {refusal}"
                ));
            }
            Value::Null
        });
        let decode = |value: &Value| match plural {
            "secrets" => String::from_utf8(BASE64_STANDARD.decode(text(value)).ok()?).ok(),
            _ => Some(text(value).to_owned()),
        };
        let entries = object["data"].as_object().into_iter().flatten();
        entries
            .filter_map(|(key, value)| Some((key.clone(), decode(value)?)))
            .collect()
    }

    pub(crate) fn scope(&self) -> Option<Scope> {
        self.settings
            .scope(self.settings.get("operator-namespace")?)
            .ok()
    }

    pub(crate) fn replicas(&self) -> u64 {
        self.deployment["spec"]["replicas"].as_u64().unwrap_or(1)
    }

    /// False when it is scaled to zero or only looks on.
    pub(crate) fn acts(&self) -> bool {
        self.replicas() > 0 && !self.settings.is_on("dry-run")
    }

    pub(crate) fn service_account(&self) -> Key {
        let name = &self.deployment["spec"]["template"]["spec"]["serviceAccountName"];
        Key::new(&self.key.namespace, name.as_str().unwrap_or("default"))
    }

    /// Tells which KafkaTopics it acts on. Strimzi knows nothing of the second label.
    pub(crate) fn takes(&self) -> impl Fn(&Metadata) -> bool {
        let scope = self.scope().filter(|_| self.acts());
        move |metadata| match &scope {
            None => false,
            Some(scope) if self.is_topickeeper => scope.select_topic(metadata) == Selection::Ours,
            Some(scope) => {
                scope.watches(&metadata.namespace)
                    && scope
                        .selector
                        .iter()
                        .all(|(key, value)| metadata.labels.get(key) == Some(value))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(container: Value) -> Option<Deployed> {
        let template = json!({"metadata": {"annotations": {"olm.targetNamespaces": "a,b"}}, "spec": {"containers": [{"image": "proxy"}, container]}});
        Deployed::read(
            &json!({"metadata": {"namespace": "ops", "name": "x"}, "spec": {"template": template}}),
        )
    }

    #[test]
    fn operators_are_told_from_each_other_and_from_the_webhook() {
        let script = "/opt/strimzi/bin/topic_operator_run.sh";
        for (image, args, expected) in [
            ("r/topickeeper:1", json!(null), Some(true)),
            ("r/topickeeper:1", json!([script]), Some(true)),
            ("r/topickeeper:1", json!(["webhook"]), None),
            ("strimzi/operator:1", json!([script]), Some(false)),
            (
                "strimzi/operator:1",
                json!(["/opt/strimzi/bin/user_operator_run.sh"]),
                None,
            ),
        ] {
            assert_eq!(
                read(json!({"image": image, "args": args})).map(|found| found.is_topickeeper),
                expected,
                "{image} {args}"
            );
        }
    }

    #[test]
    fn the_downward_api_is_followed() {
        let field =
            |name, path| json!({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}});
        let env = [
            field(
                "TOPICKEEPER_WATCH",
                "metadata.annotations['olm.targetNamespaces']",
            ),
            field("STRIMZI_CLUSTER_NAMESPACE", "metadata.namespace"),
        ];
        let settings = read(json!({"image": "topickeeper", "env": env}))
            .unwrap()
            .settings;
        assert_eq!(
            (settings.get("watch"), settings.get("cluster-namespace")),
            (Some("a,b"), Some("ops"))
        );
    }
}
