//! The versions named in `managedFields`. Once one of them leaves the CRD, every server-side apply
//! on the object fails.

use serde_json::Value;
use topickeeper_kube::json::items;

pub(super) fn is_stale(object: &Value, api_version: &str) -> bool {
    items(&object["metadata"]["managedFields"])
        .iter()
        .any(|entry| entry["apiVersion"] != api_version)
}

/// A manager has an entry for each version that it wrote through. Those become one, since the API
/// server would keep only the last.
pub(super) fn relabel(object: &mut Value, api_version: &str) {
    let Some(Value::Array(entries)) = object.pointer_mut("/metadata/managedFields") else {
        return;
    };
    for mut entry in std::mem::take(entries) {
        entry["apiVersion"] = api_version.into();
        let is_twin = |other: &&mut Value| {
            ["manager", "operation", "subresource"]
                .iter()
                .all(|key| other[key] == entry[key])
        };
        match entries.iter_mut().find(is_twin) {
            Some(twin) => unite(&mut twin["fieldsV1"], &entry["fieldsV1"]),
            None => entries.push(entry),
        }
    }
}

/// In a set of fields, `{}` is a member, and a member that has children is marked with `"."`.
fn unite(set: &mut Value, other: &Value) {
    let (Some(set), Some(other)) = (set.as_object_mut(), other.as_object()) else {
        return;
    };
    if set.is_empty() != other.is_empty() {
        set.insert(".".into(), Value::Object(Default::default()));
    }
    for (key, children) in other {
        match set.get_mut(key) {
            Some(own) => unite(own, children),
            None => drop(set.insert(key.clone(), children.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_manager_keeps_the_fields_that_it_wrote_through_either_version() {
        let entry = |manager, version, spec| json!({"manager": manager, "operation": "Update", "apiVersion": version, "fieldsV1": {"f:spec": spec}});
        let mut object = json!({"metadata": {"managedFields": [
            entry("a", "g/old", json!({"f:x": {}, "f:map": {}})),
            entry("b", "g/old", json!({"f:z": {}})),
            entry("a", "g/new", json!({"f:y": {}, "f:map": {"f:k": {}}})),
        ]}});
        assert!(is_stale(&object, "g/new"));
        relabel(&mut object, "g/new");
        let united = json!({"f:x": {}, "f:y": {}, "f:map": {".": {}, "f:k": {}}});
        assert_eq!(
            object["metadata"]["managedFields"],
            json!([
                entry("a", "g/new", united),
                entry("b", "g/new", json!({"f:z": {}}))
            ])
        );
        assert!(!is_stale(&object, "g/new"));
    }
}
