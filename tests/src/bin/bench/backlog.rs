//! Creating, changing and deleting many topics that all wait at the start.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use topickeeper_tests::{Operator, json};

use crate::floor::{self, Manner};
use crate::report::{Report, Row, Samples};
use crate::stage::{PATIENCE, POLICY, Stage, Work, follow, is_idle, policy_spec};
use crate::{machine, resting};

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

const OURS: &str = "ours";
/// Each client's name and, for a floor, its manner.
const CLIENTS: [(&str, Option<Manner>); 3] = [
    ("floor", Some(Manner::Bare)),
    (OURS, None),
    ("careful", Some(Manner::Careful)),
];

struct Run {
    seconds: f64,
    /// CPU seconds of the API server, etcd, Kafka and the client.
    cpu: [f64; 4],
    /// For each topic. It follows the API server's CPU time, without the machine's noise.
    api_kilobytes: f64,
    /// The operator's, where it was the client.
    peak_megabytes: Option<f64>,
}

/// Kafka compiles its code as it runs it, and the floor alone never has it answer a read.
pub fn warm_up(stage: &Stage, count: usize) {
    for work in Work::ALL.repeat(2) {
        stage.prepare(work, &stage.tenants, count);
        drop(work_off(stage, work, count));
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
    let mut runs = <[Vec<[Run; 3]>; 3]>::default();
    let mut at_rest = Vec::new();
    for round in 0..rounds {
        // They take turns to go first, so that a drift in the servers favours none.
        for client in (0..CLIENTS.len()).map(|turn| (round + turn) % CLIENTS.len()) {
            let (name, manner) = CLIENTS[client];
            runs[client].push(Work::ALL.map(|work| {
                match (is_large && work == Work::Delete, name) {
                    (true, OURS) => at_rest.push(resting::measure(stage, count)),
                    // That restarts the API server, and all must meet it in the same state.
                    (true, _) => stage.rig.kube.restart(),
                    (false, _) => {}
                }
                timed(stage, work, count, name, || match manner {
                    Some(manner) => {
                        floor::work_off(stage, manner, work, count);
                        None
                    }
                    None => Some(work_off(stage, work, count)),
                })
            }));
        }
    }
    let [floors, ours, careful] = runs;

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
        let clients = [("floor", &floors), ("careful", &careful), (OURS, &ours)];
        for (client, runs) in clients {
            let seconds = column(runs, work, &|run| run.seconds);
            let cpu = std::array::from_fn(|i| column(runs, work, &|run| run.cpu[i]).median());
            let ratio = seconds.with(&floor, |own, floor| own / floor);
            let allocated = column(runs, work, &|run| run.api_kilobytes).median();
            report.add_cost(
                &format!("{work:?} {count}, {client}"),
                &ratio,
                cpu,
                allocated,
            );
        }
        report.ratios.push((title, ratio));
    }
    if is_large {
        let peaks = Samples::from_iter(ours.iter().flatten().filter_map(|run| run.peak_megabytes));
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
        our_creates: column(&ours, Work::Create, &|run| run.seconds).median(),
    }
}

/// Creates the topics once more, under the quota that costs most to count.
pub fn measure_quota(stage: &Stage, count: usize, plain: Option<&Totals>, report: &mut Report) {
    let mut spec = policy_spec();
    spec["quota"] = json!({"bytes": "1Pi"});
    spec["defaults"] = json!({"retention.bytes": "1000000"});
    stage.rig.home.policy(POLICY, spec);
    let work_off = || Some(work_off(stage, Work::Create, count));
    let run = timed(stage, Work::Create, count, OURS, work_off);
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

/// The clock includes the operator's start.
pub fn work_off(stage: &Stage, work: Work, count: usize) -> Operator {
    let operator = stage.operator().spawn();
    await_log(&operator, work, count);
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

/// The log has a line for each topic that is done. Unlike the metrics, it costs nothing to ask often.
pub fn await_log(operator: &Operator, work: Work, count: usize) {
    let done = match work {
        Work::Create => "created a topic",
        Work::Change => "changed a topic's config",
        Work::Delete => "deleted a topic",
    };
    let mut log = BufReader::new(File::open(operator.log_path()).expect("its log"));
    let (mut line, mut left, mut advanced) = (String::new(), count, Instant::now());
    while left > 0 {
        log.read_line(&mut line).expect("its log");
        if !line.ends_with('\n') {
            assert!(
                advanced.elapsed() < PATIENCE,
                "stuck with {left} topics left"
            );
            std::thread::sleep(Duration::from_millis(10));
        } else if std::mem::take(&mut line).contains(done) {
            (left, advanced) = (left - 1, Instant::now());
        }
    }
}

/// `work_off` returns the operator that did the work, or none if this process did.
fn timed(
    stage: &Stage,
    work: Work,
    count: usize,
    client: &str,
    work_off: impl FnOnce() -> Option<Operator>,
) -> Run {
    stage.prepare(work, &stage.tenants, count);
    let allocated = || (stage.api_metrics()).sum("go_memstats_alloc_bytes_total", &[]);
    let own_cpu = || machine::cpu_seconds(std::process::id());
    let (allocated_before, own_before) = (allocated(), own_cpu());
    let (before, started) = (machine::server_cpu_seconds(), Instant::now());
    let operator = work_off();
    let (seconds, after) = (
        started.elapsed().as_secs_f64(),
        machine::server_cpu_seconds(),
    );
    let pid = operator.as_ref().map(Operator::pid);
    let client_cpu = pid.map_or_else(|| own_cpu() - own_before, machine::cpu_seconds);
    let [api_server, etcd, kafka] = std::array::from_fn(|server| after[server] - before[server]);
    let cpu = [api_server, etcd, kafka, client_cpu];
    let api_kilobytes = (allocated() - allocated_before) / 1e3 / count as f64;
    eprintln!("{client}: {work:?} {count}: {seconds:.2} s, CPU {cpu:.2?}, {api_kilobytes:.0} KB");
    stage.verify(work, count);
    Run {
        seconds,
        cpu,
        api_kilobytes,
        peak_megabytes: pid.map(machine::peak_megabytes),
    }
}
