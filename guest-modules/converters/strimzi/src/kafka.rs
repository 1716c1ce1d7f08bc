//! The rules for a Kafka that are more than a deletion.

use topickeeper_convert_sdk::{Draft, Path, Value};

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

/// Warns when the fields that are about to go may still describe the running cluster.
pub fn check_node_pools(object: &mut Object, spec: &Path) {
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
    if members(draft).next().is_none() && !enabled(draft, "strimzi.io/node-pools") {
        let message = "spec.kafka.replicas and spec.kafka.storage are removed, and no KafkaNodePool of this cluster was seen: without one it has no brokers";
        draft.warn("no-node-pools", field, message);
    }
}

pub fn interval_to_ms(object: &mut Object, seconds: &Path) {
    let patch = object.is_patch();
    let draft = &mut *object.draft;
    let ms = seconds.sibling("reconciliationIntervalMs");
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
            draft.remove(seconds);
        }
    }
}
