use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use topickeeper_tests::*;

use super::{command, entry, list, stream};

/// Each topic's partitions and overrides, under the field names of a plan.
type Picture = BTreeMap<String, BTreeMap<String, String>>;

fn picture(rig: &Rig, team: &Namespace) -> Picture {
    let fields = |topic: TopicView| {
        let config = topic
            .config
            .into_iter()
            .map(|(key, value)| (format!("config.{key}"), value));
        let counts = [
            ("partitions", topic.partitions),
            ("replicas", topic.replicas),
        ];
        config
            .chain(counts.map(|(field, count)| (field.to_owned(), count.to_string())))
            .collect()
    };
    let names = rig.kafka.names(&team.prefixed("")).into_iter();
    names
        .filter_map(|name| Some((name.clone(), fields(rig.kafka.describe(&name)?))))
        .collect()
}

fn carry_out(plan: &Value, mut picture: Picture) -> Picture {
    for topic in list(&plan["topics"]) {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let name = text(&topic["kafkaName"]);
        for step in list(&topic["changes"]) {
            match step["action"].as_str().unwrap() {
                "create" => assert!(picture.insert(name.clone(), BTreeMap::new()).is_none()),
                "delete" => assert!(picture.remove(&name).is_some()),
                "set" => drop(
                    picture
                        .get_mut(&name)
                        .unwrap()
                        .insert(text(&step["field"]), text(&step["to"])),
                ),
                "unset" => assert!(
                    picture
                        .get_mut(&name)
                        .unwrap()
                        .remove(&text(&step["field"]))
                        .is_some()
                ),
                action => assert_eq!(action, "adopt"),
            }
        }
    }
    picture
}

#[test]
fn the_operator_does_exactly_what_was_planned() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let mut operator = rig.operator().watch(&[&team]).start();
    let running = [
        team.topic("orders", json!({"partitions": 1, "config": {"retention.ms": 900_000_000, "segment.ms": 600_000}})),
        team.topic("wide", json!({"partitions": 5})),
        team.topic("drifted", json!({"config": {"max.message.bytes": 5000}})),
        team.topic("doomed", json!({})),
    ];
    running.iter().for_each(|topic| drop(topic.wait_ready()));
    let account = rig.kube.account(&rig.home.name, "reader");
    let read = json!([{"apiGroups": ["kafka.strimzi.io"], "resources": ["kafkatopics", "kafkatopicpolicies"], "verbs": ["list"]}]);
    [&team, &rig.home]
        .iter()
        .for_each(|namespace| account.grant(&namespace.name, read.clone()));
    let plan = |args: &[&str]| {
        command(&rig, &[&team], args).env("KUBECONFIG", account.kubeconfig(&rig.home.name))
    };
    plan(&["plan", "--exit-code"])
        .run()
        .ok()
        .stdout_has("4 KafkaTopics: no changes in Kafka.");

    operator.stop();
    running[3].delete();
    rig.kafka
        .alter(&team.prefixed("drifted"), "max.message.bytes", Some("7000"));
    rig.kafka
        .wait_config(&team.prefixed("drifted"), "max.message.bytes", Some("7000"));
    rig.kafka.create(&team.prefixed("found"), 1, &[]);
    let naming = json!({"name": "naming", "source": "builtin:name-template", "settings": {"template": "v2.{name}", "allowTopicName": true}});
    let policy = json!({
        "namespaces": [team.name], "maxPartitions": 4, "quota": {"partitions": 14}, "modules": [naming],
        "defaults": {"compression.type": "zstd", "retention.ms": 1000},
    });
    let files = [
        rig.home.policy_manifest("platform", policy),
        team.topic_manifest(
            "orders",
            json!({"partitions": 3, "config": {"retention.ms": 60_000}}),
        ),
        team.topic_manifest("found", json!({"topicName": team.prefixed("found")})),
        team.topic_manifest("new", json!({"partitions": 2})),
        team.topic_manifest("too-wide", json!({"partitions": 9})),
        team.topic_manifest("too-wide-for-quota", json!({"partitions": 4})),
    ];
    let (before, gate) = (picture(&rig, &team), rig.kafka.gate());
    let planning = plan(&["plan", "-f", "-"])
        .stdin(stream(&files))
        .env("STRIMZI_KAFKA_BOOTSTRAP_SERVERS", gate.bootstrap());
    let planned = planning
        .clone()
        .args(["-o", "json", "--exit-code"])
        .run()
        .exits(1)
        .json();
    planning
        .run()
        .ok()
        .stdout_has("! SHORTENS RETENTION")
        .stdout_has("! DELETES THE TOPIC");
    assert_eq!(gate.writes(), 0);
    assert!(!account.requests().iter().any(ApiRequest::is_write));

    let of = |name| entry(&planned["topics"], "name", name);
    let shorter = json!({"action": "set", "field": "config.retention.ms", "from": "900000000", "to": "60000", "risk": "shortens-retention"});
    assert_eq!(
        entry(&of("orders")["changes"], "field", "config.retention.ms"),
        &shorter
    );
    assert_eq!(of("orders")["nameIfMadeAnew"], team.prefixed("v2.orders"));
    assert_eq!(of("found")["changes"][0]["action"], "adopt");
    let summary = &planned["summary"];
    assert_eq!(
        json!([
            summary["create"],
            summary["change"],
            summary["delete"],
            summary["refused"]
        ]),
        json!([1, 4, 1, 2]),
        "{planned:#}"
    );

    files.iter().for_each(|file| drop(rig.kube.apply(file)));
    operator.restart();
    running[3].wait_gone();
    for topic in list(&planned["topics"])
        .iter()
        .filter(|topic| topic["name"] != "doomed")
    {
        let object = rig.kube.object(
            "kafka.strimzi.io/v1",
            "KafkaTopic",
            &team.name,
            topic["name"].as_str().unwrap(),
        );
        for finding in list(&topic["findings"]) {
            let reason = finding["reason"].as_str().unwrap();
            let said = if finding["severity"] == "refuse" {
                object.wait_refused(reason)
            } else {
                object.wait_warning(reason)
            };
            assert!(
                said.contains(finding["message"].as_str().unwrap()),
                "{said}"
            );
        }
        if !list(&topic["findings"])
            .iter()
            .any(|finding| finding["severity"] == "refuse")
        {
            assert_eq!(
                object.wait_ready()["status"]["topicName"],
                topic["kafkaName"]
            );
        }
    }
    wait_eq("Kafka", carry_out(&planned, before), || {
        picture(&rig, &team)
    });
    plan(&["plan"]).run().ok().stdout_has("no changes in Kafka");
}

#[test]
fn a_module_in_the_files_is_tried_and_without_kafka_the_resources_stand_in_for_it() {
    let rig = Rig::new();
    let team = rig.tenant("team");
    let _operator = rig.operator().watch(&[&team]).start();
    team.topic(
        "orders",
        json!({"partitions": 2, "config": {"retention.ms": 9000}}),
    )
    .wait_ready();
    let wasm =
        std::fs::read(repository().join("guest-modules/built/required-labels.wasm")).unwrap();
    let module = json!({"name": "labels", "source": "configmap:modules/labels.wasm", "settings": {"labels": {"owner": {}}}});
    let files = [
        json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "modules"}, "binaryData": {"labels.wasm": BASE64_STANDARD.encode(wasm)}}),
        rig.home.policy_manifest(
            "platform",
            json!({"namespaces": [team.name], "modules": [module]}),
        ),
        team.topic_manifest(
            "orders",
            json!({"partitions": 2, "config": {"retention.ms": 1000}}),
        ),
    ];
    let plan = command(
        &rig,
        &[&team],
        &["plan", "-f", "-", "-o", "json", "--without-kafka"],
    );
    let planned = plan
        .clone()
        .stdin(stream(&files))
        .run()
        .ok()
        .stderr_has("Kafka is not asked")
        .json();
    let orders = entry(&planned["topics"], "name", "orders");
    assert_eq!(
        orders["changes"],
        json!([{"action": "set", "field": "config.retention.ms", "from": "9000", "to": "1000", "risk": "shortens-retention"}])
    );
    assert!(
        orders["findings"][0]["message"]
            .as_str()
            .unwrap()
            .contains("owner"),
        "{orders}"
    );
    command(&rig, &[&team], &["plan", "--without-kafka", "--exit-code"])
        .run()
        .exits(1)
        .stdout_has("incomplete");

    let slip = team.topic_manifest("orders", json!({"partition": 2}));
    plan.clone()
        .stdin(stream(&[slip]))
        .run()
        .exits(1)
        .stderr_has("spec.partition: a KafkaTopic has no such field")
        .stderr_has("<stdin>:1");
    let mut misspelt = team.topic_manifest("other", json!({}));
    misspelt["kind"] = json!("Kafkatopic");
    plan.clone()
        .stdin(stream(&[
            team.topic_manifest("orders", json!({})),
            misspelt,
        ]))
        .run()
        .exits(1)
        .stderr_has("did you mean KafkaTopic?");
    plan.clone()
        .stdin(stream(&[team.topic_manifest("Orders", json!({}))]))
        .run()
        .exits(1)
        .stderr_has("metadata.name: Kubernetes takes");
    plan.clone()
        .stdin("# nothing\n")
        .run()
        .exits(1)
        .stderr_has("the files hold no KafkaTopic");
    let unlabelled = team
        .with_labels(json!({"strimzi.io/cluster": rig.cluster}))
        .topic_manifest("other", json!({}));
    plan.stdin(stream(&[unlabelled]))
        .run()
        .ok()
        .stderr_has("lacks the label strimzi.io/cluster-namespace");
}
