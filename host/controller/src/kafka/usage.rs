//! Counting what tenants have in Kafka, with one listing for all who ask.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use topickeeper_core::kafka::{KafkaError, ListedTopic, NamePrefixes, Sizes};
use topickeeper_core::topic::{Usage, UsageListing};
use topickeeper_kafka::Admin;

/// Some topics, and whether their `retention.bytes` are needed.
pub(super) type Question = (NamePrefixes, bool);
pub(super) type Answer = Result<Arc<UsageListing>, KafkaError>;
type SizesAnswer = Result<Option<Arc<Sizes>>, KafkaError>;

const REUSE: Duration = Duration::from_secs(5);

/// Listings that a backlog may share. One costs as much as Kafka has topics, so one for each batch
/// would make a backlog quadratic. Our own changes count at once, so an older listing misses only
/// what others have done in Kafka.
#[derive(Default)]
pub(super) struct Recent(Mutex<BTreeMap<Question, (Arc<UsageListing>, Instant)>>);

impl Recent {
    pub(super) fn get(&self, question: &Question) -> Option<Arc<UsageListing>> {
        let mut recent = self.0.lock();
        recent.retain(|_, (_, at)| at.elapsed() < REUSE);
        recent.get(question).map(|(listing, _)| Arc::clone(listing))
    }

    pub(super) fn keep(&self, question: Question, listing: &Arc<UsageListing>) {
        self.0
            .lock()
            .insert(question, (Arc::clone(listing), Instant::now()));
    }
}

pub(super) async fn list(admin: &Admin, questions: &[Question]) -> Vec<Answer> {
    let taken = Timestamp::now();
    let listed = match admin.list().await {
        Ok(listed) => listed,
        Err(error) => return vec![Err(error); questions.len()],
    };
    let (mut listings, sizes) = (BTreeMap::new(), OnceCell::new());
    for question in questions {
        if !listings.contains_key(question) {
            let topics = count(admin, &listed, &sizes, question).await;
            listings.insert(
                question,
                topics.map(|topics| Arc::new(UsageListing { taken, topics })),
            );
        }
    }
    questions
        .iter()
        .map(|question| listings[question].clone())
        .collect()
}

async fn count(
    admin: &Admin,
    listed: &[ListedTopic],
    known_sizes: &OnceCell<SizesAnswer>,
    (prefixes, with_bytes): &Question,
) -> Result<BTreeMap<String, Usage>, KafkaError> {
    let under = prefixes.iter().flat_map(|prefix| {
        let from_start = &listed[listed.partition_point(|topic| topic.name.as_str() < prefix)..];
        from_start
            .iter()
            .take_while(move |topic| topic.name.starts_with(prefix))
    });
    let shape = |t: &ListedTopic| {
        (
            t.name.clone(),
            Usage::of_topic(t.partitions, t.replicas, None),
        )
    };
    let mut topics: BTreeMap<_, _> = under.map(shape).collect();
    let names: Vec<_> = topics.keys().filter(|_| *with_bytes).cloned().collect();
    for names in names.chunks(Admin::MOST_DESCRIBED) {
        for (name, described) in names.iter().zip(admin.describe(names).await) {
            match described? {
                Some(live) if live.is_compacted() => {
                    let sizes = known_sizes.get_or_init(|| sizes(admin)).await.clone()?;
                    topics.insert(name.clone(), Usage::counted(name, &live, sizes.as_deref()))
                }
                Some(live) => topics.insert(name.clone(), Usage::of_live(&live)),
                None => topics.remove(name),
            };
        }
    }
    Ok(topics)
}

pub(super) async fn sizes_for_all(admin: &Admin, askers: &[()]) -> Vec<SizesAnswer> {
    vec![sizes(admin).await; askers.len()]
}

pub(super) async fn sizes(admin: &Admin) -> SizesAnswer {
    static SAID: Once = Once::new();
    let sizes = admin.sizes().await?.inspect_err(|cause| {
        SAID.call_once(|| {
            tracing::warn!(
                cause,
                "sizes on disk cannot be seen, so none are reported, and a quota counts a compacted \
                 topic by its retention.bytes"
            );
        });
    });
    Ok(sizes.ok().map(Arc::new))
}
