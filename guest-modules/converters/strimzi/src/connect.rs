//! The rules that Kafka Connect, its connectors and MirrorMaker 2 share.

use topickeeper_convert_sdk::{Path, Value, json};

use crate::placeholders::hides_keys;
use crate::rule::{Object, rename};

/// A worker's config key, the field that replaces it, and what its default adds to the base name.
/// The defaults are the ones the operator used: any other value would abandon the stored offsets.
pub const WORKER_FIELDS: [(&str, &str, &str); 4] = [
    ("group.id", "groupId", ""),
    ("config.storage.topic", "configStorageTopic", "-configs"),
    ("status.storage.topic", "statusStorageTopic", "-status"),
    ("offset.storage.topic", "offsetStorageTopic", "-offsets"),
];

pub const CONNECT_NAME: &str = "connect-cluster";
pub const MIRROR_MAKER_NAME: &str = "mirrormaker2-cluster";

const LIFTED: &str = "v1 has fields for the group id and the storage topics";
const DEFAULTED: &str =
    "v1 requires it. The operator used this default, and any other would abandon what is stored";

pub fn worker_fields(object: &mut Object, spec: &Path) {
    lift_worker_fields(object, spec, CONNECT_NAME);
}

/// Takes the four worker settings out of `owner`'s `config` and makes them fields of `owner`.
pub fn lift_worker_fields(object: &mut Object, owner: &Path, base_name: &str) {
    let patch = object.is_patch();
    let draft = &mut *object.draft;
    let config = owner.key("config");
    let was_empty = *draft.peek(&config) == json!({});
    let is_hidden = hides_keys(draft, &config) && (draft.version() != "v1" || !object.partial);
    for (key, field, suffix) in WORKER_FIELDS {
        let (old, new) = (config.key(key), owner.key(field));
        // Beside the new field the key is ignored, so a template that might hold it changes nothing.
        let written = draft.peek(&config).get(key).is_some();
        if draft.has(&new) && !written {
            continue;
        }
        draft.because(LIFTED);
        if draft.has(&old) {
            let number = draft
                .peek(&old)
                .as_str()
                .is_none()
                .then(|| draft.text(&old))
                .flatten();
            if let (true, Some(text)) = (rename(draft, &old, &new), number) {
                draft.set(new, text);
            }
            continue;
        }
        if is_hidden && !draft.has(&new) {
            let message = format!(
                "{config} is not a mapping that is written out, so its group.id and storage topics are unknown; \
                 set groupId, configStorageTopic, statusStorageTopic and offsetStorageTopic beside it"
            );
            draft.refuse("placeholder", &config, message);
            continue;
        }
        draft.remove(&old);
        // In a patch, null took the base's value away and left the default.
        if !draft.has(&new) && (!object.partial || (patch && written)) {
            draft.because(DEFAULTED);
            draft.set(new, format!("{base_name}{suffix}"));
        }
    }
    if !was_empty && *draft.peek(&config) == json!({}) {
        draft.because("nothing is left in it");
        draft.remove(config);
    }
}

pub fn pause_to_state(object: &mut Object, pause: &Path) {
    let patch = object.is_patch();
    let draft = &mut *object.draft;
    let state = pause.sibling("state");
    draft.because("v1 has `state` in place of `pause`, and a connector without one runs");
    if draft.has(&state) {
        return draft.remove(pause);
    }
    let new = match draft.get(pause) {
        Value::Bool(true) => "paused",
        // Without this, the base's `state: paused` would come through.
        Value::Bool(false) | Value::Null if patch => "running",
        Value::Bool(false) | Value::Null => return draft.remove(pause),
        other => {
            let message = format!(
                "{pause} must be true or false, to become `state: paused` or `state: running`"
            );
            draft.refuse("wrong-type", pause, message);
            // A template is left to a person, who is shown these edits as the steps to take.
            let Some(action) = other.as_str().filter(|_| draft.is_unknown(pause)) else {
                return draft.remove(pause);
            };
            &format!("paused where {action} is true, and otherwise running")
        }
    };
    rename(draft, pause, &state);
    draft.set(state, new);
}

pub fn kaniko_options(object: &mut Object, old: &Path) {
    let draft = &mut *object.draft;
    let new = old.sibling("additionalBuildOptions");
    draft.because("Strimzi 1.0 builds with Buildah, and names the field for any builder");
    if draft.has(old) && draft.has(&new) {
        let message = "additionalKanikoOptions and additionalBuildOptions are both set; keep only additionalBuildOptions";
        draft.refuse("kaniko-options", old, message);
        return draft.remove(old);
    }
    if draft.has(old) && *draft.peek(old) != json!([]) {
        let message = "additionalKanikoOptions becomes additionalBuildOptions, but Strimzi 1.0 builds with Buildah, which accepts none of Kaniko's options";
        draft.warn("kaniko-options", old, message);
    }
    rename(draft, old, &new);
}
