//! Finds the topic operators among a cluster's Deployments, and reads their settings.

use std::collections::BTreeMap;

use serde_json::Value;
use topickeeper_core::object::{Key, Metadata};
use topickeeper_core::tenancy::scope::{Scope, Selection};
use topickeeper_install::NAME;
use topickeeper_kube::json::{items, text};
use topickeeper_kube::{Client, RequestError, path};
use topickeeper_settings::{NamedObjects, Rejected, RunSettings, Variables};

const STRIMZI_SCRIPT: &str = "topic_operator_run.sh";

#[derive(Debug, Clone)]
pub(crate) struct Deployed {
    pub key: Key,
    /// False for Strimzi's own Topic Operator.
    pub is_topickeeper: bool,
    /// Until [`Deployed::follow_references`], without those from a Secret or a ConfigMap.
    pub settings: RunSettings,
    pub deployment: Value,
    container: Value,
    /// Why its Java properties are no login of ours.
    bad_login: Option<String>,
}

/// Looks everywhere. Where that is forbidden it looks in `likely`, and also gives the refusal.
pub(crate) async fn find(
    client: &Client,
    likely: &str,
) -> Result<(Vec<Deployed>, Option<RequestError>), RequestError> {
    match client
        .list_with("/apis/apps/v1/deployments", Deployed::read)
        .await
    {
        Ok(found) => Ok((found, None)),
        Err(refusal) if refusal.code == Some(403) => {
            let path = path::collection("apps/v1", Some(likely), "deployments");
            Ok((
                client
                    .list_with(&path, Deployed::read)
                    .await
                    .unwrap_or_default(),
                Some(refusal),
            ))
        }
        Err(refusal) => Err(refusal),
    }
}

async fn config_map_text(
    client: &Client,
    namespace: &str,
    name: &str,
) -> topickeeper_settings::Entries {
    let object = client
        .find(&path::object("v1", Some(namespace), "configmaps", name))
        .await?;
    Ok(object.map(|object| {
        let entries = object["data"].as_object().into_iter().flatten();
        entries
            .map(|(key, value)| (key.clone(), text(value).into()))
            .collect()
    }))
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
                    settings: RunSettings::default(),
                    deployment: deployment.clone(),
                    container: container.clone(),
                    bad_login: None,
                };
                found.read_settings(Variables::default());
                found
            })
        })
    }

    fn read_settings(&mut self, mut variables: Variables) -> Vec<Rejected> {
        for variable in items(&self.container["env"]) {
            let value = match &variable["valueFrom"] {
                Value::Null => Some(text(&variable["value"]).replace("$$", "$")),
                source => self.pod_field(text(&source["fieldRef"]["fieldPath"])),
            };
            variables.extend(value.map(|value| (text(&variable["name"]).to_owned(), value)));
        }
        let (mut settings, rejected) =
            RunSettings::of_container(&variables, &arguments(&self.container));
        let own = &mut settings.operator.selection.operator_namespace;
        own.get_or_insert_with(|| self.key.namespace.clone());
        // Left in the JSON, the paths in it would get past `trust`.
        let translated =
            topickeeper_kafka::translate_java(&mut settings.operator.kafka, &variables);
        self.bad_login = translated.err().map(|bad| format!("the operator's {bad}"));
        self.settings = settings;
        rejected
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

    /// Adds the Secrets and ConfigMaps that the user may read. They are of its own namespace.
    pub(crate) async fn follow_references(
        &mut self,
        client: &Client,
        notes: &mut Vec<String>,
    ) -> Vec<Rejected> {
        let mut variables = Variables::default();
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
        let rejected = self.read_settings(variables);
        notes.extend(self.bad_login.clone());
        rejected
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
        let object = match plural {
            "secrets" => client.secret(&self.key.namespace, name).await,
            _ => config_map_text(client, &self.key.namespace, name).await,
        };
        let problem = match object {
            Ok(Some(entries)) => {
                let decode = |(key, bytes)| Some((key, String::from_utf8(bytes).ok()?));
                return entries.into_iter().filter_map(decode).collect();
            }
            Ok(None) if reference["optional"] == true => return BTreeMap::new(),
            Ok(None) => "it was not found".to_owned(),
            Err(error) => error.to_string(),
        };
        notes.push(format!(
            "the operator's settings in {plural}/{name} cannot be read: {problem}"
        ));
        BTreeMap::new()
    }

    pub(crate) fn scope(&self) -> Option<Scope> {
        self.settings
            .operator
            .selection
            .scope(&self.key.namespace)
            .ok()
    }

    pub(crate) fn replicas(&self) -> u64 {
        self.deployment["spec"]["replicas"].as_u64().unwrap_or(1)
    }

    /// False when it is scaled to zero or only looks on.
    pub(crate) fn acts(&self) -> bool {
        self.replicas() > 0 && !self.settings.dry_run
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
            .settings
            .operator
            .selection;
        assert_eq!(
            (
                settings.watch.as_deref(),
                settings.cluster_namespace.as_deref()
            ),
            (Some("a,b"), Some("ops"))
        );
    }
}
