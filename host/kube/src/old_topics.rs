//! Reading resources of older versions through the built-in converter.

use std::sync::OnceLock;

use serde_json::{Value, json};
use topickeeper_convert::{Converters, Goal, Purpose};
use topickeeper_core::index::Object;
use topickeeper_core::object::{GROUP, Kind, Problem};
use topickeeper_core::topic::Topic;
use topickeeper_sandbox::Sandbox;

/// It has a sandbox to itself, so that it never waits for a tenant's module. It is loaded only
/// where an old version is served.
fn converters() -> Option<&'static Converters> {
    static CONVERTERS: OnceLock<Option<Converters>> = OnceLock::new();
    let load = || {
        anyhow::Ok(Converters::new(vec![
            Sandbox::new(None)?.builtin_converter()?,
        ]))
    };
    let report =
        |error: &anyhow::Error| tracing::error!("cannot load the built-in converter: {error:#}");
    CONVERTERS
        .get_or_init(|| load().inspect_err(report).ok())
        .as_ref()
}

/// Loads the converter off the async threads, if topics at `version` need it.
pub(crate) async fn prepare_to_read(version: &str) {
    if version != "v1" {
        let _ = tokio::task::spawn_blocking(converters).await;
    }
}

/// Reads a KafkaTopic of any served version.
pub fn read_topic(object: Value) -> Result<Topic, Problem> {
    Topic::from_json(&to_newest(Kind::Topic, object))
}

/// Reads an object of any served version.
pub fn read_object(kind: Kind, object: Value) -> Result<Object, Problem> {
    Object::from_json(kind, &to_newest(kind, object))
}

/// An object of any served version, as the core reads it.
pub(crate) fn to_newest(kind: Kind, mut object: Value) -> Value {
    let newest = format!("{GROUP}/v1");
    if object["apiVersion"]
        .as_str()
        .is_some_and(|version| version != newest)
    {
        match kind {
            Kind::Topic | Kind::User => convert_spec(kind, &mut object, converters()),
            Kind::Policy | Kind::DeletedTopic | Kind::Grant | Kind::Tenant => {}
        }
        object["apiVersion"] = newest.into();
    }
    object
}

/// Finalizers and claims rest on the metadata and the status, so those never pass through the
/// converter. A spec that it cannot convert is read as it is.
fn convert_spec(kind: Kind, object: &mut Value, converters: Option<&Converters>) {
    let Some((converters, spec)) = converters.zip(object.get("spec")) else {
        return;
    };
    let part = json!({"apiVersion": object["apiVersion"], "kind": kind.name(), "spec": spec});
    match converters.convert(&part, &Goal::to("v1"), Purpose::Serve, None) {
        Ok(mut converted) => object["spec"] = converted.value["spec"].take(),
        Err(error) => {
            let [namespace, name] =
                ["namespace", "name"].map(|key| object["metadata"][key].as_str());
            tracing::warn!(
                namespace,
                name,
                "a {} is read unconverted: {error}",
                kind.name()
            );
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_reads_the_same_at_any_version_even_when_conversion_fails() {
        let read = |version: &str, spec: &Value| {
            let metadata = json!({"name": "t", "namespace": "n", "uid": "u", "finalizers": ["strimzi.io/topic-operator"]});
            let object = json!({"apiVersion": format!("{GROUP}/{version}"), "kind": "KafkaTopic", "metadata": metadata, "spec": spec, "status": {"topicName": "t"}});
            format!("{:?}", read_topic(object).unwrap())
        };
        for spec in [
            json!({"partitions": 3, "config": {"retention.ms": 5}}),
            json!(null),
        ] {
            for version in ["v1alpha1", "v1beta2", "v0unknown"] {
                assert_eq!(read(version, &spec), read("v1", &spec), "{version}");
            }
        }
    }
}
