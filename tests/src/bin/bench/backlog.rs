//! Creating, changing and deleting many topics that all wait at the start.

use topickeeper_tests::json;

use crate::report::{Cost, Report, Row, Samples};
use crate::resting::{self, AtRest};
use crate::run::{Contender, Run, timed};
use crate::stage::{POLICY, Stage, Work, policy_spec};
use crate::{floor, gauge};

/// The most that our time may be, over the floor's.
pub const TARGET: f64 = 1.25;

/// What later measurements are compared with.
pub struct Totals {
    count: usize,
    /// The operator's CPU seconds for all three kinds of work.
    cpu: Samples,
    pub floor_creates: f64,
    our_creates: f64,
}

/// One client's runs, for each [`Work`].
type Cycle = [Run; 3];

/// In the enum's order. The last is left out of a large backlog, where the start hardly counts.
const CONTENDERS: [Contender; 4] = [
    Contender::Floor,
    Contender::Careful,
    Contender::Ours,
    Contender::Cached,
];

/// Kafka compiles its code as it runs it, and the floor alone never has it answer a read.
pub fn warm_up(stage: &Stage, count: usize) {
    for work in Work::ALL.repeat(2) {
        stage.prepare(work, &stage.tenants, count);
        drop(Contender::Ours.work_off(stage, work, count));
    }
}

/// With `is_large`, it also measures memory, and what Ready topics cost.
pub fn measure(
    stage: &Stage,
    count: usize,
    rounds: usize,
    is_large: bool,
    report: &mut Report,
) -> Totals {
    let contenders = &CONTENDERS[..CONTENDERS.len() - usize::from(is_large)];
    let (mut at_rest, mut peaks) = (Vec::new(), Samples::default());
    let (runs, repeats) = take_turns(contenders, rounds, |contender| {
        let turn = cycle(stage, contender, count, is_large.then_some(&mut at_rest));
        // A slow machine excuses no memory, so a turn that is not kept counts too.
        (peaks.0).extend(turn.iter().filter_map(|run| run.peak_megabytes));
        turn
    });
    report.note(format!(
        "With {count} topics, {repeats} of {} turns were taken again.",
        rounds * contenders.len()
    ));

    let column = |contender: Contender, work: Work, value: &dyn Fn(&Run) -> f64| {
        Samples::from_iter(
            runs[contender as usize]
                .iter()
                .map(|cycle| value(&cycle[work as usize])),
        )
    };
    let over_floor = |contender, work, value: &dyn Fn(&Run) -> f64| {
        column(contender, work, value).with(&column(Contender::Floor, work, value), |own, floor| {
            own / floor
        })
    };
    for work in Work::ALL {
        for &contender in contenders {
            let ratio = over_floor(contender, work, &|run| run.seconds);
            report.add_cost(Cost {
                work: format!("{work:?} {count}, {}", contender.name()),
                time: ratio.clone(),
                gauge: over_floor(contender, work, &|run| run.gauge),
                cpu: std::array::from_fn(|i| column(contender, work, &|run| run.cpu[i]).median()),
                api_kilobytes: column(contender, work, &|run| run.api_kilobytes).median(),
            });
            let title = match contender {
                Contender::Floor | Contender::Careful => continue,
                Contender::Ours => format!("{work:?} {count} topics"),
                Contender::Cached => format!("{work:?} {count} topics, cached"),
            };
            report.add(Row {
                work: title.clone(),
                measured: column(contender, work, &|run| run.seconds).show(1, " s"),
                against: column(Contender::Floor, work, &|run| run.seconds).show(1, " s"),
                result: ratio.show(2, "×"),
                target: "1.25×",
                met: Some(ratio.median() <= TARGET),
            });
            report.ratios.push((title, ratio));
        }
    }
    let ours = &runs[Contender::Ours as usize];
    if is_large {
        let work = format!("Peak memory, working on {count} topics");
        report.add_plain(work, peaks.show(0, " MB"), "120 MB", peaks.max() < 120.0);
        resting::report(&at_rest, report);
    }
    Totals {
        count,
        cpu: (ours
            .iter()
            .map(|round| round.iter().map(|run| run.cpu[3]).sum()))
        .collect(),
        floor_creates: column(Contender::Floor, Work::Create, &|run| run.seconds).median(),
        our_creates: column(Contender::Ours, Work::Create, &|run| run.seconds).median(),
    }
}

/// Gives each contender's cycle in each round, and how many cycles were repeated.
fn take_turns(
    contenders: &[Contender],
    rounds: usize,
    mut cycle: impl FnMut(Contender) -> Cycle,
) -> (Vec<Vec<Cycle>>, usize) {
    let mut runs = Vec::from_iter(contenders.iter().map(|_| Vec::new()));
    let readings = |cycle: &Cycle| cycle.each_ref().map(|run| run.gauge);
    let slowness = |cycle: &Cycle| readings(cycle).iter().sum::<f64>();
    let mut repeats = 0;
    for round in 0..rounds {
        // Each gets to go first, so that a drift in the servers favours none.
        for index in (0..contenders.len()).map(|turn| (round + turn) % contenders.len()) {
            runs[index].push(cycle(contenders[index]));
        }
        // The gauge alone decides what is repeated and kept, so the times cannot be picked.
        while repeats <= rounds {
            let of_round = Vec::from_iter(runs.iter().map(|cycles| readings(&cycles[round])));
            let Some(index) = gauge::most_disturbed(&of_round) else {
                break;
            };
            repeats += 1;
            let again = cycle(contenders[index]);
            if slowness(&again) < slowness(&runs[index][round]) {
                runs[index][round] = again;
            }
        }
    }
    (runs, repeats)
}

/// With `at_rest`, the operator's turn also measures what its Ready topics cost.
fn cycle(
    stage: &Stage,
    contender: Contender,
    count: usize,
    mut at_rest: Option<&mut Vec<AtRest>>,
) -> Cycle {
    Work::ALL.map(|work| {
        match (&mut at_rest, work, contender) {
            (Some(at_rest), Work::Delete, Contender::Ours) => {
                at_rest.push(resting::measure(stage, count))
            }
            // That restarts the API server, and all must meet it in the same state.
            (Some(_), Work::Delete, _) => stage.rig.kube.restart(),
            _ => {}
        }
        timed(stage, contender, work, count)
    })
}

/// Creates the topics once more, under the quota that costs most to count.
pub fn measure_quota(stage: &Stage, count: usize, plain: Option<&Totals>, report: &mut Report) {
    let mut spec = policy_spec();
    spec["quota"] = json!({"bytes": "1Pi"});
    spec["defaults"] = json!({"retention.bytes": "1000000"});
    stage.rig.home.policy(POLICY, spec);
    let run = timed(stage, Contender::Ours, Work::Create, count);
    floor::clear(stage, &stage.tenants);
    stage.rig.home.policy(POLICY, policy_spec());
    let of_plain = |show: &dyn Fn(f64) -> String| plain.map(|plain| show(plain.our_creates));
    report.add(Row {
        work: format!("Create {count} topics under a quota of bytes, against none"),
        measured: format!("{:.1} s", run.seconds),
        against: of_plain(&|plain| format!("{plain:.1} s")).unwrap_or_default(),
        result: of_plain(&|plain| format!("{:.2}×", run.seconds / plain)).unwrap_or_default(),
        target: "",
        met: None,
    });
}

pub fn compare_cpu(few: &Totals, many: &Totals, report: &mut Report) {
    let growth = many.cpu.times(1.0 / few.cpu.median());
    report.add(Row {
        work: format!("Our CPU time, {} against {} topics", many.count, few.count),
        measured: many.cpu.show(1, " s"),
        against: few.cpu.show(2, " s"),
        result: growth.show(1, "×"),
        target: "12×",
        met: Some(growth.median() <= 12.0),
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_disturbed_turn_is_taken_again_and_kept_by_its_gauge_and_not_by_its_time() {
        // The gauge and the seconds of each turn, the floor's first; and the seconds that are kept.
        let cases: [(&[(f64, f64)], _); 4] = [
            (&[(1.0, 10.0), (1.1, 30.0)], [10.0, 30.0]),
            (&[(1.0, 10.0), (2.0, 11.0), (1.0, 30.0)], [10.0, 30.0]),
            (&[(2.0, 20.0), (1.0, 12.0), (1.0, 10.0)], [10.0, 12.0]),
            (
                &[(1.0, 10.0), (2.0, 30.0), (3.0, 11.0), (4.0, 12.0)],
                [10.0, 30.0],
            ),
        ];
        for (turns, kept) in cases {
            let mut left = turns.iter();
            let (runs, repeats) = take_turns(&CONTENDERS[..2], 1, |_| {
                let &(gauge, seconds) = left.next().expect("no further turn");
                Work::ALL.map(|_| Run {
                    seconds,
                    gauge,
                    cpu: [0.0; 4],
                    api_kilobytes: 0.0,
                    peak_megabytes: None,
                })
            });
            assert_eq!(
                [0, 1].map(|client| runs[client][0][0].seconds),
                kept,
                "{turns:?}"
            );
            assert_eq!(repeats, turns.len() - 2);
        }
    }
}
