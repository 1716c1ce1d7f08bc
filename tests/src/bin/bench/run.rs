//! One client working off one backlog, and what that cost.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use topickeeper_tests::Operator;

use crate::floor::{self, Manner};
use crate::stage::{PATIENCE, Stage, Work, follow, is_idle};
use crate::{gauge, machine};

#[derive(Clone, Copy, PartialEq)]
pub enum Contender {
    Floor,
    Careful,
    /// The operator as a new pod.
    Ours,
}

impl Contender {
    pub fn name(self) -> &'static str {
        match self {
            Self::Floor => "floor",
            Self::Careful => "careful",
            Self::Ours => "ours",
        }
    }

    /// Returns the operator that did the work, or none if this process did.
    pub fn work_off(self, stage: &Stage, work: Work, count: usize) -> Option<Operator> {
        let bare = |manner| {
            floor::work_off(stage, manner, work, count);
            None
        };
        match self {
            Self::Floor => bare(Manner::Bare),
            Self::Careful => bare(Manner::Careful),
            Self::Ours => Some(operate(stage, work, count)),
        }
    }
}

pub struct Run {
    pub seconds: f64,
    /// CPU seconds of the API server, etcd, Kafka and the client.
    pub cpu: [f64; 4],
    /// The CPU seconds of the work that Kafka had left when the clock stopped.
    pub kafka_afterwards: f64,
    /// For each topic. It follows the API server's CPU time, without the machine's noise.
    pub api_kilobytes: f64,
    /// The operator's, where it was the client.
    pub peak_megabytes: Option<f64>,
    pub gauge: f64,
}

/// The clock includes the operator's start.
fn operate(stage: &Stage, work: Work, count: usize) -> Operator {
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

pub fn timed(stage: &Stage, contender: Contender, work: Work, count: usize) -> Run {
    stage.prepare(work, &stage.tenants, count);
    let allocated = || (stage.api_metrics()).sum("go_memstats_alloc_bytes_total", &[]);
    let own_cpu = || machine::cpu_seconds(std::process::id());
    let (allocated_before, own_before) = (allocated(), own_cpu());
    let (before, started) = (machine::server_cpu_seconds(), Instant::now());
    let (operator, gauge) = gauge::during(|| contender.work_off(stage, work, count));
    let (seconds, after) = (
        started.elapsed().as_secs_f64(),
        machine::server_cpu_seconds(),
    );
    let pid = operator.as_ref().map(Operator::pid);
    let client_cpu = pid.map_or_else(|| own_cpu() - own_before, machine::cpu_seconds);
    let [api_server, etcd, kafka] = std::array::from_fn(|server| after[server] - before[server]);
    let cpu = [api_server, etcd, kafka, client_cpu];
    let api_kilobytes = (allocated() - allocated_before) / 1e3 / count as f64;
    machine::wait_until_quiet();
    let kafka_afterwards = machine::server_cpu_seconds()[2] - after[2];
    eprintln!(
        "{}: {work:?} {count}: {seconds:.2} s, CPU {cpu:.2?} and {kafka_afterwards:.2} afterwards, {api_kilobytes:.0} KB, gauge {:.0} µs",
        contender.name(),
        gauge * 1e6
    );
    stage.verify(work, count);
    Run {
        seconds,
        cpu,
        kafka_afterwards,
        api_kilobytes,
        peak_megabytes: pid.map(machine::peak_megabytes),
        gauge,
    }
}
