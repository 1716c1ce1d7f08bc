//! The KafkaTopic that adopts an existing topic and changes nothing in it.

use serde_json::{Value, json};
use topickeeper_core::kafka::LiveTopic;
use topickeeper_core::modules::Origin;
use topickeeper_core::object::{GROUP, Key};
use topickeeper_core::tenancy::scope::is_namespace_name;
use topickeeper_core::topic::{Change, Report};
use topickeeper_sandbox::digest;

use crate::view::View;

pub(crate) fn manifest(view: &View<'_>, key: &Key, name: &str, live: &LiveTopic) -> Value {
    let labels = view.operator.scope.labels();
    let mut spec = json!({"topicName": name, "partitions": live.partition_count()});
    // During a reassignment the count is not settled, and neither are the throttles.
    if live
        .partitions
        .iter()
        .all(|partition| partition.replicas == live.replica_count() && partition.catching_up == 0)
    {
        spec["replicas"] = json!(live.replica_count());
    }
    for (key, entry) in live.config.iter().filter(|(key, entry)| {
        entry.overridden && !key.ends_with(".replication.throttled.replicas")
    }) {
        spec["config"][key] = json!(entry.value);
    }
    json!({
        "apiVersion": format!("{GROUP}/{}", view.resources.collection.version),
        "kind": "KafkaTopic",
        "metadata": {"name": key.name, "namespace": key.namespace, "labels": labels},
        "spec": spec,
    })
}

/// A written value becomes an override, which changes nothing where it is the present one.
pub(crate) fn changes_a_value(report: &Report) -> bool {
    let present = |key: &str| report.live.as_ref()?.value(key);
    report.changes.iter().any(|change| match change {
        Change::Configure { config, .. } => config
            .iter()
            .any(|(key, value)| value.is_none() || value.as_deref() != present(key)),
        _ => true,
    })
}

pub(crate) fn keep_present_values(draft: &mut Value, report: &Report) {
    let Some((review, live)) = report.review.as_ref().zip(report.live.as_ref()) else {
        return;
    };
    let defaults = review
        .effective
        .config
        .iter()
        .filter(|(_, entry)| matches!(entry.origin, Origin::Defaulted | Origin::Platform));
    for (key, default) in defaults {
        if let Some(present) = live.value(key).filter(|present| *present != default.value) {
            draft["spec"]["config"][key] = json!(present);
        }
    }
}

/// The Kafka name without its prefix. One that had to be altered, or is taken, gets a digest of the
/// Kafka name, so that it is the same on every run and never another topic's.
pub(crate) fn resource_name(topic: &str, prefix: &str, taken: impl Fn(&str) -> bool) -> String {
    let rest = topic.strip_prefix(prefix).unwrap_or(topic);
    if rest.split('.').all(is_namespace_name) && !taken(rest) {
        return rest.to_owned();
    }
    let lower = rest.to_ascii_lowercase();
    let words = lower
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty());
    let stem: String = words
        .flat_map(|word| word.chars().chain(['-']))
        .take(53)
        .collect();
    let mut seed = topic.to_owned();
    loop {
        seed = digest(seed.as_bytes());
        let name = format!("{}-{}", stem.trim_end_matches('-'), &seed[..8])
            .trim_start_matches('-')
            .to_owned();
        if !taken(&name) {
            return name;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn resource_names_are_legal_and_never_shared() {
        let long = format!("a.{}", "x".repeat(247));
        let mut names = BTreeSet::from(["existing".to_owned()]);
        for topic in [
            "a.orders",
            "a.Orders",
            "a.orders_v1",
            "a.orders-v1",
            "a.",
            "a._",
            "a..x",
            "a.-x-",
            "a.existing",
            "a.x.y",
            &long,
        ] {
            let name = resource_name(topic, "a.", |name| names.contains(name));
            assert!(name.split('.').all(is_namespace_name), "{topic}: {name}");
            assert!(names.insert(name), "{topic}");
        }
        assert!(names.contains("orders") && names.contains("orders-v1") && names.contains("x.y"));
    }
}
