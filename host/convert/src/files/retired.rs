//! The next step for Strimzi's kinds and versions that are older than anything the converter knows.

const GROUP: &str = "kafka.strimzi.io";

/// What takes the place of a kind that Strimzi 1.0 does not have.
pub(super) fn successor(group: &str, kind: &str) -> Option<&'static str> {
    match (group, kind) {
        (GROUP, "KafkaMirrorMaker") => Some("KafkaMirrorMaker2"),
        (GROUP, "KafkaConnectS2I") => Some("KafkaConnect with `spec.build`"),
        _ => None,
    }
}

pub(super) fn way_from(group: &str, version: &str) -> Option<&'static str> {
    (group == GROUP && matches!(version, "v1alpha1" | "v1beta1")).then_some(
        "bring it to v1beta2 with the api-conversion tool of Strimzi 0.22, and run this again; \
         a KafkaConnector or a KafkaRebalance needs only `v1beta2` in its apiVersion",
    )
}
