//! Slips of the hand under default settings. Applying the resource again is all that it takes.

use super::*;

#[test]
fn a_resource_that_is_applied_again_has_its_topic_back() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let spec = json!({"partitions": 2});
    let (topic, data) = holding_data(&rig, &team, "orders", spec.clone());

    let entry = discard(&rig, &topic, &data);
    assert_eq!(hours(&entry.get()), 72);
    data.assert_intact();
    let table = shell(&rig, "kubectl get deletedkafkatopics")
        .run()
        .ok()
        .stdout;
    let due = entry.get()["spec"]["due"].take();
    for cell in [&data.topic, &team.name, due.as_str().unwrap(), "IN USE"] {
        assert!(table.contains(cell), "no {cell} in {table}");
    }
    assert_taken_back(&rig, &team.topic("orders", spec.clone()), &data);

    // It comes back while no operator runs.
    discard(&rig, &topic, &data);
    operator.kill();
    team.topic("orders", spec.clone());
    operator.restart();
    assert_taken_back(&rig, &topic, &data);

    let manifest = team.topic_manifest("orders", spec).to_string();
    for line in [
        "kubectl replace --force -f -",
        r#"manifest=$(cat); echo "$manifest" | kubectl delete -f -; echo "$manifest" | kubectl apply -f -"#,
    ] {
        let uid = topic.get()["metadata"]["uid"].take();
        shell(&rig, line).stdin(manifest.clone()).run().ok();
        assert_ne!(topic.get()["metadata"]["uid"], uid);
        assert_taken_back(&rig, &topic, &data);
    }
}
