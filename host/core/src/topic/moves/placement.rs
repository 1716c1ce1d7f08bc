//! Which brokers gain or lose a partition's replicas.

use std::collections::BTreeMap;

use crate::kafka::reassignment::{Assignment, Broker, BrokerId, Targets};

/// A greedy choice is seldom more than a swap or two from an even one.
const MOST_PASSES: usize = 4;

/// What is open for one partition.
struct Choice {
    partition: u32,
    /// The first `fixed` of them stay whatever the balance.
    replicas: Vec<BrokerId>,
    fixed: usize,
    /// Those that the others are taken from. The earlier wins a tie.
    pool: Vec<BrokerId>,
}

struct Placer<'a> {
    brokers: &'a BTreeMap<BrokerId, Broker>,
    /// The topic's replicas on each broker.
    load: BTreeMap<BrokerId, usize>,
}

/// The replicas for each partition that is `open`, so that it has `count`.
///
/// A partition that grows keeps all that it has, and needs that many running brokers. One that
/// shrinks keeps its leader and only replicas in sync, and needs that many of those. Racks come
/// first, then an even share of the topic for each broker.
pub(super) fn place(
    name: &str,
    partitions: &[Assignment],
    count: usize,
    brokers: &BTreeMap<BrokerId, Broker>,
    open: impl Fn(u32) -> bool,
) -> Targets {
    let load = BTreeMap::new();
    let (mut placer, mut choices) = (Placer { brokers, load }, Vec::new());
    // So that topics which are laid out alike do not all pair the same brokers.
    let salt = name.bytes().fold(0, |sum: usize, byte| {
        (sum * 31 + usize::from(byte)) % 1_000_003
    });
    for (partition, now) in (0..).zip(partitions) {
        let choice = open(partition).then(|| match now.replicas.len() < count {
            true => Choice::to_grow(partition, now, brokers, salt),
            false => Choice::to_shrink(partition, now, count),
        });
        for broker in choice.as_ref().map_or(&now.replicas, |c| &c.replicas) {
            *placer.load.entry(*broker).or_default() += 1;
        }
        choices.extend(choice);
    }
    for choice in &mut choices {
        while choice.replicas.len() < count
            && let Some(best) = placer.best(choice, None)
        {
            choice.replicas.push(best);
            *placer.load.entry(best).or_default() += 1;
        }
    }
    for _ in 0..MOST_PASSES {
        let swaps: usize = choices.iter_mut().map(|c| placer.improve(c)).sum();
        if swaps == 0 {
            break;
        }
    }
    let in_order = |mut choice: Choice| {
        let before = &partitions[choice.partition as usize].replicas;
        let place = |broker: &BrokerId| before.iter().position(|old| old == broker);
        choice
            .replicas
            .sort_by_key(|broker| place(broker).unwrap_or(usize::MAX));
        (choice.partition, choice.replicas)
    };
    choices.into_iter().map(in_order).collect()
}

impl Choice {
    fn to_grow(
        partition: u32,
        now: &Assignment,
        brokers: &BTreeMap<BrokerId, Broker>,
        salt: usize,
    ) -> Self {
        let mut pool: Vec<_> = brokers.keys().copied().collect();
        pool.retain(|broker| !now.replicas.contains(broker));
        // Counting from the first replica gives each broker the same share of an even topic.
        let after_first = pool.partition_point(|broker| Some(broker) < now.replicas.first());
        let turn = (after_first + salt).checked_rem(pool.len());
        pool.rotate_left(turn.unwrap_or_default());
        Self {
            partition,
            replicas: now.replicas.clone(),
            fixed: now.replicas.len(),
            pool,
        }
    }

    fn to_shrink(partition: u32, now: &Assignment, count: usize) -> Self {
        let mut pool = now.replicas.clone();
        pool.retain(|broker| now.in_sync.contains(broker));
        let preferred = now.replicas.first().filter(|first| pool.contains(first));
        let mut replicas: Vec<_> = now.leader.into_iter().chain(preferred.copied()).collect();
        replicas.dedup();
        replicas.truncate(count);
        Self {
            partition,
            fixed: replicas.len(),
            replicas,
            pool,
        }
    }
}

impl Placer<'_> {
    /// What it costs to have a broker among a partition's replicas, in place of `replaced`.
    fn cost(
        &self,
        choice: &Choice,
        broker: BrokerId,
        replaced: Option<BrokerId>,
    ) -> (usize, usize) {
        let rack = |broker| self.brokers.get(&broker)?.rack.as_deref();
        let others = choice.replicas.iter().filter(|&&b| Some(b) != replaced);
        let in_its_rack = others.filter(|&&other| rack(other) == rack(broker)).count();
        let load = self.load.get(&broker).copied().unwrap_or_default();
        (in_its_rack, load - usize::from(Some(broker) == replaced))
    }

    fn best(&self, choice: &Choice, replaced: Option<BrokerId>) -> Option<BrokerId> {
        let free = choice.pool.iter().filter(|b| !choice.replicas.contains(b));
        free.copied()
            .min_by_key(|&broker| self.cost(choice, broker, replaced))
    }

    /// Swaps each chosen replica for a cheaper one, now that the other partitions have chosen too.
    fn improve(&mut self, choice: &mut Choice) -> usize {
        let mut swaps = 0;
        for place in choice.fixed..choice.replicas.len() {
            let old = choice.replicas[place];
            let cost = |broker| self.cost(choice, broker, Some(old));
            let best = self.best(choice, Some(old));
            if let Some(new) = best.filter(|&new| cost(new) < cost(old)) {
                choice.replicas[place] = new;
                *self.load.entry(old).or_default() -= 1;
                *self.load.entry(new).or_default() += 1;
                swaps += 1;
            }
        }
        swaps
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    /// One letter a broker, which is its rack. `-` is none.
    fn brokers(racks: &str) -> BTreeMap<BrokerId, Broker> {
        let broker = |rack: char| Broker {
            rack: (rack != '-').then(|| rack.to_string()),
            ..Broker::default()
        };
        (0..).zip(racks.chars().map(broker)).collect()
    }

    fn healthy(replicas: Vec<BrokerId>) -> Assignment {
        Assignment {
            leader: replicas.first().copied(),
            in_sync: replicas.clone(),
            replicas,
        }
    }

    #[test]
    fn a_partition_keeps_its_leader_and_its_good_copies_and_spreads_over_racks() {
        type Case = (
            &'static str,
            &'static [i32],
            &'static [i32],
            i32,
            &'static [i32],
        );
        #[rustfmt::skip]
        let cases: [Case; 8] = [
            // Racks, replicas, those in sync, the leader, and the result.
            ("aab",  &[0],       &[0],       0, &[0, 2]),
            ("aabc", &[2, 0],    &[2, 0],    0, &[2, 0, 3]),
            ("aab",  &[1, 2],    &[1],       1, &[1, 2, 0]),
            ("aab",  &[0, 1, 2], &[0, 1, 2], 0, &[0, 2]),
            ("aab",  &[0, 1, 2], &[0, 1],    0, &[0, 1]),
            ("---",  &[0, 1, 2], &[0, 1, 2], 2, &[0, 2]),
            ("---",  &[0, 1, 2], &[0, 1, 2], 2, &[2]),
            ("---",  &[0, 1, 2], &[1, 2],    2, &[1, 2]),
        ];
        for (racks, replicas, in_sync, leader, expected) in cases {
            let now = [Assignment {
                replicas: replicas.into(),
                in_sync: in_sync.into(),
                leader: Some(leader),
            }];
            let placed = place("t", &now, expected.len(), &brokers(racks), |_| true);
            assert_eq!(placed[&0], expected, "{racks} {now:?}");
        }
    }

    #[test]
    fn an_even_topic_stays_even_and_uses_every_rack_that_it_can() {
        for seed in 0..2000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let (racks, in_each) = (random.usize(1..=4), random.usize(1..=4));
            let size = racks * in_each;
            let brokers = brokers(&"abcd"[..racks].repeat(in_each));
            let (from, to) = (random.usize(1..=size.min(5)), random.usize(1..=size.min(5)));
            let striped = |first| (first..first + from).map(|n| (n % size) as i32).collect();
            let count = size * random.usize(1..=4);
            let mut topic: Vec<_> = (0..count).map(|p| healthy(striped(p))).collect();
            let before = topic.clone();
            // A few at a time, as the rounds do it.
            while topic.iter().any(|now| now.replicas.len() != to) {
                let open = |partition: u32| topic[partition as usize].replicas.len() != to;
                let placed = place(&seed.to_string(), &topic, to, &brokers, open);
                for (partition, replicas) in placed.into_iter().take(random.usize(1..6)) {
                    topic[partition as usize] = healthy(replicas);
                }
            }
            let mut load = vec![0; size];
            for (old, new) in before.iter().zip(&topic) {
                let (old, new) = (&old.replicas, &new.replicas);
                let kept = new.iter().filter(|broker| old.contains(broker)).count();
                let used: BTreeSet<_> = new.iter().map(|&b| b as usize % racks).collect();
                let distinct = BTreeSet::from_iter(new).len();
                assert_eq!(
                    (new[0], kept, distinct, used.len()),
                    (old[0], from.min(to), to, racks.min(to)),
                    "seed {seed}: {old:?} to {new:?}"
                );
                new.iter().for_each(|&broker| load[broker as usize] += 1);
            }
            let spread = load.iter().max().unwrap() - load.iter().min().unwrap();
            assert!(spread <= 2, "seed {seed}: {load:?}");
        }
    }

    #[test]
    fn new_copies_go_to_the_brokers_that_have_least_of_the_topic() {
        let topic = vec![healthy(vec![0]); 6];
        let placed = place("t", &topic, 2, &brokers("----"), |_| true);
        let on = |broker| placed.values().filter(|r| r.contains(&broker)).count();
        assert_eq!([0, 1, 2, 3].map(on), [6, 2, 2, 2]);
    }

    #[test]
    fn topics_of_one_partition_do_not_crowd_one_broker() {
        let (topic, mut load) = ([healthy(vec![0])], [0; 4]);
        for number in 0..300 {
            let name = format!("orders-{number}");
            load[place(&name, &topic, 2, &brokers("----"), |_| true)[&0][1] as usize] += 1;
        }
        assert!(load[1..].iter().all(|n| (80..120).contains(n)), "{load:?}");
    }
}
