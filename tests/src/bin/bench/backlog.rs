//! Creating, changing and deleting many topics that all wait at the start.

use topickeeper_tests::json;

use crate::offline::Offline;
use crate::report::{Cost, Report, Row, Samples};
use crate::resting::{self, AtRest};
use crate::run::{Contender, Run, timed};
use crate::stage::{POLICY, Stage, Work, policy_spec};
use crate::turns::{Cycle, Turns};
use crate::{floor, machine};

/// The most that our time may be, over the floor's.
pub const TARGET: f64 = 1.25;

/// What later measurements are compared with.
pub struct Totals {
    count: usize,
    /// The operator's CPU seconds for all three kinds of work.
    cpu: Samples,
    our_creates: f64,
}

/// What is measured beside a large backlog.
pub struct Extras<'a> {
    at_rest: Vec<AtRest>,
    offline: Option<&'a mut Offline>,
}

impl<'a> Extras<'a> {
    pub fn new(offline: Option<&'a mut Offline>) -> Self {
        Self {
            at_rest: Vec::new(),
            offline,
        }
    }
}

const CONTENDERS: [Contender; 3] = [Contender::Floor, Contender::Careful, Contender::Ours];

/// Kafka compiles its code as it runs it, and the floor alone never has it answer a read.
pub fn warm_up(stage: &Stage, count: usize) {
    for work in Work::ALL.repeat(2) {
        stage.prepare(work, &stage.tenants, count);
        drop(Contender::Ours.work_off(stage, work, count));
    }
}

/// It is a large backlog that has `extras`.
pub fn measure(
    stage: &Stage,
    count: usize,
    rounds: usize,
    mut extras: Option<Extras<'_>>,
    report: &mut Report,
) -> Totals {
    let turns = Turns::take(&CONTENDERS, rounds, |contender| {
        cycle(stage, contender, count, &mut extras)
    });
    report.note(format!(
        "With {count} topics, {} of {} turns were taken again.",
        turns.repeats(),
        rounds * CONTENDERS.len()
    ));

    let column = |contender: Contender, work: Work, value: &dyn Fn(&Run) -> f64| {
        Samples::from_iter(
            turns
                .of(contender)
                .map(|cycle| value(&cycle[work as usize])),
        )
    };
    let over_floor = |contender, work, value: &dyn Fn(&Run) -> f64| {
        column(contender, work, value).with(&column(Contender::Floor, work, value), |own, floor| {
            own / floor
        })
    };
    for work in Work::ALL {
        for contender in CONTENDERS {
            let ratio = over_floor(contender, work, &|run| run.seconds);
            report.add_cost(Cost {
                work: format!("{work:?} {count}, {}", contender.name()),
                time: ratio.clone(),
                gauge: over_floor(contender, work, &|run| run.gauge),
                cpu: std::array::from_fn(|i| column(contender, work, &|run| run.cpu[i]).median()),
                kafka_afterwards: column(contender, work, &|run| run.kafka_afterwards).median(),
                api_kilobytes: column(contender, work, &|run| run.api_kilobytes).median(),
            });
            if contender != Contender::Ours {
                continue;
            }
            let title = format!("{work:?} {count} topics");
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
    if let Some(extras) = extras {
        let (work, peaks) = (
            format!("Peak memory, working on {count} topics"),
            turns.peaks(),
        );
        report.add_plain(work, peaks.show(0, " MB"), "120 MB", peaks.max() < 120.0);
        resting::report(&extras.at_rest, report);
    }
    Totals {
        count,
        cpu: (turns.of(Contender::Ours))
            .map(|cycle| cycle.iter().map(|run| run.cpu[3]).sum())
            .collect(),
        our_creates: column(Contender::Ours, Work::Create, &|run| run.seconds).median(),
    }
}

fn cycle(
    stage: &Stage,
    contender: Contender,
    count: usize,
    extras: &mut Option<Extras<'_>>,
) -> Cycle {
    Work::ALL.map(|work| {
        let Some(Extras { at_rest, offline }) = extras else {
            return timed(stage, contender, work, count);
        };
        match (work, contender) {
            (Work::Delete, Contender::Ours) => at_rest.push(resting::measure(stage, count)),
            // That restarts the API server, and all must meet it in the same state.
            (Work::Delete, _) => stage.rig.kube.restart(),
            _ => {}
        }
        let run = timed(stage, contender, work, count);
        if let (Some(offline), Work::Create, Contender::Floor) = (offline, work, contender) {
            machine::wait_until_quiet();
            offline.time_large(Some(run.seconds));
        }
        run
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
