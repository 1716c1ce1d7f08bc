//! The rule tables against Strimzi's own CRDs, so that no field is forgotten.

use std::path::Path;

use serde_json::{Value, json};
use topickeeper_convert::{Goal, Purpose};

use crate::{CONVERTERS, yaml};

/// The schema of each kind at one version of one release.
fn schemas(release: &str, version: &str) -> Option<Vec<(Value, Value)>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared/strimzi/crds")
        .join(release);
    let mut files: Vec<_> = folder
        .read_dir()
        .ok()?
        .map(|entry| entry.unwrap().path())
        .collect();
    files.sort();
    let schema = |file| {
        let spec = yaml(&std::fs::read_to_string(file).unwrap())["spec"].take();
        let entry = spec["versions"]
            .as_array()
            .unwrap()
            .iter()
            .find(|entry| entry["name"] == version)
            .unwrap();
        let header = json!({"apiVersion": format!("{}/{version}", spec["group"].as_str().unwrap()), "kind": spec["names"]["kind"]});
        (header, entry["schema"]["openAPIV3Schema"].clone())
    };
    Some(files.iter().map(schema).collect())
}

/// A value with every field that the schema allows.
fn fullest(schema: &Value) -> Value {
    match (schema["properties"].as_object(), schema["type"].as_str()) {
        (Some(properties), _) => Value::Object(
            properties
                .iter()
                .map(|(key, own)| (key.clone(), fullest(own)))
                .collect(),
        ),
        (_, Some("array")) => json!([fullest(&schema["items"])]),
        (_, Some("object")) => json!({}),
        (_, Some("boolean")) => json!(true),
        (_, Some("integer" | "number")) => json!(1),
        _ => json!("x"),
    }
}

/// The fields of `value` that `other` does not have.
fn beyond(value: &Value, other: &Value, path: &str) -> Vec<String> {
    let below = |(key, field): (&String, &Value)| match other.get(key) {
        Some(own) => beyond(field, own, &format!("{path}.{key}")),
        None if *other == json!({}) => Vec::new(),
        None => vec![format!("{path}.{key}")],
    };
    match value {
        Value::Object(fields) => fields.iter().flat_map(below).collect(),
        Value::Array(items) => items
            .iter()
            .flat_map(|item| beyond(item, &other[0], path))
            .collect(),
        _ => Vec::new(),
    }
}

#[test]
fn no_field_is_left_that_the_other_version_lacks() {
    let old_layout = Goal {
        options: [("layout".into(), "0.48".into())].into(),
        ..Goal::to("v1beta2")
    };
    for (from, to, goal) in [
        (("0.51.0", "v1beta2"), ("0.51.0", "v1"), Goal::default()),
        (("0.48.0", "v1beta2"), ("1.2.0", "v1"), Goal::default()),
        (("1.2.0", "v1"), ("0.51.0", "v1beta2"), Goal::to("v1beta2")),
        (("1.2.0", "v1"), ("0.48.0", "v1beta2"), old_layout),
    ] {
        let (Some(sources), Some(targets)) = (schemas(from.0, from.1), schemas(to.0, to.1)) else {
            // The test runner swallows what `eprintln!` prints, but not this.
            let notice = b"\nSKIPPED: the test of the schemas needs Strimzi's CRDs in ../shared\n";
            return std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
        };
        assert_eq!(sources.len(), 10);
        for ((header, source), (_, target)) in sources.iter().zip(&targets) {
            let mut object = fullest(source);
            object
                .as_object_mut()
                .unwrap()
                .extend(header.as_object().unwrap().clone());
            let converted = CONVERTERS
                .convert(&object, &goal, Purpose::Serve, None)
                .unwrap();
            assert_eq!(
                beyond(&converted.value, &fullest(target), ""),
                [""; 0],
                "{header} to {to:?}"
            );
        }
    }
}
