//! Replication throttles, and how ours are told from those of others.
//!
//! Kafka has no place to say who set a throttle, and a resource can be deleted in the midst of a
//! move. So ours are spelled in a way that Kafka reads as usual and that no other tool writes: an
//! entry of a list has a leading zero, and a rate ends in four fixed digits.

use std::collections::{BTreeMap, BTreeSet};

use super::reassignment::BrokerId;
use super::{ConfigChanges, LiveTopic};

/// The topic configs that list `partition:broker` for the senders, and for the receivers.
pub const LISTS: [&str; 2] = [
    "leader.replication.throttled.replicas",
    "follower.replication.throttled.replicas",
];
/// The broker configs that give those their bytes a second.
pub const RATES: [&str; 2] = [
    "leader.replication.throttled.rate",
    "follower.replication.throttled.rate",
];

/// It is odd, so no multiple of a thousand or of 1024 ends in it.
const SIGNATURE: u64 = 7531;
const SIGNED: u64 = 10_000;

/// The entries of each of [`LISTS`].
pub type Lists = [BTreeSet<String>; 2];

/// Each of [`RATES`], where a broker has one.
pub type Rates = [Option<Rate>; 2];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    pub bytes: u64,
    /// It is set on this broker, and is not a default of the cluster.
    pub overridden: bool,
}

/// A change to a list, which the controller makes to whatever the list is by then.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ListEdit {
    Append(String),
    Subtract(String),
    Delete,
}

/// By config key.
pub type ListEdits = BTreeMap<&'static str, ListEdit>;

pub(crate) fn entry(partition: u32, broker: BrokerId) -> String {
    format!("0{partition}:{broker}")
}

pub(crate) fn is_ours(entry: &str) -> bool {
    matches!(entry.as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    let entries = list.split(',').map(str::trim);
    entries.filter(|entry| !entry.is_empty())
}

pub(crate) fn entries_of_others(list: Option<&str>) -> BTreeSet<&str> {
    let entries = entries(list.unwrap_or_default());
    entries.filter(|entry| !is_ours(entry)).collect()
}

/// Reads the lists with `value`, which gives a topic's config.
pub fn lists<'a>(value: impl Fn(&str) -> Option<&'a str>) -> Lists {
    let list = |key| entries(value(key).unwrap_or_default());
    LISTS.map(|key| list(key).map(String::from).collect())
}

pub fn has_ours(live: &LiveTopic) -> bool {
    let lists = LISTS.iter().filter_map(|key| live.value(key));
    lists.flat_map(entries).any(is_ours)
}

/// What adds the `wanted` entries to a topic's lists, and what takes our other ones out.
pub(crate) fn edits(present: &Lists, wanted: &Lists) -> (ListEdits, ListEdits) {
    let (mut additions, mut removals) = (ListEdits::new(), ListEdits::new());
    let join = |entries: Vec<&String>| {
        let entries: Vec<_> = entries.into_iter().map(String::as_str).collect();
        entries.join(",")
    };
    for ((key, present), wanted) in LISTS.into_iter().zip(present).zip(wanted) {
        let missing: Vec<_> = wanted.difference(present).collect();
        // A `*` stands alone, and throttles all.
        if !missing.is_empty() && !present.contains("*") {
            additions.insert(key, ListEdit::Append(join(missing)));
        }
        let spare: Vec<_> = present.difference(wanted).filter(|e| is_ours(e)).collect();
        if spare.is_empty() {
            continue;
        }
        let edit = match spare.len() == present.len() && wanted.is_empty() {
            true => ListEdit::Delete,
            false => ListEdit::Subtract(join(spare)),
        };
        removals.insert(key, edit);
    }
    (additions, removals)
}

impl Rate {
    pub(crate) fn is_ours(&self) -> bool {
        self.overridden && self.bytes % SIGNED == SIGNATURE
    }
}

/// What gives a broker our rate, but never a higher one than the cluster's. Another's is used as it is.
pub(crate) fn set_rates(present: &Rates, most: u64) -> ConfigChanges {
    let change = |(key, present): (&str, &Option<Rate>)| {
        let most = match present {
            Some(rate) if rate.overridden => return None,
            Some(default) => most.min(default.bytes),
            None => most,
        };
        let bytes = most.saturating_sub(SIGNATURE) / SIGNED * SIGNED + SIGNATURE;
        Some((key.to_owned(), Some(bytes.to_string())))
    };
    RATES.into_iter().zip(present).filter_map(change).collect()
}

pub(crate) fn remove_rates(present: &Rates) -> ConfigChanges {
    let rates = RATES.into_iter().zip(present);
    let ours = rates.filter(|(_, rate)| rate.is_some_and(|rate| rate.is_ours()));
    ours.map(|(key, _)| (key.to_owned(), None)).collect()
}
