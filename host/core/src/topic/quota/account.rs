//! One tenant's use of Kafka, and the wait list of its resources that want room.
//!
//! Resources are reviewed concurrently, yet must be let in by rank. So each holds a place on the
//! list from the moment it changes, and nobody behind it is answered until it has asked or left.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::{Demand, Usage, UsageListing};
use crate::object::{Finding, Key};
use crate::topic::Rank;

/// How long after one of our changes a listing may still fail to show it.
const LAG: SignedDuration = SignedDuration::from_secs(15);

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Decision {
    /// The room is reserved. The findings are warnings.
    Granted(Vec<Finding>),
    Refused(Vec<Finding>),
    /// An older resource has yet to ask, or to use its room. This one is enqueued in its turn.
    Wait,
}

#[derive(Debug, Default)]
pub(crate) struct Account {
    listing: Option<UsageListing>,
    /// Our own changes that Kafka may not show yet. `None` is a deletion.
    recent: BTreeMap<String, (Option<Usage>, Timestamp)>,
    /// Room that is reserved, by topic name.
    reserved: BTreeMap<String, Vec<(Key, Usage)>>,
    grants: BTreeMap<Key, String>,
    /// What each name counts as: the most that any of the three sources says.
    counted: BTreeMap<String, Usage>,
    usage: Usage,
    wait_list: BTreeMap<Rank, Place>,
    /// Demands that did not fit, with what they were told. They rejoin the wait list when the use moves.
    refused: BTreeMap<Rank, (Demand, Decision)>,
    enqueued: Vec<Key>,
}

#[derive(Debug)]
enum Place {
    Unreviewed,
    /// With the answer that it last got, since only another one is news.
    Asking(Demand, Decision),
}

impl Account {
    pub(crate) fn usage(&self) -> Usage {
        self.usage
    }

    pub(crate) fn listed_usage(&self) -> Option<Usage> {
        self.listing.as_ref().map(|_| self.usage)
    }

    pub(crate) fn counted(&self) -> &BTreeMap<String, Usage> {
        &self.counted
    }

    pub(crate) fn take_enqueued(&mut self) -> Vec<Key> {
        std::mem::take(&mut self.enqueued)
    }

    pub(crate) fn has_refused(&self) -> bool {
        !self.refused.is_empty()
    }

    /// Those that were last told of no room, whether or not they are being judged again.
    pub(crate) fn refused(&self) -> impl Iterator<Item = Key> {
        let again = self
            .wait_list
            .iter()
            .filter(|(_, place)| matches!(place, Place::Asking(_, Decision::Refused(_))));
        self.refused
            .keys()
            .chain(again.map(|(rank, _)| rank))
            .map(|(_, key)| key.clone())
    }

    pub(crate) fn has_grant(&self, key: &Key) -> bool {
        self.grants.contains_key(key)
    }

    /// Takes a listing, less the names that `counts` rejects, unless it has one as new.
    pub(crate) fn observe(&mut self, listing: &UsageListing, counts: impl Fn(&str) -> bool) {
        if self
            .listing
            .as_ref()
            .is_some_and(|s| listing.taken <= s.taken)
        {
            return;
        }
        let topics = listing.topics.iter().filter(|(name, _)| counts(name));
        let own = self.listing.insert(UsageListing {
            taken: listing.taken,
            topics: topics.map(|(name, usage)| (name.clone(), *usage)).collect(),
        });
        self.recent
            .retain(|_, (_, at)| listing.taken.duration_since(*at) < LAG);
        let names = self.counted.keys().chain(own.topics.keys());
        for name in names.cloned().collect::<Vec<_>>() {
            self.recount(&name);
        }
    }

    /// Notes a change that was, or may have been, made in Kafka.
    pub(crate) fn record(&mut self, name: &str, usage: Option<Usage>, now: Timestamp) {
        self.recent.insert(name.to_owned(), (usage, now));
        self.recount(name);
    }

    pub(crate) fn hold_place(&mut self, rank: Rank) {
        self.refused.remove(&rank);
        self.wait_list.insert(rank, Place::Unreviewed);
    }

    /// Gives up a place in the wait list or among the refused. A grant stays.
    pub(crate) fn leave(&mut self, rank: &Rank) {
        self.refused.remove(rank);
        self.wait_list.remove(rank);
    }

    pub(crate) fn release(&mut self, key: &Key) {
        let Some(name) = self.grants.remove(key) else {
            return;
        };
        if let Some(holders) = self.reserved.get_mut(&name) {
            holders.retain(|(holder, _)| holder != key);
            if holders.is_empty() {
                self.reserved.remove(&name);
            }
        }
        self.recount(&name);
    }

    pub(crate) fn ask(&mut self, rank: &Rank, demand: Demand) -> Decision {
        // A grant came when it was this one's turn. It is judged again, as both sides may have moved.
        let had_its_turn = self.has_grant(&rank.1);
        self.release(&rank.1);
        self.leave(rank);
        if !had_its_turn {
            self.serve(Some(rank));
            if self.wait_list.range(..rank).next().is_some() {
                self.wait_list
                    .insert(rank.clone(), Place::Asking(demand, Decision::Wait));
                return Decision::Wait;
            }
        }
        self.judge(rank.clone(), demand, Decision::Wait)
    }

    /// Answers the wait list in order, up to `end` or to the first that has not asked yet.
    pub(crate) fn serve(&mut self, end: Option<&Rank>) {
        while let Some(first) = self.wait_list.first_entry() {
            if matches!(first.get(), Place::Unreviewed) || end.is_some_and(|end| first.key() > end)
            {
                return;
            }
            let (rank, place) = first.remove_entry();
            let key = rank.1.clone();
            let Place::Asking(demand, told) = place else {
                return;
            };
            match self.judge(rank, demand, told.clone()) {
                Decision::Wait => return,
                answer => self.enqueued.extend((answer != told).then_some(key)),
            }
        }
    }

    fn judge(&mut self, rank: Rank, demand: Demand, told: Decision) -> Decision {
        let counted = self.counted.get(&demand.name).copied().unwrap_or_default();
        let objections = demand.objections(self.usage.replacing(counted, demand.after));
        if objections.iter().any(Finding::refuses) {
            // Reserved room comes back when a creation fails, so a refusal now might not last.
            if !self.grants.is_empty() {
                self.wait_list.insert(rank, Place::Asking(demand, told));
                return Decision::Wait;
            }
            let refusal = Decision::Refused(objections);
            self.refused.insert(rank, (demand, refusal.clone()));
            return refusal;
        }
        self.release(&rank.1);
        self.grants.insert(rank.1.clone(), demand.name.clone());
        let holders = self.reserved.entry(demand.name.clone()).or_default();
        holders.push((rank.1, demand.after));
        self.recount(&demand.name);
        Decision::Granted(objections)
    }

    fn recount(&mut self, name: &str) {
        let listed = self
            .listing
            .as_ref()
            .and_then(|s| s.topics.get(name).copied());
        let in_kafka = match self.recent.get(name) {
            Some((recent, _)) => *recent,
            None => listed,
        };
        let reserved = self.reserved.get(name).into_iter().flatten();
        let views = reserved.map(|(_, usage)| *usage).chain(in_kafka);
        let new = views.reduce(Usage::max);
        let old = match new {
            Some(new) => self.counted.insert(name.to_owned(), new),
            None => self.counted.remove(name),
        };
        let (old, new) = (old.unwrap_or_default(), new.unwrap_or_default());
        self.usage = self.usage.replacing(old, new);
        if new != old {
            for (rank, (demand, told)) in std::mem::take(&mut self.refused) {
                self.wait_list.insert(rank, Place::Asking(demand, told));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tenancy::{Dimension, Limit, Mode};

    fn rank(age: i64) -> Rank {
        let created = Timestamp::from_second(age).unwrap();
        (created, Key::new("ns", &age.to_string()))
    }

    /// Asks for a new topic under a quota of 10 partitions.
    fn ask(account: &mut Account, age: i64, partitions: u32) -> &'static str {
        let demand = Demand {
            name: age.to_string(),
            before: Usage::default(),
            after: Usage::of_topic(partitions, 1, None),
            limits: vec![Limit {
                dimension: Dimension::Partitions,
                most: 10,
                policy: Key::default(),
                mode: Mode::Enforce,
            }],
        };
        let answer = account.ask(&rank(age), demand);
        account.serve(None);
        match answer {
            Decision::Granted(_) => "granted",
            Decision::Refused(_) => "refused",
            Decision::Wait => "wait",
        }
    }

    fn create(account: &mut Account, age: i64, partitions: u32) {
        let usage = Usage::of_topic(partitions, 1, None);
        account.record(&age.to_string(), Some(usage), Timestamp::UNIX_EPOCH);
        account.release(&rank(age).1);
        account.serve(None);
    }

    #[test]
    fn the_oldest_go_first_whoever_asks_first_and_misfits_are_skipped() {
        let mut account = Account::default();
        (1..=3).for_each(|age| account.hold_place(rank(age)));
        assert_eq!(ask(&mut account, 3, 4), "wait");
        assert_eq!(ask(&mut account, 2, 6), "wait");
        assert_eq!(ask(&mut account, 1, 6), "granted");
        assert_eq!(
            account.take_enqueued(),
            [],
            "the first creation may still fail"
        );
        create(&mut account, 1, 6);
        assert_eq!(account.take_enqueued(), [rank(2).1, rank(3).1]);
        assert_eq!(ask(&mut account, 3, 4), "granted");
        create(&mut account, 3, 4);
        assert_eq!(ask(&mut account, 2, 6), "refused");
        assert_eq!(account.usage().partitions, 10);
    }

    #[test]
    fn freed_room_enqueues_only_those_that_now_fit() {
        let mut account = Account::default();
        create(&mut account, 1, 10);
        assert_eq!(ask(&mut account, 3, 6), "refused");
        assert_eq!(ask(&mut account, 2, 6), "refused");
        account.record("1", None, Timestamp::UNIX_EPOCH);
        account.serve(None);
        assert_eq!(account.take_enqueued(), [rank(2).1]);
    }

    #[test]
    fn our_own_changes_count_until_a_listing_must_show_them() {
        let at = |second| Timestamp::from_second(second).unwrap();
        let empty_at = |second| UsageListing {
            taken: at(second),
            ..UsageListing::default()
        };
        let mut account = Account::default();
        account.record("new", Some(Usage::of_topic(3, 1, None)), at(100));
        account.observe(&empty_at(101), |_| true);
        assert_eq!(account.usage().partitions, 3);
        account.observe(&empty_at(200), |_| true);
        assert_eq!(account.usage(), Usage::default());
    }
}
