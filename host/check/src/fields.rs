//! Finds the fields that the API server or Kafka would not know, and the names it would refuse.

use std::sync::LazyLock;

use serde_json::{Value, json};
use topickeeper_core::crd;
use topickeeper_core::tenancy::scope::{is_namespace_name, is_subdomain};
use topickeeper_manifest::{Diagnostic, FieldPath, Level};

use crate::documents::Kind;
use crate::labels;
use crate::spelling::{KAFKA_CONFIGS, nearest};
use crate::written::Written;

const METADATA_FIELDS: &[&str] = &[
    "annotations",
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "finalizers",
    "generateName",
    "generation",
    "labels",
    "managedFields",
    "name",
    "namespace",
    "ownerReferences",
    "resourceVersion",
    "selfLink",
    "uid",
];

static TOPIC_SCHEMA: LazyLock<Value> = LazyLock::new(|| schema(&crd::kafka_topic()));
static POLICY_SCHEMA: LazyLock<Value> = LazyLock::new(|| schema(&crd::kafka_topic_policy()));

/// A CRD's schema, with the metadata's fields in it and the status, which is dropped, left open.
fn schema(definition: &Value) -> Value {
    let mut schema = definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"].clone();
    let metadata: Value = METADATA_FIELDS
        .iter()
        .map(|field| (*field, json!({})))
        .collect();
    schema["properties"]["metadata"] = json!({"properties": metadata});
    schema["properties"]["status"] = json!({});
    schema
}

pub(crate) fn lint(written: &Written, kind: Kind) -> Vec<Diagnostic> {
    let value = &written.object().value;
    let schema = match kind {
        Kind::Topic => &TOPIC_SCHEMA,
        Kind::Policy => &POLICY_SCHEMA,
    };
    let mut found = Vec::new();
    unknown_fields(written, value, schema, &FieldPath::default, &mut found);
    found.extend(illegal_names(written));
    found.extend(labels::illegal(written));
    found.extend(unknown_configs(written, kind));
    if kind == Kind::Topic && value["spec"].is_null() {
        let is_required = written
            .object()
            .api_version()
            .is_some_and(|version| version.ends_with("/v1"));
        let level = if is_required {
            Level::Error
        } else {
            Level::Warning
        };
        let missing = written.say(
            level,
            "no-spec",
            "spec",
            "a KafkaTopic without a spec makes no topic",
        );
        found.push(missing.with_help("`spec: {}` asks for a topic with every default"));
    }
    found
}

/// `path` is only worked out for a field that is reported.
fn unknown_fields(
    written: &Written,
    value: &Value,
    schema: &Value,
    path: &dyn Fn() -> FieldPath,
    found: &mut Vec<Diagnostic>,
) {
    if let Some(items) = value.as_array().filter(|_| schema["items"].is_object()) {
        for (index, item) in items.iter().enumerate() {
            let path = || path().child(index);
            unknown_fields(written, item, &schema["items"], &path, found);
        }
    }
    let (Some(fields), Some(known)) = (value.as_object(), schema["properties"].as_object()) else {
        return;
    };
    for (name, value) in fields {
        let path = || path().child(name.as_str());
        if let Some(schema) = known.get(name) {
            unknown_fields(written, value, schema, &path, found);
            continue;
        }
        let names = || known.keys().map(String::as_str);
        let help = match nearest(name, names()) {
            Some(meant) => format!("did you mean {meant}?"),
            None if known.contains_key("config") && KAFKA_CONFIGS.contains(&&**name) => {
                "it belongs under spec.config".into()
            }
            None => format!(
                "the fields here are {}",
                names().collect::<Vec<_>>().join(", ")
            ),
        };
        let path = path();
        let unknown = Diagnostic::error("unknown-field", format!("there is no field {path}"));
        found.push(
            unknown
                .at(written.source, written.object().span_of(&path))
                .with_help(help),
        );
    }
}

fn illegal_names(written: &Written) -> impl Iterator<Item = Diagnostic> {
    let name = (written.object().name()).filter(|name| !name.is_empty() && !is_subdomain(name)).map(|name| {
        let message = format!("Kubernetes refuses the name {name:?}: it takes up to 253 lower-case letters, digits, '-' and '.'");
        let illegal = written.error("illegal-name", "metadata.name", message);
        match written.object().kind() == Some(Kind::Topic.name()) {
            true => illegal.with_help("a Kafka name with capitals or '_' goes in spec.topicName"),
            false => illegal,
        }
    });
    let namespace = (written.object().namespace()).filter(|name| !name.is_empty() && !is_namespace_name(name)).map(|name| {
        let message = format!("Kubernetes refuses the namespace {name:?}: it takes up to 63 lower-case letters, digits and '-'");
        written.error("illegal-name", "metadata.namespace", message)
    });
    name.into_iter().chain(namespace)
}

fn unknown_configs(written: &Written, kind: Kind) -> Vec<Diagnostic> {
    let spec = &written.object().value["spec"];
    let holder = if kind == Kind::Topic {
        "config"
    } else {
        "defaults"
    };
    let keys = spec[holder]
        .as_object()
        .into_iter()
        .flat_map(|config| config.keys());
    let set = keys.map(|key| (format!("spec.{holder}.{key}"), key.as_str(), Level::Error));
    let allowed = spec["allowedConfigs"]
        .as_array()
        .into_iter()
        .flatten()
        .enumerate();
    let allowed = allowed.filter_map(|(index, key)| {
        Some((
            format!("spec.allowedConfigs[{index}]"),
            key.as_str()?,
            Level::Warning,
        ))
    });

    let unknown = set
        .chain(allowed)
        .filter(|(_, key, _)| !KAFKA_CONFIGS.contains(key));
    let diagnose = |(field, key, level_of_slip): (String, &str, Level)| {
        // A key that resembles no other may come from a vendor or from a later Kafka.
        let (level, help) = match nearest(key, KAFKA_CONFIGS.iter().copied()) {
            Some(meant) => (level_of_slip, format!("did you mean {meant}?")),
            None => (
                Level::Warning,
                "a broker refuses the keys that it does not know".into(),
            ),
        };
        let message = format!("{key} is not a topic config of Apache Kafka");
        written
            .say(level, "unknown-config", &field, message)
            .with_help(help)
    };
    unknown.map(diagnose).collect()
}
