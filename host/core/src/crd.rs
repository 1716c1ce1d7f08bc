//! The CustomResourceDefinitions, made from the types that read their resources.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::{Value, json};

use crate::object::{GROUP, Kind};
use crate::tenancy::{PolicySpec, PolicyStatus};
use crate::tenant::TenantStatus;
use crate::topic::{DeletedTopicSpec, DeletedTopicStatus, Status, TopicSpec};
use crate::user::{GrantSpec, GrantStatus, UserSpec, UserStatus};

/// For clusters without Strimzi. It accepts what Strimzi's `v1` accepts, and nothing else.
pub fn kafka_topic() -> Value {
    let mut schema = root::<TopicSpec, Status>("A topic in Apache Kafka.");
    schema["required"] = json!(["spec"]);
    let columns = json!([
        cluster_column(),
        column("Partitions", "integer", ".spec.partitions"),
        column("Replication factor", "integer", ".spec.replicas"),
        ready_column("Ready", "status"),
        column("Kafka name", "string", ".status.topicName"),
        ready_column("Reason", "reason"),
    ]);
    definition(Kind::Topic, "kt", schema, columns)
}

pub fn kafka_topic_policy() -> Value {
    let schema = root::<PolicySpec, PolicyStatus>("Names and limits for KafkaTopics.");
    let columns = json!([
        cluster_column(),
        column("Namespaces", "string", ".spec.namespaces"),
        column("Prefix", "string", ".status.topicNamePrefix"),
        column("Mode", "string", ".spec.mode"),
        ready_column("Ready", "status"),
    ]);
    definition(Kind::Policy, "ktp", schema, columns)
}

pub fn deleted_kafka_topic() -> Value {
    let mut schema = root::<DeletedTopicSpec, DeletedTopicStatus>("A Kafka topic in the trash.");
    schema["required"] = json!(["spec"]);
    let columns = json!([
        column("Topic", "string", ".spec.topicName"),
        column(
            "From namespace",
            "string",
            ".spec.manifest.metadata.namespace"
        ),
        column("From resource", "string", ".spec.manifest.metadata.name"),
        column("Due", "string", ".spec.due"),
        column(
            "In use",
            "string",
            r#".status.conditions[?(@.type=="InUse")].status"#
        ),
        column(
            "Held",
            "string",
            r#".status.conditions[?(@.type=="Held")].reason"#
        ),
    ]);
    definition(Kind::DeletedTopic, "dkt", schema, columns)
}

pub fn kafka_tenant() -> Value {
    let description =
        "What the operator tells a tenant about its namespace. Only the operator writes it.";
    let mut schema = root::<(), TenantStatus>(description);
    if let Some(properties) = schema["properties"].as_object_mut() {
        properties.shift_remove("spec");
    }
    let columns = json!([
        column("Prefix", "string", ".status.topicNamePrefix"),
        column("Topics", "integer", ".status.usage.topics"),
        column("Partitions", "integer", ".status.usage.partitions"),
        column("Bytes on disk", "integer", ".status.usage.sizeBytes"),
        ready_column("Ready", "status"),
    ]);
    definition(Kind::Tenant, "ktn", schema, columns)
}

/// For clusters without Strimzi, with the fields of Strimzi's `v1`.
pub fn kafka_user() -> Value {
    let mut schema = root::<UserSpec, UserStatus>("A user of Apache Kafka.");
    schema["required"] = json!(["spec"]);
    let columns = json!([
        cluster_column(),
        column("Authentication", "string", ".spec.authentication.type"),
        ready_column("Ready", "status"),
        column("Kafka name", "string", ".status.username"),
        ready_column("Reason", "reason"),
    ]);
    definition(Kind::User, "ku", schema, columns)
}

pub fn kafka_topic_grant() -> Value {
    let mut schema = root::<GrantSpec, GrantStatus>("Shares topics with other namespaces.");
    schema["required"] = json!(["spec"]);
    let columns = json!([
        cluster_column(),
        column("Topics", "string", ".spec.topics"),
        column("Namespaces", "string", ".spec.namespaces"),
        column("Operations", "string", ".spec.operations"),
        ready_column("Ready", "status"),
    ]);
    definition(Kind::Grant, "ktg", schema, columns)
}

pub fn of(kind: Kind) -> Value {
    match kind {
        Kind::Topic => kafka_topic(),
        Kind::Policy => kafka_topic_policy(),
        Kind::DeletedTopic => deleted_kafka_topic(),
        Kind::Tenant => kafka_tenant(),
        Kind::User => kafka_user(),
        Kind::Grant => kafka_topic_grant(),
    }
}

fn definition(kind: Kind, short: &str, schema: Value, columns: Value) -> Value {
    let (kind, plural) = (kind.name(), kind.plural());
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{plural}.{GROUP}"),
            "labels": {"app.kubernetes.io/name": "topickeeper"},
        },
        "spec": {
            "group": GROUP,
            "scope": "Namespaced",
            "names": {
                "kind": kind,
                "listKind": format!("{kind}List"),
                "singular": kind.to_lowercase(),
                "plural": plural,
                "shortNames": [short],
                "categories": ["strimzi"],
            },
            "versions": [{
                "name": "v1",
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": schema},
            }],
        },
    })
}

fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({"name": name, "type": kind, "jsonPath": path})
}

fn cluster_column() -> Value {
    column("Cluster", "string", r".metadata.labels.strimzi\.io/cluster")
}

fn ready_column(name: &str, field: &str) -> Value {
    let path = format!(r#".status.conditions[?(@.type=="Ready")].{field}"#);
    column(name, "string", &path)
}

fn root<Spec: JsonSchema, Status: JsonSchema>(description: &str) -> Value {
    json!({
        "type": "object",
        "description": description,
        "properties": {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
            "spec": schema_of::<Spec>(),
            "status": schema_of::<Status>(),
        },
    })
}

fn schema_of<T: JsonSchema>() -> Value {
    let settings = SchemaSettings::openapi3().with(|settings| settings.inline_subschemas = true);
    let mut schema = settings
        .into_generator()
        .into_root_schema_for::<T>()
        .to_value();
    make_structural(&mut schema);
    schema
}

/// Drops what Kubernetes refuses, or would act on: with `default` it would fill in our fields.
fn make_structural(schema: &mut Value) {
    let Value::Object(fields) = schema else {
        return;
    };
    // An optional field with a schema of its own comes as a choice between that and null.
    if let Some(Value::Array(choices)) = fields.shift_remove("anyOf")
        && let Some(Value::Object(present)) = choices.into_iter().next()
    {
        fields.extend(present);
    }
    // An enum that has a variant which cannot be written comes as a choice of constants.
    if let Some(Value::Array(choices)) = fields.shift_remove("oneOf") {
        let values = choices
            .iter()
            .filter_map(|choice| choice["enum"].as_array());
        fields.insert("type".into(), json!("string"));
        fields.insert("enum".into(), values.flatten().cloned().collect());
    }
    for key in ["$schema", "title", "nullable", "default", "format"] {
        fields.shift_remove(key);
    }
    if let Some(Value::Array(values)) = fields.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::String(description)) = fields.get_mut("description") {
        *description = description.replace('\n', " ");
    }
    if let Some(Value::Object(properties)) = fields.get_mut("properties") {
        properties.values_mut().for_each(make_structural);
    }
    fields
        .get_mut("items")
        .into_iter()
        .for_each(make_structural);
}
