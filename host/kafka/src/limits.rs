//! Refuses what would break a whole request before Kafka could refuse the one topic.

use crate::errors::{Failure, code};

/// The controller fails a whole request that would write more metadata records.
pub const MAX_RECORDS: usize = 10_000;
const MAX_NAME_BYTES: usize = 249;
/// The protocol's strings end at 32,767 bytes. Kafka's refusal quotes the value, at up to twice
/// its length, and must fit too.
const MAX_VALUE_BYTES: usize = 16_000;
const MAX_KEYS: usize = 200;
/// librdkafka's bounds. Kafka's own are lower.
const MAX_PARTITIONS: u32 = 100_000;
const MAX_REPLICAS: u32 = 10_000;

pub fn name(name: &str) -> Result<(), Failure> {
    let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
    if !matches!(name, "" | "." | "..") && name.len() <= MAX_NAME_BYTES && name.bytes().all(legal) {
        return Ok(());
    }
    let rule = format!(
        "A topic's name is 1 to {MAX_NAME_BYTES} ASCII letters, digits, '.', '_' or '-', and is not '.' or '..'."
    );
    Err(Failure::new(code::INVALID_TOPIC, rule))
}

/// No topic has an illegal name, so a change to one is a change to an unknown topic.
pub fn existing_name(topic: &str) -> Result<(), Failure> {
    name(topic).map_err(|_| Failure::new(code::UNKNOWN_TOPIC, "No topic can have this name."))
}

pub fn partitions(count: u32) -> Result<(), Failure> {
    within(
        count,
        MAX_PARTITIONS,
        code::INVALID_PARTITIONS,
        "partitions",
    )
}

/// Asked to add more partitions than one request has records for, Kafka reports an error and yet
/// adds the first 10,000, which can never be removed.
pub fn new_total(count: u32) -> Result<(), Failure> {
    within(
        count,
        MAX_RECORDS as u32,
        code::INVALID_PARTITIONS,
        "partitions",
    )
}

pub fn replicas(count: u32) -> Result<(), Failure> {
    within(
        count,
        MAX_REPLICAS,
        code::INVALID_REPLICATION_FACTOR,
        "replicas",
    )
}

fn within(count: u32, max: u32, code: i32, what: &str) -> Result<(), Failure> {
    if (1..=max).contains(&count) {
        return Ok(());
    }
    Err(Failure::new(
        code,
        format!("{count} {what} is outside the range of 1 to {max}."),
    ))
}

pub fn config<'a>(entries: impl Iterator<Item = (&'a str, &'a str)>) -> Result<(), Failure> {
    for (index, (key, value)) in entries.enumerate() {
        let problem = if index >= MAX_KEYS {
            format!("A topic's config has at most {MAX_KEYS} keys.")
        } else if key.is_empty() || key.len() > MAX_NAME_BYTES || key.contains('\0') {
            format!("A config key is 1 to {MAX_NAME_BYTES} bytes, none of them NUL.")
        } else if value.len() > MAX_VALUE_BYTES {
            format!("The value of {key} is longer than {MAX_VALUE_BYTES} bytes.")
        } else if value.contains('\0') {
            format!("The value of {key} holds a NUL character.")
        } else {
            continue;
        };
        return Err(Failure::new(code::INVALID_CONFIG, problem));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_kafkas_rule() {
        for legal in ["a", "...", "A-z_0.9", &"n".repeat(249)] {
            assert_eq!(name(legal), Ok(()));
        }
        for illegal in ["", ".", "..", "a b", "a\0", "é", &"n".repeat(250)] {
            assert_eq!(name(illegal).unwrap_err().code, code::INVALID_TOPIC);
        }
    }

    #[test]
    fn counts_and_configs_are_bounded_on_both_sides() {
        assert_eq!(
            [0, 1, 100_000, 100_001].map(|n| partitions(n).is_ok()),
            [false, true, true, false]
        );
        assert_eq!(
            [0, 1, 10_000, 10_001].map(|n| replicas(n).is_ok()),
            [false, true, true, false]
        );
        assert_eq!(
            [10_000, 10_001].map(|n| new_total(n).is_ok()),
            [true, false]
        );
        let passes = |key: &str, value: &str, times| {
            config(std::iter::repeat_n((key, value), times)).is_ok()
        };
        assert!(passes("k", "", 200) && passes("k", &"v".repeat(16_000), 1));
        assert!(!passes("k", "", 201) && !passes("k", &"v".repeat(16_001), 1));
        assert!(!passes("", "v", 1) && !passes("k\0", "v", 1) && !passes("k", "v\0", 1));
    }
}
