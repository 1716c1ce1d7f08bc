//! The order in which the clients work off a backlog, and which of their turns count.

use crate::gauge;
use crate::report::Samples;
use crate::run::{Contender, Run};

/// Each round has its own, so that one slow spell cannot use up the repeats of all.
const REPEATS_IN_A_ROUND: usize = 2;

/// One client's runs, for each kind of work.
pub type Cycle = [Run; 3];

pub struct Turns {
    /// Round by round.
    kept: Vec<(Contender, Cycle)>,
    dropped: Vec<Cycle>,
}

impl Turns {
    pub fn take(
        contenders: &[Contender],
        rounds: usize,
        mut cycle: impl FnMut(Contender) -> Cycle,
    ) -> Self {
        let readings = |cycle: &Cycle| cycle.each_ref().map(|run| run.gauge);
        let slowness = |cycle: &Cycle| readings(cycle).iter().sum::<f64>();
        let (mut kept, mut dropped) = (Vec::new(), Vec::new());
        for round in 0..rounds {
            // Each gets to go first, so that a drift in the servers favours none.
            let order = contenders.iter().cycle().skip(round).take(contenders.len());
            let mut turns = Vec::from_iter(order.map(|&client| (client, cycle(client))));
            // The gauge alone decides what is repeated and kept, so the times cannot be picked.
            for _ in 0..REPEATS_IN_A_ROUND {
                let all = Vec::from_iter(turns.iter().map(|(_, turn)| readings(turn)));
                let Some(index) = gauge::most_disturbed(&all) else {
                    break;
                };
                let (client, turn) = &mut turns[index];
                let mut other = cycle(*client);
                if slowness(&other) < slowness(turn) {
                    std::mem::swap(turn, &mut other);
                }
                dropped.push(other);
            }
            kept.extend(turns);
        }
        Self { kept, dropped }
    }

    /// One cycle for each round.
    pub fn of(&self, contender: Contender) -> impl Iterator<Item = &Cycle> {
        let own = self.kept.iter().filter(move |turn| turn.0 == contender);
        own.map(|(_, cycle)| cycle)
    }

    pub fn repeats(&self) -> usize {
        self.dropped.len()
    }

    /// A slow machine excuses no memory, so a turn that is dropped counts too.
    pub fn peaks(&self) -> Samples {
        let all = self.kept.iter().map(|turn| &turn.1).chain(&self.dropped);
        all.flatten().filter_map(|run| run.peak_megabytes).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLIENTS: [Contender; 2] = [Contender::Floor, Contender::Ours];

    /// Takes the gauge and the seconds of each turn, all of which must be used. The seconds stand
    /// for its peak too.
    fn play(rounds: usize, script: &[(f64, f64)]) -> Turns {
        let mut left = script.iter();
        let turns = Turns::take(&CLIENTS, rounds, |_| {
            let &(gauge, seconds) = left.next().expect("no further turn");
            std::array::from_fn(|_| Run {
                seconds,
                gauge,
                cpu: [0.0; 4],
                kafka_afterwards: 0.0,
                api_kilobytes: 0.0,
                peak_megabytes: Some(seconds),
            })
        });
        assert_eq!(turns.repeats(), script.len() - rounds * CLIENTS.len());
        turns
    }

    fn seconds(turns: &Turns) -> [Vec<f64>; 2] {
        CLIENTS.map(|client| turns.of(client).map(|cycle| cycle[0].seconds).collect())
    }

    #[test]
    fn a_disturbed_turn_is_taken_again_and_kept_by_its_gauge_and_not_by_its_time() {
        let cases: [(&[(f64, f64)], _); 4] = [
            (&[(1.0, 10.0), (1.1, 30.0)], [[10.0], [30.0]]),
            (&[(1.0, 10.0), (2.0, 11.0), (1.0, 30.0)], [[10.0], [30.0]]),
            (&[(2.0, 20.0), (1.0, 12.0), (1.0, 10.0)], [[10.0], [12.0]]),
            (
                &[(1.0, 10.0), (2.0, 30.0), (3.0, 11.0), (4.0, 12.0)],
                [[10.0], [30.0]],
            ),
        ];
        for (script, kept) in cases {
            assert_eq!(seconds(&play(1, script)), kept, "{script:?}");
        }
    }

    #[test]
    fn the_next_round_has_another_go_first_and_repeats_of_its_own() {
        let hopeless = [(1.0, 1.0), (2.0, 2.0), (2.0, 3.0), (2.0, 4.0)];
        let mended = [(2.0, 5.0), (1.0, 6.0), (1.0, 7.0)];
        let turns = play(2, &[&hopeless[..], &mended].concat());
        assert_eq!(seconds(&turns), [[1.0, 6.0], [2.0, 7.0]]);
    }

    #[test]
    fn the_peak_of_a_dropped_turn_counts() {
        let turns = play(1, &[(1.0, 10.0), (2.0, 130.0), (1.0, 90.0)]);
        assert_eq!(seconds(&turns), [[10.0], [90.0]]);
        assert_eq!(turns.peaks().max(), 130.0);
    }
}
