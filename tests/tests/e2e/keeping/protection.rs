//! Protection that is not quite in order still protects.

use topickeeper_tests::{ApiTrouble, Rig, condition, json, unique, wait_until};

use crate::common::{MANAGED, delete_keeping, holding_data, in_force, with_one_label};

#[test]
fn any_value_of_managed_but_true_keeps_the_topic() {
    let rig = Rig::new();
    let _operator = rig.operator().start();
    for value in ["False", " FALSE ", "no", "flase", ""] {
        let (topic, data) = holding_data(&rig, &rig.home, &unique("kept"), json!({}));
        delete_keeping(topic.annotate(MANAGED, value), &data);
    }

    let empty = rig.home.topic(&unique("empty"), json!({}));
    empty.wait_ready();
    empty.annotate(MANAGED, " True ").delete().wait_gone();
    rig.kafka.wait_gone(&empty.name);
}

#[test]
fn retain_on_a_glob_counts_in_home() {
    let rig = Rig::new();
    let _operator = rig.operator().start();
    let (topic, data) = holding_data(&rig, &rig.home, &unique("orders"), json!({}));
    rig.home
        .policy("keep", json!({"namespaces": ["*"], "deletion": "Retain"}));
    delete_keeping(&topic, &data);
}

#[test]
fn retain_counts_from_a_policy_with_one_label() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    with_one_label(&rig, &team).policy("keep", json!({"deletion": "Retain"}));
    delete_keeping(&topic, &data);
}

#[test]
fn retain_counts_from_a_status_that_is_restored_just_after_its_resource() {
    let rig = Rig::new();
    let (team, proxy) = (rig.tenant("team"), rig.kube.proxy(0));
    let _operator = rig
        .operator()
        .watch(&[&team])
        .api_proxy(&proxy.url())
        .start();
    let policy = in_force(team.policy("keep", json!({"deletion": "Retain"})));
    let (topic, data) = holding_data(&rig, &team, "orders", json!({}));
    let backup = topic.get();
    policy.delete().wait_gone();
    delete_keeping(&topic, &data);

    // The operator's first status is on its way when the restored one arrives.
    proxy.make(ApiTrouble::HoldWrites);
    let mut restored = team.topic_manifest("orders", json!({"partitions": 2}));
    for field in ["annotations", "finalizers"] {
        restored["metadata"][field] = backup["metadata"][field].clone();
    }
    team.apply(restored);
    wait_until("the operator to write", || proxy.counts().held > 0);
    topic.patch_status(backup["status"].clone());
    proxy.calm();

    let settled = topic.patch_spec(json!({"partitions": 3})).wait_ready();
    assert_eq!(condition(&settled, "DeletionPolicy")["reason"], "Retain");
    delete_keeping(&topic, &data);
}
