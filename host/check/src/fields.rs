//! Finds the fields that the API server or Kafka would not know, and the names it would refuse.

use std::sync::LazyLock;

use serde_json::{Value, json};
use topickeeper_core::crd;
use topickeeper_core::kafka::{limits, topic_config};
use topickeeper_core::object::{GROUP, Problem, nearest};
use topickeeper_core::tenancy::scope::{is_namespace_name, is_subdomain};
use topickeeper_yaml::{FieldPath, Level, Object};

use crate::kinds::{Kind, intended_kind};
use crate::remarks::Remark;
use crate::{configs, hooks, labels};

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
static USER_SCHEMA: LazyLock<Value> = LazyLock::new(|| schema(&crd::kafka_user()));
static GRANT_SCHEMA: LazyLock<Value> = LazyLock::new(|| schema(&crd::kafka_topic_grant()));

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

pub(crate) fn schema_of(kind: Kind) -> &'static Value {
    match kind {
        Kind::Topic => &TOPIC_SCHEMA,
        Kind::Policy => &POLICY_SCHEMA,
        Kind::User => &USER_SCHEMA,
        Kind::Grant => &GRANT_SCHEMA,
    }
}

pub(crate) fn lint(object: &Object, kind: Kind) -> Vec<Remark> {
    let value = &object.value;
    let schema = schema_of(kind);
    let mut found: Vec<_> = wrong_type(object, kind).into_iter().collect();
    unknown_fields(value, schema, &FieldPath::default, &mut found);
    found.extend(illegal_names(object, kind));
    found.extend(labels::illegal(value));
    found.extend(configs::lint(value, kind));
    if kind == Kind::Topic {
        found.extend(no_spec(object));
        found.extend(too_large_to_create(&value["spec"]));
        found.extend(hooks::lint(value));
    }
    found
}

fn wrong_type(object: &Object, kind: Kind) -> Option<Remark> {
    if object.kind() != Some(kind.name()) {
        let fault = object
            .kind()
            .map_or("the kind is missing", |_| "there is no such kind");
        let message = format!("{fault}; did you mean {}?", kind.name());
        return Some(Remark::error("unknown-kind", "kind", message));
    }
    let (group, version) = object
        .api_version()
        .and_then(|text| text.split_once('/'))
        .unwrap_or_default();
    if group == GROUP && kind.versions().contains(&version) {
        return None;
    }
    let served: Vec<_> = kind
        .versions()
        .iter()
        .map(|version| format!("{GROUP}/{version}"))
        .collect();
    let message = format!(
        "the apiVersion of a {} is {}",
        kind.name(),
        served.join(" or ")
    );
    Some(Remark::error("api-version", "apiVersion", message))
}

fn no_spec(topic: &Object) -> Option<Remark> {
    topic.value["spec"].is_null().then(|| {
        let is_required = topic
            .api_version()
            .is_some_and(|version| version.ends_with("/v1"));
        let level = if is_required {
            Level::Error
        } else {
            Level::Warning
        };
        Remark::new(
            level,
            "no-spec",
            "spec",
            "a KafkaTopic without a spec makes no topic",
        )
        .with_help("`spec: {}` asks for a topic with every default")
    })
}

/// A Kafka with ZooKeeper takes these, so the operator lets them through.
fn too_large_to_create(spec: &Value) -> Option<Remark> {
    let count = u32::try_from(spec["partitions"].as_u64()?).ok()?;
    (limits::new_total(count).is_err() && limits::partitions(count).is_ok()).then(|| {
        let most = limits::MAX_RECORDS;
        let message = format!("Kafka 4 creates no topic of more than {most} partitions");
        Remark::warning("partitions", "spec.partitions", message)
    })
}

/// The first field in a spec that the API server would refuse or drop.
pub fn unknown_field(object: &Object) -> Option<Problem> {
    let (kind, mut found) = (intended_kind(object)?, Vec::new());
    let (spec, schema) = (
        &object.value["spec"],
        &schema_of(kind)["properties"]["spec"],
    );
    unknown_fields(
        spec,
        schema,
        &|| FieldPath::default().child("spec"),
        &mut found,
    );
    let (field, help) = found.into_iter().next()?.into_field_and_help();
    Some(Problem::new(
        field,
        format!("a {} has no such field; {help}", kind.name()),
    ))
}

/// `path` is only worked out for a field that is reported.
fn unknown_fields(
    value: &Value,
    schema: &Value,
    path: &dyn Fn() -> FieldPath,
    found: &mut Vec<Remark>,
) {
    if let Some(items) = value.as_array().filter(|_| schema["items"].is_object()) {
        for (index, item) in items.iter().enumerate() {
            unknown_fields(item, &schema["items"], &|| path().child(index), found);
        }
    }
    let (Some(fields), Some(known)) = (value.as_object(), schema["properties"].as_object()) else {
        return;
    };
    for (name, value) in fields {
        let path = || path().child(name.as_str());
        if let Some(schema) = known.get(name) {
            unknown_fields(value, schema, &path, found);
            continue;
        }
        let names = || known.keys().map(String::as_str);
        let help = match nearest(name, names()) {
            Some(meant) => format!("did you mean {meant}?"),
            None if known.contains_key("config") && topic_config::is_known(name) => {
                "it belongs under spec.config".into()
            }
            None => format!(
                "the fields here are {}",
                names().collect::<Vec<_>>().join(", ")
            ),
        };
        let message = format!("there is no field {}", path());
        found.push(Remark::error("unknown-field", path(), message).with_help(help));
    }
}

fn illegal_names(object: &Object, kind: Kind) -> impl Iterator<Item = Remark> {
    let name = object
        .name()
        .filter(|name| !name.is_empty() && !is_subdomain(name));
    let name = name.map(|name| {
        let message = format!(
            "Kubernetes refuses the name {name:?}: it takes up to 253 lower-case letters, digits, '-' and '.'"
        );
        let illegal = Remark::error("illegal-name", "metadata.name", message);
        match kind {
            Kind::Topic => illegal.with_help("a Kafka name with capitals or '_' goes in spec.topicName"),
            Kind::Policy | Kind::User | Kind::Grant => illegal,
        }
    });
    let namespace = object
        .namespace()
        .filter(|name| !name.is_empty() && !is_namespace_name(name));
    let namespace = namespace.map(|name| {
        let message = format!(
            "Kubernetes refuses the namespace {name:?}: it takes up to 63 lower-case letters, digits and '-'"
        );
        Remark::error("illegal-name", "metadata.namespace", message)
    });
    name.into_iter().chain(namespace)
}
