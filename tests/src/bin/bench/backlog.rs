//! Creating, changing and deleting many topics that all wait at the start.

use std::time::Instant;

use topickeeper_tests::Operator;

use crate::floor::{self, Manner};
use crate::report::{Report, Row, Samples};
use crate::stage::{Stage, Work, follow, is_idle};
use crate::{machine, resting};

/// The most that our time may be, over the floor's.
pub const TARGET: f64 = 1.25;

/// What later measurements are compared with.
pub struct Totals {
    count: usize,
    /// The operator's CPU seconds for all three kinds of work.
    cpu: Samples,
    pub floor_creates: f64,
}

struct Run {
    seconds: f64,
    /// Of the API server, etcd, Kafka and the client.
    cpu: [f64; 4],
}

/// With `is_large`, it also measures memory, the careful floor, and what Ready topics cost.
pub fn measure(
    stage: &Stage,
    count: usize,
    rounds: usize,
    is_large: bool,
    report: &mut Report,
) -> Totals {
    let [mut floors, mut careful, mut ours] = <[Vec<[Run; 3]>; 3]>::default();
    let (mut peaks, mut at_rest) = (Samples::default(), Vec::new());
    let bare = |manner| {
        Work::ALL.map(|work| {
            let work_off = || floor::work_off(stage, manner, work, count);
            timed(stage, work, count, "bench", work_off).0
        })
    };
    for round in 0..rounds {
        // They take turns to go first, so that a drift in the servers favours neither.
        if round % 2 == 0 {
            floors.push(bare(Manner::Bare));
        }
        let mut peak = 0.0;
        ours.push(Work::ALL.map(|work| {
            if is_large && work == Work::Delete {
                at_rest.push(resting::measure(stage, count));
            }
            let (run, operator) = timed(stage, work, count, "topickeeper", || {
                work_off(stage, work, count)
            });
            peak = machine::peak_megabytes(operator.pid()).max(peak);
            run
        }));
        peaks.0.push(peak);
        if round % 2 == 1 {
            floors.push(bare(Manner::Bare));
        }
        careful.extend(is_large.then(|| bare(Manner::Careful)));
    }

    let column = |runs: &[[Run; 3]], work: Work, value: &dyn Fn(&Run) -> f64| {
        Samples::from_iter(runs.iter().map(|round| value(&round[work as usize])))
    };
    for work in Work::ALL {
        let title = format!("{work:?} {count} topics");
        let [floor, own] = [&floors, &ours].map(|runs| column(runs, work, &|run| run.seconds));
        let ratio = own.with(&floor, |own, floor| own / floor);
        report.add(Row {
            work: title.clone(),
            measured: own.show(1, " s"),
            against: floor.show(1, " s"),
            result: ratio.show(2, "×"),
            target: "1.25×",
            met: Some(ratio.median() <= TARGET),
        });
        let clients = [("floor", &floors), ("careful", &careful), ("ours", &ours)];
        for (client, runs) in clients.into_iter().filter(|_| is_large) {
            let seconds = column(runs, work, &|run| run.seconds);
            let cpu = std::array::from_fn(|i| column(runs, work, &|run| run.cpu[i]).median());
            let ratio = seconds.with(&floor, |own, floor| own / floor);
            report.add_cpu(&format!("{work:?}, {client}"), &ratio, cpu);
        }
        report.ratios.push((title, ratio));
    }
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
        floor_creates: column(&floors, Work::Create, &|run| run.seconds).median(),
    }
}

pub fn compare_cpu(few: &Totals, many: &Totals, report: &mut Report) {
    let growth = many.cpu.with(&few.cpu, |many, few| many / few);
    report.add(Row {
        work: format!("Our CPU time, {} against {} topics", many.count, few.count),
        measured: many.cpu.show(1, " s"),
        against: few.cpu.show(2, " s"),
        result: growth.show(1, "×"),
        target: "12×",
        met: Some(growth.median() <= 12.0),
    });
}

/// The clock includes the operator's start.
fn work_off(stage: &Stage, work: Work, count: usize) -> Operator {
    let operator = stage.operator().spawn();
    let writes = count * if work == Work::Create { 2 } else { 1 };
    follow(&operator, |metrics| {
        let labels = [("kind", "write"), ("outcome", "ok")];
        let share = metrics.sum("topickeeper_api_requests_total", &labels) / writes as f64;
        if is_idle(metrics) {
            share
        } else {
            share.min(0.999)
        }
    });
    stage.wait_for_kafka(work, count);
    operator
}

/// `client` is the name of the program that does the work.
fn timed<T>(
    stage: &Stage,
    work: Work,
    count: usize,
    client: &str,
    work_off: impl FnOnce() -> T,
) -> (Run, T) {
    stage.prepare(work, &stage.tenants, count);
    let (before, started) = (machine::cpu_seconds(), Instant::now());
    let result = work_off();
    let (seconds, after) = (started.elapsed().as_secs_f64(), machine::cpu_seconds());
    let cpu = ["kube-apiserver", "etcd", "java", client]
        .map(|name| after.get(name).unwrap_or(&0.0) - before.get(name).unwrap_or(&0.0));
    eprintln!("{client}: {work:?} {count}: {seconds:.2} s, CPU {cpu:.2?}");
    stage.verify(work, count);
    (Run { seconds, cpu }, result)
}
