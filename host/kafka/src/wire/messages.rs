//! The two admin requests, and their answers.

use std::collections::{BTreeMap, BTreeSet};

use rdkafka::types::{RDKafkaErrorCode, RDKafkaRespErr};

use super::codec::{Decoder, Encoder};
use super::{Api, Session};
use crate::errors::Failure;
use crate::ffi;

pub const DELETE_TOPICS: Api = Api {
    name: "DeleteTopics",
    key: 20,
    version: 6,
    is_flexible: true,
};

pub const LIST_REASSIGNMENTS: Api = Api {
    name: "ListPartitionReassignments",
    key: 46,
    version: 0,
    is_flexible: true,
};

const TIMEOUT_MS: i32 = ffi::TIMEOUT.as_millis() as i32;
/// Of an error's message. A status shows less than this.
const MOST_TEXT: usize = 4096;

pub type TopicId = [u8; 16];
type Deleted = BTreeMap<TopicId, Result<(), Failure>>;

/// A topic that is gone, or was replaced, gives `UNKNOWN_TOPIC_ID`.
pub fn delete_topics(session: &mut Session, ids: &BTreeSet<TopicId>) -> Result<Deleted, Failure> {
    let mut request = Encoder::default();
    request.count(ids.len());
    for id in ids {
        // Kafka takes a name or an id, and never both.
        request.null().raw(id).no_tags();
    }
    request.i32(TIMEOUT_MS).no_tags();
    session.call(DELETE_TOPICS, &request, |answer| read_deleted(answer, ids))
}

fn read_deleted(mut answer: Decoder, asked: &BTreeSet<TopicId>) -> Result<Deleted, Failure> {
    let _throttle_time = answer.i32()?;
    let mut deleted = Deleted::new();
    for _ in 0..answer.count()? {
        let _name = answer.compact_string()?;
        let id = answer.fixed()?;
        let outcome = outcome(answer.i16()?, answer.compact_string()?);
        answer.skip_tags()?;
        if asked.contains(&id) {
            deleted.insert(id, outcome);
        }
    }
    Ok(deleted)
}

/// Those of `names` that have a partition on the move.
pub fn moving_topics(session: &mut Session, names: &[String]) -> Result<BTreeSet<String>, Failure> {
    let mut request = Encoder::default();
    // To name a topic takes its partitions, so this asks about all.
    request.i32(TIMEOUT_MS).null().no_tags();
    session.call(LIST_REASSIGNMENTS, &request, |answer| {
        read_moving(answer, names)
    })
}

fn read_moving(mut answer: Decoder, asked: &[String]) -> Result<BTreeSet<String>, Failure> {
    let _throttle_time = answer.i32()?;
    outcome(answer.i16()?, answer.compact_string()?)?;
    let mut moving = BTreeSet::new();
    for _ in 0..answer.count()? {
        let name = answer.compact_string()?;
        let partitions = answer.count()?;
        for _ in 0..partitions {
            let _index = answer.i32()?;
            for _list in ["replicas", "adding", "removing"] {
                let brokers = answer.count()?;
                answer.take(brokers.saturating_mul(4))?;
            }
            answer.skip_tags()?;
        }
        answer.skip_tags()?;
        if partitions > 0 {
            moving.extend(asked.iter().find(|own| own.as_bytes() == name).cloned());
        }
    }
    Ok(moving)
}

pub(super) fn outcome(code: i16, message: &[u8]) -> Result<(), Failure> {
    let message = match (code, RDKafkaRespErr::try_from(i32::from(code))) {
        (0, _) => return Ok(()),
        (_, Ok(known)) if message.is_empty() => RDKafkaErrorCode::from(known).to_string(),
        _ => String::from_utf8_lossy(&message[..message.len().min(MOST_TEXT)]).into_owned(),
    };
    Err(Failure::new(code.into(), message))
}

#[cfg(test)]
mod tests {
    use super::super::codec::malformed;
    use super::*;

    const ID: TopicId = [7; 16];

    fn deleted() -> Vec<u8> {
        [&[0, 0, 0, 0, 2, 0][..], &ID, &[0, 100, 3], b"no", &[0]].concat()
    }

    fn moving() -> Vec<u8> {
        let partition = [0, 0, 0, 0, 2, 0, 0, 0, 9, 2, 0, 0, 0, 9, 1, 0];
        [&[0, 0, 0, 0, 0, 0, 0, 2, 2, b't', 2][..], &partition, &[0]].concat()
    }

    #[test]
    fn answers_are_read_and_one_that_is_cut_short_is_an_error() {
        let (ids, names) = ([ID].into(), ["t".to_owned(), "u".to_owned()]);
        let (deleted, moving) = (deleted(), moving());
        let refused = [(ID, Err(Failure::new(100, "no")))].into();
        assert_eq!(read_deleted(Decoder(&deleted), &ids), Ok(refused));
        assert_eq!(
            read_moving(Decoder(&moving), &names),
            Ok(["t".into()].into())
        );
        for end in 0..deleted.len() {
            assert_eq!(
                read_deleted(Decoder(&deleted[..end]), &ids),
                Err(malformed())
            );
        }
        for end in 0..moving.len() {
            assert_eq!(
                read_moving(Decoder(&moving[..end]), &names),
                Err(malformed())
            );
        }
    }

    #[test]
    fn a_claim_of_four_billion_items_is_an_error() {
        let claim = |mut answer: Vec<u8>, at: usize| {
            answer.splice(at..=at, [255, 255, 255, 255, 15]);
            answer
        };
        for at in [4, 5, 24, 27] {
            let answer = claim(deleted(), at);
            assert_eq!(
                read_deleted(Decoder(&answer), &[ID].into()),
                Err(malformed())
            );
        }
        for at in [6, 7, 8, 10, 15, 26] {
            assert_eq!(
                read_moving(Decoder(&claim(moving(), at)), &[]),
                Err(malformed())
            );
        }
    }
}
