//! One test's corner of the servers.

use std::ffi::OsStr;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::cli::{Cli, cli};
use crate::kafka::Kafka;
use crate::kube::{Crds, Kube, Object, documents};
use crate::operator::OperatorBuilder;
use crate::paths::unique;

/// Servers, and a Kafka cluster name and namespace that no other test uses. An operator that
/// watches every namespace therefore takes only this test's resources.
#[derive(Clone)]
pub struct Rig {
    pub kube: Kube,
    pub kafka: Kafka,
    /// The value of the label `strimzi.io/cluster`.
    pub cluster: String,
    /// The operator's own namespace. It is also the cluster namespace, and by default home.
    pub home: Namespace,
}

impl Rig {
    /// On the shared servers.
    #[expect(
        clippy::new_without_default,
        reason = "starting servers is too much for a default"
    )]
    pub fn new() -> Rig {
        Rig::starting(Kube::shared, Kafka::shared)
    }

    /// With a private API server, for a test that changes or deletes CRDs.
    pub fn with_crds(crds: Crds) -> Rig {
        Rig::starting(|| Kube::start(crds), Kafka::shared)
    }

    /// Starts the two side by side.
    pub fn starting(kube: impl FnOnce() -> Kube, kafka: impl FnOnce() -> Kafka + Send) -> Rig {
        // A stale binary should fail before the wait for servers.
        crate::paths::binary();
        std::thread::scope(|scope| {
            let kafka = scope.spawn(kafka);
            Rig::on(&kube(), &kafka.join().expect("Kafka starts"))
        })
    }

    pub fn on(kube: &Kube, kafka: &Kafka) -> Rig {
        Rig::named(kube, kafka, &unique("cluster"), &unique("kafka"))
    }

    /// With a cluster name and a namespace of the caller's choice.
    pub fn named(kube: &Kube, kafka: &Kafka, cluster: &str, namespace: &str) -> Rig {
        let home = Namespace {
            name: namespace.to_owned(),
            api_version: "kafka.strimzi.io/v1".to_owned(),
            labels: json!({"strimzi.io/cluster": cluster, "strimzi.io/cluster-namespace": namespace}),
            kube: kube.clone(),
        };
        Rig {
            kube: kube.clone(),
            kafka: kafka.clone(),
            cluster: cluster.to_owned(),
            home: home.create(),
        }
    }

    /// A new namespace, named `label` and a suffix.
    pub fn tenant(&self, label: &str) -> Namespace {
        self.namespace(&unique(label))
    }

    /// The namespace of exactly this name, which is created if it is missing.
    pub fn namespace(&self, name: &str) -> Namespace {
        Namespace {
            name: name.to_owned(),
            ..self.home.clone()
        }
        .create()
    }

    /// An operator for this rig. With no further choice, it watches only `home`.
    pub fn operator(&self) -> OperatorBuilder {
        OperatorBuilder::new(self)
    }

    /// A command with an administrator's kubeconfig, whose context is `home`, and this rig's
    /// Kafka and cluster name in its environment.
    pub fn cli<S: AsRef<OsStr>>(&self, args: impl IntoIterator<Item = S>) -> Cli {
        cli(args)
            .env("KUBECONFIG", self.kube.kubeconfig(&self.home.name))
            .env("TOPICKEEPER_OPERATOR_NAMESPACE", &self.home.name)
            .env("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", self.kafka.bootstrap())
            .env(
                "STRIMZI_RESOURCE_LABELS",
                format!("strimzi.io/cluster={}", self.cluster),
            )
    }
}

/// A namespace whose topics and policies get the rig's two labels.
#[derive(Clone)]
pub struct Namespace {
    pub name: String,
    api_version: String,
    labels: Value,
    kube: Kube,
}

impl Namespace {
    fn create(self) -> Namespace {
        self.kube.apply(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}}),
        );
        self
    }

    /// The same namespace, with KafkaTopics written at another version, such as `v1beta2`.
    pub fn at_version(&self, version: &str) -> Namespace {
        Namespace {
            api_version: format!("kafka.strimzi.io/{version}"),
            ..self.clone()
        }
    }

    /// The same namespace, with other labels on what is applied.
    pub fn with_labels(&self, labels: Value) -> Namespace {
        Namespace {
            labels,
            ..self.clone()
        }
    }

    /// The Namespace object itself.
    pub fn object(&self) -> Object {
        self.kube.object("v1", "Namespace", "", &self.name)
    }

    /// The Kafka name that a tenant's resource gets by default.
    pub fn prefixed(&self, name: &str) -> String {
        format!("{}.{name}", self.name)
    }

    /// Applies a KafkaTopic.
    #[track_caller]
    pub fn topic(&self, name: &str, spec: Value) -> Object {
        self.kube.apply(&self.topic_manifest(name, spec))
    }

    /// Applies a KafkaTopicPolicy.
    #[track_caller]
    pub fn policy(&self, name: &str, spec: Value) -> Object {
        self.kube.apply(&self.policy_manifest(name, spec))
    }

    /// Applies a KafkaUser.
    #[track_caller]
    pub fn user(&self, name: &str, spec: Value) -> Object {
        self.apply(json!({"kind": "KafkaUser", "metadata": {"name": name}, "spec": spec}))
    }

    /// Applies a KafkaTopicGrant.
    #[track_caller]
    pub fn grant(&self, name: &str, spec: Value) -> Object {
        self.apply(json!({"kind": "KafkaTopicGrant", "metadata": {"name": name}, "spec": spec}))
    }

    pub fn secret(&self, name: &str) -> Object {
        self.kube.object("v1", "Secret", &self.name, name)
    }

    /// Applies a Secret.
    #[track_caller]
    pub fn put_secret(&self, name: &str, entries: &[(&str, &str)]) -> Object {
        let encoded = entries
            .iter()
            .map(|(key, text)| (key.to_string(), json!(STANDARD.encode(text))));
        let data = Value::Object(encoded.collect());
        self.apply(
            json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "data": data}),
        )
    }

    pub fn topic_manifest(&self, name: &str, spec: Value) -> Value {
        self.complete(json!({"kind": "KafkaTopic", "metadata": {"name": name}, "spec": spec}))
    }

    pub fn policy_manifest(&self, name: &str, spec: Value) -> Value {
        self.complete(json!({"kind": "KafkaTopicPolicy", "metadata": {"name": name}, "spec": spec}))
    }

    #[track_caller]
    pub fn topics(&self) -> Vec<Value> {
        self.kube.list(&self.api_version, "KafkaTopic", &self.name)
    }

    #[track_caller]
    pub fn events(&self) -> Vec<Value> {
        self.kube.list("events.k8s.io/v1", "Event", &self.name)
    }

    /// Applies an object here. A topic or policy may leave out its `apiVersion` and labels.
    #[track_caller]
    pub fn apply(&self, manifest: Value) -> Object {
        self.kube.apply(&self.complete(manifest))
    }

    #[track_caller]
    pub fn apply_yaml(&self, yaml: &str) -> Vec<Object> {
        documents(yaml)
            .into_iter()
            .map(|document| self.apply(document))
            .collect()
    }

    fn complete(&self, mut manifest: Value) -> Value {
        manifest["metadata"]["namespace"] = json!(self.name);
        let api_version = match manifest["kind"].as_str() {
            Some("KafkaTopic") => self.api_version.as_str(),
            Some("KafkaTopicPolicy" | "KafkaUser" | "KafkaTopicGrant") => "kafka.strimzi.io/v1",
            _ => return manifest,
        };
        let fill = |slot: &mut Value, value: Value| {
            if slot.is_null() {
                *slot = value;
            }
        };
        fill(&mut manifest["apiVersion"], json!(api_version));
        for (key, value) in self.labels.as_object().into_iter().flatten() {
            fill(&mut manifest["metadata"]["labels"][key], value.clone());
        }
        manifest
    }
}
