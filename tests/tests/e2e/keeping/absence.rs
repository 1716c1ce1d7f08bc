//! A resource that goes out of sight is not a resource that was deleted.

use topickeeper_tests::{Crds, Rig, json, wait_until};

use crate::common::{FINALIZER, deletable_data, kafka_name, resyncing, settle};

const CRD: &str = "kafkatopics.kafka.strimzi.io";

#[test]
fn topics_outlive_their_api_version_and_their_crd() {
    let rig = Rig::with_crds(Crds::Ours);
    let team = rig.tenant("team");
    let crd = rig.kube.crd(CRD);
    let manifest = {
        let stored = crd.get();
        json!({"apiVersion": stored["apiVersion"], "kind": stored["kind"], "metadata": {"name": CRD}, "spec": stored["spec"]})
    };
    // Home runs without finalizers, where every resource that goes is a deletion event.
    let builder = rig
        .operator()
        .watch(&[&team, &rig.home])
        .env("STRIMZI_USE_FINALIZERS", "false");
    let mut operator = resyncing(builder).start();
    let bare_name = team.name.replace("team", "bare");
    let fill = || {
        [(&team, "orders"), (&rig.home, &*bare_name)]
            .map(|(namespace, name)| deletable_data(&rig, namespace, name, json!({})))
    };
    let [(topic, data), (bare, bare_data)] = fill();
    assert_eq!(
        (topic.finalizers(), bare.finalizers()),
        (vec![FINALIZER.to_owned()], vec![])
    );
    let assert_intact = |operator: &_| {
        settle(operator);
        data.assert_intact();
        bare_data.assert_intact();
    };

    let serve = |served| {
        crd.patch(json!([{"op": "replace", "path": "/spec/versions/0/served", "value": served}]))
    };
    serve(false);
    operator.wait_log("waiting for the CRD");
    assert_intact(&operator);
    serve(true);
    wait_until("the version to be served", || topic.exists());
    topic.patch_spec(json!({"partitions": 2})).wait_ready();

    crd.delete().wait_gone();
    assert_intact(&operator);

    rig.kube.apply(&manifest);
    for (namespace, name) in [(&team, "orders"), (&rig.home, &*bare_name)] {
        namespace.topic(name, json!({})).wait_ready();
    }
    operator.kill();
    crd.delete();
    topic.wait_for("be marked for deletion", |topic| {
        topic["metadata"]["deletionTimestamp"].is_string()
    });
    operator.respawn();
    crd.wait_gone();
    operator.wait_log("the KafkaTopic CRD is being deleted");
    data.assert_intact();
    bare_data.assert_intact();
}

#[test]
fn a_revoked_role_deletes_nothing_and_release_lets_the_resource_go() {
    let rig = Rig::new();
    let (team, other) = (rig.tenant("team"), rig.tenant("other"));
    let mut operator = resyncing(rig.operator().watch(&[&team, &other])).start();
    let (topic, data) = deletable_data(&rig, &team, "orders", json!({}));

    // The open watch still reports the deletion, but the operator can no longer confirm it.
    operator.account.revoke(&team.name);
    topic.delete();
    assert!(
        operator
            .wait_log("a request to the API server failed")
            .contains("403")
    );
    data.assert_intact();

    operator.restart();
    other.topic("orders", json!({})).wait_ready();
    settle(&operator);
    assert_eq!(topic.finalizers(), [FINALIZER]);
    rig.cli(["release", "-n", &team.name])
        .run()
        .ok()
        .stdout_has(&data.topic);
    topic.wait_gone();
    data.assert_intact();
}

#[test]
fn a_namespace_that_leaves_the_list_or_a_label_that_changes_deletes_nothing() {
    let rig = Rig::new();
    let (stays, leaves) = (rig.tenant("stays"), rig.tenant("leaves"));
    let operator = rig.operator().watch(&[&stays, &leaves]).start();
    let held = [&stays, &leaves].map(|team| deletable_data(&rig, team, "orders", json!({})));

    let moved = held[0]
        .0
        .label("strimzi.io/cluster", "another")
        .delete()
        .get();
    kafka_name(&stays.topic("later", json!({})));
    assert!(operator.stop().success());
    let operator = resyncing(rig.operator().watch(&[&stays]).roles_in(&[&stays, &leaves])).start();
    let dropped = held[1].0.delete().get();

    settle(&operator);
    for ((topic, data), before) in held.iter().zip([moved, dropped]) {
        assert_eq!(topic.get(), before);
        data.assert_intact();
    }
}
