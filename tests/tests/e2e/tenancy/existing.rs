//! Topics whose names fit no prefix come under a tenant, and move between tenants, untouched.

use topickeeper_tests::*;

use crate::common::{holding_data, in_force, platform_policy, resyncing, settle};
use crate::inspect::command;

#[test]
fn old_names_are_imported_by_their_owner_and_count_for_it() {
    let rig = Rig::new();
    let (search, other) = (rig.tenant("search"), rig.tenant("other"));
    let (clicks, database) = (unique("clicks"), unique("db"));
    let names = [clicks.clone(), format!("{database}.orders")];
    let before = [(&names[0], 5), (&names[1], 1)].map(|(name, partitions)| {
        rig.kafka
            .create(name, partitions, &[("retention.ms", "-1")])
    });
    let data = names.clone().map(|name| rig.kafka.seed(&name));
    let gate = rig.kafka.gate();
    let watched = [&search, &other];
    let _operator = rig.operator().watch(&watched).through(&gate).start();
    in_force(platform_policy(
        &rig,
        "limits",
        &watched,
        json!({"maxPartitions": 2}),
    ));

    let theft = other.topic("theft", json!({"topicName": clicks}));
    let refusal = theft.wait_refused("PolicyViolation");
    assert!(
        refusal.contains("new, empty topic") && refusal.contains("ownedTopics"),
        "{refusal}"
    );

    let spec = json!({"ownedTopics": [clicks, format!("{database}.*")], "quota": {"topics": 3}});
    let policy = in_force(platform_policy(&rig, "search", &[&search], spec));
    let import = || command(&rig, &watched, &["import", "-n", &search.name]).run();
    import().exits(1).stderr_has("rule max-partitions");
    let exception = json!({"topics": [clicks], "rules": ["max-partitions"], "reason": "it is old"});
    policy
        .patch_spec(json!({"exceptions": [exception]}))
        .wait_ready();
    let imported = rig.kube.apply_yaml(&import().ok().stdout);
    assert_eq!(imported.len(), 2);
    for topic in &imported {
        assert_eq!(topic.namespace, search.name);
        if topic.wait_ready()["status"]["topicName"] == clicks {
            assert!(topic.wait_warning("PolicyViolation").contains("it is old"));
        }
    }
    assert_eq!(
        (gate.writes(), names.map(|name| rig.kafka.topic(&name))),
        (0, before)
    );
    data.iter().for_each(Seeded::assert_intact);
    theft.wait_refused("PolicyViolation");

    let third = search.topic("third", json!({})).wait_ready();
    assert_eq!(third["status"]["topicName"], search.prefixed("third"));
    search
        .topic("fourth", json!({}))
        .wait_refused("QuotaExceeded");
    policy.wait_for("count all three", |policy| {
        policy["status"]["usage"][0]["topics"] == 3
    });
    let inventory = command(&rig, &watched, &["topics", "-n", &search.name])
        .run()
        .ok();
    inventory.stdout_has(&clicks).stdout_has("3 of 3");
}

#[test]
fn a_topic_moves_between_tenants_in_either_order_and_survives_a_restore() {
    let rig = Rig::new();
    let (old, new) = (rig.tenant("old"), rig.tenant("new"));
    let operator = resyncing(rig.operator().watch(&[&old, &new])).start();
    let (first, first_data) = holding_data(&rig, &old, "first", json!({}));
    let (second, second_data) = holding_data(&rig, &old, "second", json!({}));
    let owned = json!({"ownedTopics": [first_data.topic, second_data.topic]});
    in_force(platform_policy(&rig, "split", &[&new], owned));
    assert!(first.wait_refused("PolicyViolation").contains("frozen"));
    let take = |name, data: &Seeded| new.topic(name, json!({"topicName": data.topic}));

    let heir = take("first", &first_data);
    heir.wait_refused("ResourceConflict");
    for topic in [first, second] {
        topic
            .annotate("topickeeper/confirm", "delete")
            .delete()
            .wait_gone();
    }
    assert_eq!(heir.wait_ready()["status"]["topicId"], first_data.id);
    let late = take("second", &second_data);
    assert_eq!(late.wait_ready()["status"]["topicId"], second_data.id);

    // From Git, the old owner's manifest comes back too, and is the older.
    late.annotate("strimzi.io/managed", "false")
        .delete()
        .wait_gone();
    old.topic("second", json!({}))
        .wait_refused("PolicyViolation");
    assert_eq!(
        take("second", &second_data).wait_ready()["status"]["topicId"],
        second_data.id
    );
    settle(&operator);
    first_data.assert_intact();
    second_data.assert_intact();
}

#[test]
fn the_api_server_refuses_owned_topics_for_a_glob_or_for_everything() {
    let rig = Rig::new();
    for (spec, cause) in [
        (
            json!({"namespaces": ["team-*"], "ownedTopics": ["x"]}),
            "listed by name",
        ),
        (
            json!({"namespaces": ["team"], "ownedTopics": ["*"]}),
            "ownedTopics[0]",
        ),
    ] {
        let refusal = rig
            .kube
            .try_apply(&rig.home.policy_manifest("p", spec))
            .refusal();
        assert!(refusal.contains(cause), "{refusal}");
    }
}
