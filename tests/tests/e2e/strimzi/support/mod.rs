pub mod cruise_control;
pub mod hosted;
pub mod wire;

use std::time::Duration;

use topickeeper_tests::{
    Gate, Kafka, Namespace, Object, Operator, OperatorBuilder, Rig, Value, unique,
};

pub use crate::common::{FINALIZER, MANAGED, settle};

pub const PAUSED: &str = "strimzi.io/pause-reconciliation";
pub const THROTTLES: [&str; 2] = [
    "leader.replication.throttled.replicas",
    "follower.replication.throttled.replicas",
];

/// An operator with the variables and the Role that Strimzi would give it, and a quick resync.
pub fn deployment(rig: &Rig) -> OperatorBuilder {
    rig.operator()
        .as_strimzi(&rig.home)
        .resync(Duration::from_millis(300))
}

/// A running operator whose requests to Kafka can be counted.
pub struct Install {
    pub operator: Operator,
    pub gate: Gate,
    pub home: Namespace,
    pub kafka: Kafka,
}

impl Install {
    pub fn start() -> Install {
        Install::with(|operator| operator)
    }

    pub fn with(settings: impl FnOnce(OperatorBuilder) -> OperatorBuilder) -> Install {
        Install::on(&Rig::new(), settings)
    }

    pub fn on(rig: &Rig, settings: impl FnOnce(OperatorBuilder) -> OperatorBuilder) -> Install {
        let gate = rig.kafka.gate();
        let operator = settings(deployment(rig).through(&gate)).start();
        Install {
            operator,
            gate,
            home: rig.home.clone(),
            kafka: rig.kafka.clone(),
        }
    }

    /// A resource whose name, and so whose topic, no other test uses.
    pub fn topic(&self, spec: Value) -> Object {
        self.home.topic(&unique("topic"), spec)
    }

    /// The same, once it is `Ready` and Kafka shows it.
    #[track_caller]
    pub fn ready(&self, spec: Value) -> Object {
        let topic = self.topic(spec);
        self.kafka
            .topic(topic.wait_ready()["status"]["topicName"].as_str().unwrap());
        topic
    }

    pub fn annotated(&self, key: &str, value: &str, spec: Value) -> Object {
        let mut manifest = self.home.topic_manifest(&unique("topic"), spec);
        manifest["metadata"]["annotations"][key] = value.into();
        self.home.apply(manifest)
    }

    #[track_caller]
    pub fn resync(&self) {
        settle(&self.operator);
    }

    /// Asserts that further passes write nothing, to Kafka or to Kubernetes.
    #[track_caller]
    pub fn assert_settled(&self) {
        self.resync();
        let before = (self.gate.writes(), self.operator.writes());
        self.resync();
        assert_eq!((self.gate.writes(), self.operator.writes()), before);
    }
}

/// Each condition as `Type=Status`.
pub fn conditions(object: &Value) -> Vec<String> {
    let all = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    all.map(|found| {
        format!(
            "{}={}",
            found["type"].as_str().unwrap(),
            found["status"].as_str().unwrap()
        )
    })
    .collect()
}

/// The messages of the `InvalidConfig` warnings, in order.
pub fn warnings(object: &Value) -> Vec<&str> {
    let all = object["status"]["conditions"]
        .as_array()
        .into_iter()
        .flatten();
    let warnings =
        all.filter(|found| found["type"] == "Warning" && found["reason"] == "InvalidConfig");
    warnings
        .map(|found| found["message"].as_str().unwrap())
        .collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in: {text}");
}

/// Waits for `KafkaError` with a message that starts as Java's exception would.
#[track_caller]
pub fn wait_exception(topic: &Object, class: &str) -> String {
    let message = topic.wait_refused("KafkaError");
    assert!(
        message.starts_with(&format!("org.apache.kafka.common.errors.{class}: ")),
        "{message}"
    );
    message
}
