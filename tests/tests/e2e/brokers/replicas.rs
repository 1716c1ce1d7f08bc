//! The operator moves replicas itself. Brokers 0 and 1 share a rack.

use std::collections::BTreeMap;

use topickeeper_core::kafka::throttle::RATES;
use topickeeper_tests::{
    Kafka, Namespace, Object, Rig, Value, block_on, condition, json, unique, wait_eq, wait_for,
};

use super::{Turn, three_brokers, wait_agreed, witness};
use crate::common::{CONFIRM, in_force, platform_policy, settle, wait_unconfirmed};
use crate::strimzi::support::hosted::{Hosted, OPEN, PASSWORD, USER};
use crate::strimzi::support::{Install, THROTTLES, assert_has, conditions, wire};

const ALTER_REASSIGNMENTS: i16 = 45;
const MIN_IN_SYNC: &str = "min.insync.replicas";

/// Three brokers, with no rate that another test has left.
pub(super) fn unthrottled() -> (Turn, Rig) {
    let (turn, rig) = three_brokers();
    let none = |broker| (broker, RATES.map(|key| (key.to_owned(), None)).into());
    block_on(rig.kafka.admin().alter_brokers(&[0, 1, 2].map(none))).unwrap();
    wait_rates(&rig.kafka, &[]);
    (turn, rig)
}

#[track_caller]
pub(super) fn wait_rates(kafka: &Kafka, expected: &[(&str, &str)]) {
    let expected = expected.iter().map(|(k, v)| (k.to_string(), v.to_string()));
    wait_eq("the rates", BTreeMap::from_iter(expected), || kafka.rates());
}

/// A `Ready` resource for a topic with these brokers for its partitions.
#[track_caller]
fn placed(rig: &Rig, namespace: &Namespace, name: &str, partitions: &[&[i32]]) -> Object {
    wire::create_on(&rig.kafka, name, partitions);
    wait_agreed(&rig.kafka, name, Some(&rig.kafka.topic(name).id));
    let spec = json!({"topicName": name, "replicas": partitions[0].len()});
    let topic = namespace.topic(&unique("topic"), spec);
    topic.wait_ready();
    topic
}

#[track_caller]
pub(super) fn wait_change(topic: &Object, state: &str, words: &str) {
    topic.wait_for(&format!("be {state} with {words:?}"), |object| {
        let change = &object["status"]["replicasChange"];
        change["state"] == state
            && change["message"]
                .as_str()
                .is_some_and(|m| m.contains(words))
    });
}

/// Waits for a change to be over, and gives each partition's brokers.
#[track_caller]
pub(super) fn wait_moved(kafka: &Kafka, topic: &Object, count: usize) -> Vec<Vec<i32>> {
    let object = topic.wait_for("finish its change", |object| {
        let status = &object["status"];
        status["observedGeneration"] == object["metadata"]["generation"]
            && condition(object, "Ready")["status"] == "True"
            && status["replicasChange"].is_null()
    });
    let replicas = kafka.replicas(object["status"]["topicName"].as_str().unwrap());
    assert!(replicas.iter().all(|r| r.len() == count), "{replicas:?}");
    replicas
}

#[test]
fn replicas_go_up_and_down_under_a_producer_that_loses_nothing() {
    let (_turn, rig) = &unthrottled();
    let install = Install::on(rig, |o| o.args(["--max-moving-partitions", "4"]));
    let (kafka, name) = (&rig.kafka, &unique("orders"));
    let topic = placed(rig, &rig.home, name, &[&[0], &[1], &[2], &[0], &[1], &[2]]);
    let stream = kafka.stream_to(name);
    stream.wait_flowing();

    topic.patch_spec(json!({"replicas": 2}));
    let mut two = wait_moved(kafka, &topic, 2);
    assert_eq!(
        [&two[0], &two[1], &two[3], &two[4]],
        [&[0, 2], &[1, 2], &[0, 2], &[1, 2]]
    );
    two.sort();
    assert_eq!(two[4..], [[2, 0], [2, 1]]);
    stream.wait_flowing();

    topic.patch_spec(json!({"replicas": 3, "config": {MIN_IN_SYNC: 2}}));
    let three = wait_moved(kafka, &topic, 3);
    let leaders = |replicas: &[Vec<i32>]| Vec::from_iter(replicas.iter().map(|r| r[0]));
    assert_eq!(leaders(&three), [0, 1, 2, 0, 1, 2]);
    stream.wait_flowing();

    topic.annotate(CONFIRM, "replicas=1");
    topic.patch_spec(json!({"replicas": 1}));
    assert_has(
        &topic.wait_refused("NotSupported"),
        "min.insync.replicas of 2",
    );
    wait_unconfirmed(topic.patch_spec(json!({"replicas": 2})), "replicas=2");
    install.resync();
    assert_eq!(kafka.replicas(name), three);
    topic.annotate(CONFIRM, "replicas=2");
    let lowered = wait_moved(kafka, &topic, 2);
    assert_eq!(leaders(&lowered), leaders(&three));
    assert!(lowered.iter().all(|r| r.contains(&2)), "{lowered:?}");

    stream.assert_nothing_lost();
    let config = kafka.topic(name).config;
    assert_eq!(config, [(MIN_IN_SYNC.into(), "2".into())].into());
    wait_rates(kafka, &[]);
    install.assert_settled();
}

#[test]
fn a_throttled_move_outlasts_a_crash_and_its_resource_and_only_our_throttles_go() {
    let (_turn, rig) = &unthrottled();
    let mut install = Install::on(rig, |operator| operator.args(["--move-rate", "20k"]));
    let (kafka, name) = (&rig.kafka, &unique("large"));
    let topic = placed(rig, &rig.home, name, &[&[0]]);
    // A follower fetches 1 MiB before its throttle bites, and again every 11 s.
    for _ in 0..12 {
        kafka.produce(name, &"x".repeat(450_000));
    }
    let data = kafka.seed(name);
    let planned = |replicas: u32| {
        let spec = json!({"topicName": name, "replicas": replicas});
        let manifest = rig.home.topic_manifest(&topic.name, spec).to_string();
        rig.cli(["plan", "-f", "-"]).stdin(manifest)
    };
    let plan = planned(3).args(["-o", "json"]).run().ok().json();
    let bytes = plan["topics"][0]["changes"][0]["bytesToMove"].as_u64();
    // Two copies of each record's key and value, and a little for the batches' headers.
    let least = 2 * 12 * 2 * 450_000;
    assert!((least..least + 10_000).contains(&bytes.unwrap()), "{plan}");
    assert_eq!(plan["summary"]["bytesToMove"].as_u64(), bytes);
    planned(2).run().ok().stdout_has("copies 10.3Mi");
    planned(4)
        .run()
        .ok()
        .stdout_has("needs 4 running brokers where Kafka has 3");

    kafka.alter(name, THROTTLES[0], Some("0:1"));
    kafka.wait_config(name, THROTTLES[0], Some("0:1"));

    topic.patch_spec(json!({"replicas": 2, "config": {MIN_IN_SYNC: 2}}));
    wait_change(
        &topic,
        "ongoing",
        "0 of 1 done, 1 moving; min.insync.replicas is raised at the end",
    );
    let ours = ["0 leader", "0 follower", "2 leader", "2 follower"].map(|key| (key, "17531"));
    wait_rates(kafka, &ours);
    kafka.wait_config(name, THROTTLES[0], Some("0:1,00:0"));
    kafka.wait_config(name, THROTTLES[1], Some("00:2"));
    kafka.produce(name, "one copy is still enough");

    install.operator.kill();
    install.operator.restart();
    install.resync();
    assert_eq!(topic.status()["replicasChange"]["state"], "ongoing");
    assert_eq!(conditions(&topic.get()), ["Ready=True"]);
    assert_eq!(kafka.topic(name).get(MIN_IN_SYNC), None);
    let requests = install.gate.requests().into_iter();
    assert_eq!(
        requests.filter(|key| *key == ALTER_REASSIGNMENTS).count(),
        1
    );

    // While no operator runs, an administrator speeds the move up, and it ends.
    topic.annotate("strimzi.io/managed", "false");
    topic.delete().wait_gone();
    install.operator.kill();
    let is_moving = || block_on(kafka.admin().are_moving(std::slice::from_ref(name))).remove(0);
    assert_eq!(is_moving(), Ok(Some(true)));
    wire::set_broker_config(kafka, Some(0), RATES[0], "1000000000");
    wire::set_broker_config(kafka, Some(2), RATES[1], "1000000000");
    wait_eq("the move", Ok(Some(false)), is_moving);

    install.operator.restart();
    wait_rates(
        kafka,
        &[("0 leader", "1000000000"), ("2 follower", "1000000000")],
    );
    kafka.wait_topic(name, "have only the administrator's throttle", |live| {
        live.config == [(THROTTLES[0].into(), "0:1".into())].into()
    });
    data.assert_intact();
}

#[test]
fn tenants_share_a_bounded_number_of_moves_that_go_on_after_a_crash() {
    let (_turn, rig) = &unthrottled();
    let kafka = &rig.kafka;
    let teams = ["a", "b", "c"].map(|label| rig.tenant(label));
    let operator = rig.operator().watch(&teams.each_ref());
    let mut operator = operator.args(["--max-moving-partitions", "4"]).start();
    let names = teams.each_ref().map(|team| team.prefixed("orders"));
    let topics = [0, 1, 2].map(|n| placed(rig, &teams[n], &names[n], &[&[0][..]; 5]));
    let (_gate, witness) = witness(kafka, 0);
    let moving = || {
        let described = block_on(witness.describe(&names)).into_iter();
        let partitions = described.map(|live| live.unwrap().unwrap().partitions);
        Vec::from_iter(partitions.map(|all| all.iter().filter(|p| p.replicas > 1).count()))
    };

    // A broker that does not hear of a move cannot finish it, and the other rack has only that one.
    kafka.lag(2);
    let raise = json!({"replicas": 2, "config": {MIN_IN_SYNC: 2}});
    for topic in &topics[..2] {
        wait_change(
            topic.patch_spec(raise.clone()),
            "ongoing",
            "0 of 5 done, 2 moving",
        );
    }
    let waits = "waits for other topics' moves";
    wait_change(topics[2].patch_spec(raise), "pending", waits);
    wait_eq("the moves", [2, 2, 0], moving);

    operator.kill();
    topics[2].patch_status(json!({"replicasChange": null}));
    operator.restart();
    wait_change(&topics[2], "pending", waits);
    assert_eq!(moving(), [2, 2, 0]);

    kafka.heal();
    for (topic, name) in topics.iter().zip(&names) {
        assert_eq!(wait_moved(kafka, topic, 2), [[0, 2]; 5]);
        kafka.wait_topic(name, "have only its own config", |live| {
            live.config == [(MIN_IN_SYNC.into(), "2".into())].into()
        });
    }
    wait_rates(kafka, &[]);
}

#[test]
fn policy_quota_and_adoption_come_before_any_move() {
    let (_turn, rig) = &unthrottled();
    let (kafka, team) = (&rig.kafka, rig.tenant("team"));
    let install = Install::on(rig, |_| {
        crate::common::resyncing(rig.operator()).watch(&[&team])
    });
    let limits = json!({"maxReplicas": 2, "quota": {"bytes": "3Mi"}});
    let policy = in_force(platform_policy(rig, "limits", &[&team], limits));
    let sized = json!({"partitions": 2, "replicas": 1, "config": {"retention.bytes": 1 << 20}});
    let topic = team.topic("sized", sized);
    topic.wait_ready();
    topic.patch_spec(json!({"replicas": 3}));
    topic.wait_refused("PolicyViolation");
    topic.patch_spec(json!({"replicas": 2}));
    topic.wait_refused("QuotaExceeded");

    let name = team.prefixed("existing");
    wire::create_on(kafka, &name, &[&[0, 1]]);
    kafka.alter(&name, "retention.bytes", Some("1"));
    wait_agreed(kafka, &name, Some(&kafka.topic(&name).id));
    let spec = json!({"replicas": 1, "config": {"retention.bytes": 1}});
    let mut manifest = team.topic_manifest("existing", spec);
    manifest["metadata"]["annotations"][CONFIRM] = json!("replicas=1");
    let adopter = team.apply(manifest);
    assert_has(
        &adopter.wait_refused("NotSupported"),
        "adopting never removes copies",
    );
    settle(&install.operator);
    assert_eq!(adopter.status()["topicId"], Value::Null);
    assert!(!install.gate.requests().contains(&ALTER_REASSIGNMENTS));

    policy.patch_spec(json!({"quota": {"bytes": "5Mi"}}));
    wait_moved(kafka, &topic, 2);
    assert_eq!(kafka.replicas(&name), [[0, 1]]);
    wait_rates(kafka, &[]);
}

#[test]
fn without_the_rights_to_move_replicas_the_status_names_them_and_all_else_works() {
    let rig = Hosted::rig();
    let login = format!(
        "--security-protocol=SASL_PLAINTEXT --sasl --sasl-mechanism=plain --sasl-username={USER} \
         --sasl-password={PASSWORD} --bootstrap-servers={}",
        rig.kafka.listener("SASL")
    );
    let operator = crate::common::resyncing(rig.operator());
    let operator = operator.args(login.split(' ')).start();
    let topic = rig
        .home
        .topic(&unique(&format!("{OPEN}topic")), json!({"replicas": 1}));
    topic.wait_ready();
    topic.patch_spec(json!({"replicas": 2, "config": {"flush.ms": 1000}}));
    assert_has(
        &topic.wait_refused("NotSupported"),
        "needs the operator to have Describe, Alter, DescribeConfigs, AlterConfigs on the Kafka cluster",
    );
    rig.kafka.wait_config(&topic.name, "flush.ms", Some("1000"));
    let said = || operator.log().matches("on the Kafka cluster").count();
    let before = wait_for("the log to say so", || match said() {
        0 => Err(operator.log()),
        times => Ok(times),
    });
    settle(&operator);
    assert_eq!((before, said()), (1, 1));
}
