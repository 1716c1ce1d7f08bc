//! `spec.kafka.resources`, which moves to each node pool that has none of its own.

use topickeeper_convert_sdk::{Path, Proposal, Value, json};

use crate::kafka::members;
use crate::rule::Object;

/// The Kafka's half.
pub fn to_node_pools(proposal: &mut Proposal, resources: &Path) {
    let draft = &proposal.draft;
    let value = draft.get(resources);
    let pools: Vec<_> = members(draft).collect();
    let heirs = pools
        .iter()
        .filter(|pool| pool["spec"]["resources"].is_null());
    let heirs: Vec<_> = heirs
        .map(|pool| pool["metadata"]["name"].to_string())
        .collect();
    match (pools.len(), heirs.as_slice()) {
        _ if value == json!({}) => {}
        (0, _) => proposal.needs_person("Give it to each KafkaNodePool of this cluster that has no resources, or convert the pools in the same run"),
        (_, []) => proposal.caveat("Every KafkaNodePool in this run has its own; any other pool of this cluster needs a copy"),
        _ => proposal.caveat(format!("It goes to the KafkaNodePool {}; any pool outside this run needs a copy too", heirs.join(" and "))),
    }
    proposal.show(json!({"kind": "KafkaNodePool", "spec": {"resources": value}}));
    proposal.draft.remove(resources);
}

/// The pool's half.
pub fn from_kafka(object: &mut Object, spec: &Path) {
    if !object.draft.applies_suggestions() || object.is_patch() {
        return;
    }
    let draft = &mut *object.draft;
    let cluster = &draft.peek("metadata.labels")["strimzi.io/cluster"];
    let kafkas = draft
        .related()
        .iter()
        .filter(|kafka| !cluster.is_null() && kafka["metadata"]["name"] == *cluster);
    let mut values: Vec<Value> = kafkas
        .map(|kafka| kafka["spec"]["kafka"]["resources"].clone())
        .collect();
    values.dedup();
    let own = spec.key("resources");
    match values.as_slice() {
        [] => {}
        [value] if value.is_null() || *value == json!({}) => {}
        _ if draft.has(&own) => {}
        [value] => {
            draft.note("kafka-resources", spec, "this pool gets the spec.kafka.resources of its Kafka");
            draft.because("v1 has no spec.kafka.resources, so each pool needs its own");
            draft.set(own, value.clone());
        }
        _ => draft.refuse("kafka-resources", spec, "several Kafkas in this run have this pool's cluster name and differ in their resources; convert each cluster alone"),
    }
}
