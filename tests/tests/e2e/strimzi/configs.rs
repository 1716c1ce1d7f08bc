//! `spec.config`: its values, its drift, and the keys that are special.

use topickeeper_tests::{json, unique, wait_eq};

use super::support::hosted::Hosted;
use super::support::*;

#[test]
fn every_json_type_reaches_kafka_and_is_not_sent_twice() {
    let install = Install::start();
    let values = [
        (
            "compression.type",
            [(json!("gzip"), "gzip"), (json!(" lz4 "), "lz4")],
        ),
        (
            "max.message.bytes",
            [(json!(2048), "2048"), (json!("004096"), "4096")],
        ),
        (
            "retention.bytes",
            [
                (json!(i64::MAX), "9223372036854775807"),
                (json!(i64::MAX - 1), "9223372036854775806"),
            ],
        ),
        (
            "retention.ms",
            [(json!(1.0e7), "10000000"), (json!(-1), "-1")],
        ),
        (
            "min.cleanable.dirty.ratio",
            [(json!(0.0001), "1.0E-4"), (json!(1), "1.0")],
        ),
        (
            "preallocate",
            [(json!(false), "false"), (json!("TRUE"), "true")],
        ),
        (
            "cleanup.policy",
            [
                (json!(["delete", ["compact"]]), "delete,compact"),
                (json!("compact, delete"), "compact,delete"),
            ],
        ),
    ];
    let name = unique("topic");
    for round in 0..2 {
        let config: serde_json::Map<_, _> = values
            .iter()
            .map(|(key, rounds)| (key.to_string(), rounds[round].0.clone()))
            .collect();
        install
            .home
            .topic(&name, json!({"config": config}))
            .wait_ready();
        for (key, rounds) in &values {
            install.kafka.wait_config(&name, key, Some(rounds[round].1));
        }
        install.assert_settled();
    }

    install
        .home
        .topic(&name, json!({"config": {"cleanup.policy": []}}))
        .wait_ready();
    let live = install.kafka.wait_config(&name, "cleanup.policy", Some(""));
    assert_eq!(
        live.config.keys().collect::<Vec<_>>(),
        ["cleanup.policy", "retention.ms"],
        "the keys that were dropped are unset, but for the one that would discard records"
    );
    install.assert_settled();
}

#[test]
fn inherited_values_are_not_drift_and_become_overrides_once_they_are_written() {
    let install = Install::on(&Hosted::rig(), |operator| operator);
    wire::set_broker_config(
        &install.kafka,
        Some(0),
        "log.cleaner.delete.retention.ms",
        "1234",
    );
    wire::set_broker_config(&install.kafka, None, "log.index.interval.bytes", "5678");
    let topic = install.ready(json!({}));
    let inherited = json!({"retention.ms": 90 * 60_000, "delete.retention.ms": 1234, "index.interval.bytes": 5678});
    // A broker that is still starting may be asked to create it more than once.
    let creates = install.gate.writes();
    install.resync();
    assert_eq!(install.gate.writes(), creates);
    assert!(install.kafka.topic(&topic.name).config.is_empty());

    topic.patch_spec(json!({"config": inherited})).wait_ready();
    install
        .kafka
        .wait_topic(&topic.name, "have overrides", |live| live.config.len() == 3);
    install.assert_settled();
}

#[test]
fn a_value_that_kafka_refuses_leaves_the_topic_as_it_was() {
    let install = Install::start();
    let topic = install.ready(json!({"config": {"min.insync.replicas": 1}}));
    topic.patch_spec(json!({"config": {"min.insync.replicas": "many"}}));
    assert_has(
        &wait_exception(&topic, "InvalidConfigurationException"),
        "min.insync.replicas",
    );
    let live = install.kafka.topic(&topic.name);
    assert_eq!(live.get("min.insync.replicas"), Some("1"));
    assert_eq!(topic.status()["topicId"], live.id);
}

#[test]
fn throttles_are_left_alone_unless_the_spec_names_them() {
    let stand_in = cruise_control::CruiseControl::start();
    for install in [
        Install::start(),
        Install::with(|operator| stand_in.connect(operator)),
    ] {
        let topic = install.ready(json!({}));
        for key in THROTTLES {
            install.kafka.alter(&topic.name, key, Some("0:0"));
        }
        install.resync();
        assert_eq!(install.gate.writes(), 1, "only the create");
        assert_eq!(conditions(&topic.get()), ["Ready=True"]);

        let named = topic
            .patch_spec(json!({"config": {THROTTLES[0]: "*", THROTTLES[1]: "*"}}))
            .wait_ready();
        assert_eq!(
            conditions(&named),
            ["Ready=True", "Warning=True", "Warning=True"]
        );
        for key in THROTTLES {
            install.kafka.wait_config(&topic.name, key, Some("*"));
            assert!(
                warnings(&named).iter().any(
                    |warning| warning.contains(key) && warning.contains("throttled rebalances")
                )
            );
        }
        assert_eq!(
            conditions(&topic.patch_spec(json!({"config": null})).wait_ready()),
            ["Ready=True"]
        );
    }
}

#[test]
fn only_alterable_keys_are_altered_and_the_others_are_warned_about() {
    let keys = ["flush.ms", "retention.ms", "segment.ms"];
    for (alterable, altered) in [
        (" retention.ms , compression.type", [false, true, false]),
        ("all", [true; 3]),
        ("", [true; 3]),
        ("None", [false; 3]),
        ("no.such.key", [false; 3]),
    ] {
        let install =
            Install::with(|operator| operator.env("STRIMZI_ALTERABLE_TOPIC_CONFIG", alterable));
        let spec = |value| json!({"config": {keys[2]: value, keys[1]: value, keys[0]: value}});
        let topic = install.ready(spec("70000"));
        let edited = topic.patch_spec(spec("80000")).wait_ready();

        // The list does not filter what a topic is created with.
        let expected = altered.map(|altered| if altered { "80000" } else { "70000" }.to_owned());
        wait_eq(alterable, expected, || {
            let live = install.kafka.topic(&topic.name);
            keys.map(|key| live.config[key].clone())
        });
        let ignored: Vec<_> = keys
            .iter()
            .zip(altered)
            .filter(|(_, altered)| !altered)
            .collect();
        assert_eq!(
            warnings(&edited).len(),
            ignored.len(),
            "{alterable}: {edited}"
        );
        for (warning, (key, _)) in warnings(&edited).iter().zip(ignored) {
            assert!(
                warning.contains(key) && warning.contains("alterable config"),
                "{warning}"
            );
        }
    }
}
