//! Rounds against a small imitation of Kafka, which checks each write as it comes.

use std::collections::BTreeSet;

use fastrand::Rng;

use super::*;
use crate::kafka::reassignment::{Assignment, Broker, Layout, Move, Moving, Survey};
use crate::kafka::throttle::{self, LISTS, ListEdit, ListEdits, RATES, Rate};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const RATE: u64 = 50 << 20;

struct World {
    brokers: BTreeMap<BrokerId, Broker>,
    topics: BTreeMap<String, Layout>,
    /// What one broker shows in place of `topics`.
    lagging: Option<BTreeMap<String, Layout>>,
    moving: Moving,
    /// Those that we started.
    ours: BTreeSet<(String, u32)>,
    moves: Moves,
    limits: MoveLimits,
}

/// The tenant of `a.orders` is `a`.
fn tenant(name: &str) -> &str {
    &name[..1]
}

impl World {
    fn new(brokers: i32, partitions: usize) -> Self {
        let rate = Some(RATE);
        Self {
            brokers: (0..brokers).map(|id| (id, Broker::default())).collect(),
            topics: BTreeMap::new(),
            lagging: None,
            moving: Moving::new(),
            ours: BTreeSet::new(),
            moves: Moves::default(),
            limits: MoveLimits { partitions, rate },
        }
    }

    fn create(&mut self, name: &str, partitions: i32, replicas: i32) -> &mut Layout {
        let size = self.brokers.len() as i32;
        let assignment = |first: i32| {
            let replicas: Vec<_> = (first..first + replicas).map(|n| n % size).collect();
            Assignment {
                leader: Some(replicas[0]),
                in_sync: replicas.clone(),
                replicas,
            }
        };
        self.topics.entry(name.into()).or_insert(Layout {
            id: name.into(),
            partitions: (0..partitions).map(assignment).collect(),
            min_in_sync: 1,
            ..Layout::default()
        })
    }

    fn wish(&mut self, name: &str, replicas: u32, removes: bool) {
        let wish = Wish {
            id: name.into(),
            tenant: tenant(name).into(),
            replicas,
            adds: true,
            removes,
        };
        self.moves.wish(Key::new("ns", name), name, wish, false);
    }

    fn reassign(&mut self, name: &str, partition: u32, target: &[BrokerId]) {
        let now = &mut self.topics.get_mut(name).unwrap().partitions[partition as usize];
        let mut adding = target.to_vec();
        adding.retain(|broker| !now.replicas.contains(broker));
        now.replicas.extend(&adding);
        let is_instant = adding.is_empty();
        let (target, all) = (target.to_vec(), self.moving.entry(name.into()).or_default());
        let replaced = all.insert(partition, Move { target, adding });
        assert_eq!(replaced, None, "a move under way was overwritten");
        if is_instant {
            self.arrive(name, partition);
        }
    }

    fn arrive(&mut self, name: &str, partition: u32) {
        let each = self.moving.get_mut(name).unwrap().remove(&partition);
        let now = &mut self.topics.get_mut(name).unwrap().partitions[partition as usize];
        now.replicas = each.unwrap().target;
        now.in_sync.clone_from(&now.replicas);
        assert!(now.replicas.contains(&now.leader.unwrap()));
        self.moving.retain(|_, all| !all.is_empty());
        self.ours.remove(&(name.into(), partition));
    }

    fn all_arrive(&mut self) {
        for (name, partition) in self.ours.clone() {
            self.arrive(&name, partition);
        }
    }

    fn edit(&mut self, name: &str, edits: &ListEdits) {
        let lists = &mut self.topics.get_mut(name).unwrap().throttled;
        for (key, list) in LISTS.iter().zip(lists) {
            match edits.get(key) {
                Some(ListEdit::Append(new)) => list.extend(new.split(',').map(String::from)),
                Some(ListEdit::Subtract(old)) => list.retain(|e| old.split(',').all(|o| o != e)),
                Some(ListEdit::Delete) => list.clear(),
                None => {}
            }
        }
    }

    fn set_rates(&mut self, changes: &[(BrokerId, crate::kafka::ConfigChanges)]) {
        for (broker, changes) in changes {
            let rates = &mut self.brokers.get_mut(broker).unwrap().rates;
            for (key, rate) in RATES.iter().zip(rates) {
                if let Some(value) = changes.get(*key) {
                    *rate = value.as_ref().map(|bytes| Rate {
                        bytes: bytes.parse().unwrap(),
                        overridden: true,
                    });
                }
            }
        }
    }

    fn survey(&self, names: &[String]) -> Survey {
        let views = |name: &String| {
            let sources = [self.lagging.as_ref().unwrap_or(&self.topics), &self.topics];
            let views = sources.map(|topics| topics.get(name).cloned());
            (name.clone(), Ok(views.to_vec()))
        };
        let mut elsewhere = self.moving.keys().filter(|name| !names.contains(name));
        Survey {
            brokers: self.brokers.clone(),
            moving: self.moving.clone(),
            topics: names.iter().map(views).collect(),
            is_throttled_elsewhere: elsewhere
                .any(|name| self.topics[name].throttled.iter().any(|l| !l.is_empty())),
        }
    }

    /// Makes the first `writes` of a round's five. With fewer, the process has died.
    fn round_of(&mut self, writes: usize) {
        let Some(agenda) = self.moves.agenda(NOW) else {
            return;
        };
        let survey = self.survey(&agenda.names());
        let mut round = Round::plan(agenda, &survey, self.limits);
        self.moves.begin(&round);
        self.moves.start(&mut round);
        for step in 0..writes {
            match step {
                0 => self.set_rates(&round.set_rates),
                1 => round.throttle.iter().for_each(|(n, e)| self.edit(n, e)),
                2 => {
                    for (name, targets) in &round.moves {
                        for (partition, target) in targets {
                            self.ours.insert((name.clone(), *partition));
                            self.reassign(name, *partition, target);
                        }
                    }
                }
                3 => round.unthrottle.iter().for_each(|(n, e)| self.edit(n, e)),
                _ => self.set_rates(&round.remove_rates),
            }
            self.assert_throttled();
        }
        self.moves.finish(round, &BTreeMap::new(), NOW);
    }

    fn round(&mut self) {
        self.round_of(5);
    }

    fn restart(&mut self) {
        let is_marked = |(_, topic): &(&String, &Layout)| {
            (topic.throttled.iter().flatten()).any(|entry| throttle::is_ours(entry))
        };
        let marked = self.topics.iter().filter(is_marked);
        let marked: Vec<_> = marked.map(|(name, _)| name.clone()).collect();
        let has_rates = self.survey(&[]).has_our_rates();
        self.moves = Moves::default();
        self.moves.inherit(&marked, has_rates);
    }

    /// Reads the lists as a broker does.
    fn assert_throttled(&self) {
        for (name, partition) in &self.ours {
            let each = &self.moving[name][partition];
            for broker in &each.target {
                let side = usize::from(each.adding.contains(broker));
                let names_it = |entry: &String| {
                    let (p, b) = entry.split_once(':').unwrap_or_default();
                    entry == "*" || (p.parse(), b.parse()) == (Ok(*partition), Ok(*broker))
                };
                let rate = self.brokers.get(broker).map(|broker| broker.rates[side]);
                assert!(
                    self.topics[name].throttled[side].iter().any(names_it) && rate != Some(None),
                    "{name}-{partition} is not throttled on {broker}"
                );
            }
        }
    }

    fn settle(&mut self) {
        for _ in 0..500 {
            self.all_arrive();
            self.round();
        }
        assert!(self.moves.agenda(NOW).is_none(), "{:?}", self.moves);
    }

    fn counts(&self, name: &str) -> Vec<usize> {
        let partitions = self.topics[name].partitions.iter();
        partitions.map(|now| now.replicas.len()).collect()
    }

    fn moving_of(&self, wanted: &str) -> usize {
        let all = self.ours.iter();
        all.filter(|(name, _)| tenant(name) == wanted).count()
    }

    fn hold(&self, name: &str) -> Option<Hold> {
        self.moves.progress(name).unwrap().hold.clone()
    }
}

#[test]
fn through_crashes_and_lag_moves_are_bounded_and_throttled_and_leave_only_others_throttles() {
    for seed in 0..150 {
        let mut random = Rng::with_seed(seed);
        let mut world = World::new(5, random.usize(1..8));
        let theirs = Rate {
            bytes: 10 << 20,
            overridden: true,
        };
        world.brokers.get_mut(&1).unwrap().rates[random.usize(..2)] = Some(theirs);
        let mut wanted = BTreeMap::new();
        for number in 0..random.usize(1..8) {
            let name = format!("{}.{number}", random.char('a'..='c'));
            let topic = world.create(&name, random.i32(1..9), random.i32(1..=3));
            topic.throttled[random.usize(..2)].extend(random.bool().then(|| "0:1".into()));
            wanted.insert(name, random.u32(1..=5));
        }
        let (brokers, topics) = (world.brokers.clone(), world.topics.clone());
        let wish = |world: &mut World| wanted.iter().for_each(|(n, r)| world.wish(n, *r, true));
        wish(&mut world);
        for _ in 0..60 {
            match random.u8(..10) {
                0 => {
                    world.round_of(random.usize(..5));
                    world.restart();
                    world.round();
                    wish(&mut world);
                }
                1 => world.lagging = Some(world.topics.clone()),
                2 => world.lagging = None,
                3..6 => {
                    if let Some((name, partition)) = random.choice(world.ours.clone()) {
                        world.arrive(&name, partition);
                    }
                }
                _ => world.round(),
            }
            let most = world.limits.partitions;
            let fullest = ["a", "b", "c"]
                .map(|t| world.moving_of(t))
                .into_iter()
                .max();
            assert!(
                world.ours.len() <= most && fullest <= Some(most.div_ceil(2)),
                "seed {seed}: {:?}",
                world.ours
            );
        }
        world.lagging = None;
        world.settle();
        assert_eq!(world.brokers, brokers, "seed {seed}");
        for (name, before) in topics {
            let (after, count) = (&world.topics[&name], wanted[&name] as usize);
            assert_eq!(after.throttled, before.throttled, "seed {seed}");
            for (old, new) in before.partitions.iter().zip(&after.partitions) {
                let (old, new) = (&old.replicas, &new.replicas);
                let kept = new.iter().filter(|broker| old.contains(broker)).count();
                let expected = (old[0], count, count.min(old.len()));
                assert_eq!((new[0], new.len(), kept), expected, "seed {seed}");
            }
        }
    }
}

#[test]
fn a_flood_from_one_tenant_leaves_room_for_the_next() {
    let mut world = World::new(3, 4);
    for number in 0..200 {
        let name = format!("a.{number}");
        world.create(&name, 1, 1);
        world.wish(&name, 2, false);
    }
    world.round();
    assert_eq!(world.moving_of("a"), 2);
    for name in ["b.x", "c.x"] {
        world.create(name, 9, 1);
        world.wish(name, 2, false);
    }
    world.round();
    assert_eq!(["a", "b", "c"].map(|t| world.moving_of(t)), [2, 1, 1]);
    world.settle();
    assert_eq!(world.counts("a.199"), [2]);
}

#[test]
fn tenants_take_turns_at_a_single_place() {
    let mut world = World::new(3, 1);
    for name in ["a.x", "b.x", "c.x"] {
        world.create(name, 2, 1);
        world.wish(name, 2, false);
    }
    let mut order = String::new();
    for _ in 0..6 {
        world.round();
        order.extend(world.ours.iter().map(|(name, _)| tenant(name)));
        world.all_arrive();
    }
    assert_eq!(order, "abcabc");
}

#[test]
fn a_move_to_a_broker_that_has_died_holds_up_no_other() {
    let mut world = World::new(3, 1);
    world.create("a.x", 1, 2);
    world.create("b.x", 1, 1);
    world.wish("a.x", 3, false);
    world.round();
    world.brokers.remove(&2);
    world.wish("b.x", 2, false);
    world.round();
    assert_eq!(world.hold("a.x"), Some(Hold::BrokerDown(2)));
    assert_eq!(world.topics["b.x"].partitions[0].replicas, [0, 1]);
}

#[test]
fn what_would_be_unsafe_waits_and_says_why() {
    type Damage = fn(&mut World);
    fn first(world: &mut World) -> &mut Assignment {
        &mut world.topics.get_mut("a.x").unwrap().partitions[0]
    }
    #[rustfmt::skip]
    let cases: [(u32, Damage, Hold); 6] = [
        (5, |_| {}, Hold::Brokers),
        (4, |world| first(world).leader = None, Hold::NoLeader(0)),
        (2, |world| first(world).in_sync = vec![0], Hold::OutOfSync(0)),
        (1, |world| world.topics.get_mut("a.x").unwrap().min_in_sync = 2, Hold::MinInSync(2)),
        (2, |world| world.reassign("a.x", 0, &[0, 1, 3]), Hold::OtherMove),
        (4, |world| {
            world.lagging = Some(world.topics.clone());
            world.reassign("a.x", 0, &[0, 2]);
        }, Hold::Disagreement),
    ];
    for (replicas, damage, hold) in cases {
        let mut world = World::new(4, 9);
        world.create("a.x", 1, 3);
        damage(&mut world);
        let before = (world.topics.clone(), world.brokers.clone());
        world.wish("a.x", replicas, true);
        (0..MOST_DOUBTS).for_each(|_| world.round());
        assert_eq!(world.hold("a.x"), Some(hold));
        assert_eq!((world.topics, world.brokers), before);
    }
}

#[test]
fn no_copy_goes_unless_that_was_wished_and_no_namesake_is_moved() {
    let mut world = World::new(3, 9);
    world.create("a.more", 1, 3);
    world.create("a.other", 1, 1).id = "another".into();
    world.wish("a.more", 2, false);
    world.wish("a.other", 2, true);
    world.settle();
    assert_eq!(
        [world.counts("a.more"), world.counts("a.other")],
        [[3], [1]]
    );
}

#[test]
fn a_wish_that_is_withdrawn_during_a_round_starts_nothing_more_and_is_tidied() {
    let mut world = World::new(3, 2);
    world.create("a.x", 3, 1);
    world.wish("a.x", 2, false);
    world.round();
    world.all_arrive();
    let agenda = world.moves.agenda(NOW).unwrap();
    let mut round = Round::plan(agenda, &world.survey(&["a.x".into()]), world.limits);
    assert_eq!(round.moves.len(), 1);
    world.moves.withdraw(&Key::new("ns", "a.x"));
    world.moves.start(&mut round);
    assert_eq!(round.moves, []);
    world.settle();
    assert_eq!(world.counts("a.x"), [2, 1, 1]);
    assert!(world.topics["a.x"].throttled.iter().all(BTreeSet::is_empty));
    assert!(!world.survey(&[]).has_our_rates());
}

#[test]
fn our_rate_is_under_the_clusters_and_stays_while_anothers_throttled_move_needs_it() {
    let mut world = World::new(2, 2);
    let default = Rate {
        bytes: 1_000_000,
        overridden: false,
    };
    world.brokers.get_mut(&1).unwrap().rates = [Some(default); 2];
    world.create("a.x", 1, 1);
    world.create("b.theirs", 1, 1).throttled[1].insert("0:1".into());
    world.wish("a.x", 2, false);
    world.round();
    let bytes = |world: &World| [0, 1].map(|id| world.brokers[&id].rates[1].map(|r| r.bytes));
    assert_eq!(bytes(&world), [Some(52_427_531), Some(997_531)]);
    world.reassign("b.theirs", 0, &[1]);
    world.all_arrive();
    (0..3).for_each(|_| world.round());
    assert_eq!(bytes(&world), [Some(52_427_531), Some(997_531)]);
    world.moving.clear();
    world.settle();
    assert_eq!(bytes(&world), [None, None]);
}

#[test]
fn what_kafka_refuses_is_shown_and_gives_up_its_place_for_a_while() {
    let mut world = World::new(3, 1);
    for name in ["a.refused", "a.next"] {
        world.create(name, 1, 1);
        world.wish(name, 2, false);
    }
    let agenda = world.moves.agenda(NOW).unwrap();
    let survey = world.survey(&agenda.names());
    let round = Round::plan(agenda, &survey, world.limits);
    let error = KafkaError {
        kind: KafkaErrorKind::Environment,
        message: "no".into(),
    };
    let failures = [("a.refused".into(), error.clone())].into();
    world.moves.finish(round, &failures, NOW);
    world.round();
    assert_eq!(world.moves.refusal("a.refused"), Some(&error));
    assert_eq!(
        [world.counts("a.refused"), world.counts("a.next")],
        [[1], [2]]
    );
    world.all_arrive();
    let agenda = world.moves.agenda(NOW + REST).unwrap();
    let survey = world.survey(&agenda.names());
    let round = Round::plan(agenda, &survey, world.limits);
    assert_eq!(round.moves[0].0, "a.refused");
}
