//! What a tenant tries, and is refused.

use topickeeper_tests::{Rig, json, unique};

use crate::common::{FINALIZER, deletable_data, in_force, kafka_name, platform_policy};

#[test]
fn a_foreign_name_is_refused_and_deleting_the_resource_deletes_nothing() {
    let rig = Rig::new();
    let (thief, victim) = (rig.tenant("thief"), rig.tenant("victim"));
    let _operator = rig.operator().watch(&[&thief, &victim]).start();
    // The victim's territory lies inside the thief's, which is the hardest case.
    let prefix = thief.prefixed("in.");
    in_force(platform_policy(
        &rig,
        "given",
        &[&victim],
        json!({"topicNamePrefix": prefix}),
    ));
    let (_, nested) = deletable_data(
        &rig,
        &victim,
        "ledger",
        json!({"topicName": format!("{prefix}x")}),
    );
    let bare = unique("bare");
    rig.kafka.create(&bare, 1, &[]);
    let bare = rig.kafka.seed(&bare);

    let names = [
        &nested.topic,
        &bare.topic,
        "__consumer_offsets",
        &thief.prefixed("in_x"),
    ];
    for (index, name) in names.into_iter().enumerate() {
        let attempt = thief.topic(
            &format!("try{index}"),
            json!({"topicName": name, "config": {"retention.ms": 1}}),
        );
        let message = attempt.wait_refused("PolicyViolation");
        assert!(
            !message.contains(&victim.name)
                && !message.contains("ledger")
                && !message.contains("given"),
            "{message}"
        );
        if name == bare.topic {
            assert!(
                message.contains(&format!("{:?} would pass", thief.prefixed(name))),
                "{message}"
            );
        }
        attempt
            .patch(json!({"metadata": {"finalizers": [FINALIZER]}}))
            .delete()
            .wait_gone();
    }
    for data in [&nested, &bare] {
        data.assert_intact();
        assert_eq!(rig.kafka.topic(&data.topic).config, [].into());
    }
    assert!(!rig.kafka.exists(names[3]));
}

#[test]
fn a_refusal_reads_the_same_whether_or_not_the_other_tenants_topic_exists() {
    let rig = Rig::new();
    let (thief, victim) = (rig.tenant("thief"), rig.tenant("victim"));
    let _operator = rig.operator().watch(&[&thief, &victim]).start();
    let (_, data) = deletable_data(&rig, &victim, "here", json!({}));
    let [present, absent] = ["here", "none"].map(|name| {
        let attempt = thief.topic(name, json!({"topicName": victim.prefixed(name)}));
        let message = attempt.wait_refused("PolicyViolation");
        attempt
            .patch(json!({"metadata": {"finalizers": [FINALIZER]}}))
            .delete()
            .wait_gone();
        message.replace(&victim.prefixed(name), "NAME")
    });
    assert_eq!(present, absent);
    data.assert_intact();
}

#[test]
fn a_namespace_policy_that_oversteps_is_invalid_and_shows_the_platform_policy_that_would_do() {
    let rig = Rig::new();
    let (team, victim) = (rig.tenant("team"), rig.tenant("victim"));
    let _operator = rig.operator().watch(&[&team, &victim]).start();
    in_force(platform_policy(
        &rig,
        "limits",
        &[&team],
        json!({"maxPartitions": 2}),
    ));
    let (_, data) = deletable_data(&rig, &victim, "orders", json!({}));

    for (index, spec) in [
        json!({"topicNamePrefix": victim.prefixed("")}),
        json!({"topicNamePrefix": "victim-"}),
        json!({"topicNamePrefix": ""}),
        json!({"maxPartitions": 3}),
        json!({"modules": [{"name": "mine", "source": "configmap:mine/policy.wasm"}]}),
    ]
    .into_iter()
    .enumerate()
    {
        let message = team.policy("own", spec).wait_refused("PolicyError");
        assert!(
            message.contains(&format!(r#"{{"namespaces":["{}"],"#, team.name)),
            "{message}"
        );
        let topic = team.topic(&format!("orders{index}"), json!({}));
        assert!(
            topic
                .wait_refused("PolicyError")
                .contains("can only narrow")
        );
    }
    assert_eq!(rig.kafka.names(&victim.name), [data.topic.clone()].into());
    assert_eq!(rig.kafka.names(&team.name), [].into());
    victim.topic("more", json!({})).wait_ready();
    data.assert_intact();
}

#[test]
fn a_new_namespace_named_after_a_given_prefix_gets_nothing() {
    let rig = Rig::new();
    let (owner, brand) = (rig.tenant("owner"), unique("brand"));
    let _operator = rig.operator().watch_all().start();
    in_force(platform_policy(
        &rig,
        "given",
        &[&owner],
        json!({"topicNamePrefix": format!("{brand}.")}),
    ));
    let (topic, data) = deletable_data(&rig, &owner, "orders", json!({}));

    let squatter = rig.namespace(&brand);
    for name in ["orders", "new"] {
        let attempt = squatter.topic(name, json!({}));
        let message = attempt.wait_refused("PolicyViolation");
        assert!(
            message.contains("topicNamePrefix") && !message.contains(&owner.name),
            "{message}"
        );
        attempt
            .patch(json!({"metadata": {"finalizers": [FINALIZER]}}))
            .delete()
            .wait_gone();
    }
    topic.patch_spec(json!({"partitions": 2})).wait_ready();
    assert_eq!(rig.kafka.names(&brand), [data.topic.clone()].into());
    data.assert_intact();
}

#[test]
fn namespaces_that_share_a_prefix_are_one_tenant_but_do_not_learn_each_others_names() {
    let rig = Rig::new();
    let (one, two, prefix) = (
        rig.tenant("one"),
        rig.tenant("two"),
        format!("{}.", unique("shared")),
    );
    let mut operator = rig.operator().watch(&[&one, &two]).start();
    in_force(platform_policy(
        &rig,
        "shared",
        &[&one, &two],
        json!({"topicNamePrefix": prefix}),
    ));
    let holder = two.topic("orders", json!({}));
    assert_eq!(kafka_name(&holder), format!("{prefix}orders"));

    let loser = one.topic("orders", json!({}));
    let message = loser.wait_refused("ResourceConflict");
    assert!(
        message.contains("Managed by") && !message.contains(&two.name),
        "{message}"
    );
    operator.restart();
    loser
        .patch_spec(json!({"partitions": 2}))
        .wait_refused("ResourceConflict");
    holder.patch_spec(json!({"partitions": 1})).wait_ready();
}

#[test]
fn trusted_namespace_policies_give_prefixes() {
    let rig = Rig::new();
    let (team, prefix) = (rig.tenant("team"), unique("free"));
    let _operator = rig
        .operator()
        .watch(&[&team])
        .args(["--trust-namespace-policies"])
        .start();
    in_force(team.policy("own", json!({"topicNamePrefix": prefix})));
    assert_eq!(
        kafka_name(&team.topic("orders", json!({}))),
        format!("{prefix}orders")
    );
}
