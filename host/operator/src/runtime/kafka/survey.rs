//! Counting what tenants have in Kafka, with one listing for all who ask.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::time::Instant;
use topickeeper_core::kafka::{KafkaError, ListedTopic};
use topickeeper_core::quota::{Survey, Usage};
use topickeeper_kafka::Admin;

/// A prefix, and whether its topics' `retention.bytes` are needed.
pub(super) type Question = (String, bool);
pub(super) type Answer = Result<Arc<Survey>, KafkaError>;

/// A survey serves a backlog for this many times as long as it took, and at most for `OLDEST`.
const REUSE: u32 = 20;
const OLDEST: Duration = Duration::from_secs(15);

/// Surveys that a backlog may share, each with the end of its use. A survey costs as much as Kafka
/// has topics, so one for each batch would make a backlog quadratic. The ledger counts our own
/// changes, so an older survey misses only what others have done in Kafka.
#[derive(Default)]
pub(super) struct Recent(Mutex<BTreeMap<Question, (Arc<Survey>, Instant)>>);

impl Recent {
    pub(super) fn get(&self, question: &Question) -> Option<Arc<Survey>> {
        let (survey, until) = self.0.lock().get(question)?.clone();
        (Instant::now() < until).then_some(survey)
    }

    pub(super) async fn keep(
        &self,
        questions: &[Question],
        answers: impl Future<Output = Vec<Answer>>,
    ) -> Vec<Answer> {
        let started = Instant::now();
        let answers = answers.await;
        let until = started + OLDEST.min(REUSE * started.elapsed());
        let mut recent = self.0.lock();
        recent.retain(|_, (_, until)| started < *until);
        for (question, answer) in questions.iter().zip(&answers) {
            if let Ok(survey) = answer {
                recent.insert(question.clone(), (Arc::clone(survey), until));
            }
        }
        answers
    }
}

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
    let from_start = &listed[listed.partition_point(|topic| topic.name < *prefix)..];
    let under = (from_start.iter()).take_while(|topic| topic.name.starts_with(prefix));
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

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_survey_is_kept_in_proportion_to_its_cost_and_never_for_long() {
        let ms = Duration::from_millis;
        let (asked, other) = (("a.".to_owned(), false), ("a.".to_owned(), true));
        for (took, lasts) in [(10, 200), (2000, 15_000)] {
            let recent = Recent::default();
            let answers = async {
                sleep(ms(took)).await;
                let (taken, topics) = (Timestamp::UNIX_EPOCH, BTreeMap::new());
                vec![Ok(Arc::new(Survey { taken, topics }))]
            };
            recent.keep(std::slice::from_ref(&asked), answers).await;
            sleep(ms(lasts - took - 1)).await;
            assert!(recent.get(&asked).is_some() && recent.get(&other).is_none());
            sleep(ms(1)).await;
            assert!(recent.get(&asked).is_none());
        }
    }
}
