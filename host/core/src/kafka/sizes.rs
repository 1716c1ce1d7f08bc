//! What topics take up on the brokers' disks.

use std::collections::BTreeMap;

/// The copies that the brokers have told of. A broker that is down tells of none, so a copy that
/// is missing is unknown, never empty.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Sizes(BTreeMap<String, BTreeMap<u32, Copies>>);

/// Of one partition.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
struct Copies {
    count: u32,
    total: u64,
    largest: u64,
}

impl Sizes {
    /// Takes one broker's copy of a partition.
    pub fn add(&mut self, topic: &str, partition: u32, bytes: u64) {
        let partitions = self.0.entry(topic.to_owned()).or_default();
        let copies = partitions.entry(partition).or_default();
        copies.count += 1;
        copies.total = copies.total.saturating_add(bytes);
        copies.largest = copies.largest.max(bytes);
    }

    /// The largest copy of a partition, which is what a new replica has to fetch.
    pub fn of_partition(&self, topic: &str, partition: u32) -> Option<u64> {
        Some(self.0.get(topic)?.get(&partition)?.largest)
    }

    /// All copies of a topic. One that is missing counts as its partition's largest, so that a
    /// broker's restart changes no bill. `None` when a partition has no copy in sight.
    pub fn on_disk(&self, topic: &str, partitions: u32, replicas: u32) -> Option<u64> {
        let seen = self.0.get(topic)?;
        (0..partitions).try_fold(0, |sum: u64, partition| {
            let copies = seen.get(&partition)?;
            let missing = u64::from(replicas.saturating_sub(copies.count));
            let missing = copies.largest.saturating_mul(missing);
            Some(sum.saturating_add(copies.total).saturating_add(missing))
        })
    }

    /// One copy of each partition that is in sight, and whether all of them are.
    pub(crate) fn of_one_copy(&self, topic: &str, partitions: u32) -> (u64, bool) {
        let seen = self.0.get(topic).into_iter();
        let seen = seen.flat_map(|seen| seen.range(..partitions));
        let (bytes, count) = seen.fold((0, 0), |(bytes, count): (u64, u32), (_, copies)| {
            (bytes.saturating_add(copies.largest), count + 1)
        });
        (bytes, count == partitions)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_that_no_broker_tells_of_is_never_taken_as_empty() {
        let mut sizes = Sizes::default();
        for (partition, bytes) in [(0, 100), (0, 90), (1, 7)] {
            sizes.add("orders", partition, bytes);
        }
        assert_eq!(sizes.on_disk("orders", 2, 2), Some(100 + 90 + 7 + 7));
        assert_eq!(sizes.on_disk("orders", 3, 2), None);
        assert_eq!(sizes.on_disk("other", 1, 1), None);
        assert_eq!(sizes.of_partition("orders", 0), Some(100));
        assert_eq!(sizes.of_partition("orders", 2), None);
        assert_eq!(sizes.of_one_copy("orders", 2), (107, true));
        assert_eq!(sizes.of_one_copy("orders", 3), (107, false));
    }
}
