//! The built-in converter: Strimzi's ten kinds, between `v1` and the versions before it.
//!
//! The rules are tables, in [`upgrade`] and [`downgrade`]. [`rule`] says what a row can do.

mod bridge;
mod connect;
mod downgrade;
mod kafka;
mod mirror_maker;
mod placeholders;
mod removed;
mod required;
mod rule;
mod size_limit;
mod suggest;
mod upgrade;
mod user;

use built_in_heap as _;
use topickeeper_convert_sdk::{Converter, Draft, HandledKind, export_converter};

const GROUP: &str = "kafka.strimzi.io";
const TWO_VERSIONS: &[&str] = &["v1beta2", "v1"];
const FOUR_VERSIONS: &[&str] = &["v1alpha1", "v1beta1", "v1beta2", "v1"];

struct Strimzi;

export_converter!(Strimzi);

impl Converter for Strimzi {
    fn kinds() -> Vec<HandledKind> {
        let with_related = |kind, related: &str| HandledKind {
            related: vec![related.into()],
            ..HandledKind::new(GROUP, kind, TWO_VERSIONS)
        };
        vec![
            with_related("Kafka", "KafkaNodePool"),
            with_related("KafkaNodePool", "Kafka"),
            with_related("KafkaConnect", "KafkaConnector"),
            HandledKind::new(GROUP, "KafkaMirrorMaker2", TWO_VERSIONS),
            HandledKind::new(GROUP, "KafkaBridge", TWO_VERSIONS),
            HandledKind::new(GROUP, "KafkaConnector", TWO_VERSIONS),
            HandledKind::new(GROUP, "KafkaRebalance", TWO_VERSIONS),
            HandledKind::new(GROUP, "KafkaTopic", FOUR_VERSIONS),
            HandledKind::new(GROUP, "KafkaUser", FOUR_VERSIONS),
            HandledKind::new("core.strimzi.io", "StrimziPodSet", TWO_VERSIONS),
        ]
    }

    fn convert(draft: &mut Draft) -> Result<(), String> {
        let old_layout = match draft.option("layout") {
            None => false,
            Some("0.48") if draft.to_version() != "v1" => true,
            Some("0.48") => return Err("the layout of 0.48 has no v1; add --to v1beta2".into()),
            Some(other) => {
                return Err(format!(
                    "there is no layout {other:?}; the only one is 0.48"
                ));
            }
        };
        if draft.to_version() == "v1" {
            upgrade::run(draft);
        } else {
            downgrade::run(draft, old_layout);
        }
        Ok(())
    }
}
