//! Turns a batch into requests that Kafka accepts, so that a bad item fails alone.

use std::collections::{HashSet, VecDeque};

use topickeeper_core::kafka::{ConfigChanges, NewTopic, fold};

use crate::errors::Failure;
use crate::ffi::Answers;
use crate::limits::{self, MAX_RECORDS};

/// librdkafka matches answers to names in quadratic time, and keeps error texts on its stack.
const MAX_ITEMS: usize = 500;
const MAX_CONFIG_BYTES: usize = 256 * 1024;

/// One topic's part of a request.
pub trait Item: Clone {
    fn name(&self) -> &str;
    fn check(&self) -> Result<(), Failure>;
    /// How many metadata records it writes. An estimate that is too low costs a second try.
    fn records(&self) -> usize {
        1
    }
    fn config_bytes(&self) -> usize {
        0
    }
    /// Items with the same key travel in different requests.
    fn key(&self) -> String {
        self.name().to_owned()
    }
}

impl Item for String {
    fn name(&self) -> &str {
        self
    }
    fn check(&self) -> Result<(), Failure> {
        limits::existing_name(self)
    }
}

impl Item for NewTopic {
    fn name(&self) -> &str {
        &self.name
    }
    fn check(&self) -> Result<(), Failure> {
        limits::name(&self.name)?;
        self.partitions.map_or(Ok(()), limits::partitions)?;
        self.replicas.map_or(Ok(()), limits::replicas)?;
        limits::config(self.config.iter().map(|(key, value)| (&**key, &**value)))
    }
    fn records(&self) -> usize {
        1 + self.partitions.unwrap_or(1) as usize + self.config.len()
    }
    fn config_bytes(&self) -> usize {
        self.config
            .iter()
            .map(|(key, value)| key.len() + value.len())
            .sum()
    }
    /// Kafka looks for a collision among existing topics only, and would create both.
    fn key(&self) -> String {
        fold(&self.name)
    }
}

impl Item for (String, ConfigChanges) {
    fn name(&self) -> &str {
        &self.0
    }
    fn check(&self) -> Result<(), Failure> {
        limits::existing_name(&self.0)?;
        limits::config(entries(&self.1))
    }
    fn records(&self) -> usize {
        self.1.len()
    }
    fn config_bytes(&self) -> usize {
        entries(&self.1)
            .map(|(key, value)| key.len() + value.len())
            .sum()
    }
}

fn entries(changes: &ConfigChanges) -> impl Iterator<Item = (&str, &str)> {
    changes
        .iter()
        .map(|(key, value)| (&**key, value.as_deref().unwrap_or_default()))
}

/// A topic and its new total of partitions.
impl Item for (String, u32) {
    fn name(&self) -> &str {
        &self.0
    }
    fn check(&self) -> Result<(), Failure> {
        limits::existing_name(&self.0)?;
        limits::new_total(self.1)
    }
    fn records(&self) -> usize {
        self.1 as usize
    }
}

/// Sends the items, one request after the other, and answers for each in order.
pub async fn run<I: Item, T, F: Future<Output = Answers<T>>>(
    items: &[I],
    send: impl Fn(Vec<I>) -> F,
) -> Vec<Result<T, Failure>> {
    let mut results: Vec<Result<T, Failure>> = items
        .iter()
        .map(|item| item.check().and(Err(Failure::no_answer())))
        .collect();
    let mut requests = split(items);
    while let Some(request) = requests.pop_front() {
        let mut answers = send(request.iter().map(|&index| items[index].clone()).collect()).await;
        if let Err(failure) = &answers
            && failure.is_unavailable()
        {
            // Each further request would wait just as long.
            for index in request.into_iter().chain(requests.into_iter().flatten()) {
                results[index] = Err(failure.clone());
            }
            break;
        }
        for &index in &request {
            results[index] = match &mut answers {
                Ok(answers) => answers
                    .remove(items[index].name())
                    .unwrap_or(Err(Failure::no_answer())),
                Err(failure) => Err(failure.clone()),
            };
        }
        if request.len() > 1 && request.iter().all(|&index| results[index].is_err()) {
            let mut suspects = request;
            suspects.retain(|&index| {
                results[index]
                    .as_ref()
                    .is_err_and(Failure::may_be_a_neighbours)
            });
            let second_half = suspects.split_off(suspects.len() / 2);
            for half in [second_half, suspects] {
                if !half.is_empty() {
                    requests.push_front(half);
                }
            }
        }
    }
    results
}

/// Groups the indexes of the items that can be sent. One that is over a limit by itself goes
/// alone, for Kafka to judge.
fn split<I: Item>(items: &[I]) -> VecDeque<Vec<usize>> {
    let mut requests = VecDeque::new();
    let (mut request, mut keys, mut records, mut bytes) = (Vec::new(), HashSet::new(), 0, 0);
    for (index, item) in items
        .iter()
        .enumerate()
        .filter(|(_, item)| item.check().is_ok())
    {
        let key = item.key();
        let fits = request.len() < MAX_ITEMS
            && records + item.records() <= MAX_RECORDS
            && bytes + item.config_bytes() <= MAX_CONFIG_BYTES
            && !keys.contains(&key);
        if !fits && !request.is_empty() {
            requests.push_back(std::mem::take(&mut request));
            (keys, records, bytes) = (HashSet::new(), 0, 0);
        }
        request.push(index);
        keys.insert(key);
        records += item.records();
        bytes += item.config_bytes();
    }
    requests.extend((!request.is_empty()).then_some(request));
    requests
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::future::ready;

    use super::*;
    use crate::errors::code;

    fn topic(name: impl ToString, partitions: u32) -> NewTopic {
        NewTopic {
            name: name.to_string(),
            partitions: Some(partitions),
            replicas: None,
            config: Default::default(),
        }
    }

    #[test]
    fn a_request_is_filled_to_the_record_cap_and_no_further() {
        assert_eq!(split(&[topic("a", 4999), topic("b", 4999)]), [vec![0, 1]]);
        assert_eq!(split(&[topic("a", 4999), topic("b", 5000)]), [[0], [1]]);
        assert_eq!(
            split(&[topic("a", 1), topic("b", 20_000), topic("c", 1)]),
            [[0], [1], [2]]
        );
    }

    #[test]
    fn names_that_collide_are_created_apart_but_deleted_together() {
        assert_eq!(split(&[topic("a.b", 1), topic("a_b", 1)]), [[0], [1]]);
        assert_eq!(
            split(&["a.b", "a_b", "a.b"].map(String::from)),
            [vec![0, 1], vec![2]]
        );
    }

    #[test]
    fn any_batch_is_sent_once_in_order_and_within_the_limits() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..30 {
            let (names, most) = (random.u32(1..1_000_000), 1 << random.u32(1..15));
            let items: Vec<_> = (0..random.usize(..1200))
                .map(|_| topic(random.u32(..names), random.u32(1..most)))
                .collect();
            let requests = split(&items);
            assert!(requests.iter().flatten().copied().eq(0..items.len()));
            for request in requests {
                let keys: HashSet<_> = request.iter().map(|&index| items[index].key()).collect();
                let records: usize = request.iter().map(|&index| items[index].records()).sum();
                assert!(keys.len() == request.len() && request.len() <= MAX_ITEMS);
                assert!(records <= MAX_RECORDS || request.len() == 1);
            }
        }
    }

    #[tokio::test]
    async fn the_topic_that_spoils_a_request_is_found_by_halving() {
        let mut items: Vec<_> = (0..64).map(|n| topic(n, 1)).collect();
        items[9].name = "nul\0".into();
        items[40].name = "spoiler".into();
        let sent = Cell::new(0);
        let results = run(&items, |request| {
            sent.set(sent.get() + 1);
            let outcome = match request.iter().any(|topic| topic.name == "spoiler") {
                true => Err(Failure::new(code::POLICY_VIOLATION, "too many records")),
                false => Ok(()),
            };
            ready(Ok(request
                .into_iter()
                .map(|topic| (topic.name, outcome.clone()))
                .collect()))
        })
        .await;
        let failed: Vec<_> = (0..64).filter(|&index| results[index].is_err()).collect();
        assert_eq!(failed, [9, 40]);
        assert_eq!(sent.get(), 13);
    }

    #[tokio::test]
    async fn nothing_more_is_sent_once_kafka_is_found_down() {
        let items: Vec<_> = (0..2000).map(|n| n.to_string()).collect();
        let sent = Cell::new(0);
        let results: Vec<Result<(), _>> = run(&items, |_| {
            sent.set(sent.get() + 1);
            ready(Err(Failure::new(code::LOCAL_SSL, "")))
        })
        .await;
        assert_eq!(sent.get(), 1);
        assert_eq!(results, vec![Err(Failure::new(code::LOCAL_SSL, "")); 2000]);
    }
}
