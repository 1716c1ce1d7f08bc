//! From Strimzi 0.51's CRDs to those of 1.2 and back to 0.48, on a cluster that is in use.

use std::fs;

use topickeeper_tests::{Crds, Kube, Value, documents, json, scratch_dir, strimzi_crds};

use super::{command, object};

const OLD: &str = "kafka.strimzi.io/v1beta2";
const NEW: &str = "kafka.strimzi.io/v1";

fn resources() -> Vec<Value> {
    let cluster = |alias| json!({"alias": alias, "bootstrapServers": format!("{alias}:9092")});
    let listener = json!({"name": "plain", "port": 9092, "type": "internal", "tls": false});
    vec![
        object(
            OLD,
            "Kafka",
            "main",
            json!({"kafka": {"replicas": 3, "listeners": [listener]}}),
        ),
        object(
            OLD,
            "KafkaUser",
            "orders",
            json!({"authorization": {"type": "simple", "acls": [{"resource": {"type": "cluster"}, "operation": "Read"}]}}),
        ),
        object(
            OLD,
            "KafkaBridge",
            "edge",
            json!({"bootstrapServers": "b", "enableMetrics": true}),
        ),
        object(
            OLD,
            "KafkaMirrorMaker2",
            "dr",
            json!({"connectCluster": "west", "clusters": [cluster("east"), cluster("west")], "mirrors": [{"sourceCluster": "east"}]}),
        ),
        object(
            "kafka.strimzi.io/v1alpha1",
            "KafkaTopic",
            "orders",
            json!({"partitions": 3}),
        ),
        object(
            OLD,
            "KafkaConnect",
            "sso",
            json!({"bootstrapServers": "b", "authentication": {"type": "oauth", "clientId": "c"}}),
        ),
    ]
}

#[test]
fn a_cluster_gets_from_the_old_crds_to_the_new_with_nothing_lost() {
    let [Some(oldest), Some(both), Some(newest)] = ["0.48.0", "0.51.0", "1.2.0"].map(strimzi_crds)
    else {
        return;
    };
    let kube = Kube::builder(Crds::Files(vec![both.clone()]))
        .without_audit()
        .start();
    let handles: Vec<_> = resources()
        .iter()
        .map(|manifest| kube.apply(manifest))
        .collect();
    let [kafka, user, bridge, mirror, _, connect] = handles.as_slice() else {
        unreachable!()
    };
    kafka.patch_status(json!({"kafkaMetadataState": "KRaft", "clusterId": "id"}));
    user.annotate("meta.helm.sh/release-name", "users");
    let topics = kube.crd("kafkatopics.kafka.strimzi.io");
    topics.label("kustomize.toolkit.fluxcd.io/name", "strimzi");
    let everything = || {
        handles
            .iter()
            .chain([&topics])
            .map(|handle| handle.get())
            .collect::<Vec<_>>()
    };
    let untouched = everything();

    command(&kube, "crd-upgrade")
        .run()
        .exits(1)
        .stderr_has("KafkaMirrorMaker2 default/dr")
        .stderr_has("Helm manages")
        .stderr_has("Flux manages 1 CRD");
    command(&kube, "convert-resource --dry-run")
        .run()
        .exits(1)
        .stdout_has("+  target:")
        .stderr_has("no KafkaNodePool");
    command(&kube, "convert-resource -k KafkaUser --name nobody")
        .run()
        .exits(1)
        .stderr_has("there is no KafkaUser");
    assert_eq!(
        command(&kube, "convert-resource -n kube-system -o json")
            .run()
            .ok()
            .json()["converted"],
        json!([])
    );
    assert_eq!(everything(), untouched);

    assert_eq!(
        command(&kube, "cr --kind KafkaUser --name orders")
            .run()
            .ok()
            .stdout,
        "KafkaUser default/orders converted\n"
    );
    let backup = scratch_dir("backup").join("originals.yaml");
    command(&kube, "convert-resource -a --backup")
        .args([&backup])
        .run()
        .exits(1)
        .stderr_has("oauth.client.id")
        .stderr_has("converted 3 resources");
    let saved = documents(&fs::read_to_string(&backup).unwrap());
    assert!(
        saved
            .iter()
            .any(|object| object["spec"] == resources()[3]["spec"])
    );
    assert_eq!(connect.get(), untouched[5]);
    let map = bridge.get()["spec"]["metricsConfig"]["valueFrom"]["configMapKeyRef"]["name"].clone();
    assert!(
        kube.object("v1", "ConfigMap", "default", map.as_str().unwrap())
            .exists()
    );

    connect.patch_spec(json!({"authentication": null}));
    command(&kube, "convert-resources -k KafkaConnect Kafka")
        .run()
        .ok();
    command(&kube, "crd-upgrade --check")
        .run()
        .exits(1)
        .stdout_has("No object is in its way");
    command(&kube, "crd-upgrade --dry-run").run().ok();
    let converted = mirror.get();
    command(&kube, "crd").run().ok().stdout_has("Ready");

    // This is what a GitOps sync does.
    kube.apply_path(&both.join("043-Crd-kafkatopic.yaml"));
    command(&kube, "crd-upgrade --check").run().exits(1);
    command(&kube, "crd-upgrade").run().ok();
    assert_eq!(
        command(&kube, "crd-upgrade --check -o json")
            .run()
            .ok()
            .json()["ready"],
        true
    );

    kube.apply_path(&newest);
    let stored = kube.object(NEW, "KafkaMirrorMaker2", "default", "dr").get();
    assert_eq!(
        (&stored["spec"], &stored["metadata"]["generation"]),
        (&converted["spec"], &converted["metadata"]["generation"])
    );
    assert_eq!(
        stored["spec"]["mirrors"][0]["source"]["bootstrapServers"],
        "east:9092"
    );
    assert_eq!(
        kube.object(NEW, "Kafka", "default", "main").status(),
        json!({"clusterId": "id"})
    );
    for manifest in resources() {
        let [kind, name] =
            [&manifest["kind"], &manifest["metadata"]["name"]].map(|field| field.as_str().unwrap());
        let mut applied = object(
            NEW,
            kind,
            name,
            kube.object(NEW, kind, "default", name).get()["spec"].take(),
        );
        applied["metadata"]["labels"] = json!({"applied": "again"});
        assert_eq!(
            kube.try_apply(&applied).ok()["metadata"]["labels"]["applied"],
            "again"
        );
    }

    // And all the way back.
    kube.apply_path(&both);
    command(&kube, "crd-upgrade --to v1beta2 --layout 0.48")
        .run()
        .exits(1)
        .stdout_has("`topickeeper convert-resource -A --to v1beta2 --layout 0.48`");
    command(&kube, "convert-resource -A --to v1beta2 --layout 0.48")
        .run()
        .ok();
    command(&kube, "crd-upgrade --to v1beta2 --layout 0.48")
        .run()
        .ok();
    kube.apply_path(&oldest);
    assert_eq!(
        mirror.get()["spec"]["clusters"][1],
        resources()[3]["spec"]["clusters"][0]
    );
    kube.try_apply(&resources()[1]).ok();
}
