//! The pages for a platform team. Each walk has a cluster of its own, so the names stay as written.

use topickeeper_tests::*;

use super::reader::Reader;
use crate::common::{FINALIZER, kafka_name};
use crate::install::as_deployed;
use crate::strimzi::support::hosted::{Hosted, OPEN, USER};
use crate::tenancy::reported::wait_reported;

/// What the manual starts from: the Strimzi cluster `my-cluster`, in the namespace `kafka`.
pub fn strimzi_cluster(reader: &mut Reader, kafka: impl FnOnce() -> Kafka + Send) -> Rig {
    let kube = || Kube::builder(Crds::None).without_audit().start();
    let Rig { kube, kafka, .. } = Rig::starting(kube, kafka);
    let rig = Rig::named(&kube, &kafka, "my-cluster", "kafka");
    match strimzi_crds("1.2.0") {
        Some(folder) => drop(kube.apply_path(&folder.join("040-Crd-kafka.yaml"))),
        None => drop(kube.apply_yaml(include_str!("kafkas.yaml"))),
    }
    let listener = json!({"name": "plain", "port": 9092, "type": "internal", "tls": false});
    let resource = rig.home.apply(json!({
        "apiVersion": "kafka.strimzi.io/v1", "kind": "Kafka", "metadata": {"name": "my-cluster"},
        "spec": {"kafka": {"listeners": [listener]}},
    }));
    let address = json!({"name": "plain", "bootstrapServers": kafka.bootstrap()});
    resource.patch_status(json!({"listeners": [address]}));
    reader.use_cluster(&kube);
    rig
}

fn deployment(rig: &Rig, namespace: &str, name: &str) -> Object {
    rig.kube.object("apps/v1", "Deployment", namespace, name)
}

/// Does a kubelet's work for the installation in the namespace `topickeeper`.
pub fn start_pod(rig: &Rig) -> Operator {
    as_deployed(rig, &deployment(rig, "topickeeper", "topickeeper").get())
}

fn image(deployment: &Object) -> Value {
    deployment.get()["spec"]["template"]["spec"]["containers"][0]["image"].take()
}

pub fn three_teams_get_topics_and_keep_them_when_the_operator_goes(reader: &mut Reader) {
    let rig = strimzi_cluster(reader, Kafka::shared);
    reader.step("install.md");
    let pod = start_pod(&rig);
    reader.follow("install.md");
    let teams = ["team-a", "team-b", "team-c"];
    let data = teams.map(|team| rig.kafka.seed(&format!("{team}.orders")));

    reader.follow("plan.md");
    assert_eq!(rig.kafka.topic("team-a.orders").partitions, 3);

    rig.kafka.create("team-a.stray", 2, &[]);
    let stray = rig.kafka.seed("team-a.stray");
    assert!(
        reader
            .follow("inventory.md")
            .contains("no changes in Kafka")
    );
    let topic = |team, name| {
        rig.kube
            .object("kafka.strimzi.io/v1", "KafkaTopic", team, name)
    };
    assert_eq!(kafka_name(&topic("team-a", "stray")), "team-a.stray");

    let reported = rig
        .kube
        .object("kafka.strimzi.io/v1", "KafkaTenant", "team-a", "my-cluster");
    wait_reported(&reported, "/topicNamePrefix", "team-a.");
    reader.follow("tenants-view.md");

    reader.step("upgrading.md");
    let installed = deployment(&rig, "topickeeper", "topickeeper");
    assert_eq!(image(&installed), "registry.example/topickeeper:0.1.1");
    assert_eq!(topic("team-c", "orders").finalizers(), [FINALIZER]);
    drop(pod);
    reader.follow("upgrading.md");
    assert!(!installed.exists());
    for team in teams {
        topic(team, "orders").delete().wait_gone();
    }
    data.iter().chain([&stray]).for_each(Seeded::assert_intact);
}

pub fn strimzis_operator_is_shadowed_swapped_and_outgrown(reader: &mut Reader) {
    let rig = strimzi_cluster(reader, || Hosted::get().kafka.clone());
    rig.kube
        .apply_path(&repository().join("crds/kafkatopics.yaml"));
    let (authority, client) = (&Hosted::get().ca, Hosted::get().ca.issue(USER));
    for (name, entries) in [
        ("cluster-ca-cert", json!({"ca.crt": authority.chain_pem()})),
        (
            "entity-topic-operator-certs",
            json!({"entity-operator.crt": client.chain_pem(), "entity-operator.key": client.key_pem()}),
        ),
    ] {
        let metadata = json!({"name": format!("my-cluster-{name}")});
        rig.home.apply(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": entries}));
    }
    let name = unique(&format!("{OPEN}orders"));
    rig.kafka.create(&name, 1, &[]);
    let data = rig.kafka.seed(&name);
    let one_label = rig
        .home
        .with_labels(json!({"strimzi.io/cluster": "my-cluster"}));
    let topic = one_label.topic(&name, json!({"partitions": 2}));

    reader.use_address(
        "my-cluster-kafka-bootstrap:9091",
        rig.kafka.listener("MUTUAL"),
    );
    let (shadow, _port) = reader.serve("migration.md");
    wait_for("the shadow to see the missing partition", || {
        let log = shadow.log();
        let says = |line: &str| line.contains("would") && line.contains("partitions");
        log.lines().any(says).then_some(()).ok_or(log.clone())
    });
    assert_eq!(rig.kafka.topic(&name).partitions, 1);
    assert_eq!(topic.status(), Value::Null);
    drop(shadow);

    let cluster = rig
        .kube
        .object("kafka.strimzi.io/v1", "Kafka", "kafka", "my-cluster");
    let theirs = || cluster.get()["spec"]["entityOperator"]["topicOperator"].take();
    reader.step("migration.md");
    assert_eq!(theirs()["image"], "registry.example/topickeeper:0.1.0");

    assert!(!reader.follow("migration.md").contains("warning"));
    assert_eq!(theirs(), Value::Null);
    let _pod = start_pod(&rig);
    assert_eq!(kafka_name(&topic), name);
    data.assert_intact();
    let team = rig.tenant("team");
    let orders = team.topic("orders", json!({}));
    assert_eq!(kafka_name(&orders), team.prefixed("orders"));
}

/// The tests of `install` run what these Deployments hold.
pub fn each_other_way_of_installing_makes_its_deployment(reader: &mut Reader) {
    let rig = strimzi_cluster(reader, Kafka::shared);
    rig.kube.start_controllers();
    reader.use_tools(&["helm"]);
    for folder in ["crds", "deploy"] {
        reader.link(folder, &repository().join(folder));
    }
    let installed = deployment(&rig, "topickeeper", "topickeeper");
    reader.step("installers.md");
    assert_eq!(image(&installed), topickeeper_install::IMAGE);
    reader.run("kubectl delete -k deploy/manifests");
    reader.follow("installers.md");
    assert_eq!(image(&installed), "registry.example/topickeeper:0.1.0");

    reader.step("several-operators.md");
    for name in ["large", "rest"] {
        assert!(deployment(&rig, "ops", name).exists());
    }

    rig.namespace("team-a");
    reader.run("kubectl -n team-a create rolebinding admin --clusterrole admin --group team-a");
    reader.step("several-operators.md");
    let kubeconfig = rig.kube.kubeconfig("team-a");
    let mut config: Value = serde_json::from_slice(&std::fs::read(&kubeconfig).unwrap()).unwrap();
    config["users"][0]["user"]["as"] = json!("member");
    config["users"][0]["user"]["as-groups"] = json!(["team-a"]);
    std::fs::write(&kubeconfig, config.to_string()).unwrap();
    reader.set("KUBECONFIG", kubeconfig);
    let mut may = |what| {
        reader
            .run(&format!("kubectl auth can-i {what} || :"))
            .trim_end()
            .ends_with("yes")
    };
    wait_until("the team's rights", || {
        may("create roles")
            && may("create deployments")
            && may("patch kafkatopics --subresource status")
    });
    assert!(!may("create roles -n ops"));
    reader.follow("several-operators.md");
    assert!(deployment(&rig, "team-a", "topickeeper").exists());
}

pub fn the_examples_are_checked_with_no_cluster(reader: &mut Reader) {
    reader.link("examples", &repository().join("examples"));
    assert!(reader.follow("check.md").contains("2 of 3 topics accepted"));
}
