//! From the last release's chart and image to these, by `helm upgrade`.

use jiff::{SignedDuration, Timestamp};
use topickeeper_tests::{Value, condition, json};

use crate::brokers::{PASSWORD, USER};
use crate::release::{CURRENT, PREVIOUS, chart};
use crate::stage::{Stage, eventually, module_in_config_map, patiently, ready, secret, text};
use crate::steps::wait_refused_by_webhook;

/// The login as the chart's own values give it.
fn values(stage: &Stage, tag: &str) -> Value {
    let mut values = stage.values(tag);
    values["kafka"]["tls"] = json!({"caSecret": "cluster-ca", "clientSecret": "operator"});
    values["kafka"]["sasl"] =
        json!({"mechanism": "scram-sha-512", "username": USER, "passwordSecret": "password"});
    values
}

pub fn keeps_everything(stage: &Stage) {
    let (rig, ca) = (&stage.rig, &stage.kafka_ca);
    let client = ca.issue("operator");
    secret(&rig.home, "cluster-ca", json!({"ca.crt": ca.chain_pem()}));
    let identity = json!({"user.crt": client.chain_pem(), "user.key": client.key_pem()});
    secret(&rig.home, "operator", identity);
    secret(&stage.own, "password", json!({"password": PASSWORD}));
    stage.deploy(&stage.previous.join("chart"), &values(stage, PREVIOUS));

    let component = stage.previous.join("modules/name-template.wasm");
    let naming = json!({
        "name": "naming",
        "source": module_in_config_map(&stage.own, "older-naming", &component),
        "settings": {"template": "{name}.v1"},
    });
    let rules = json!({"maxPartitions": 4, "deletionDelay": "24h", "modules": [naming]});
    let (team, policy) = stage.tenant("veterans", rules);
    let spec = json!({"partitions": 3, "config": {"retention.ms": 86_400_000}});
    let running = [
        stage.holding_data(&rig.home, "ledger", spec.clone()),
        stage.holding_data(&team, "orders", spec),
    ];
    let (leaving, left) = stage.holding_data(&team, "returns", json!({}));
    let pending = eventually(leaving.delete(), "wait for its delay", |topic| {
        condition(topic, "DeletionPending")["status"] == "True"
    });
    let in_kafka = || running.each_ref().map(|(_, d)| rig.kafka.topic(&d.topic));
    let (topics_before, policy_before) = (in_kafka(), policy.get());

    stage.deploy(&chart(), &values(stage, CURRENT));

    let entry = patiently("the pending deletion to be in the trash", || {
        let entries = rig
            .kube
            .list("kafka.strimzi.io/v1", "DeletedKafkaTopic", &stage.own.name);
        let is_it = |entry: &Value| entry["spec"]["topicId"] == left.id;
        let entry = entries.into_iter().find(is_it);
        entry
            .filter(|_| !leaving.exists())
            .ok_or_else(|| format!("{:?}", leaving.try_get()))
    });
    let time = |value: &Value| text(value).parse::<Timestamp>().expect("a time");
    let deleted = time(&pending["metadata"]["deletionTimestamp"]);
    assert_eq!(
        time(&entry["spec"]["due"]),
        deleted + SignedDuration::from_hours(24)
    );
    assert_eq!(ready(&policy)["spec"], policy_before["spec"]);
    let new = ready(&team.topic("payments", json!({})));
    assert_eq!(new["status"]["topicName"], "veterans.payments.v1");
    wait_refused_by_webhook(stage, &team, 5);
    assert_eq!(in_kafka(), topics_before);
    // An edit shows that it is the new operator which holds each topic.
    for (topic, data) in &running {
        let status = ready(topic.patch_spec(json!({"partitions": 4})))["status"].take();
        assert_eq!(status["topicId"], data.id);
        rig.kafka
            .wait_topic(&data.topic, "grow", |topic| topic.partitions == 4);
    }
    let back = ready(&team.topic("returns", json!({})));
    assert_eq!(back["status"]["topicId"], left.id);

    stage.uninstall();
    left.assert_intact();
    for (topic, data) in &running {
        assert!(topic.exists());
        data.assert_intact();
    }
}
