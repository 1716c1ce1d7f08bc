//! An object as the API server sends it, without the parts that are of no use or could do harm.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::core::DynamicResourceScope;
use serde::de::{
    Deserialize, DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde_json::{Map, Value};
use topickeeper_core::object::MOST_VALUES;

/// Kubernetes stores 10,000 levels and serde_json refuses 128. A list is parsed as a whole, so one
/// tenant's object could otherwise hide everybody's.
const MOST_LEVELS: usize = 110;
/// The fields of a spec whose size no schema limits.
const FREE_FORM: [&str; 3] = ["config", "defaults", "modules"];

#[derive(Debug, Clone)]
pub struct Stored {
    /// It lacks `metadata.managedFields`, which is most of a KafkaTopic. Whatever is nested too
    /// deeply is an empty object, which no config accepts. A free-form field of our kinds ends
    /// just past the size at which it is refused.
    pub json: Value,
    /// As much as a watcher needs.
    meta: ObjectMeta,
}

impl<'de> Deserialize<'de> for Stored {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let root = Part {
            level: 0,
            place: Place::Root,
            room: &Cell::new(0),
        };
        let json = root.deserialize(deserializer)?;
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

#[derive(Clone, Copy)]
struct Part<'a> {
    level: usize,
    place: Place,
    /// How many more values the free-form field that is being read may have.
    room: &'a Cell<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Root,
    Metadata,
    Spec,
    FreeForm,
    Other,
}

impl Part<'_> {
    /// `None` for a part that is left out.
    fn child(self, key: &str) -> Option<Self> {
        let place = match (self.place, key) {
            (Place::Root, "metadata") => Place::Metadata,
            (Place::Root, "spec") => Place::Spec,
            (Place::Metadata, "managedFields") => return None,
            (Place::Spec, _) if FREE_FORM.contains(&key) => {
                self.room.set(MOST_VALUES);
                Place::FreeForm
            }
            (Place::FreeForm, _) => {
                self.room.set(self.room.get().checked_sub(1)?);
                Place::FreeForm
            }
            _ => Place::Other,
        };
        let level = self.level + 1;
        Some(Self {
            level,
            place,
            ..self
        })
    }
}

impl<'de> DeserializeSeed<'de> for Part<'_> {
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

/// An item of a list, which takes room only if it is there.
struct Item<'a>(Part<'a>);

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = Option<Value>;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Self::Value, D::Error> {
        match self.0.child("") {
            Some(child) => child.deserialize(deserializer).map(Some),
            None => IgnoredAny::deserialize(deserializer).map(|_| None),
        }
    }
}

macro_rules! scalars {
    ($($visit:ident: $kind:ty),*) => {$(
        fn $visit<E>(self, value: $kind) -> Result<Value, E> {
            Ok(value.into())
        }
    )*};
}

impl<'de> Visitor<'de> for Part<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64, visit_str: &str);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut kept = Vec::new();
        while let Some(item) = items.next_element_seed(Item(self))? {
            kept.extend(item);
        }
        Ok(kept.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = entries.next_key::<String>()? {
            match self.child(&key) {
                Some(child) => drop(fields.insert(key, entries.next_value_seed(child)?)),
                None => drop(entries.next_value::<IgnoredAny>()?),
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
    fn a_long_list_is_cut_where_the_core_still_refuses_it_and_hides_no_other_field() {
        for (length, is_refused) in [
            (MOST_VALUES - 2, false),
            (MOST_VALUES - 1, true),
            (600_000, true),
        ] {
            let list = vec!["1"; length].join(",");
            let sent = format!(
                r#"{{"metadata": {{}}, "spec": {{"config": {{"k": [{list}]}}, "topicName": "t"}}}}"#
            );
            let stored: Stored = serde_json::from_str(&sent).unwrap();
            assert!(stored.json["spec"]["config"]["k"].as_array().unwrap().len() < MOST_VALUES);
            let topic = crate::read_topic(stored.json).unwrap();
            assert_eq!(
                (topic.given_spec().is_none(), topic.written_name()),
                (is_refused, Some("t"))
            );
        }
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
            list.iter()
                .map(|item| &item.json["status"])
                .collect::<Vec<_>>(),
            [1, 2]
        );
        let event = serde_json::from_str(&format!(r#"{{"type": "ADDED", "object": {deep}}}"#));
        assert!(matches!(event, Ok(WatchEvent::<Stored>::Added(_))));
    }
}
