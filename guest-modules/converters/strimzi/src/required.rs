//! A whole resource that says `v1` already, perhaps because only its `apiVersion` was changed.

use topickeeper_convert_sdk::{Draft, Path, Value, json};

use crate::connect::{CONNECT_NAME, MIRROR_MAKER_NAME, WORKER_FIELDS};
use crate::placeholders::hides_keys;

/// True when it was written for the operator's old defaults.
pub fn has_old_layout(draft: &Draft) -> bool {
    let spec = draft.peek("spec");
    match draft.kind() {
        "KafkaConnect" => WORKER_FIELDS
            .iter()
            .any(|(key, ..)| !spec["config"][key].is_null()),
        "KafkaMirrorMaker2" => !spec["connectCluster"].is_null() || !spec["clusters"].is_null(),
        _ => false,
    }
}

/// Refuses it for the fields that `v1` requires. Nothing shows that it ever ran on the old
/// defaults, so those are only suggested.
pub fn refuse_missing(draft: &mut Draft) {
    let spec = Path::from("spec");
    let (replicas, workers) = match draft.kind() {
        "KafkaBridge" => (1, None),
        "KafkaConnect" => (3, Some((spec.clone(), CONNECT_NAME))),
        "KafkaMirrorMaker2" => (3, Some((spec.key("target"), MIRROR_MAKER_NAME))),
        _ => return,
    };
    let mut own = vec![("replicas", json!(replicas))];
    if draft.kind() == "KafkaMirrorMaker2" {
        own.push(("mirrors", json!([])));
    }
    suggest(draft, &spec, own);
    let Some((owner, name)) = workers else {
        return;
    };
    if !draft.has(&owner) {
        return draft.refuse("missing-fields", &spec, format!("v1 requires {owner}"));
    }
    if draft.peek(&owner).is_object() {
        let fields = WORKER_FIELDS.map(|(_, field, end)| (field, json!(format!("{name}{end}"))));
        suggest(draft, &owner, fields.into());
    }
}

fn suggest(draft: &mut Draft, owner: &Path, mut defaults: Vec<(&str, Value)>) {
    defaults.retain(|(key, _)| !draft.has(owner.key(key)));
    if defaults.is_empty() {
        return;
    }
    let names: Vec<_> = defaults.iter().map(|(key, _)| *key).collect();
    let problem = format!("v1 requires {} in {owner}", names.join(", "));
    draft.propose("missing-fields", owner, &problem, |proposal| {
        let config = owner.key("config");
        let is_worker_field = |name: &&str| WORKER_FIELDS.iter().any(|field| field.1 == *name);
        if names.iter().any(is_worker_field)
            && (hides_keys(&proposal.draft, &config) || proposal.draft.is_unknown(&config))
        {
            proposal.needs_person(format!("Take the values from what fills {config}"));
        }
        proposal.caveat("These were the defaults of v1beta2");
        for (key, value) in defaults {
            proposal.draft.set(owner.key(key), value);
        }
    });
}
