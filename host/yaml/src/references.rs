//! The files that a kustomization, or one of its transformers, names.

use serde_json::Value;

use crate::Source;

pub struct Reference {
    /// As it is written. It may be a folder or an address.
    pub path: String,
    pub role: Role,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Role {
    Resource,
    /// With its target, if it has one.
    Patch(Option<Value>),
    /// Transformers, replacements or field specs.
    Settings,
}

pub fn references(source: &Source) -> Vec<Reference> {
    let mut found = Vec::new();
    for object in source.read().objects {
        collect(&object.value, true, &mut found);
    }
    found
}

fn collect(object: &Value, is_file: bool, found: &mut Vec<Reference>) {
    let mut add = |entry: &Value, role: Role| {
        let path = entry.as_str().or(entry["path"].as_str());
        found.extend(
            path.filter(|path| !path.contains('\n'))
                .map(|path| Reference {
                    path: path.into(),
                    role,
                }),
        );
    };
    let patch = |entry: &Value| Role::Patch(entry.get("target").cloned());
    if object["apiVersion"] == "builtin"
        && object["kind"]
            .as_str()
            .is_some_and(|kind| kind.starts_with("Patch"))
    {
        add(object, patch(object));
    }
    for (key, list) in object.as_object().into_iter().flatten() {
        for entry in list.as_array().into_iter().flatten() {
            match key.as_str() {
                "resources" | "bases" | "components" => add(entry, Role::Resource),
                "patches" | "patchesStrategicMerge" | "patchesJson6902" | "paths" => {
                    add(entry, patch(entry))
                }
                "transformers" | "configurations" | "replacements" => add(entry, Role::Settings),
                _ => {}
            }
        }
    }
    let transformers = object["transformers"].as_array().into_iter().flatten();
    for text in transformers
        .filter_map(Value::as_str)
        .filter(|text| is_file && text.contains('\n'))
    {
        for inline in Source::new("", text).read().objects {
            collect(&inline.value, false, found);
        }
    }
}
