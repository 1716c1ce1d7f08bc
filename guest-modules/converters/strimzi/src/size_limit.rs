//! An `emptyDir`'s `sizeLimit`, which the CRDs of 0.48 spell as `{amount, format}` and later ones
//! as a quantity.

use topickeeper_convert_sdk::{Draft, Path, json};

const POD_TEMPLATES: [&str; 6] = [
    "spec.template.pod",
    "spec.template.buildPod",
    "spec.kafka.template.pod",
    "spec.entityOperator.template.pod",
    "spec.cruiseControl.template.pod",
    "spec.kafkaExporter.template.pod",
];

pub fn join(draft: &mut Draft) {
    for limit in limits(draft) {
        if draft.peek(&limit).is_object() {
            let parts =
                ["amount", "format"].map(|key| draft.text(limit.key(key)).unwrap_or_default());
            draft.because("since Strimzi 0.49, a size limit is one quantity");
            draft.set(limit, parts.concat());
        }
    }
}

pub fn split(draft: &mut Draft) {
    for limit in limits(draft) {
        if let Some(quantity) = draft.text(&limit) {
            let amount = quantity.trim_end_matches(char::is_alphabetic);
            draft.because("Strimzi 0.48 spells a size limit as an amount and a format");
            draft.set(
                limit,
                json!({"amount": amount, "format": quantity[amount.len()..]}),
            );
        }
    }
}

/// Only those that are written out: this spelling is too rare to hold up every Helm chart whose
/// values fill a pod template.
fn limits(draft: &Draft) -> Vec<Path> {
    let of_pod = |pod| {
        let volumes = Path::from(pod).key("volumes");
        let count = draft.peek(&volumes).as_array().map_or(0, Vec::len);
        (0..count).map(move |index| volumes.index(index).at("emptyDir.sizeLimit"))
    };
    // Paths are costly to make, and most objects have no template at all.
    let spec = draft.peek("spec");
    let may_exist = |pod: &&str| {
        pod.split('.')
            .nth(1)
            .and_then(|key| spec.get(key))
            .is_some()
    };
    POD_TEMPLATES
        .into_iter()
        .filter(may_exist)
        .flat_map(of_pod)
        .filter(|limit| !draft.peek(limit).is_null())
        .collect()
}
