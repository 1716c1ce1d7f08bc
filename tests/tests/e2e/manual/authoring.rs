//! The tutorials for those who write modules.

use std::path::Path;

use topickeeper_tests::*;

use super::operating::{start_pod, strimzi_cluster};
use super::reader::Reader;
use crate::modules::keep_for_playground;
use crate::modules::registry::Registry;

/// Both tutorials build into one folder, so the SDKs' dependencies are compiled once.
fn with_rust_and_a_registry(reader: &mut Reader) -> Registry {
    let registry = Registry::start();
    reader.use_registry(&registry);
    reader.use_tools(&["wasm-rust"]);
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tutorial");
    reader.set("CARGO_TARGET_DIR", target);
    registry
}

pub fn a_policy_goes_from_nothing_to_in_force(reader: &mut Reader) {
    let _registry = with_rust_and_a_registry(reader);
    let rig = strimzi_cluster(reader, Kafka::shared);
    reader.run("topickeeper install -n topickeeper --create-namespace -w team-pay --from-kafka kafka/my-cluster");
    let _pod = start_pod(&rig);

    let printed = reader.follow("writing-a-policy.md");
    keep_for_playground(&reader.folder, "rust");
    let name = "team-pay.payments.orders.v1";
    for part in [
        "5 passed, 0 failed",
        "test result: ok. 2 passed",
        name,
        "sha256: ",
    ] {
        assert!(printed.contains(part), "no {part:?} in:\n{printed}");
    }
    assert_eq!(rig.kafka.topic(name).partitions, 3);
}

pub fn a_converter_goes_from_nothing_to_a_registry(reader: &mut Reader) {
    let _registry = with_rust_and_a_registry(reader);
    let printed = reader.follow("writing-a-converter.md");
    assert!(printed.contains("+  retentionHours: 720"), "{printed}");
    let flag = printed.lines().find(|line| line.starts_with("--module"));
    let pulled = reader.run(&format!(
        "topickeeper convert-file {} sample.yaml",
        flag.unwrap()
    ));
    assert!(pulled.contains("retentionHours: 720"), "{pulled}");
}
