//! Whoever waits for a topic saves it, whatever else is wrong with them.

use topickeeper_tests::{Namespace, Object, Rig, Seeded, json, unique};

use crate::common::{
    delete_keeping, holding_data, in_force, platform_policy, wait_refusals, with_one_label,
};

/// Renames `orders` in the safe order, to a resource that breaks `rule`.
#[track_caller]
fn rename(team: &Namespace, (owner, data): &(Object, Seeded), rule: &str) -> Object {
    let heir = team.topic("heir", json!({"topicName": data.topic, "partitions": 3}));
    wait_refusals(&heir, &[&format!("Managed by {}/orders", team.name), rule]);
    delete_keeping(owner, data);
    heir
}

#[test]
fn a_rename_keeps_the_topic_though_a_policy_now_refuses_the_new_resource() {
    let rig = Rig::new();
    let [lowered, moved, broken] = ["lowered", "moved", "broken"].map(|label| rig.tenant(label));
    let _operator = rig.operator().watch(&[&lowered, &moved, &broken]).start();
    let orders = |team| holding_data(&rig, team, "orders", json!({"partitions": 3}));

    let held = orders(&lowered);
    let limits = in_force(platform_policy(
        &rig,
        "limits",
        &[&lowered],
        json!({"maxPartitions": 2}),
    ));
    let heir = rename(&lowered, &held, "max-partitions");
    heir.wait_refused("PolicyViolation");
    limits.patch_spec(json!({"maxPartitions": 3}));
    assert_eq!(heir.wait_ready()["status"]["topicId"], held.1.id);

    let prefix = |prefix: &str| json!({"topicNamePrefix": format!("{}.", unique(prefix))});
    in_force(platform_policy(&rig, "prefix", &[&moved], prefix("old")));
    let held = orders(&moved);
    in_force(platform_policy(&rig, "prefix", &[&moved], prefix("new")));
    rename(&moved, &held, "territory");

    let naming = |template: &str| json!({"modules": [{"name": "naming", "source": "builtin:name-template", "settings": {"template": template}}]});
    in_force(platform_policy(
        &rig,
        "naming",
        &[&broken],
        naming("{name}.v1"),
    ));
    let held = orders(&broken);
    platform_policy(&rig, "naming", &[&broken], naming("{name")).wait_refused("PolicyError");
    rename(&broken, &held, "invalid-policy");
}

#[test]
fn a_manifest_that_moves_to_a_team_without_the_second_label_saves_its_topic() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team, &rig.home]).start();

    for (name, spec) in [
        (
            "orders".to_owned(),
            json!({"topicName": team.prefixed("orders")}),
        ),
        (team.prefixed("clicks"), json!({})),
    ] {
        let (old, data) = holding_data(&rig, &with_one_label(&rig, &rig.home), &name, spec.clone());
        let new = with_one_label(&rig, &team).topic(&name, spec);
        delete_keeping(&old, &data);
        new.wait_event_where("a Warning that names the label", |event| {
            let note = event["note"].as_str().unwrap_or_default();
            event["type"] == "Warning" && note.contains("strimzi.io/cluster-namespace")
        });

        new.label("strimzi.io/cluster-namespace", rig.home.name.as_str());
        assert_eq!(new.wait_ready()["status"]["topicId"], data.id);
        data.assert_intact();
    }
}
