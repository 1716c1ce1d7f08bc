//! What a cluster needs once, whoever installs operators in it: the CRDs and the roles for people.

use serde_json::{Value, json};
use topickeeper_core::crd;

use crate::NAME;
use crate::permissions::{access_rules, editor_rules, installer_rules, viewer_rules};

const VERSION: &str = "topickeeper/version";

/// The KafkaTopic CRD. It is for clusters without Strimzi, and is only ever created.
pub fn topic_crd() -> Value {
    crd::kafka_topic()
}

/// The objects that an upgrade replaces: our own CRDs, then the ClusterRoles.
pub fn upgradable() -> Vec<Value> {
    versioned(vec![
        crd::kafka_topic_policy(),
        crd::deleted_kafka_topic(),
        crd::kafka_tenant(),
        cluster_role("view", &["view"], viewer_rules()),
        cluster_role("edit", &["edit", "admin"], editor_rules()),
        cluster_role("install", &[], installer_rules()),
    ])
}

/// The KafkaUser CRD. Like that of topics, it is only ever created.
pub fn user_crd() -> Value {
    crd::kafka_user()
}

/// What an upgrade also replaces where users are on. Without `--users`, nobody is let write a
/// KafkaUser, which Strimzi's User Operator would give any right.
pub fn upgradable_for_users() -> Vec<Value> {
    versioned(vec![
        crd::kafka_topic_grant(),
        cluster_role("view-users", &["view"], access_rules(false)),
        cluster_role("edit-users", &["edit", "admin"], access_rules(true)),
    ])
}

fn versioned(mut objects: Vec<Value>) -> Vec<Value> {
    for object in &mut objects {
        object["metadata"]["annotations"][VERSION] = json!(env!("CARGO_PKG_VERSION"));
    }
    objects
}

/// The release that wrote one of those objects, if it is later than this one.
pub fn newer_release(installed: &Value) -> Option<semver::Version> {
    let theirs: semver::Version = installed["metadata"]["annotations"][VERSION]
        .as_str()?
        .parse()
        .ok()?;
    (theirs > env!("CARGO_PKG_VERSION").parse().ok()?).then_some(theirs)
}

fn cluster_role(purpose: &str, aggregate_to: &[&str], rules: Vec<Value>) -> Value {
    let mut labels = json!({"app.kubernetes.io/name": NAME});
    for role in aggregate_to {
        labels[format!("rbac.authorization.k8s.io/aggregate-to-{role}")] = json!("true");
    }
    json!({
        "apiVersion": "rbac.authorization.k8s.io/v1",
        "kind": "ClusterRole",
        "metadata": {"name": format!("{NAME}-{purpose}"), "labels": labels},
        "rules": rules,
    })
}
