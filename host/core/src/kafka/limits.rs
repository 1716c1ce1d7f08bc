//! What the operator never sends, because it would break a whole request before Kafka could refuse
//! the one topic. Each error is a sentence, in the manner of Kafka's own.

use super::is_name_character;

/// The controller fails a whole request that would write more metadata records.
pub const MAX_RECORDS: usize = 10_000;
/// Kafka knows about 40. Each key costs time in every reconcile, and tenants choose how many.
pub const MAX_KEYS: usize = 200;
pub(crate) const MAX_NAME_BYTES: usize = 249;
/// The protocol's strings end at 32,767 bytes. Kafka's refusal quotes the value, at up to twice
/// its length, and must fit too.
const MAX_VALUE_BYTES: usize = 16_000;
/// librdkafka's bounds. Kafka's own are lower.
const MAX_PARTITIONS: u32 = 100_000;
const MAX_REPLICAS: u32 = 10_000;

pub fn name(name: &str) -> Result<(), String> {
    if !matches!(name, "" | "." | "..")
        && name.len() <= MAX_NAME_BYTES
        && name.chars().all(is_name_character)
    {
        return Ok(());
    }
    Err(format!(
        "A topic's name is 1 to {MAX_NAME_BYTES} ASCII letters, digits, '.', '_' or '-', and is not '.' or '..'."
    ))
}

pub fn partitions(count: u32) -> Result<(), String> {
    within(count, MAX_PARTITIONS, "partitions")
}

/// Asked to add more partitions than one request has records for, Kafka reports an error and yet
/// adds the first 10,000, which can never be removed.
pub fn new_total(count: u32) -> Result<(), String> {
    within(count, MAX_RECORDS as u32, "partitions")
}

pub fn replicas(count: u32) -> Result<(), String> {
    within(count, MAX_REPLICAS, "replicas")
}

fn within(count: u32, max: u32, what: &str) -> Result<(), String> {
    match (1..=max).contains(&count) {
        true => Ok(()),
        false => Err(format!(
            "{count} {what} is outside the range of 1 to {max}."
        )),
    }
}

pub fn key_count(count: usize) -> Result<(), String> {
    match count <= MAX_KEYS {
        true => Ok(()),
        false => Err(format!("A topic's config has at most {MAX_KEYS} keys.")),
    }
}

pub fn entry(key: &str, value: &str) -> Result<(), String> {
    Err(
        if key.is_empty() || key.len() > MAX_NAME_BYTES || key.contains('\0') {
            format!("A config key is 1 to {MAX_NAME_BYTES} bytes, none of them NUL.")
        } else if value.len() > MAX_VALUE_BYTES {
            format!("The value of {key} is longer than {MAX_VALUE_BYTES} bytes.")
        } else if value.contains('\0') {
            format!("The value of {key} holds a NUL character.")
        } else {
            return Ok(());
        },
    )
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
            assert!(name(illegal).is_err(), "{illegal}");
        }
    }

    #[test]
    fn counts_and_configs_are_bounded_on_both_sides() {
        let only_the_middle = [false, true, true, false];
        assert_eq!(
            [0, 1, 100_000, 100_001].map(|n| partitions(n).is_ok()),
            only_the_middle
        );
        assert_eq!(
            [0, 1, 10_000, 10_001].map(|n| replicas(n).is_ok()),
            only_the_middle
        );
        assert_eq!(
            [0, 1, 10_000, 10_001].map(|n| new_total(n).is_ok()),
            only_the_middle
        );
        assert_eq!([200, 201].map(|n| key_count(n).is_ok()), [true, false]);
        let passes = |key: &str, value: &str| entry(key, value).is_ok();
        assert!(passes("k", "") && passes("k", &"v".repeat(16_000)));
        assert!(!passes("k", &"v".repeat(16_001)));
        assert!(!passes("", "v") && !passes("k\0", "v") && !passes("k", "v\0"));
    }
}
