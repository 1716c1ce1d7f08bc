//! What only a kubelet can show of a new installation.

use topickeeper_tests::{Namespace, Value, condition, json, repository};

use crate::brokers::{self, APPLICATIONS, PASSWORD, USER};
use crate::release::{CURRENT, Pod, chart};
use crate::stage::{Stage, eventually, module_in_config_map, patiently, ready, secret, text};

const MANY: usize = 2000;
const WRITERS: usize = 4;

fn write_password(stage: &Stage, password: &str) {
    let properties = format!(
        "security.protocol=SASL_SSL\nsasl.mechanism=SCRAM-SHA-512\nsasl.username={USER}\nsasl.password={password}\n"
    );
    secret(&stage.own, "sasl", json!({"kafka.properties": properties}));
}

/// The operator's whole login is in mounted files.
pub fn install(stage: &Stage) {
    stage.uninstall();
    let (ca, client) = (&stage.kafka_ca, stage.kafka_ca.issue("operator"));
    let tls = json!({"ca.crt": ca.chain_pem(), "tls.crt": client.chain_pem(), "tls.key": client.key_pem()});
    secret(&stage.own, "tls", tls);
    write_password(stage, PASSWORD);
    let mut values = stage.values(CURRENT);
    let listener = brokers::address(&stage.rig.kafka, APPLICATIONS);
    values["users"] = json!({"enabled": true, "scramListener": format!("SASL_SSL://{listener}")});
    let trusted = json!({"ca.crt": ca.chain_pem()});
    secret(&stage.rig.home, "my-cluster-cluster-ca-cert", trusted);
    let secrets = ["tls", "sasl"];
    values["volumes"] =
        json!(secrets.map(|name| json!({"name": name, "secret": {"secretName": name}})));
    values["volumeMounts"] =
        json!(secrets.map(|name| json!({"name": name, "mountPath": format!("/mnt/{name}")})));
    let variables = [
        ("TOPICKEEPER_TLS_CA", "/mnt/tls/ca.crt"),
        ("TOPICKEEPER_TLS_CERT", "/mnt/tls/tls.crt"),
        ("TOPICKEEPER_TLS_KEY", "/mnt/tls/tls.key"),
        ("TOPICKEEPER_KAFKA_CONFIG", "/mnt/sasl/kafka.properties"),
    ];
    let env = values["env"].as_array_mut().expect("a list");
    env.extend(variables.map(|(name, value)| json!({"name": name, "value": value})));
    stage.deploy(&chart(), &values);
    assert_no_restarts(stage);
}

#[track_caller]
fn assert_no_restarts(stage: &Stage) {
    let pods = stage.pods();
    assert!(pods.iter().all(|pod| pod.restarts == 0), "{pods:#?}");
}

/// The kubelet swaps a Secret's files by a link, and the operator must follow that.
pub fn logins(stage: &Stage) {
    let team = stage.rig.namespace("logins");
    let (topic, data) = stage.holding_data(&team, "orders", json!({}));

    write_password(stage, "wrong");
    let leader = stage.leader().name;
    let log = format!("/api/v1/namespaces/{}/pods/{leader}/log", stage.own.name);
    patiently("the wrong password to be tried", || {
        // Only a request to Kafka needs a login.
        topic.patch_spec(json!({"config": {"max.message.bytes": fastrand::u32(1 << 20..1 << 21)}}));
        let log = stage.rig.kube.request("GET", &log, None).body.to_string();
        let was_refused = log.to_lowercase().contains("authentication");
        was_refused.then_some(()).ok_or(log)
    });
    write_password(stage, PASSWORD);
    ready(topic.patch_spec(json!({"partitions": 2})));
    let kafka = &stage.rig.kafka;
    kafka.wait_topic(&data.topic, "grow", |topic| topic.partitions == 2);
    assert_no_restarts(stage);
}

/// The webhook is ignored while it cannot be reached, so only a refusal shows that it was.
#[track_caller]
pub fn wait_refused_by_webhook(stage: &Stage, team: &Namespace, partitions: u32) {
    let topic = team.topic_manifest("too-wide", json!({"partitions": partitions}));
    let path = format!(
        "/apis/kafka.strimzi.io/v1/namespaces/{}/kafkatopics?dryRun=All",
        team.name
    );
    patiently("the webhook to refuse a topic", || {
        let answer = stage.rig.kube.request("POST", &path, Some(&topic)).body;
        let message = text(&answer["message"]);
        let is_refused = message.contains("denied the request") && message.contains("partitions");
        is_refused.then_some(()).ok_or_else(|| answer.to_string())
    });
}

pub fn webhook(stage: &Stage) {
    let (team, _) = stage.tenant("admitted", json!({"maxPartitions": 2}));
    wait_refused_by_webhook(stage, &team, 3);
    ready(&team.topic("narrow", json!({"partitions": 2})));
}

/// A built-in's bytes would come compiled, so a custom section makes them the pod's to compile.
pub fn module(stage: &Stage) {
    let built = repository().join("guest-modules/built/name-template.wasm");
    let mut bytes = std::fs::read(built).expect("a built component");
    bytes.extend(b"\0\x05\x04mine");
    let component = topickeeper_tests::pki::file("policy.wasm", bytes);
    let naming = json!({
        "name": "naming",
        "source": module_in_config_map(&stage.own, "naming", &component),
        "settings": {"template": "{name}.v2"},
    });
    let (team, _) = stage.tenant("named", json!({"modules": [naming]}));
    let (_, data) = stage.holding_data(&team, "orders", json!({}));
    assert_eq!(data.topic, "named.orders.v2");
}

pub fn killed_leader(stage: &Stage) {
    let team = stage.rig.namespace("failover");
    let (older, data) = stage.holding_data(&team, "older", json!({}));
    let leader = stage.leader();
    // SIGKILL, so that it cannot hand the Lease over.
    let kill = format!("echo 1 >{}/cgroup.kill", leader.cgroup);
    stage.machine.run(&kill);
    let pod = (stage.rig.kube).object("v1", "Pod", &stage.own.name, &leader.name);
    let at_once = format!("{}?gracePeriodSeconds=0", pod.path());
    stage.rig.kube.request("DELETE", &at_once, None).ok();

    let newer = team.topic("newer", json!({}));
    assert_ne!(stage.leader().name, leader.name);
    ready(&newer);
    eventually(older.patch_spec(json!({"partitions": 2})), "grow", |_| {
        stage.rig.kafka.topic(&data.topic).partitions == 2
    });
    data.assert_intact();
    stage.wait_rolled_out();
}

pub fn memory(stage: &Stage) {
    let team = &stage.rig.namespace("crowd");
    let spec = || json!({"config": {"retention.ms": 86_400_000}});
    std::thread::scope(|scope| {
        for first in 0..WRITERS {
            let names = (first..MANY).step_by(WRITERS).map(|n| format!("t{n}"));
            scope.spawn(move || names.for_each(|name| drop(team.topic(&name, spec()))));
        }
    });
    patiently("every topic to be in Kafka", || {
        let made = stage.rig.kafka.names(&team.prefixed("")).len();
        (made == MANY).then_some(()).ok_or(format!("{made}"))
    });
    patiently("every topic to be Ready", || {
        let is_ready = |topic: &&Value| condition(topic, "Ready")["status"] == "True";
        let ready = team.topics().iter().filter(is_ready).count();
        (ready == MANY).then_some(()).ok_or(format!("{ready}"))
    });

    assert_no_restarts(stage);
    let leader = stage.leader().name;
    for pod in stage.pods() {
        let read = |script: &str| -> u64 {
            let found = stage.machine.run(&format!("cd {}; {script}", pod.cgroup));
            found.parse().expect("a number")
        };
        let (limit, peak) = (read("cat memory.max"), read("cat memory.peak"));
        let role = if pod.name == leader {
            "leader"
        } else {
            &pod.component
        };
        println!("{role}: at most {} of {} MiB", peak >> 20, limit >> 20);
        assert_eq!(limit, bytes(&pod, "limits"));
        assert_eq!(read("sed -n 's/^max //p' memory.events"), 0, "{pod:?}");
        // A pod over its request is among the first to be evicted. Cached files do not count.
        let own = read("sed -n 's/^anon //p' memory.stat");
        assert!(own < bytes(&pod, "requests"), "{own} bytes in {pod:?}");
    }
}

fn bytes(pod: &Pod, bound: &str) -> u64 {
    let quantity = text(&pod.resources[bound]["memory"]);
    let scaled = |(unit, shift): (&str, u32)| {
        Some(quantity.strip_suffix(unit)?.parse::<u64>().ok()? << shift)
    };
    let bytes = [("Mi", 20), ("Gi", 30)].into_iter().find_map(scaled);
    bytes.unwrap_or_else(|| panic!("{bound} of {quantity:?}"))
}
