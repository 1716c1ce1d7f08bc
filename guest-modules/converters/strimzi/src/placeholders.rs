//! Text that another tool fills in later, such as `${settings}`, where a rule has to see the value.

use topickeeper_convert_sdk::{Draft, Path, Value};

use crate::rule::{Action, Object, Rule};

/// True for what could be a `type` or a name as it stands.
pub fn is_literal(text: &str) -> bool {
    text.chars()
        .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == '.')
}

/// True when a mapping may have keys besides those that are written.
pub fn hides_keys(draft: &Draft, mapping: &Path) -> bool {
    match draft.peek(mapping) {
        Value::Null => false,
        Value::Object(fields) => fields
            .keys()
            .any(|key| key.starts_with("${") && key.ends_with('}')),
        _ => !draft.is_unknown(mapping),
    }
}

/// Refuses text in place of a mapping or a list that one of the rules looks into.
pub fn refuse_in_the_way(draft: &mut Draft, rules: &[Rule]) {
    let mut found = Vec::new();
    for (pattern, action) in rules {
        let Some(below_spec) = pattern.strip_prefix("spec.") else {
            continue;
        };
        let mut parts: Vec<_> = below_spec.split('.').collect();
        if matches!(action, Action::IfType(..)) {
            parts.push("type");
        }
        if draft.peek("spec").is_object() {
            text_on_the_way(draft.peek("spec"), "spec".into(), &parts, &mut found);
        }
    }
    for path in found {
        if !draft.is_unknown(&path) {
            refuse(draft, &path);
        }
    }
}

/// For a `type` that decides alone what becomes of its mapping.
pub fn refuse_type(object: &mut Object, path: &Path) {
    let written = object.draft.peek(path).as_str().unwrap_or_default();
    if !is_literal(written) && !object.draft.is_unknown(path) && object.draft.version() != "v1" {
        refuse(object.draft, path);
    }
}

fn refuse(draft: &mut Draft, path: &Path) {
    let message = format!(
        "{path} is filled in later, and may hold what v1 does not have; convert what fills it, then this resource by hand"
    );
    draft.refuse("placeholder", path, message);
}

fn text_on_the_way(value: &Value, path: Path, parts: &[&str], found: &mut Vec<Path>) {
    let Some((part, rest)) = parts.split_first() else {
        return;
    };
    if value.is_string() {
        return found.push(path);
    }
    let key = part.trim_end_matches("[]");
    match value.get(key) {
        None => {}
        Some(child) if key == *part => text_on_the_way(child, path.key(key), rest, found),
        Some(Value::Array(items)) => {
            for (index, item) in items.iter().enumerate() {
                text_on_the_way(item, path.key(key).index(index), rest, found);
            }
        }
        Some(Value::String(_)) => found.push(path.key(key)),
        Some(_) => {}
    }
}
