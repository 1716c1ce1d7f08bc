//! Guesses what a misspelt word was meant to be.

/// The topic configs of Apache Kafka 3 and 4.
pub(crate) const KAFKA_CONFIGS: &[&str] = &[
    "cleanup.policy",
    "compression.gzip.level",
    "compression.lz4.level",
    "compression.type",
    "compression.zstd.level",
    "delete.retention.ms",
    "file.delete.delay.ms",
    "flush.messages",
    "flush.ms",
    "follower.replication.throttled.replicas",
    "index.interval.bytes",
    "leader.replication.throttled.replicas",
    "local.retention.bytes",
    "local.retention.ms",
    "max.compaction.lag.ms",
    "max.message.bytes",
    "message.downconversion.enable",
    "message.format.version",
    "message.timestamp.after.max.ms",
    "message.timestamp.before.max.ms",
    "message.timestamp.difference.max.ms",
    "message.timestamp.type",
    "min.cleanable.dirty.ratio",
    "min.compaction.lag.ms",
    "min.insync.replicas",
    "preallocate",
    "remote.log.copy.disable",
    "remote.log.delete.on.disable",
    "remote.storage.enable",
    "retention.bytes",
    "retention.ms",
    "segment.bytes",
    "segment.index.bytes",
    "segment.jitter.ms",
    "segment.ms",
    "unclean.leader.election.enable",
];

/// The candidate that is at most two slips away, with case and separators set aside.
pub(crate) fn nearest<'a>(
    word: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    let plain = |word: &str| word.replace(['.', '_', '-'], "").to_lowercase();
    let word = plain(word);
    let slips = if word.len() > 5 { 2 } else { 1 };
    (candidates
        .into_iter()
        .map(|candidate| (plain(candidate), candidate)))
    .filter(|(plain, _)| plain.len().abs_diff(word.len()) <= slips)
    .map(|(plain, candidate)| (strsim::osa_distance(&word, &plain), candidate))
    .filter(|(distance, _)| *distance <= slips)
    .min()
    .map(|(_, candidate)| candidate)
}
