use serde_json::json;
use topickeeper_core::modules::{Naming, Origin, PolicyModule};

use crate::{SANDBOX, effective, request, review};

#[test]
fn the_prefix_is_added_once() {
    let standard = SANDBOX.builtin_policy("standard").unwrap();
    for (prefix, name, named) in [
        ("team-a.", "orders", "team-a.orders"),
        ("team-a.", "team-a.orders", "team-a.orders"),
        ("team-a.", "team-ab", "team-a.team-ab"),
        ("", "orders", "orders"),
    ] {
        let mut request = request(json!({}));
        (request.prefix, request.topic.name) = (prefix.into(), name.into());
        assert_eq!(
            standard.name_topic(&request),
            Ok(Naming::Named(named.into()))
        );
    }
}

#[test]
fn defaults_are_passed_on() {
    let standard = SANDBOX.builtin_policy("standard").unwrap();
    let defaults = standard.config_defaults(&request(json!({"defaults": {"retention.ms": "1"}})));
    assert_eq!(defaults, Ok([("retention.ms".into(), "1".into())].into()));
}

#[test]
fn maxima_apply_to_effective_values() {
    let mut request = request(json!({"maxPartitions": 6, "maxReplicas": 3}));
    let mut topic = effective(&[]);
    (topic.partitions, topic.replicas) = (Some(6), Some(3));
    assert!(review("standard", &request, &topic).is_empty());

    request.topic.partitions = Some(7);
    (topic.partitions, topic.replicas) = (Some(7), Some(4));
    assert_eq!(
        review("standard", &request, &topic),
        [
            "Refuse max-partitions spec.partitions: 7 partitions are over the limit of 6; set spec.partitions to 6 or fewer",
            "Refuse max-replicas spec.replicas: 4 replicas, which the topic has when it sets none, are over the limit of 3; set spec.replicas to 3 or fewer",
        ]
    );
}

#[test]
fn an_unknown_count_is_refused_online_and_warned_of_offline() {
    let mut request = request(json!({"maxPartitions": 6}));
    for (offline, start) in [
        (false, "Refuse max-partitions"),
        (true, "Warn max-partitions"),
    ] {
        request.offline = offline;
        let found = review("standard", &request, &effective(&[]));
        assert!(
            matches!(&found[..], [one] if one.starts_with(start)),
            "{found:?}"
        );
    }
}

#[test]
fn allowed_configs_cover_written_and_defaulted_values() {
    let topic = effective(&[
        ("a", "1", Origin::Written),
        ("b", "1", Origin::Written),
        ("c", "1", Origin::Defaulted),
        ("d", "1", Origin::Platform),
        ("e", "1", Origin::Broker),
    ]);
    assert!(review("standard", &request(json!({})), &topic).is_empty());
    assert_eq!(
        review("standard", &request(json!({"allowedConfigs": []})), &topic).len(),
        3
    );
    assert_eq!(
        review(
            "standard",
            &request(json!({"allowedConfigs": ["a"]})),
            &topic
        ),
        [
            "Refuse allowed-configs spec.config.b: config b is not allowed; the allowed keys are a",
            "Refuse allowed-configs spec.config.c: config c, which a default sets, is not allowed; the allowed keys are a",
        ]
    );
}

#[test]
fn a_topic_name_outside_the_prefix_is_told_one_inside() {
    let mut request = request(json!({"topicNamePrefix": "team-a."}));
    request.topic.topic_name = Some("team-a.Orders".into());
    assert!(review("standard", &request, &effective(&[])).is_empty());
    request.topic.topic_name = Some("Orders".into());
    assert_eq!(
        review("standard", &request, &effective(&[])),
        [
            r#"Refuse topic-name-prefix spec.topicName: spec.topicName "Orders" does not start with "team-a."; "team-a.Orders" would pass"#
        ]
    );
}
