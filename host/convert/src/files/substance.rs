//! Comparing values by what they say.

use serde_json::{Map, Value};

/// A value without its nulls and empty mappings, which a branch not taken or a removal leaves behind.
pub(super) fn substance(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(substance).collect(),
        Value::Object(fields) => {
            let fields: Map<_, _> = fields
                .into_iter()
                .map(|(key, value)| (key, substance(value)))
                .filter(|(_, value)| !value.is_null())
                .collect();
            if fields.is_empty() {
                Value::Null
            } else {
                fields.into()
            }
        }
        scalar => scalar,
    }
}
