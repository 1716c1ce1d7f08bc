//! YAML and JSON in, and edits out.

pub(crate) mod edit;
pub(crate) mod read;

use serde_json::Value;
use topickeeper_yaml::limits::MAX_DEPTH;
use topickeeper_yaml::{FieldPath, Step};

/// False past our limit on nesting, or near YAML's on a key: 1,024 characters with its escapes.
fn fits_yaml(root: &Value) -> bool {
    let is_long = |step: &Step| matches!(step, Step::Key(key) if key.len() > 160);
    let fits = |path: &FieldPath| path.0.len() < MAX_DEPTH && !path.0.last().is_some_and(is_long);
    paths(root).iter().all(fits)
}

/// The root, and then everything in it in the order in which it is written.
fn paths(root: &Value) -> Vec<FieldPath> {
    fn walk(value: &Value, path: FieldPath, all: &mut Vec<FieldPath>) {
        all.push(path.clone());
        for (key, field) in value.as_object().into_iter().flatten() {
            walk(field, path.child(key.as_str()), all);
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            walk(item, path.child(index), all);
        }
    }
    let mut all = Vec::new();
    walk(root, FieldPath::default(), &mut all);
    all
}
