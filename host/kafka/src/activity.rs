//! The signs that clients use a topic: its offsets, and the groups that have it assigned.

use std::collections::BTreeSet;

use rdkafka::client::Client;
use topickeeper_core::kafka::{Activity, KafkaError};

use crate::Admin;
use crate::batch::Item;
use crate::errors::{Failure, code};
use crate::ffi::{self, LATEST, Question};

/// librdkafka describes each group with a request of its own, all at once.
const GROUPS_AT_ONCE: usize = 200;

impl Item for Question {
    fn name(&self) -> &str {
        &self.0
    }
    fn check(&self) -> Result<(), Failure> {
        self.0.check()
    }
    /// Keeps a request to 2,000 partitions, as librdkafka matches its answers in quadratic time.
    fn records(&self) -> usize {
        5 * self.1 as usize
    }
}

impl Admin {
    /// For topics with their partition counts: whether each has ever held a record.
    pub async fn were_written(&self, topics: &[(String, u32)]) -> Vec<Result<bool, KafkaError>> {
        let questions: Vec<_> = topics
            .iter()
            .map(|(name, n)| (name.clone(), *n, LATEST))
            .collect();
        let answers = self
            .each("list_offsets", &questions, ffi::list_offsets)
            .await;
        let was_written = |ends: Vec<Result<Option<u64>, Failure>>| {
            // One record settles it, whatever the other partitions say.
            let has_record = ends.iter().any(|end| matches!(end, Ok(Some(1..))));
            Ok(has_record || end_offset(ends)? > 0)
        };
        answers.into_iter().map(|ends| was_written(ends?)).collect()
    }

    /// Takes topics with their partition counts, and the time in milliseconds from which a record is recent.
    pub async fn activity(&self, topics: &[Question]) -> Vec<Result<Activity, KafkaError>> {
        let latest: Vec<_> = topics
            .iter()
            .map(|(name, n, _)| (name.clone(), *n, LATEST))
            .collect();
        let since: Vec<_> = topics
            .iter()
            .map(|(name, n, ms)| (name.clone(), *n, 0.max(*ms)))
            .collect();
        let (ends, recent, assigned) = tokio::join!(
            self.each("list_offsets", &latest, ffi::list_offsets),
            self.each("list_offsets", &since, ffi::list_offsets),
            self.connection.request(assignments),
        );
        let answers = topics.iter().zip(ends.into_iter().zip(recent));
        let activities = answers.map(|((name, ..), (ends, recent))| {
            let recent: Result<Vec<_>, Failure> = recent?.into_iter().collect();
            let assigned = assigned.as_ref().map_err(Failure::clone)?;
            let from_start = assigned.range((name.clone(), String::new())..);
            let groups = from_start.take_while(|(topic, _)| topic == name);
            Ok(Activity {
                end_offset: end_offset(ends?)?,
                has_recent_record: recent?.iter().any(Option::is_some),
                groups: groups.map(|(_, group)| group.clone()).collect(),
            })
        });
        activities.collect()
    }
}

fn end_offset(ends: Vec<Result<Option<u64>, Failure>>) -> Result<u64, Failure> {
    let mut known = ends
        .into_iter()
        .map(|end| end?.ok_or_else(Failure::no_answer));
    known.try_fold(0, |sum: u64, end| Ok(sum.saturating_add(end?)))
}

/// Where Kafka's ACLs hide the groups there are none to see, and records alone decide.
pub(crate) fn assignments(client: &Client) -> Result<BTreeSet<(String, String)>, Failure> {
    let groups = match ffi::list_groups(client) {
        Err(failure) if failure.code == code::CLUSTER_AUTHORIZATION => Vec::new(),
        listed => listed?,
    };
    let mut assigned = BTreeSet::new();
    for groups in groups.chunks(GROUPS_AT_ONCE) {
        assigned.append(&mut ffi::assignments(client, groups)?);
    }
    Ok(assigned)
}
