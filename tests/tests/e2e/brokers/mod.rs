//! Three real brokers, of which one lags or is frozen, and the requests that librdkafka lacks.

mod frozen;
mod lagging;
mod logins;
mod replicas;
mod uneven;

use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, MutexGuard};
use topickeeper_core::effects::Sent;
use topickeeper_core::kafka::KafkaError;
use topickeeper_kafka::{Admin, Deletion};
use topickeeper_tests::{Gate, Kafka, Kube, Rig, block_on, wait_eq};

/// One test's hold on the cluster, which it leaves healthy.
pub struct Turn(MutexGuard<'static, Kafka>);

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.heal();
    }
}

pub fn three_brokers() -> (Turn, Rig) {
    static CLUSTER: LazyLock<Mutex<Kafka>> = LazyLock::new(|| {
        let small = [
            "-Xms96m",
            "-Xmx384m",
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-XX:-UsePerfData",
        ];
        // No broker is fenced, which is the worst case, and does not depend on the machine's speed.
        let builder = Kafka::builder().property("broker.session.timeout.ms", 600_000);
        let builder = builder.brokers(3).racks(&["a", "a", "b"]);
        Mutex::new(builder.jvm_options(&small).start())
    });
    let kube = Kube::shared();
    let turn = Turn(CLUSTER.lock());
    let rig = Rig::on(&kube, &turn.0);
    (turn, rig)
}

/// A client that hears only this broker, and the gate that it needs.
fn witness(kafka: &Kafka, broker: usize) -> (Gate, Admin) {
    let gate = kafka.gate();
    gate.lead_to(broker);
    let admin = gate.admin("witness");
    (gate, admin)
}

fn id_shown(admin: &Admin, name: &str) -> Option<String> {
    let found = block_on(admin.identify(&[name.to_owned()])).remove(0);
    found.unwrap().map(|found| found.id)
}

/// Waits until every broker shows this id for the name.
#[track_caller]
fn wait_agreed(kafka: &Kafka, name: &str, id: Option<&str>) {
    for broker in 0..3 {
        let (_gate, admin) = witness(kafka, broker);
        wait_eq(
            &format!("the id of {name} on broker {broker}"),
            id.map(String::from),
            || id_shown(&admin, name),
        );
    }
}

fn delete(admin: &Admin, name: &str, id: &str, is_wanted: bool) -> Result<Sent, KafkaError> {
    let deletion = Deletion {
        name: name.to_owned(),
        id: id.to_owned(),
        is_wanted: Arc::new(move || is_wanted),
    };
    block_on(admin.delete_if_wanted(&[deletion])).remove(0)
}
