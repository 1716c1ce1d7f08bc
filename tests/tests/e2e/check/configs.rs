//! The table of topic configs, against a real broker.

use std::collections::BTreeSet;

use topickeeper_core::kafka::topic_config;
use topickeeper_tests::*;

/// Each side of every bound, each word, and the ways in which Java reads text and Rust does not.
const PROBES: &str = "-9223372036854775809|-9223372036854775808|-131073|-131072|-3|-2|-1|0|1|2|3|4|9|10|17|18|22|23|\
    1048575|1048576|2147483647|2147483648|9223372036854775807|9223372036854775808| +01 |1.0|0.5|.5d|1.1|-0.1|1e-1|NaN|nan|\
    6.048e+08|7d||true|FALSE|yes|compact|delete|compact, delete|compact,compact|compact,|compacted|[compact delete]|\
    producer|uncompressed|gzip|lz4|snappy|zstd|none|GZIP|CreateTime|LogAppendTime|createtime|*|0:1, 1:2|0:1,|0:|*,0:1";

#[test]
fn the_table_has_the_keys_of_a_real_topic() {
    let kafka = Kafka::shared();
    let name = unique("configs");
    kafka.create(&name, 1, &[]);
    let live = block_on(kafka.admin().describe(&[name]))
        .remove(0)
        .unwrap()
        .unwrap();
    let current = topic_config::keys().filter(|key| topic_config::outdated(key, "").is_none());
    assert_eq!(
        live.config
            .keys()
            .map(String::as_str)
            .collect::<BTreeSet<_>>(),
        current.collect()
    );
    for (key, entry) in &live.config {
        assert_eq!(topic_config::check(key, &entry.value), Ok(()));
    }
}

#[test]
fn the_table_and_the_broker_agree_on_every_key() {
    let (kafka, prefix) = (Kafka::shared(), unique("probe"));
    let cases =
        topic_config::keys().flat_map(|key| PROBES.split('|').map(move |value| (key, value)));
    // Whether these may be on depends on the broker's tiered storage.
    let cases: Vec<_> = cases
        .filter(|case| *case != ("remote.storage.enable", "true"))
        .collect();
    let topics = cases
        .iter()
        .enumerate()
        .map(|(number, case)| new_topic(&format!("{prefix}-{number}"), 1, &[*case]));
    let answers = block_on(kafka.admin().validate_create(&topics.collect::<Vec<_>>()));
    let mut disagreements = Vec::new();
    for ((key, value), answer) in cases.into_iter().zip(answers) {
        let passes =
            topic_config::check(key, value).is_ok() && topic_config::outdated(key, value).is_none();
        match answer {
            Ok(()) if passes => {}
            Err(error) if !passes && error.message.contains("InvalidConfigurationException") => {}
            other => disagreements.push(format!("{key}={value:?}: {other:?}")),
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}

#[test]
fn a_bad_value_holds_back_the_whole_config_as_kafka_would() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let topic = team.topic("orders", json!({"config": {"retention.ms": -1}}));
    topic.wait_ready();

    let config = json!({"cleanup.policy": "compacted", "retention.ms": 1000});
    let refusal = topic
        .patch_spec(json!({"config": config}))
        .wait_refused("KafkaError");
    assert!(refusal.contains("did you mean compact?"), "{refusal}");
    assert_eq!(
        rig.kafka
            .topic(&team.prefixed("orders"))
            .get("retention.ms"),
        Some("-1")
    );

    let manifest = team.topic_manifest("orders", json!({"config": config}));
    let offline = cli(["check", "-", "-o", "json"])
        .stdin(manifest.to_string())
        .run()
        .exits(1)
        .json();
    assert_eq!(offline["topics"][0]["findings"][0]["message"], refusal);
    let plan = rig.cli(["plan", "-", "--exit-code", "--watch", &team.name]);
    plan.stdin(manifest.to_string())
        .run()
        .exits(1)
        .stdout_has("did you mean compact?");
}
