//! The rules for a Kafka that are more than a deletion.

use topickeeper_convert_sdk::{Draft, Path, Value, json};

use crate::placeholders::is_literal;
use crate::rule::{Object, rename};
use crate::suggest::mounts;

/// The related objects that name this one in their `strimzi.io/cluster` label.
pub fn members(draft: &Draft) -> impl Iterator<Item = &Value> {
    let name = draft.peek("metadata.name");
    let is_member = move |other: &&Value| {
        !name.is_null() && other["metadata"]["labels"]["strimzi.io/cluster"] == *name
    };
    draft.related().iter().filter(is_member)
}

pub fn custom_secrets(object: &mut Object, authentication: &Path) {
    let secrets = authentication.key("secrets");
    if object.draft.has(&secrets) {
        let problem = "v1 has no `secrets` in a listener's authentication";
        object
            .draft
            .propose("custom-secrets", &secrets, problem, |proposal| {
                mounts::listener_secrets(proposal, &secrets)
            });
    }
}

/// The fields that are about to go may be all that describes the running cluster.
pub fn check_node_pools(object: &mut Object, spec: &Path) {
    let patch = object.is_patch();
    let draft = &mut *object.draft;
    let enabled =
        |draft: &Draft, annotation| draft.peek("metadata.annotations")[annotation] == "enabled";
    if draft.has(spec.key("zookeeper")) && !enabled(draft, "strimzi.io/kraft") {
        let message = "spec.zookeeper is removed: if this cluster still runs on ZooKeeper, migrate it to KRaft with Strimzi 0.45 first";
        draft.warn("zookeeper", spec.key("zookeeper"), message);
    }
    let mut sizing = [spec.at("kafka.replicas"), spec.at("kafka.storage")].into_iter();
    let Some(field) = sizing.find(|field| draft.has(field)) else {
        return;
    };
    if members(draft).next().is_some() || enabled(draft, "strimzi.io/node-pools") {
        return;
    }
    // A template, a placeholder or Kustomize may give the name or the label.
    let is_open = |name: &Value| !name.as_str().is_some_and(is_literal);
    let any_will_do =
        patch || draft.is_unknown("metadata.name") || is_open(draft.peek("metadata.name"));
    let may_be_member =
        |pool: &Value| any_will_do || is_open(&pool["metadata"]["labels"]["strimzi.io/cluster"]);
    if draft.option("node-pools") == Some("elsewhere") || draft.related().iter().any(may_be_member)
    {
        let message = "spec.kafka.replicas and spec.kafka.storage are removed, and no KafkaNodePool of this cluster was seen: without one it has no brokers";
        return draft.warn("no-node-pools", field, message);
    }
    // Under this name, the pool takes over the cluster's pods and volumes.
    let metadata =
        json!({"name": "kafka", "labels": {"strimzi.io/cluster": draft.peek("metadata.name")}});
    let mut sizes = json!({"roles": ["broker"]});
    for key in ["replicas", "storage"] {
        if let Some(value) = draft.peek(spec.key("kafka")).get(key) {
            sizes[key] = value.clone();
        }
    }
    let problem = "v1 has no spec.kafka.replicas and spec.kafka.storage, and no KafkaNodePool of this cluster is in this run";
    draft.propose("no-node-pools", &field, problem, |proposal| {
        proposal.needs_person(
            "Move the cluster to node pools first. If it has them, convert them in the same run, or pass --option node-pools=elsewhere",
        );
        proposal.show(json!({"kind": "KafkaNodePool", "metadata": metadata, "spec": sizes}));
    });
}

pub fn interval_to_ms(object: &mut Object, seconds: &Path) {
    let patch = object.is_patch();
    let draft = &mut *object.draft;
    let ms = seconds.sibling("reconciliationIntervalMs");
    draft.because("v1 counts this interval in milliseconds");
    if draft.has(&ms) {
        rename(draft, seconds, &ms);
        return;
    }
    let value = draft.get(seconds);
    match value.as_i64().and_then(|seconds| seconds.checked_mul(1000)) {
        Some(value) => {
            rename(draft, seconds, &ms);
            draft.set(ms, value);
        }
        None if value.is_null() && patch => {
            rename(draft, seconds, &ms);
        }
        None if value.is_null() => draft.remove(seconds),
        None => {
            let message = format!(
                "{seconds} must be a whole number, to be multiplied by 1000 for reconciliationIntervalMs"
            );
            draft.refuse("wrong-type", seconds, message);
            // A template is left to a person, who is shown these edits as the steps to take.
            if let Some(action) = value.as_str().filter(|_| draft.is_unknown(seconds)) {
                rename(draft, seconds, &ms);
                draft.set(ms, format!("1000 times {action}"));
            }
            draft.remove(seconds);
        }
    }
}
