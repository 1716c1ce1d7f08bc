//! A KafkaUser's ACL rules.

use topickeeper_convert_sdk::{Path, json};

use crate::rule::Object;

pub fn operations(object: &mut Object, rule: &Path) {
    let draft = &mut *object.draft;
    let (old, new) = (rule.key("operation"), rule.key("operations"));
    draft.because("v1 has only the list `operations`");
    if !draft.has(&old) {
        if !draft.has(&new) {
            draft.refuse(
                "no-operations",
                rule,
                format!("{rule} names no operation, and v1 requires `operations`"),
            );
        }
        return draft.remove(old);
    }
    if draft.peek(&new).is_string() && !draft.is_unknown(&new) {
        let message = format!("{new} must be a list, to tell whether it overrides `operation`");
        draft.refuse("wrong-type", &new, message);
    }
    let operation = draft.peek(&old).clone();
    if draft.items(&new).is_empty() {
        draft.remove(&new);
        draft.move_to(old, &new);
        return draft.set(new, json!([operation]));
    }
    if !draft
        .peek(&new)
        .as_array()
        .is_some_and(|listed| listed.contains(&operation))
    {
        let message = format!(
            "{old} is removed, because `operations` is set; add {operation} there if the user needs it"
        );
        draft.warn("operation-dropped", &old, message);
    }
    draft.remove(old);
}
