//! The floor: the cheapest list, then only the writes that any operator must make.
//!
//! It has no watch, reads nothing from Kafka, checks nothing, and writes with the cheapest verb.

use futures::future::join_all;
use futures::{StreamExt, stream};
use tokio::sync::Semaphore;
use topickeeper_tests::{Value, block_on, json, new_topic};

use crate::client::{Client, text};
use crate::stage::{FINALIZER, RETENTION, Stage, Work};

/// The floor is faster with these than with a half or a quarter of each.
const REQUESTS_AT_ONCE: usize = 32;
const BATCH: usize = 400;
/// Enough for the API server to have work while Kafka has a batch.
const BATCHES_AT_ONCE: usize = 3;

struct Floor<'a> {
    stage: &'a Stage,
    client: Client,
    requests: Semaphore,
}

/// Does the work that waits.
pub fn work_off(stage: &Stage, work: Work) {
    let floor = Floor {
        stage,
        client: Client::new(&stage.account, "floor"),
        requests: Semaphore::new(REQUESTS_AT_ONCE),
    };
    block_on(async {
        let batches = stream::iter(floor.client.list_cached().await).chunks(BATCH);
        batches
            .for_each_concurrent(BATCHES_AT_ONCE, |batch| floor.batch(work, batch))
            .await;
    });
}

impl Floor<'_> {
    async fn batch(&self, work: Work, mut topics: Vec<Value>) {
        let kafka = self.stage.rig.kafka.admin();
        let names: Vec<_> = topics.iter().map(kafka_name).collect();
        let answers = match work {
            Work::Create => {
                topics = self.set_finalizers(topics, &[FINALIZER]).await;
                let config = [(RETENTION, work.retention())];
                let new: Vec<_> = names
                    .iter()
                    .map(|name| new_topic(name, 1, &config))
                    .collect();
                kafka.create(&new).await
            }
            Work::Change => {
                let config = || [(RETENTION.into(), Some(work.retention().into()))].into();
                let changes: Vec<_> = names.into_iter().map(|name| (name, config())).collect();
                kafka.alter(&changes).await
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
        for topic in &mut topics {
            topic["status"] = json!({
                "conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": "2026-01-01T00:00:00Z"}],
                "observedGeneration": topic["metadata"]["generation"],
                "topicName": kafka_name(topic),
                // Learning the real one would take a read.
                "topicId": "AAAAAAAAAAAAAAAAAAAAAA",
            });
        }
        self.write(&topics, "/status").await;
    }

    async fn set_finalizers(&self, mut topics: Vec<Value>, finalizers: &[&str]) -> Vec<Value> {
        for topic in &mut topics {
            topic["metadata"]["finalizers"] = json!(finalizers);
        }
        self.write(&topics, "").await
    }

    async fn write(&self, topics: &[Value], subresource: &str) -> Vec<Value> {
        let writes = topics.iter().map(|topic| async move {
            let _turn = self.requests.acquire().await;
            self.client.replace(topic, subresource).await
        });
        join_all(writes).await
    }
}

fn kafka_name(topic: &Value) -> String {
    let [namespace, name] = ["/metadata/namespace", "/metadata/name"].map(|at| text(topic, at));
    format!("{namespace}.{name}")
}
