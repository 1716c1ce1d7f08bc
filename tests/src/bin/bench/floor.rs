//! The floor: the cheapest list, then only the writes that any operator must make.
//!
//! It has no watch, reads nothing from Kafka, checks nothing, and writes with the cheapest verb.
//! Its careful twin shows what the operator's further requests cost the servers.

use std::fmt;
use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{StreamExt, stream};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use topickeeper_core::kafka::NewTopic;
use topickeeper_core::topic::{FINALIZER, NAME_ANNOTATION};
use topickeeper_tests::{Namespace, Value, block_on, json};

use crate::client::{Client, text};
use crate::stage::{RETENTION, Stage, Work};

/// Enough for the API server to have work while Kafka has a batch.
const BATCHES_AT_ONCE: usize = 3;

#[derive(Clone, Copy)]
pub struct Pace {
    requests: usize,
    batch: usize,
}

impl Default for Pace {
    fn default() -> Self {
        Self::TRIED[0]
    }
}

impl Pace {
    #[rustfmt::skip]
    const TRIED: [Self; 3] = [
        Self { requests: 8, batch: 100 },
        Self { requests: 16, batch: 200 },
        Self { requests: 32, batch: 400 },
    ];
}

impl fmt::Display for Pace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { requests, batch } = self;
        write!(f, "{requests} requests in flight and batches of {batch}")
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Manner {
    Bare,
    /// Its list is current. It also watches, looks at the policies and at each topic first, learns
    /// a new topic's id, records its name, and writes with patches. It decides nothing.
    Careful,
}

pub struct Floor<'a> {
    manner: Manner,
    stage: &'a Stage,
    client: Client,
    requests: Semaphore,
}

/// Warms the servers up, and finds the pace at which the floor is fastest.
pub fn calibrate(stage: &mut Stage, count: usize) {
    let mut cycle = |pace| {
        stage.pace = pace;
        let seconds = Work::ALL.map(|work| {
            stage.prepare(work, &stage.tenants, count);
            let started = Instant::now();
            work_off(stage, Manner::Bare, work, count);
            started.elapsed().as_secs_f64()
        });
        eprintln!("the floor with {pace}: {seconds:.2?} s");
        seconds.iter().sum::<f64>()
    };
    cycle(Pace::default());
    let tried = Pace::TRIED.map(|pace| (cycle(pace), pace));
    let best = tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
    stage.pace = best.expect("some pace was tried").1;
}

/// Does the work that waits.
pub fn work_off(stage: &Stage, manner: Manner, work: Work, count: usize) {
    let floor = Floor::new(stage, manner);
    block_on(async {
        let mut watch = JoinSet::new();
        let topics = match manner {
            Manner::Bare => floor.client.list_cached().await,
            Manner::Careful => {
                watch.spawn(floor.client.watch_blindly().await);
                floor.client.list().await
            }
        };
        let batches = stream::iter(topics).chunks(stage.pace.batch);
        batches
            .for_each_concurrent(BATCHES_AT_ONCE, |batch| floor.batch(work, batch))
            .await;
    });
    stage.wait_for_kafka(work, count);
}

/// Removes the resources and the topics that a measurement left.
pub fn clear(stage: &Stage, tenants: &[Namespace]) {
    stage.prepare(Work::Delete, tenants, 0);
    work_off(stage, Manner::Bare, Work::Delete, 0);
}

impl<'a> Floor<'a> {
    pub fn new(stage: &'a Stage, manner: Manner) -> Self {
        Self {
            manner,
            stage,
            client: Client::new(&stage.account, "floor"),
            requests: Semaphore::new(stage.pace.requests),
        }
    }

    pub async fn batch(&self, work: Work, mut topics: Vec<Value>) {
        let kafka = self.stage.rig.kafka.admin();
        let retention = |topic| text(topic, "/spec/config/retention.ms").to_owned();
        let names = Vec::from_iter(topics.iter().map(kafka_name));
        if self.manner == Manner::Careful {
            match work {
                Work::Change => drop(kafka.describe(&names).await),
                Work::Create | Work::Delete => drop(kafka.identify(&names).await),
            }
            self.client.list_policies().await;
        }
        let answers = match work {
            Work::Create => {
                topics = self.set_finalizers(topics, &[FINALIZER]).await;
                let new = topics.iter().map(|topic| NewTopic {
                    name: kafka_name(topic),
                    partitions: Some(1),
                    replicas: Some(1),
                    config: [(RETENTION.into(), retention(topic))].into(),
                });
                kafka.create(&Vec::from_iter(new)).await
            }
            Work::Change => {
                let changes = topics.iter().map(|topic| {
                    let config = [(RETENTION.into(), Some(retention(topic)))];
                    (kafka_name(topic), config.into())
                });
                kafka.alter(&Vec::from_iter(changes)).await
            }
            Work::Delete => kafka.delete(&names).await,
        };
        for answer in answers {
            answer.expect("Kafka takes the change");
        }
        if work == Work::Delete {
            self.set_finalizers(topics, &[]).await;
            return;
        }
        if (self.manner, work) == (Manner::Careful, Work::Create) {
            while kafka.identify(&names).await.contains(&Ok(None)) {
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
        }
        for topic in &mut topics {
            topic["status"] = json!({
                "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}],
                "observedGeneration": topic["metadata"]["generation"],
                "topicName": kafka_name(topic),
                // Learning the real one would take a read.
                "topicId": "AAAAAAAAAAAAAAAAAAAAAA",
            });
        }
        self.write(&topics, "/status", status_patch).await;
    }

    async fn set_finalizers(&self, mut topics: Vec<Value>, finalizers: &[&str]) -> Vec<Value> {
        for topic in &mut topics {
            topic["metadata"]["finalizers"] = json!(finalizers);
        }
        self.write(&topics, "", marks_patch).await
    }

    async fn write(
        &self,
        topics: &[Value],
        subresource: &str,
        patch: fn(&Value) -> Value,
    ) -> Vec<Value> {
        let writes = topics.iter().map(|topic| async move {
            let _turn = self.requests.acquire().await;
            match self.manner {
                Manner::Bare => self.client.replace(topic, subresource).await,
                Manner::Careful => self.client.patch(topic, subresource, &patch(topic)).await,
            }
        });
        join_all(writes).await
    }
}

fn marks_patch(topic: &Value) -> Value {
    json!({"metadata": {
        "resourceVersion": topic["metadata"]["resourceVersion"],
        "finalizers": topic["metadata"]["finalizers"],
        "annotations": {NAME_ANNOTATION: kafka_name(topic)},
    }})
}

fn status_patch(topic: &Value) -> Value {
    json!([
        {"op": "test", "path": "/metadata/uid", "value": topic["metadata"]["uid"]},
        {"op": "test", "path": "/metadata/labels", "value": topic["metadata"]["labels"]},
        {"op": "add", "path": "/status", "value": topic["status"]},
    ])
}

fn kafka_name(topic: &Value) -> String {
    let [namespace, name] = ["/metadata/namespace", "/metadata/name"].map(|at| text(topic, at));
    format!("{namespace}.{name}")
}
