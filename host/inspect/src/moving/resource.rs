//! What a new resource takes over from the old one.

use std::sync::Arc;

use serde_json::{Value, json};
use topickeeper_core::object::{Key, Metadata};
use topickeeper_core::topic::Topic;

use crate::import::manifest::manifest;
use crate::view::View;

/// How the keys start by which deploy tools know their resources. With one of them, a new resource
/// would be pruned by the old one's application.
const OF_DEPLOY_TOOLS: [&str; 10] = [
    "app.kubernetes.io/instance",
    "app.kubernetes.io/managed-by",
    "applyset.kubernetes.io/",
    "argocd.argoproj.io/",
    "config.k8s.io/",
    "helm.sh/",
    "helm.toolkit.fluxcd.io/",
    "kapp.k14s.io/",
    "kustomize.toolkit.fluxcd.io/",
    "meta.helm.sh/",
];

/// These annotations speak of the old resource. A confirmed deletion, above all, must not travel.
const OF_THE_OLD: [&str; 3] = ["kubectl.kubernetes.io/", "strimzi.io/", "topickeeper/"];

fn is_among(starts: &[&str], key: &str) -> bool {
    starts.iter().any(|start| key.starts_with(start))
}

/// The topic as Kafka has it, under the labels and annotations that people gave the old resource.
pub(super) fn successor(
    view: &View<'_>,
    key: &Key,
    name: &str,
    old: Option<&Arc<Topic>>,
    labels: &[(String, String)],
) -> Value {
    let mut new = manifest(view, key, name, &view.kafka.snapshot.topics[name]);
    let metadata = &mut new["metadata"];
    let given = labels.iter().rev().map(|(key, value)| (key, value));
    let inherited = old.iter().flat_map(|old| &old.metadata.labels);
    for (key, value) in given.chain(inherited.filter(|(key, _)| !is_among(&OF_DEPLOY_TOOLS, key))) {
        if metadata["labels"].get(key).is_none() {
            metadata["labels"][key] = json!(value);
        }
    }
    for (key, value) in old.iter().flat_map(|old| &old.metadata.annotations) {
        if !is_among(&OF_DEPLOY_TOOLS, key) && !is_among(&OF_THE_OLD, key) {
            metadata["annotations"][key] = json!(value);
        }
    }
    new
}

pub(super) fn is_deployed_by_a_tool(metadata: &Metadata) -> bool {
    let mut keys = metadata.labels.keys().chain(metadata.annotations.keys());
    keys.any(|key| is_among(&OF_DEPLOY_TOOLS, key))
}
