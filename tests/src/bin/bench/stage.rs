//! The servers, the work that is left waiting on them, and the proof that it was done.

use std::time::Duration;

use futures::{StreamExt, stream};
use topickeeper_tests::{
    Account, Crds, DEADLINE, Kafka, Kube, Namespace, OperatorBuilder, Rig, Value, block_on,
    condition, json, scratch_dir, wait_within,
};

use crate::client::{Client, text};
use crate::machine;

pub const RETENTION: &str = "retention.ms";
pub const FINALIZER: &str = "strimzi.io/topic-operator";
/// Every tenant's namespace starts with this, and so does every topic.
pub const TENANTS: &str = "team-";
/// For work that has stopped getting anywhere.
pub const PATIENCE: Duration = DEADLINE.saturating_mul(5);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Work {
    Create,
    Change,
    Delete,
}

impl Work {
    pub const ALL: [Self; 3] = [Self::Create, Self::Change, Self::Delete];

    pub fn retention(self) -> &'static str {
        match self {
            Self::Create => "86400000",
            Self::Change | Self::Delete => "172800000",
        }
    }
}

pub struct Stage {
    pub rig: Rig,
    pub tenants: Vec<Namespace>,
    pub admin: Client,
    /// The floor and the operator both run under it, so authorising them costs the same.
    pub account: Account,
}

pub fn topic_spec() -> Value {
    json!({"partitions": 1, "replicas": 1, "config": {RETENTION: Work::Create.retention()}})
}

/// It admits the tenants, and has every topic reviewed by a module.
fn policy_spec() -> Value {
    json!({"namespaces": [format!("{TENANTS}*")], "maxPartitions": 24, "allowedConfigs": [RETENTION]})
}

pub fn is_ready(topic: &Value) -> bool {
    condition(topic, "Ready")["status"] == "True"
        && topic["status"]["observedGeneration"] == topic["metadata"]["generation"]
}

impl Stage {
    pub fn new(namespaces: usize) -> Self {
        eprintln!("starting the servers");
        let rig = Rig::starting(
            || Kube::builder(Crds::Ours).without_audit().start(),
            || {
                Kafka::builder()
                    .jvm_options(&["-Xms2g", "-Xmx2g", "-XX:+UseSerialGC", "-XX:-UsePerfData"])
                    .property("auto.create.topics.enable", false)
                    // Deleted topics would otherwise be cleared away during a later measurement.
                    .property("log.segment.delete.delay.ms", 0)
                    .start()
            },
        );
        rig.home.policy("tenants", policy_spec());
        let account = rig.operator().watch_all().start().account.clone();
        Self {
            tenants: (0..namespaces)
                .map(|number| rig.namespace(&format!("{TENANTS}{number:04}")))
                .collect(),
            admin: Client::new(&rig.kube, "tenant"),
            account,
            rig,
        }
    }

    /// With default settings, and like a new pod with an empty cache.
    pub fn operator(&self) -> OperatorBuilder {
        let builder = self.rig.operator().watch_all().account(&self.account);
        builder.env("XDG_CACHE_HOME", scratch_dir("modules"))
    }

    /// Leaves work waiting for `count` topics, spread over `tenants`, and lets the servers rest.
    pub fn prepare(&self, work: Work, tenants: &[Namespace], count: usize) {
        const AT_ONCE: usize = 12;
        let admin = &self.admin;
        block_on(async {
            match work {
                Work::Create => {
                    let create = async |number: usize| {
                        let tenant = &tenants[number % tenants.len()];
                        let topic = tenant.topic_manifest(&format!("topic-{number}"), topic_spec());
                        admin.create(&topic).await;
                    };
                    let numbers = stream::iter(0..count);
                    numbers.for_each_concurrent(AT_ONCE, &create).await;
                }
                Work::Change => {
                    let change = async |mut topic: Value| {
                        topic["spec"]["config"][RETENTION] = work.retention().into();
                        admin.replace(&topic, "").await;
                    };
                    let topics = stream::iter(admin.list().await);
                    topics.for_each_concurrent(AT_ONCE, &change).await;
                }
                Work::Delete => {
                    stream::iter(tenants)
                        .for_each_concurrent(AT_ONCE, |tenant| admin.delete_all(&tenant.name))
                        .await;
                }
            }
        });
        self.wait_for_cache(work, count);
        // Otherwise a run may or may not pay for collecting the garbage of those before it.
        self.rig
            .kube
            .request("GET", "/debug/pprof/heap?gc=1", None)
            .ok();
        machine::wait_until_quiet();
    }

    /// The floor lists from the API server's cache, and would miss work that is not there yet.
    fn wait_for_cache(&self, work: Work, count: usize) {
        let waits = |topic: &&Value| match work {
            Work::Create => topic["metadata"]["finalizers"].is_null(),
            Work::Change => topic["spec"]["config"][RETENTION] == work.retention(),
            Work::Delete => topic["metadata"]["deletionTimestamp"].is_string(),
        };
        wait_within(PATIENCE, "the API server's cache to show the work", || {
            let topics = block_on(self.admin.list_cached());
            let (waiting, listed) = (topics.iter().filter(waits).count(), topics.len());
            let is_whole = waiting == listed && (work != Work::Create || listed == count);
            is_whole
                .then_some(())
                .ok_or(format!("{waiting} of {listed} wait"))
        });
    }

    /// Kafka answers a write before its broker has carried it out, so the clock runs until this.
    pub fn wait_for_kafka(&self, work: Work, count: usize) {
        let expected = if work == Work::Delete { 0 } else { count };
        if work != Work::Change {
            wait_within(PATIENCE, "Kafka to show the topics", || {
                let listed = self.rig.kafka.names(TENANTS).len();
                (listed == expected).then_some(()).ok_or(listed.to_string())
            });
        }
    }

    /// Fails unless every resource and every topic is as the work should have left it.
    pub fn verify(&self, work: Work, count: usize) {
        let topics = block_on(self.admin.list());
        assert_eq!(topics.len(), if work == Work::Delete { 0 } else { count });
        for topic in &topics {
            let is_held = topic["metadata"]["finalizers"][0] == FINALIZER;
            assert!(is_ready(topic) && is_held, "not done: {topic}");
        }
        let names: Vec<_> = topics
            .iter()
            .map(|t| text(t, "/status/topicName").into())
            .collect();
        wait_within(PATIENCE, "Kafka to show the configs", || {
            let described = block_on(self.rig.kafka.admin().describe(&names));
            let wrong = described.iter().find(|live| {
                !matches!(live, Ok(Some(live)) if live.value(RETENTION) == Some(work.retention()))
            });
            wrong.map_or(Ok(()), |live| Err(format!("{live:?}")))
        });
    }
}
