//! The rules that lead away from `v1`. The `v1beta2` of Strimzi 0.49 to 0.51 holds all of its own
//! `v1`, so only later additions are in the way. The layout of 0.48 takes more.

use topickeeper_convert_sdk::{Draft, Path, Purpose};

use crate::connect::WORKER_FIELDS;
use crate::rule::Action::{self, Call, Delete, IfType, Rename, Unknown};
use crate::rule::{Object, Rule};
use crate::{mirror_maker, size_limit};

const SINCE_1_0: Action = Unknown("v1beta2");
const SINCE_0_49: Action = Unknown("Strimzi 0.48");

#[rustfmt::skip]
const TO_V1BETA2: &[(&[&str], &[Rule])] = &[
    (&["Kafka"], &[
        ("spec.kafka.rack",                                                   Call(rack)),
        ("spec.kafka.listeners[]",                                            IfType("tlsroute", &SINCE_1_0)),
        ("spec.kafka.listeners[].configuration.advertisedPortTemplate",       SINCE_1_0),
        ("spec.kafka.listeners[].configuration.parentRefs",                   SINCE_1_0),
        ("spec.kafka.listeners[].configuration.perBrokerAnnotationsTemplate", SINCE_1_0),
        ("spec.kafka.listeners[].configuration.perBrokerLabelsTemplate",      SINCE_1_0),
        ("spec.kafka.template.pod.templatedVolumes",                          SINCE_1_0),
        ("status.clusterSecurity",                                            Delete("v1beta2 does not report it")),
    ]),
    (&["KafkaConnect", "KafkaMirrorMaker2", "KafkaBridge"], &[
        ("spec.rack",                                     Call(rack)),
    ]),
    (&["KafkaConnect", "KafkaMirrorMaker2", "KafkaNodePool"], &[
        ("spec.template.pod.templatedVolumes",            SINCE_1_0),
    ]),
    (&["KafkaConnect"], &[
        ("spec.build.plugins[].artifacts[].includeScope", SINCE_1_0),
        ("spec.build.plugins[].artifacts[].mirrors",      SINCE_1_0),
    ]),
    (&["KafkaBridge"], &[
        ("spec.config",                                   SINCE_1_0),
        ("spec.http.tls",                                 SINCE_1_0),
    ]),
    (&["KafkaUser"], &[
        ("spec.authentication.validityDays",              SINCE_1_0),
        ("spec.authentication.renewalDays",               SINCE_1_0),
    ]),
];

#[rustfmt::skip]
const TO_0_48: &[(&[&str], &[Rule])] = &[
    (&["Kafka"], &[
        ("spec.kafka.template.pod.hostUsers",            SINCE_0_49),
        ("spec.entityOperator.template.pod.hostUsers",   SINCE_0_49),
        ("spec.cruiseControl.template.pod.hostUsers",    SINCE_0_49),
        ("spec.kafkaExporter.template.pod.hostUsers",    SINCE_0_49),
    ]),
    (&["KafkaConnect", "KafkaMirrorMaker2", "KafkaBridge", "KafkaNodePool"], &[
        ("spec.template.pod.hostUsers",                  SINCE_0_49),
        ("spec.template.buildPod.hostUsers",             SINCE_0_49),
    ]),
    (&["KafkaNodePool"], &[
        ("spec.storage.volumeAttributesClass",           SINCE_0_49),
        ("spec.storage.volumes[].volumeAttributesClass", SINCE_0_49),
    ]),
    (&["KafkaConnector"], &[
        ("spec.version",                                 SINCE_0_49),
    ]),
    (&["KafkaConnect"], &[
        ("spec.build.output.additionalPushOptions",      SINCE_0_49),
        ("spec.build.output.additionalBuildOptions",     Rename("additionalKanikoOptions")),
        ("spec",                                         Call(|object, spec| sink_worker_fields(object.draft, spec))),
    ]),
    (&["KafkaMirrorMaker2"], &[
        ("spec.mirrors[].sourceConnector.version",       SINCE_0_49),
        ("spec.mirrors[].checkpointConnector.version",   SINCE_0_49),
        ("spec",                                         Call(mirror_maker::list_clusters)),
    ]),
];

pub fn run(draft: &mut Draft, old_layout: bool) {
    let kind = draft.kind().to_owned();
    let partial = draft.purpose() != Purpose::Manifest;
    let mut object = Object { draft, partial };
    let tables = TO_V1BETA2
        .iter()
        .chain(TO_0_48.iter().filter(|_| old_layout));
    for (_, rules) in tables.filter(|(kinds, _)| kinds.contains(&kind.as_str())) {
        object.follow(rules);
    }
    if old_layout {
        size_limit::split(draft);
    }
}

/// Puts the four worker settings back into `owner`'s `config`.
pub fn sink_worker_fields(draft: &mut Draft, owner: &Path) {
    draft.because("Strimzi 0.48 reads the group id and the storage topics from `config`");
    for (key, field, _) in WORKER_FIELDS {
        draft.move_to(owner.key(field), owner.key("config").key(key));
    }
}

/// Before 1.0, a rack always came from a node's label.
fn rack(object: &mut Object, rack: &Path) {
    let draft = &mut *object.draft;
    if draft
        .text(rack.key("type"))
        .is_some_and(|kind| kind != "topology-label")
    {
        draft.refuse(
            "too-new",
            rack.key("type"),
            "v1beta2 takes a rack only from a node label; use topologyKey",
        );
    }
    draft.because("in v1beta2, a rack always comes from a node's label");
    draft.remove(rack.key("type"));
    draft.remove(rack.key("envVarName"));
}
