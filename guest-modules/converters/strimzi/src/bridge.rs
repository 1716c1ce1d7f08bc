//! A bridge's `enableMetrics`, which becomes a JMX exporter with a ConfigMap of rules.

use topickeeper_convert_sdk::{Path, Purpose, Value, json};

use crate::rule::{Object, rename};

pub fn metrics(object: &mut Object, enabled: &Path) {
    let patch = object.is_patch();
    let draft = &mut *object.draft;
    let config = enabled.sibling("metricsConfig");
    draft.because("v1 has `metricsConfig` in place of `enableMetrics`");
    // A webhook cannot create the ConfigMap, and a reference to none would stop the bridge.
    if draft.has(&config) || draft.purpose() == Purpose::Serve {
        return draft.remove(enabled);
    }
    let refusal = match (draft.get(enabled), patch) {
        (Value::Bool(false) | Value::Null, false) => return draft.remove(enabled),
        (Value::Bool(false) | Value::Null, true) => {
            // Null takes away the metricsConfig that the base gets.
            rename(draft, enabled, &config);
            return draft.set(config, Value::Null);
        }
        (Value::Bool(true), true) => {
            "enableMetrics needs a new ConfigMap, which a patch cannot add; turn it on in the base, or set metricsConfig here"
        }
        (Value::Bool(true), false) if draft.has("metadata.name") => "",
        (Value::Bool(true), false) => {
            "enableMetrics needs a ConfigMap that is named after the bridge, which has no metadata.name"
        }
        _ => "enableMetrics must be true or false; v1 has metricsConfig in its place",
    };
    if !refusal.is_empty() {
        return draft.refuse("bridge-metrics", enabled, refusal);
    }
    let name = format!(
        "{}-bridge-jmx-exporter-configuration",
        draft.text("metadata.name").unwrap_or_default()
    );
    let key = format!("{name}.yaml");
    rename(draft, enabled, &config);
    draft.set(config, json!({"type": "jmxPrometheusExporter", "valueFrom": {"configMapKeyRef": {"name": name, "key": key}}}));
    let mut metadata = json!({"name": name});
    if let Some(namespace) = draft.text("metadata.namespace") {
        metadata["namespace"] = namespace.into();
    }
    draft.note(
        "bridge-metrics",
        enabled,
        format!("enableMetrics becomes metricsConfig, with its rules in the new ConfigMap {name}"),
    );
    draft.add_object(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {key: exporter_config()}}));
}

/// Rules that give the metrics the names they had. The exporter takes the first rule that matches.
fn exporter_config() -> String {
    let mut text = String::from("lowercaseOutputName: true\nrules:\n");
    let mut rule = |pattern: String, name: String, kind: &str, labels: &[(String, usize)]| {
        text += &format!(
            "  - pattern: '{pattern}'\n    name: '{name}'\n    type: {kind}\n    labels:\n"
        );
        for (label, group) in labels {
            text += &format!("      '{label}': '${group}'\n");
        }
    };
    let numbered = |names: &[&str], first| {
        names
            .iter()
            .map(|&name| name.to_owned())
            .zip(first..)
            .collect::<Vec<_>>()
    };
    let (counter, gauge) = (
        ("([a-z-]+)-total", "_total", "COUNTER"),
        ("([a-z-]+)", "", "GAUGE"),
    );
    for client in ["producer", "consumer"] {
        for (attribute, suffix, kind) in [counter, gauge] {
            let pattern =
                format!("kafka.{client}<type=(.+), client-id=(.+), topic=(.+)><>{attribute}");
            rule(
                pattern,
                format!("strimzi_bridge_kafka_{client}_$4{suffix}"),
                kind,
                &numbered(&["type", "clientId", "topic"], 1),
            );
        }
    }
    for (attribute, suffix, kind) in [("([a-z-]+-total-[a-z-]+)", "", "GAUGE"), counter, gauge] {
        let pattern = format!(r"kafka.(\w+)<type=(.+), client-id=(.+)><>{attribute}");
        rule(
            pattern,
            format!("strimzi_bridge_kafka_$1_$4{suffix}"),
            kind,
            &numbered(&["type", "clientId"], 2),
        );
    }
    for (attribute, kind) in [("(count|totalTimeMs)", "COUNTER"), ("(.+)", "GAUGE")] {
        for extra_keys in [3, 2, 1] {
            let extras = ", (.+)=(.+)".repeat(extra_keys);
            let pattern = format!(
                r#"strimzi.oauth<type=(.+), context=(.+), kind=(.+), host="(.+)", path="(.+)"{extras}><>{attribute}:"#
            );
            let mut labels = numbered(&["context", "kind", "host", "path"], 2);
            labels.extend(
                (0..extra_keys).map(|extra| (format!("${}", 6 + 2 * extra), 7 + 2 * extra)),
            );
            rule(
                pattern,
                format!("strimzi_oauth_$1_${}", 6 + 2 * extra_keys),
                kind,
                &labels,
            );
        }
    }
    text
}
