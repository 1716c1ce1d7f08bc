//! From the wishes and a survey of Kafka to the writes of one round.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{Agenda, Hold, Job, Progress, placement};
use crate::kafka::reassignment::{Assignment, BrokerId, Layout, Move, Survey, Targets};
use crate::kafka::throttle::{self, ListEdits, Lists};
use crate::kafka::{ConfigChanges, KafkaError};

#[derive(Debug, Clone, Copy)]
pub struct MoveLimits {
    /// How many partitions may move at once. One tenant gets half.
    pub partitions: usize,
    /// Bytes a second, into and out of each broker. `None` sets no throttle.
    pub rate: Option<u64>,
}

/// The writes, in the order in which they are to be made. A broker's rate comes first and goes
/// last, so that after a crash it tells that there are throttles to look for.
#[derive(Debug, Default)]
pub struct Round {
    pub set_rates: Vec<(BrokerId, ConfigChanges)>,
    pub throttle: Vec<(String, ListEdits)>,
    pub moves: Vec<(String, Targets)>,
    pub unthrottle: Vec<(String, ListEdits)>,
    pub remove_rates: Vec<(BrokerId, ConfigChanges)>,
    pub(super) outcomes: Vec<(Job, Outcome)>,
    pub(super) has_rates: bool,
}

#[derive(Debug)]
pub(super) enum Outcome {
    /// Nothing is left to start, to wait for or to remove.
    Over,
    /// Some broker lags, and nothing tells which.
    Doubtful,
    Unseen(KafkaError),
    Going {
        progress: Progress,
        /// The partitions whose moves are ours.
        own: BTreeSet<u32>,
        is_busy: bool,
    },
}

/// One topic, while its part of the round is worked out.
struct Work<'a> {
    job: Job,
    layout: Result<Layout, Outcome>,
    own: BTreeMap<u32, &'a Move>,
    /// The partitions that are still to be moved, and those of them that could start now.
    unfinished: usize,
    ready: Vec<u32>,
    hold: Option<Hold>,
    places: usize,
}

impl Round {
    pub fn plan(agenda: Agenda, survey: &Survey, limits: MoveLimits) -> Self {
        let jobs = agenda.0.into_iter();
        let mut works: Vec<_> = jobs.map(|job| Work::new(job, survey)).collect();
        share_out(&mut works, survey, limits.partitions);

        let (mut round, mut copying) = (Self::default(), BTreeSet::new());
        let mut needs_rates = survey.is_throttled_elsewhere;
        for work in works {
            needs_rates |= round.add(work, survey, limits.rate.is_some(), &mut copying);
        }
        for (id, broker) in &survey.brokers {
            let rate = limits.rate.filter(|_| copying.contains(id));
            let set = rate.map(|rate| throttle::set_rates(&broker.rates, rate));
            let (set, remove) = (
                set.unwrap_or_default(),
                throttle::remove_rates(&broker.rates),
            );
            round.has_rates |= !set.is_empty() || !remove.is_empty();
            round
                .set_rates
                .extend((!set.is_empty()).then_some((*id, set)));
            if !needs_rates && !remove.is_empty() {
                round.remove_rates.push((*id, remove));
            }
        }
        round
    }

    pub fn is_empty(&self) -> bool {
        self.set_rates.len() + self.remove_rates.len() == 0
            && self.throttle.len() + self.unthrottle.len() + self.moves.len() == 0
    }

    /// Whether a move of ours, or its throttle, is to be looked at again soon.
    pub fn is_busy(&self) -> bool {
        let is_busy = |outcome: &Outcome| match outcome {
            Outcome::Going { is_busy, .. } => *is_busy,
            Outcome::Doubtful => true,
            Outcome::Over | Outcome::Unseen(_) => false,
        };
        self.outcomes.iter().any(|(_, outcome)| is_busy(outcome))
    }

    /// Notes the brokers that are `copying`. True when the topic needs the brokers' rates to stay.
    fn add(
        &mut self,
        work: Work<'_>,
        survey: &Survey,
        throttles: bool,
        copying: &mut BTreeSet<BrokerId>,
    ) -> bool {
        let Work { job, own, .. } = work;
        let layout = match work.layout {
            Ok(layout) => layout,
            Err(outcome) => {
                let is_open = !matches!(outcome, Outcome::Over);
                self.outcomes.push((job, outcome));
                return is_open;
            }
        };
        let (name, count) = (&job.name, job.wish.replicas as usize);
        let mut starts = Targets::new();
        if work.places > 0 {
            let ready = BTreeSet::from_iter(&work.ready);
            let is_ready = |partition| ready.contains(&partition);
            let all = placement::place(name, &layout.partitions, count, &survey.brokers, is_ready);
            starts.extend(
                work.ready[..work.places]
                    .iter()
                    .map(|p| (*p, all[p].clone())),
            );
        }
        let started = starts.iter().map(|(partition, target)| {
            let mut adding = target.clone();
            adding.retain(|new| {
                !layout.partitions[*partition as usize]
                    .replicas
                    .contains(new)
            });
            let target = target.clone();
            (*partition, Move { target, adding })
        });
        let moves = own.iter().map(|(p, each)| (*p, Move::clone(each)));
        let mut wanted = Lists::default();
        for (partition, each) in moves.chain(started).filter(|(_, m)| !m.adding.is_empty()) {
            for broker in each.target.iter().filter(|_| throttles) {
                let list = usize::from(each.adding.contains(broker));
                wanted[list].insert(throttle::entry(partition, *broker));
                copying.insert(*broker);
            }
        }
        let (additions, removals) = throttle::edits(&layout.throttled, &wanted);
        let is_busy = !own.is_empty() || !starts.is_empty() || !removals.is_empty();
        let is_listed = |lists: &Lists| lists.iter().any(|list| !list.is_empty());
        let has_others = survey
            .moving
            .get(name)
            .is_some_and(|all| all.len() > own.len());
        let needs_rates = is_listed(&wanted) || (has_others && is_listed(&layout.throttled));

        let is_done = |(partition, now): &(u32, &Assignment)| {
            now.replicas.len() == count && !own.contains_key(partition)
        };
        let moving = own.len() + starts.len();
        let turn = (moving == 0 && !work.ready.is_empty()).then_some(Hold::Turn);
        let progress = Progress {
            done: (0..).zip(&layout.partitions).filter(is_done).count(),
            moving,
            total: layout.partitions.len(),
            hold: work.hold.or(turn),
        };
        let outcome = match is_busy || work.unfinished > 0 {
            true => Outcome::Going {
                progress,
                own: own.into_keys().collect(),
                is_busy,
            },
            false => Outcome::Over,
        };
        (self.throttle).extend((!additions.is_empty()).then(|| (name.clone(), additions)));
        (self.moves).extend((!starts.is_empty()).then(|| (name.clone(), starts)));
        (self.unthrottle).extend((!removals.is_empty()).then(|| (name.clone(), removals)));
        self.outcomes.push((job, outcome));
        needs_rates
    }
}

impl<'a> Work<'a> {
    fn new(job: Job, survey: &'a Survey) -> Self {
        let shown = survey.topics.get(&job.name);
        let views = shown.and_then(|views| views.as_deref().ok());
        let layout = match shown {
            Some(Err(error)) => Err(Outcome::Unseen(error.clone())),
            _ => agreed(views.unwrap_or_default()),
        };
        let is_marked = |partition: u32, broker: &BrokerId| {
            let entry = throttle::entry(partition, *broker);
            let mut views = views.unwrap_or_default().iter().flatten();
            views.any(|view| view.throttled[1].contains(&entry))
        };
        // Whoever gives one of our moves another target has taken it over.
        let is_own = |(partition, each): &(&u32, &Move)| match job.started.get(partition) {
            Some(target) => *target == each.target,
            None => {
                !each.adding.is_empty() && each.adding.iter().all(|b| is_marked(**partition, b))
            }
        };
        let moving = survey.moving.get(&job.name).into_iter().flatten();
        let own = moving.filter(is_own).map(|(p, each)| (*p, each)).collect();
        let mut work = Self {
            job,
            layout,
            own,
            unfinished: 0,
            ready: Vec::new(),
            hold: None,
            places: 0,
        };
        work.find_ready(survey);
        work
    }

    fn find_ready(&mut self, survey: &Survey) {
        let (wish, count) = (&self.job.wish, self.job.wish.replicas as usize);
        let down = self.own.values().find_map(|each| awaited(each, survey));
        self.hold = down.map(Hold::BrokerDown);
        let Some(layout) = self.layout.as_ref().ok().filter(|l| l.id == wish.id) else {
            return;
        };
        let moving = survey.moving.get(&self.job.name);
        let has_others = moving.is_some_and(|all| all.len() > self.own.len());
        for (partition, now) in (0..).zip(&layout.partitions) {
            let grows = wish.adds && now.replicas.len() < count;
            let shrinks = wish.removes && now.replicas.len() > count;
            if !(grows || shrinks) || self.own.contains_key(&partition) {
                continue;
            }
            self.unfinished += 1;
            let hold = if has_others {
                Some(Hold::OtherMove)
            } else if now.leader.is_none() {
                Some(Hold::NoLeader(partition))
            } else if grows {
                let free = survey.brokers.keys().filter(|b| !now.replicas.contains(b));
                (now.replicas.len() + free.count() < count).then_some(Hold::Brokers)
            } else if wish.replicas < layout.min_in_sync {
                Some(Hold::MinInSync(layout.min_in_sync))
            } else {
                (now.in_sync.len() < count).then_some(Hold::OutOfSync(partition))
            };
            match hold {
                Some(hold) => drop(self.hold.get_or_insert(hold)),
                None if self.job.is_resting => {}
                None => self.ready.push(partition),
            }
        }
        // Those with the fewest copies are in the most danger.
        let fewest = |p: &u32| layout.partitions[*p as usize].replicas.len();
        self.ready.sort_by_key(fewest);
    }
}

/// A broker that a move cannot end without, and that is not running.
fn awaited(each: &Move, survey: &Survey) -> Option<BrokerId> {
    let mut adding = each.adding.iter().copied();
    adding.find(|broker| !survey.brokers.contains_key(broker))
}

/// The topic, if all brokers show it alike. A move sends a partition's whole list of replicas, so
/// one that was made from an old list would drop copies. A replica leads, or is in sync, if all say so.
fn agreed(views: &[Option<Layout>]) -> Result<Layout, Outcome> {
    let mut shown = views.iter().flatten();
    let mut layout = shown.next().ok_or(Outcome::Over)?.clone();
    for view in views {
        let view = view.as_ref().ok_or(Outcome::Doubtful)?;
        let is_alike = (&view.id, &view.throttled) == (&layout.id, &layout.throttled)
            && (view.partitions.iter().map(|p| &p.replicas))
                .eq(layout.partitions.iter().map(|p| &p.replicas));
        is_alike.then_some(()).ok_or(Outcome::Doubtful)?;
        layout.min_in_sync = layout.min_in_sync.max(view.min_in_sync);
        for (known, seen) in layout.partitions.iter_mut().zip(&view.partitions) {
            known.in_sync.retain(|broker| seen.in_sync.contains(broker));
            known.leader.take_if(|leader| seen.leader != Some(*leader));
        }
    }
    Ok(layout)
}

/// Gives each free place to the tenant that has the fewest. A move that waits for a broker copies
/// nothing, and takes no place.
fn share_out(works: &mut [Work<'_>], survey: &Survey, most: usize) {
    let mut taken = HashMap::<String, usize>::new();
    for work in works.iter() {
        let copying = work.own.values().filter(|m| awaited(m, survey).is_none());
        *taken.entry(work.job.wish.tenant.clone()).or_default() += copying.count();
    }
    for _ in taken.values().sum()..most {
        let has = |work: &Work<'_>| taken[&work.job.wish.tenant];
        let asking = works
            .iter_mut()
            .filter(|work| work.places < work.ready.len());
        let next = asking.min_by_key(|work| has(work));
        let Some(next) = next.filter(|work| has(work) < most.div_ceil(2)) else {
            return;
        };
        next.places += 1;
        *taken.entry(next.job.wish.tenant.clone()).or_default() += 1;
    }
}
