//! One running operator under the CRDs of three Strimzi releases in turn. It reads `../shared`,
//! and is skipped without it.

use topickeeper_tests::{Crds, Rig, documents, json, strimzi_crds, unique, wait_until};

use super::support::*;
use super::takeover::left_by_strimzi;

#[test]
fn the_operator_waits_for_the_crd_and_follows_it_from_0_48_to_1_2() {
    let [Some(old), Some(both), Some(new)] = ["0.48.0", "0.51.0", "1.2.0"].map(strimzi_crds) else {
        return;
    };
    let [old, mut both, mut new] = [old, both, new].map(|folder| {
        documents(&std::fs::read_to_string(folder.join("043-Crd-kafkatopic.yaml")).unwrap())
            .remove(0)
    });
    let rig = Rig::with_crds(Crds::None);
    let gate = rig.kafka.gate();
    let operator = deployment(&rig).through(&gate).spawn();
    assert_has(
        &operator.wait_log("waiting for"),
        "kafkatopics.kafka.strimzi.io",
    );
    assert!(!operator.is_ready() && operator.http("/healthy").unwrap().0 == 200);

    let crd = rig.kube.apply(&old);
    operator.wait_ready();
    let full_life = |version: &str| {
        let (home, writes) = (rig.home.at_version(version), gate.writes());
        let topic = home.topic(&unique("topic"), json!({"partitions": 1}));
        topic.wait_ready();
        topic.patch_spec(json!({"partitions": 2})).wait_ready();
        rig.kafka
            .wait_topic(&topic.name, "grow", |live| live.partitions == 2);
        topic.delete().wait_gone();
        rig.kafka.wait_gone(&topic.name);
        settle(&operator);
        assert_eq!(
            gate.writes(),
            writes + 3,
            "at {version}, no other topic is touched"
        );
    };
    // It has no labels of ours until Strimzi's status is in place.
    let elsewhere = Rig {
        cluster: "another".into(),
        ..rig.clone()
    };
    let kept = left_by_strimzi(
        &elsewhere,
        "v1beta2",
        json!({"config": {"flush.ms": "9"}}),
        json!([{"type": "Ready"}]),
    );
    kept.label("strimzi.io/cluster", &*rig.cluster);
    let (status, seeded) = (kept.status(), rig.kafka.seed(&kept.name));
    full_life("v1beta2");

    rig.kube.apply(&both);
    full_life("v1");

    // What `crd-upgrade` does between these releases.
    for version in both["spec"]["versions"].as_array_mut().unwrap() {
        version["storage"] = json!(version["name"] == "v1");
    }
    rig.kube.apply(&both);
    let kept = rig.kube.object(
        "kafka.strimzi.io/v1",
        "KafkaTopic",
        &kept.namespace,
        &kept.name,
    );
    kept.annotate("example.com/rewritten", "yes");
    crd.patch_status(json!({"storedVersions": ["v1"]}));
    rig.kube.apply(&new);
    full_life("v1");
    assert_eq!(
        (kept.status(), kept.finalizers()),
        (status, vec![FINALIZER.to_owned()])
    );
    seeded.assert_intact();

    // A later release, with fields that we do not know.
    for part in ["spec", "status"] {
        new["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"][part]["properties"]
            ["future"] = json!({"type": "string"});
    }
    rig.kube.apply(&new);
    wait_until("the new schema", || {
        kept.patch_status(json!({"future": "b"})).status()["future"] == "b"
    });
    // For some seconds after a CRD changes, an open watch still prunes by the old schema.
    kept.patch(json!({"metadata": {"finalizers": null}, "spec": {"future": "a", "partitions": 3}}));
    let written = kept.wait_ready();
    assert_eq!(
        [&written["spec"]["future"], &written["status"]["future"]],
        ["a", "b"]
    );
    assert_eq!(kept.finalizers(), [FINALIZER]);
}
