//! The servers, and the operator behind its two proxies.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::{Mutex, RwLock};
use topickeeper_tests::{
    ApiProxy, Crds, DEADLINE, Gate, Kafka, Kube, Namespace, Operator, Rig, Value, json,
};

use crate::history::History;
use crate::tenant::SLOTS;

pub const CLIENT_ID: &str = "soaked";
/// For the operator to get over a fault. Its longest back-off is 30 s, and machines can be busy.
pub const PATIENCE: Duration = DEADLINE.saturating_mul(2);

pub struct Stage {
    /// Whoever holds it keeps the process from being killed.
    pub operator: Mutex<Operator>,
    pub proxy: ApiProxy,
    pub gate: Gate,
    pub rig: Rig,
    /// Each tenant's namespace, and its policy's spec.
    pub teams: Vec<(Namespace, Value)>,
    pub history: Arc<History>,
    pub brokers: usize,
    /// Held while a broker lags. That one would take records for a topic that has been replaced.
    pub lag: RwLock<()>,
}

impl Stage {
    pub fn with_one_broker(seed: u64, history: Arc<History>) -> Self {
        let kafka = Kafka::builder()
            .property("auto.create.topics.enable", false)
            // A killed broker cannot register again until its session is over.
            .property("broker.session.timeout.ms", 3000)
            // This leaves little room for bursts, so that the quota bites at once.
            .property("controller.quota.window.num", 1);
        let kube = Kube::builder(Crds::Ours).without_audit();
        let rig = Rig::starting(|| kube.start(), || kafka.start());
        Self::on(rig, 1, seed, history)
    }

    pub fn with_three_brokers(kube: &Kube, seed: u64, history: Arc<History>) -> Self {
        let kafka = Kafka::builder()
            .brokers(3)
            .property("auto.create.topics.enable", false)
            // No broker is fenced, which is the worst case.
            .property("broker.session.timeout.ms", 600_000);
        Self::on(Rig::on(kube, &kafka.start()), 3, seed, history)
    }

    fn on(rig: Rig, brokers: usize, seed: u64, history: Arc<History>) -> Self {
        let teams = [
            ("plain", Value::Null),
            // With no room to spare, a reservation that a fault leaves behind shuts a topic out.
            ("quota", json!({"quota": {"topics": SLOTS}})),
            ("delay", json!({"deletionDelay": "1s"})),
            ("retain", json!({"deletion": "Retain"})),
        ];
        let team = |(name, policy)| (rig.namespace(&format!("{name}{brokers}")), policy);
        let mut teams = Vec::from(teams);
        // Three brokers take much of a small machine.
        teams.retain(|(name, _)| brokers == 1 || ["quota", "delay"].contains(name));
        let teams: Vec<_> = teams.into_iter().map(team).collect();
        // Under `*`, only an admitted namespace may adopt the topics that it has let go.
        let names: Vec<_> = teams.iter().map(|(namespace, _)| &namespace.name).collect();
        rig.home.policy("admitted", json!({"namespaces": names}));
        let (proxy, gate) = (rig.kube.proxy(seed), rig.kafka.gate());
        let operator = rig.operator().api_proxy(&proxy.url()).through(&gate);
        let operator = operator.env("STRIMZI_CLIENT_ID", CLIENT_ID);
        // Frequent resyncs add races, and rare ones cannot cover up for a missed event.
        let operator = if seed.is_multiple_of(2) {
            let namespaces: Vec<_> = teams.iter().map(|(namespace, _)| namespace).collect();
            operator.watch(&namespaces).resync(Duration::from_secs(5))
        } else {
            operator.watch_all()
        };
        let operator = operator.start();
        history.include(operator.log_path());
        for (namespace, policy) in teams.iter().filter(|(_, policy)| !policy.is_null()) {
            namespace.policy("policy", policy.clone()).wait_ready();
        }
        Self {
            operator: Mutex::new(operator),
            proxy,
            gate,
            rig,
            teams,
            history,
            brokers,
            lag: RwLock::default(),
        }
    }
}

/// Tells background threads to end.
#[derive(Default)]
pub struct Stop(AtomicBool);

impl Stop {
    pub fn is_set(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn set(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
