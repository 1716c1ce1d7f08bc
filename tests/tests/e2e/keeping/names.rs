//! A topic keeps its name, whatever becomes of the policy that gave it.

use topickeeper_tests::{Rig, json, unique};

use crate::common::{NAME_ANNOTATION, deletable_data, in_force, kafka_name, platform_policy};

#[test]
fn a_new_prefix_or_naming_module_names_only_new_topics() {
    let rig = Rig::new();
    let (team, prefix) = (rig.tenant("team"), format!("{}.", unique("new")));
    let _operator = rig.operator().watch(&[&team]).start();
    let (old, old_data) = deletable_data(&rig, &team, "old", json!({}));

    let policy = in_force(platform_policy(
        &rig,
        "names",
        &[&team],
        json!({"topicNamePrefix": prefix}),
    ));
    let (middle, middle_data) = deletable_data(&rig, &team, "middle", json!({}));
    let module = json!({"name": "naming", "source": "builtin:name-template", "settings": {"template": "{name}.v2"}});
    policy.patch_spec(json!({"modules": [module]})).wait_ready();
    assert_eq!(
        kafka_name(&team.topic("new", json!({}))),
        format!("{prefix}new.v2")
    );

    for (topic, data) in [(&old, &old_data), (&middle, &middle_data)] {
        assert_eq!(
            kafka_name(topic.patch_spec(json!({"partitions": 2}))),
            data.topic
        );
        rig.kafka
            .wait_topic(&data.topic, "grow", |live| live.partitions == 2);
        data.assert_intact();
    }
    assert_eq!(
        rig.kafka.names(&prefix),
        ["middle", "new.v2"]
            .map(|name| format!("{prefix}{name}"))
            .into()
    );
}

#[test]
fn a_name_that_the_platform_gives_away_is_frozen_and_kept() {
    let rig = Rig::new();
    let (team, heir) = (rig.tenant("team"), rig.tenant("heir"));
    let _operator = rig.operator().watch(&[&team, &heir]).start();
    let (topic, data) = deletable_data(&rig, &team, "cards.x", json!({}));

    platform_policy(
        &rig,
        "given",
        &[&heir],
        json!({"topicNamePrefix": team.prefixed("cards.")}),
    );
    assert!(topic.wait_refused("PolicyViolation").contains("frozen"));
    let message = topic
        .patch_spec(json!({"partitions": 2}))
        .wait_refused("PolicyViolation");
    assert!(!message.contains(&heir.name), "{message}");
    topic.delete().wait_gone();
    assert_eq!(rig.kafka.topic(&data.topic).partitions, 1);
    assert_eq!(
        heir.topic("x", json!({})).wait_ready()["status"]["topicId"],
        data.id
    );
    data.assert_intact();
}

#[test]
fn a_restore_without_status_makes_no_twin_even_with_topics_before_policies() {
    let rig = Rig::new();
    let (team, prefix) = (rig.tenant("team"), format!("{}.", unique("brand")));
    let mut operator = rig.operator().watch(&[&team]).start();
    let own = in_force(team.policy("own", json!({"topicNamePrefix": "{namespace}.v1."})));
    let inside = deletable_data(&rig, &team, "inside", json!({}));
    own.delete();
    let give_prefix =
        || platform_policy(&rig, "names", &[&team], json!({"topicNamePrefix": prefix}));
    let given = in_force(give_prefix());
    let outside = ["outside", &format!("{prefix}spelled-out")]
        .map(|name| deletable_data(&rig, &team, name, json!({})));

    operator.kill();
    given.delete();
    for (topic, _) in outside.iter().chain([&inside]) {
        let backup = topic.get();
        topic
            .patch(json!({"metadata": {"finalizers": null}}))
            .delete()
            .wait_gone();
        let mut restored = team.topic_manifest(&topic.name, backup["spec"].clone());
        for field in ["annotations", "finalizers"] {
            restored["metadata"][field] = backup["metadata"][field].clone();
        }
        team.apply(restored);
    }
    operator.restart();

    assert_eq!(inside.0.wait_ready()["status"]["topicId"], inside.1.id);
    for (topic, _) in &outside {
        assert!(
            topic
                .wait_refused("PolicyViolation")
                .contains(NAME_ANNOTATION)
        );
    }
    give_prefix();
    for (topic, data) in outside.iter().chain([&inside]) {
        assert_eq!(topic.wait_ready()["status"]["topicId"], data.id);
        data.assert_intact();
    }
    assert_eq!(rig.kafka.names(&team.name), [inside.1.topic.clone()].into());
    assert_eq!(rig.kafka.names(&prefix).len(), 2);
}
