//! Changing replica counts without Cruise Control.
//!
//! A reconcile leaves a [`Wish`] here once policy, quota and confirmation have let it through.
//! The operator then works in rounds: it takes an [`Agenda`], surveys Kafka, carries out the
//! [`Round`] that follows from the two, and reports back. Nothing here needs to be stored, since
//! the resources say what is wanted, and Kafka shows which moves and throttles are ours.

mod placement;
mod round;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};

use jiff::{SignedDuration, Timestamp};

use self::round::Outcome;
pub use self::round::{MoveLimits, Round};
use crate::kafka::reassignment::{BrokerId, Targets};
use crate::kafka::{KafkaError, KafkaErrorKind};
use crate::object::Key;

/// How many topics with nothing under way a round looks at. Every broker is asked about each.
const MOST_WAITING: usize = 40;
/// What Kafka has refused would otherwise take the same places in every round.
const REST: SignedDuration = SignedDuration::from_secs(30);
/// Brokers differ for a moment after each change, which is not worth a status.
const MOST_DOUBTS: usize = 5;

/// What a resource wants for its topic. One that neither adds nor removes only sees our moves to
/// their end, and their throttles removed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Wish {
    pub id: String,
    pub tenant: String,
    pub replicas: u32,
    pub adds: bool,
    pub removes: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Progress {
    /// The partitions that have their replicas, those that are getting them, and all.
    pub done: usize,
    pub moving: usize,
    pub total: usize,
    pub hold: Option<Hold>,
}

/// Why a change does not go on.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Hold {
    #[error("it waits for other topics' moves")]
    Turn,
    #[error("it waits for another reassignment of this topic to end")]
    OtherMove,
    #[error("it waits for every broker to show the same replicas")]
    Disagreement,
    #[error("it waits for more brokers to run")]
    Brokers,
    #[error("it waits for broker {0}, which is to get a replica and is not running")]
    BrokerDown(BrokerId),
    #[error("it waits for partition {0} to have a leader")]
    NoLeader(u32),
    #[error("it waits for enough replicas of partition {0} to be in sync")]
    OutOfSync(u32),
    #[error("it waits for min.insync.replicas to be lowered from {0}")]
    MinInSync(u32),
    #[error("{0}")]
    Unseen(KafkaError),
}

#[derive(Debug, Default)]
struct Entry {
    wish: Wish,
    resource: Option<Key>,
    /// When it came, and when a round last looked at it.
    came: u64,
    looked: u64,
    /// The moves that we have sent, and not yet seen to be over.
    started: Targets,
    /// It may have moves or throttles of ours, so every round looks at it.
    is_busy: bool,
    progress: Option<Progress>,
    doubts: usize,
    refusal: Option<(KafkaError, Timestamp)>,
}

/// The topics whose replicas are changing.
#[derive(Debug, Default)]
pub struct Moves {
    entries: BTreeMap<String, Entry>,
    names: HashMap<Key, String>,
    /// When each tenant last had a move started.
    served: HashMap<String, u64>,
    /// Counts arrivals, rounds and starts, to put them in order.
    clock: u64,
    /// Some broker may have a rate of ours.
    has_rates: bool,
    has_news: bool,
    enqueued: Vec<Key>,
}

/// The topics for one round, in the order in which they get a free place.
#[derive(Debug, Clone, Default)]
pub struct Agenda(Vec<Job>);

#[derive(Debug, Clone)]
struct Job {
    name: String,
    wish: Wish,
    started: Targets,
    is_resting: bool,
}

impl Agenda {
    pub fn names(&self) -> Vec<String> {
        self.0.iter().map(|job| job.name.clone()).collect()
    }
}

impl Moves {
    /// `is_busy` says that the topic shows throttles of ours.
    pub(crate) fn wish(&mut self, resource: Key, name: &str, wish: Wish, is_busy: bool) {
        if self.names.get(&resource).is_some_and(|old| old != name) {
            self.withdraw(&resource);
            let old = self.names.remove(&resource).unwrap_or_default();
            self.entries.entry(old).and_modify(|e| e.resource = None);
        }
        let entry = self.entry(name);
        let is_news = entry.wish != wish;
        if (&entry.wish.id, entry.wish.replicas) != (&wish.id, wish.replicas) {
            (entry.progress, entry.refusal) = (None, None);
        }
        entry.is_busy |= is_busy;
        entry.wish = wish;
        if let Some(earlier) = entry.resource.replace(resource.clone()) {
            self.names.remove(&earlier);
        }
        self.names.insert(resource, name.to_owned());
        self.has_news |= is_news;
    }

    /// No further move starts for this resource, until it has been judged anew.
    pub(crate) fn withdraw(&mut self, resource: &Key) {
        let name = self.names.get(resource);
        if let Some(entry) = name.and_then(|name| self.entries.get_mut(name)) {
            (entry.wish.adds, entry.wish.removes) = (false, false);
        }
    }

    /// Takes on the throttles that an earlier process has left: on these topics, and on brokers.
    pub fn inherit(&mut self, topics: &[String], has_rates: bool) {
        for name in topics {
            self.entry(name).is_busy = true;
        }
        self.has_rates |= has_rates;
    }

    fn entry(&mut self, name: &str) -> &mut Entry {
        self.clock += 1;
        let new = Entry {
            came: self.clock,
            ..Entry::default()
        };
        self.entries.entry(name.to_owned()).or_insert(new)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.entries.contains_key(name)
    }

    pub(crate) fn progress(&self, name: &str) -> Option<&Progress> {
        self.entries.get(name)?.progress.as_ref()
    }

    /// What Kafka answered to the last try, if it refused.
    pub(crate) fn refusal(&self, name: &str) -> Option<&KafkaError> {
        Some(&self.entries.get(name)?.refusal.as_ref()?.0)
    }

    pub(crate) fn take_enqueued(&mut self) -> Vec<Key> {
        std::mem::take(&mut self.enqueued)
    }

    /// True when a wish has come or changed since the last call.
    pub fn take_news(&mut self) -> bool {
        std::mem::take(&mut self.has_news)
    }

    /// `None` when there is nothing to do.
    pub fn agenda(&self, now: Timestamp) -> Option<Agenda> {
        let (mut chosen, mut waiting): (Vec<_>, Vec<_>) =
            self.entries.iter().partition(|(_, entry)| entry.is_busy);
        let served = |entry: &Entry| self.served.get(&entry.wish.tenant).copied();
        // Every tenant's first, then every tenant's second. Those that were left out come first.
        waiting.sort_by_key(|(_, entry)| (entry.looked, entry.came));
        let mut counts = HashMap::<&str, usize>::new();
        let mut waiting: Vec<_> = (waiting.into_iter())
            .map(|(name, entry)| {
                let count = counts.entry(&entry.wish.tenant).or_default();
                *count += 1;
                (*count, name, entry)
            })
            .collect();
        waiting.sort_by_key(|(count, _, entry)| (*count, entry.looked, served(entry)));
        let waiting = waiting.into_iter().take(MOST_WAITING);
        chosen.extend(waiting.map(|(_, name, entry)| (name, entry)));
        chosen.sort_by_key(|(_, entry)| (served(entry), entry.came));
        let job = |(name, entry): (&String, &Entry)| Job {
            name: name.clone(),
            wish: entry.wish.clone(),
            started: entry.started.clone(),
            is_resting: (entry.refusal.as_ref()).is_some_and(|(_, at)| now < *at + REST),
        };
        let jobs: Vec<_> = chosen.into_iter().map(job).collect();
        (!jobs.is_empty() || self.has_rates).then_some(Agenda(jobs))
    }

    /// Notes what a round may leave in Kafka, even if it breaks off.
    pub fn begin(&mut self, round: &Round) {
        self.has_rates = round.has_rates;
        for (name, _) in &round.throttle {
            self.entry(name).is_busy = true;
        }
    }

    /// The last word before a round's moves are sent: drops those that are no longer wanted.
    pub fn start(&mut self, round: &mut Round) {
        let jobs = round.outcomes.iter().map(|(job, _)| job);
        let wishes: HashMap<_, _> = jobs.map(|job| (&job.name, &job.wish)).collect();
        round.moves.retain(|(name, targets)| {
            let entry = self.entries.get_mut(name);
            let Some(entry) = entry.filter(|entry| wishes.get(name) == Some(&&entry.wish)) else {
                return false;
            };
            entry.started.extend(targets.clone());
            self.clock += 1;
            self.served.insert(entry.wish.tenant.clone(), self.clock);
            true
        });
    }

    /// Ends a round. `failures` are by topic.
    pub fn finish(
        &mut self,
        round: Round,
        failures: &BTreeMap<String, KafkaError>,
        now: Timestamp,
    ) {
        self.clock += 1;
        for (job, outcome) in round.outcomes {
            let Some(entry) = self.entries.get_mut(&job.name) else {
                continue;
            };
            entry.looked = self.clock;
            let before = entry.shown();
            let was_sent = |partition: &u32, target: &Vec<BrokerId>| {
                let sent = round.moves.iter().find(|(name, _)| *name == job.name);
                sent.is_some_and(|(_, targets)| targets.get(partition) == Some(target))
            };
            let is_current = entry.wish == job.wish;
            let mut failure = failures.get(&job.name).cloned();
            match outcome {
                Outcome::Over if is_current => {
                    let resource = self.entries.remove(&job.name).and_then(|e| e.resource);
                    if let Some(key) = &resource {
                        self.names.remove(key);
                    }
                    self.enqueued.extend(resource);
                    continue;
                }
                Outcome::Over => {}
                Outcome::Unseen(error) => failure = Some(error),
                Outcome::Doubtful => {
                    entry.doubts += 1;
                    if entry.doubts >= MOST_DOUBTS {
                        entry.progress.get_or_insert_default().hold = Some(Hold::Disagreement);
                    }
                }
                Outcome::Going {
                    progress,
                    own,
                    is_busy,
                } => {
                    (entry.started).retain(|p, target| own.contains(p) || was_sent(p, target));
                    (entry.is_busy, entry.doubts) = (is_busy, 0);
                    if entry.wish.replicas == job.wish.replicas && failure.is_none() {
                        entry.progress = Some(progress);
                    }
                    entry.refusal.take_if(|_| !job.is_resting);
                }
            }
            if let Some(error) = failure {
                entry.fail(error, now);
            }
            if entry.shown() != before {
                self.enqueued.extend(entry.resource.clone());
            }
        }
        if self.entries.is_empty() {
            self.served.clear();
        }
    }

    /// Ends a round for which Kafka could not be surveyed.
    pub fn fail(&mut self, agenda: Agenda, error: &KafkaError, now: Timestamp) {
        let unseen = |job| (job, Outcome::Unseen(error.clone()));
        let round = Round {
            outcomes: agenda.0.into_iter().map(unseen).collect(),
            ..Round::default()
        };
        self.finish(round, &BTreeMap::new(), now);
    }
}

impl Entry {
    /// What its resource's status is made from.
    fn shown(&self) -> (Option<Progress>, Option<KafkaError>) {
        let refusal = self.refusal.as_ref().map(|(error, _)| error.clone());
        (self.progress.clone(), refusal)
    }

    fn fail(&mut self, error: KafkaError, now: Timestamp) {
        match error.kind {
            // These say nothing against the change, and the next round sees what became of it.
            KafkaErrorKind::Unavailable | KafkaErrorKind::UnknownTopic => {
                self.progress.get_or_insert_default().hold = Some(Hold::Unseen(error));
            }
            _ => self.refusal = Some((error, now)),
        }
    }
}
