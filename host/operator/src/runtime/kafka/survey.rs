//! Counting what tenants have in Kafka, with one listing for all who ask.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use topickeeper_core::kafka::{KafkaError, ListedTopic};
use topickeeper_core::quota::{Survey, Usage};
use topickeeper_kafka::Admin;

/// A prefix, and whether its topics' `retention.bytes` are needed.
pub(super) type Question = (String, bool);
pub(super) type Answer = Result<Arc<Survey>, KafkaError>;

pub(super) async fn take(admin: &Admin, questions: &[Question]) -> Vec<Answer> {
    let taken = Timestamp::now();
    let listed = match admin.list().await {
        Ok(listed) => listed,
        Err(error) => return vec![Err(error); questions.len()],
    };
    let mut surveys = BTreeMap::new();
    for question in questions {
        if !surveys.contains_key(question) {
            let topics = count(admin, &listed, question).await;
            surveys.insert(
                question,
                topics.map(|topics| Arc::new(Survey { taken, topics })),
            );
        }
    }
    questions
        .iter()
        .map(|question| surveys[question].clone())
        .collect()
}

async fn count(
    admin: &Admin,
    listed: &[ListedTopic],
    (prefix, with_bytes): &Question,
) -> Result<BTreeMap<String, Usage>, KafkaError> {
    let under = listed.iter().filter(|topic| topic.name.starts_with(prefix));
    let shape = |t: &ListedTopic| {
        (
            t.name.clone(),
            Usage::of_topic(t.partitions, t.replicas, None),
        )
    };
    let mut topics = BTreeMap::from_iter(under.map(shape));
    let names = Vec::from_iter(topics.keys().filter(|_| *with_bytes).cloned());
    for names in names.chunks(500) {
        for (name, described) in names.iter().zip(admin.describe(names).await) {
            match described? {
                Some(live) => topics.insert(name.clone(), Usage::of_live(&live)),
                None => topics.remove(name),
            };
        }
    }
    Ok(topics)
}
