//! What an API server would silently drop.

use serde_json::Value;
use topickeeper_yaml::FieldPath;

/// The fields of `object`, outside its metadata and status, that `schema` does not have.
pub(super) fn pruned(object: &Value, schema: &Value) -> Vec<FieldPath> {
    let mut found = Vec::new();
    walk(object, schema, &FieldPath::default(), &mut found);
    found
}

fn walk(value: &Value, schema: &Value, path: &FieldPath, found: &mut Vec<FieldPath>) {
    let keeps_unknown = schema["x-kubernetes-preserve-unknown-fields"] == true
        || schema["additionalProperties"] == true;
    let is_root = path.0.is_empty();
    let is_resource = is_root || schema["x-kubernetes-embedded-resource"] == true;
    for (index, item) in value
        .as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .filter(|_| schema["items"].is_object())
    {
        walk(item, &schema["items"], &path.child(index), found);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        if (is_resource && ["apiVersion", "kind", "metadata"].contains(&key.as_str()))
            || (is_root && key == "status")
        {
            continue;
        }
        match [&schema["properties"][key], &schema["additionalProperties"]]
            .into_iter()
            .find(|own| own.is_object())
        {
            Some(own) => walk(field, own, &path.child(key.as_str()), found),
            None if keeps_unknown => {}
            None => found.push(path.child(key.as_str())),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_fields_that_the_schema_has_no_room_for_are_found() {
        let schema = json!({"properties": {"spec": {"properties": {
            "list": {"items": {"properties": {"a": {}}}},
            "map": {"additionalProperties": {"properties": {"a": {}}}},
            "free": {"x-kubernetes-preserve-unknown-fields": true},
        }}}});
        let item = json!({"a": 1, "b": 2});
        let object = json!({"kind": "K", "metadata": item, "status": item, "spec": {"list": [item], "map": {"k": item}, "free": item, "old": 1}});
        let found: Vec<_> = pruned(&object, &schema)
            .iter()
            .map(ToString::to_string)
            .collect();
        assert_eq!(found, ["spec.list[0].b", "spec.map.k.b", "spec.old"]);
    }
}
