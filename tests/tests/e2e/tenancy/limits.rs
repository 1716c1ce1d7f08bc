//! A policy's own fields, through the built-in component.

use topickeeper_tests::{Rig, Value, condition, json, wait_for};

use crate::common::{deletable_data, in_force, kafka_name, platform_policy};

#[test]
fn a_refusal_lists_every_finding_and_an_edit_of_the_policy_lifts_it_at_once() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let policy = in_force(team.policy(
        "limits",
        json!({
            "topicNamePrefix": "{namespace}.v1.",
            "allowedConfigs": ["retention.ms"],
            "maxPartitions": 2,
            "defaults": {"retention.ms": "3600000"},
        }),
    ));
    assert_eq!(policy.status()["topicNamePrefix"], team.prefixed("v1."));

    let topic = team.topic(
        "orders",
        json!({"partitions": 3, "config": {"segment.ms": 60000}}),
    );
    let message = topic.wait_refused("PolicyViolation");
    for part in [
        "max-partitions",
        "allowed-configs",
        "segment.ms",
        &format!("{}/limits", team.name),
    ] {
        assert!(message.contains(part), "{part}: {message}");
    }
    let refused = topic.get();
    assert_eq!(
        ["NotReady", "Stalled"].map(|kind| &condition(&refused, kind)["status"]),
        ["True", "True"]
    );
    assert_eq!(refused["status"]["topicName"], Value::Null);
    assert_eq!(rig.kafka.names(&team.name), [].into());
    let event = wait_for("an Event", || team.events().pop().ok_or("none".to_owned()));
    assert_eq!(
        (&event["reason"], &event["note"]),
        (&json!("PolicyViolation"), &json!(message))
    );

    policy.patch_spec(json!({"maxPartitions": 3, "allowedConfigs": null}));
    let live = rig.kafka.topic(&kafka_name(&topic));
    assert_eq!(topic.status()["topicName"], team.prefixed("v1.orders"));
    assert_eq!(
        (live.partitions, live.get("retention.ms")),
        (3, Some("3600000"))
    );
    assert_eq!(topic.status()["conditions"].as_array().unwrap().len(), 1);
}

#[test]
fn leaving_partitions_out_does_not_get_past_the_limit() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    in_force(platform_policy(
        &rig,
        "limits",
        &[&team],
        json!({"maxPartitions": 4, "defaultPartitions": 3}),
    ));
    assert_eq!(
        rig.kafka
            .topic(&kafka_name(&team.topic("inherits", json!({}))))
            .partitions,
        3
    );

    in_force(team.policy("own", json!({"defaultPartitions": 5})));
    let message = team
        .topic("sneaks", json!({}))
        .wait_refused("PolicyViolation");
    assert!(message.contains("max-partitions"), "{message}");
}

#[test]
fn a_stricter_policy_leaves_a_running_topic_running_and_stops_only_its_own_field() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = deletable_data(&rig, &team, "orders", json!({"partitions": 3}));

    platform_policy(&rig, "limits", &[&team], json!({"maxPartitions": 2}));
    assert!(
        topic
            .wait_warning("PolicyViolation")
            .contains("max-partitions")
    );
    topic.wait_ready();

    topic.patch_spec(json!({"partitions": 4, "config": {"segment.ms": 60000}}));
    topic.wait_refused("PolicyViolation");
    assert_eq!(
        rig.kafka
            .wait_config(&data.topic, "segment.ms", Some("60000"))
            .partitions,
        3
    );
    assert_eq!(topic.status()["topicId"], data.id);

    topic.delete().wait_gone();
    rig.kafka.wait_gone(&data.topic);
}

#[test]
fn audit_warns_and_still_guards_ownership() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let spec = json!({"mode": "Audit", "maxPartitions": 1, "quota": {"topics": 0}});
    in_force(platform_policy(&rig, "trial", &[&team], spec));

    let topic = team.topic("orders", json!({"partitions": 2}));
    assert_eq!(rig.kafka.topic(&kafka_name(&topic)).partitions, 2);
    topic.patch_spec(json!({"config": {"segment.ms": 60000}}));
    topic.wait_warning("PolicyViolation");
    topic.wait_warning("QuotaExceeded");
    team.topic("thief", json!({"topicName": "outside"}))
        .wait_refused("PolicyViolation");
}

#[test]
fn platform_policies_that_tie_and_disagree_hold_only_their_namespaces() {
    let rig = Rig::new();
    let (tied, other) = (rig.tenant("tied"), rig.tenant("other"));
    let _operator = rig.operator().watch(&[&tied, &other]).start();
    let (running, data) = deletable_data(&rig, &tied, "running", json!({}));
    let policies = [2, 3].map(|most| {
        platform_policy(
            &rig,
            &format!("p{most}"),
            &[&tied],
            json!({"maxPartitions": most}),
        )
    });

    for policy in &policies {
        assert!(
            policy
                .wait_refused("PolicyError")
                .contains("spec.maxPartitions")
        );
    }
    assert!(running.wait_warning("PolicyError").contains("held"));
    let new = tied.topic("new", json!({}));
    new.wait_refused("PolicyError");
    other.topic("new", json!({})).wait_ready();

    // The new resource has no name yet, and might be waiting for this topic.
    running.delete().wait_gone();
    running.wait_event("TopicTrashed");
    data.assert_intact();
    policies[0].delete();
    new.wait_ready();
    policies[1].wait_ready();
}

#[test]
fn the_crd_refuses_a_policy_that_cannot_be_right() {
    let rig = Rig::new();
    for (spec, cause) in [
        (json!({"topicNamePrefix": "a b"}), "topicNamePrefix"),
        (json!({"maxPartitions": 0}), "maxPartitions"),
        (
            json!({"maxPartitions": 2, "defaultPartitions": 3}),
            "must not be above maxPartitions",
        ),
        (json!({"deletion": "Keep"}), "deletion"),
        (json!({"deletionDelay": "soon"}), "deletionDelay"),
        (json!({"quota": {"bytes": "2TB"}}), "quota.bytes"),
        (
            json!({"modules": [{"name": "m", "source": "oci://registry.example/m:1"}]}),
            "needs sha256",
        ),
    ] {
        let message = rig
            .kube
            .try_apply(&rig.home.policy_manifest("bad", spec))
            .refusal();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
