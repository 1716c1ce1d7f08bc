//! Creating, changing and deleting many topics that all wait at the start.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::{Duration, Instant};

use topickeeper_tests::Operator;

use crate::stage::{PATIENCE, Stage, TENANTS, Work};
use crate::{floor, machine};

/// Kafka compiles its code as it runs it, and the floor never has it answer a read.
pub fn warm_up(stage: &Stage, count: usize) {
    by_operator(stage, count);
}

/// The seconds for each kind of work.
pub fn by_floor(stage: &Stage, count: usize) -> [f64; 3] {
    Work::ALL.map(|work| timed(stage, work, count, || floor::work_off(stage, work)).0)
}

/// The seconds for each kind of work, its start included, and the peak of its memory in MB.
pub fn by_operator(stage: &Stage, count: usize) -> ([f64; 3], f64) {
    let mut peak = 0.0;
    let seconds = Work::ALL.map(|work| {
        let (seconds, operator) = timed(stage, work, count, || {
            let operator = stage.operator().spawn();
            await_log(&operator, work, TENANTS, count);
            operator
        });
        peak = machine::peak_megabytes(operator.pid()).max(peak);
        seconds
    });
    (seconds, peak)
}

fn timed<T>(stage: &Stage, work: Work, count: usize, client: impl FnOnce() -> T) -> (f64, T) {
    stage.prepare(work, &stage.tenants, count);
    let started = Instant::now();
    let client = client();
    stage.wait_for_kafka(work, count);
    let seconds = started.elapsed().as_secs_f64();
    stage.verify(work, count);
    (seconds, client)
}

/// Waits until `count` topics with this prefix are done. The log has a line for each, and unlike
/// the metrics, it costs the operator nothing to be asked often.
pub fn await_log(operator: &Operator, work: Work, prefix: &str, count: usize) {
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
            assert_eq!(operator.exit_status(), None, "the operator ended");
            assert!(
                advanced.elapsed() < PATIENCE,
                "stuck with {left} topics left"
            );
            std::thread::sleep(Duration::from_millis(10));
            continue;
        }
        if line.contains(done) && line.contains(prefix) {
            (left, advanced) = (left - 1, Instant::now());
        }
        line.clear();
    }
}
