//! An object as the API server sends it, without the parts that are of no use or could do harm.

use std::borrow::Cow;
use std::fmt;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};

/// Kubernetes stores 10,000 levels and serde_json refuses 128. A list is parsed as a whole, so one
/// tenant's object could otherwise hide everybody's.
const MOST_LEVELS: usize = 110;
/// Room for this many fields spares the map from growing twice.
const USUAL_METADATA: usize = 12;

#[derive(Debug, Clone)]
pub struct Stored {
    /// It lacks `metadata.managedFields`, which is most of a KafkaTopic. Whatever is nested too
    /// deeply is an empty object, which no config accepts.
    pub json: Value,
    /// As much as a watcher needs.
    meta: ObjectMeta,
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Part::default().deserialize(deserializer)?;
        let text = |field: &str| json["metadata"][field].as_str().map(String::from);
        let meta = ObjectMeta {
            name: text("name"),
            namespace: text("namespace"),
            resource_version: text("resourceVersion"),
            ..ObjectMeta::default()
        };
        Ok(Self { json, meta })
    }
}

#[derive(Clone, Copy, Default)]
struct Part {
    level: usize,
    is_metadata: bool,
}

impl Part {
    fn child(self, key: &str) -> Self {
        Self {
            level: self.level + 1,
            is_metadata: self.level == 0 && key == "metadata",
        }
    }
}

impl<'de> DeserializeSeed<'de> for Part {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        if self.level > MOST_LEVELS {
            // Skipping takes no stack, and so has no limit.
            IgnoredAny::deserialize(deserializer)?;
            return Ok(Map::new().into());
        }
        deserializer.deserialize_any(self)
    }
}

macro_rules! scalars {
    ($($visit:ident: $kind:ty),*) => {$(
        fn $visit<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Part {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self.child("")).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::with_capacity(if self.is_metadata { USUAL_METADATA } else { 0 });
        while let Some(key) = entries.next_key::<String>()? {
            if self.is_metadata && key == "managedFields" {
                entries.next_value::<IgnoredAny>()?;
            } else {
                let value = entries.next_value_seed(self.child(&key))?;
                fields.insert(key, value);
            }
        }
        Ok(fields.into())
    }
}

impl Resource for Stored {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.meta
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.meta
    }
}

#[cfg(test)]
mod tests {
    use kube::core::{ObjectList, WatchEvent};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_managed_fields_are_dropped() {
        let spec = json!({"metadata": {"managedFields": [null, true, -1, 2, 0.5, "é\n"]}});
        let sent =
            json!({"metadata": {"resourceVersion": "7", "managedFields": [{}]}, "spec": spec});
        let stored: Stored = serde_json::from_str(&sent.to_string()).unwrap();
        assert_eq!(
            stored.json,
            json!({"metadata": {"resourceVersion": "7"}, "spec": spec})
        );
        assert_eq!(stored.meta.resource_version.as_deref(), Some("7"));
    }

    #[test]
    fn no_nesting_spoils_a_list_or_a_watch() {
        let deep = format!(
            r#"{{"spec": {}{}, "status": 1}}"#,
            "[".repeat(9000),
            "]".repeat(9000)
        );
        let list = format!(r#"{{"metadata": {{}}, "items": [{deep}, {{"status": 2}}]}}"#);
        let list: ObjectList<Stored> = serde_json::from_str(&list).unwrap();
        assert_eq!(
            Vec::from_iter(list.iter().map(|item| &item.json["status"])),
            [1, 2]
        );
        let event = serde_json::from_str(&format!(r#"{{"type": "ADDED", "object": {deep}}}"#));
        assert!(matches!(event, Ok(WatchEvent::<Stored>::Added(_))));
    }
}
