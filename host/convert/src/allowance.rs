//! How far a converter's edits may grow an object. A few copies could double it again and again.

use serde_json::Value;
use topickeeper_yaml::Edit;
use topickeeper_yaml::limits::{MAX_DEPTH, NODE_WEIGHT};

const MAX_EDITS: usize = 20_000;
const MAX_WRITTEN_BYTES: usize = 16 << 20;

#[derive(Default)]
pub(crate) struct Allowance {
    edits: usize,
    written: usize,
}

impl Allowance {
    /// The error completes the sentence "The converter ...".
    pub(crate) fn spend(&mut self, edit: &Edit, object: &Value) -> Result<(), String> {
        let (depth, value) = match edit {
            Edit::Set { path, value } => (path.0.len(), Some(value)),
            Edit::Move { source, target } | Edit::Copy { source, target } => {
                (target.0.len(), source.get(object))
            }
            Edit::Remove { .. } => (0, None),
        };
        self.edits += 1;
        let depth = value.map_or(0, |value| depth + self.count(value));
        if self.edits > MAX_EDITS {
            Err(format!("gave more than the limit of {MAX_EDITS} edits"))
        } else if self.written > MAX_WRITTEN_BYTES {
            Err(format!(
                "wrote more than the limit of {} MiB",
                MAX_WRITTEN_BYTES >> 20
            ))
        } else if depth > MAX_DEPTH {
            Err(format!(
                "nested values deeper than the limit of {MAX_DEPTH} levels"
            ))
        } else {
            Ok(())
        }
    }

    /// Adds the value's size, and returns how deep it is.
    fn count(&mut self, value: &Value) -> usize {
        self.written += NODE_WEIGHT + value.as_str().map_or(0, str::len);
        let below = match value {
            Value::Array(items) => items.iter().map(|item| self.count(item)).max(),
            Value::Object(fields) => {
                self.written += fields.keys().map(String::len).sum::<usize>();
                fields.values().map(|value| self.count(value)).max()
            }
            _ => return 0,
        };
        1 + below.unwrap_or(0)
    }
}
