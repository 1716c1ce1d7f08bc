//! The labels that Kubernetes would refuse, and the ones that an operator needs.

use serde_json::Value;
use topickeeper_core::object::nearest;
use topickeeper_core::tenancy::scope::{
    CLUSTER_LABEL, CLUSTER_NAMESPACE_LABEL, LABEL_FORM, is_label_key, is_label_value,
};
use topickeeper_yaml::Diagnostic;

use crate::documents::Resource;
use crate::kinds::Kind;
use crate::remarks::Remark;

pub(crate) fn illegal(object: &Value) -> Vec<Remark> {
    let labels = object["metadata"]["labels"].as_object();
    let diagnose = |(key, value): (&String, &Value)| {
        let refuse = |message: String| Remark::error("illegal-label", &*field(key), message);
        let value = value.as_str().unwrap_or_default();
        if !is_label_key(key) {
            return Some(refuse(format!(
                "Kubernetes refuses the label key {key:?}: it takes an optional domain and '/', then {LABEL_FORM}"
            )));
        }
        if value.is_empty() || is_label_value(value) {
            return None;
        }
        Some(match value.split_once('/').filter(|_| key == CLUSTER_LABEL) {
            Some((namespace, name)) => refuse("Kubernetes refuses a '/' in a label's value".into())
                .with_help(format!("use these two labels:\n{CLUSTER_LABEL}: {name}\n{CLUSTER_NAMESPACE_LABEL}: {namespace}")),
            None => refuse(format!("Kubernetes refuses the label value {value:?}: it takes {LABEL_FORM}")),
        })
    };
    labels.into_iter().flatten().filter_map(diagnose).collect()
}

fn field(key: &str) -> String {
    format!("metadata.labels.{key}")
}

/// `cluster` is its name, if that is known and no guess.
pub(crate) fn no_cluster(resource: &Resource, cluster: Option<&str>) -> Diagnostic {
    let cluster = cluster.unwrap_or("NAME-OF-THE-KAFKA-CLUSTER");
    missing(
        resource,
        CLUSTER_LABEL,
        format!("add the label {CLUSTER_LABEL}: {cluster}"),
    )
}

/// `namespace` is the cluster's, if that is known and no guess. A wrong value would make the
/// operator ignore the resource, and the check pass.
pub(crate) fn no_cluster_namespace(resource: &Resource, namespace: Option<&str>) -> Diagnostic {
    let namespace = namespace.unwrap_or("NAMESPACE-OF-THE-KAFKA-CLUSTER");
    let own = &resource.key.namespace;
    let help = format!(
        "add the label {CLUSTER_NAMESPACE_LABEL}: {namespace}\nor, if the Kafka cluster lives in {own}, pass --cluster-namespace {own}"
    );
    missing(resource, CLUSTER_NAMESPACE_LABEL, help)
}

fn missing(resource: &Resource, label: &str, help: String) -> Diagnostic {
    let effect = match resource.kind {
        Kind::Topic | Kind::User | Kind::Grant => "the operator would ignore it",
        Kind::Policy => "it would not be enforced",
    };
    let message = format!("{} lacks the label {label}, so {effect}", resource.key);
    let mut keys = resource
        .metadata()
        .into_iter()
        .flat_map(|metadata| metadata.labels.keys());
    let written = &resource.written;
    match keys.find(|key| *key != label && nearest(key, [label]).is_some()) {
        Some(slip) => written
            .error("missing-label", &field(slip), message)
            .with_help(format!("did you mean {label}?")),
        None => written
            .error("missing-label", &field(label), message)
            .with_help(help),
    }
}
