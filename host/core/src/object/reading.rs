//! Reading the fields of a resource, within limits, and saying what is wrong with one.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// The most JSON values in one free-form field. In memory a value takes 36 times its shortest text.
pub const MOST_VALUES: usize = 20_000;
const MOST_TEXT: usize = 256 << 10;

/// Something wrong with one field of a resource.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{field}: {message}")]
pub struct Problem {
    pub field: String,
    pub message: String,
}

impl Problem {
    pub fn new(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            field: field.into(),
            message: message.into(),
        }
    }
}

/// Refuses a field that holds too much to be kept.
pub(crate) fn check_size(value: &Value, field: &str) -> Result<(), Problem> {
    let (mut values, mut text, mut rest) = (0, 0, vec![value]);
    while let Some(value) = rest.pop() {
        match value {
            Value::Array(items) => rest.extend(items.iter().take(MOST_VALUES)),
            Value::Object(fields) => {
                text += fields.keys().map(String::len).sum::<usize>();
                rest.extend(fields.values().take(MOST_VALUES));
            }
            Value::String(string) => text += string.len(),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
        values += 1;
        if values > MOST_VALUES || text > MOST_TEXT {
            let kib = MOST_TEXT >> 10;
            let message = format!("may hold at most {MOST_VALUES} values and {kib} KiB of text");
            return Err(Problem::new(field, message));
        }
    }
    Ok(())
}

/// Deserialises `value`, which stands at `field`, and names the path of whatever is wrong in it.
pub(crate) fn read_field<T: DeserializeOwned>(value: &Value, field: &str) -> Result<T, Problem> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let field = match error.path().iter().next() {
            Some(_) => format!("{field}.{}", error.path()),
            None => field.to_owned(),
        };
        Problem::new(field, in_users_words(error.into_inner().to_string()))
    })
}

/// serde names Rust's types.
fn in_users_words(message: String) -> String {
    let Some(found) = ["u32", "u64", "i64"]
        .iter()
        .find_map(|number| message.strip_suffix(number))
    else {
        return message;
    };
    let is_quoted = found.starts_with("invalid type: string");
    let advice = if is_quoted {
        ", written without quotes"
    } else {
        ""
    };
    format!("{found}a whole number{advice}")
}

pub(crate) fn null_as_default<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

pub(crate) fn free_form(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}
