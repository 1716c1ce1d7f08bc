//! Whether one long-lived operator stays healthy, and the same size.

use std::time::Duration;

use topickeeper_tests::{http_get, process_status, wait_within};

use crate::stage::{PATIENCE, Stage, Stop};

const SAMPLE_INTERVAL: Duration = Duration::from_millis(250);
/// The allocator keeps what the largest burst of work needed, and a later burst can be larger.
const SPARE_KIB: u64 = 4096;
/// For connections that the periodic requests have opened again.
const SPARE_DESCRIPTORS: usize = 4;

pub struct Footprint {
    pid: u32,
    url: String,
    descriptors: usize,
    /// In KiB.
    memory: Vec<u64>,
}

impl Footprint {
    /// Starts a new process while nothing else happens, and takes its measure.
    pub fn of_a_new_operator(stage: &Stage) -> Self {
        let mut operator = stage.operator.lock();
        assert_eq!(operator.exit_status(), None, "the operator ended by itself");
        operator.restart();
        Self {
            pid: operator.pid(),
            url: operator.url(),
            descriptors: descriptors(operator.pid()),
            memory: Vec::new(),
        }
    }

    pub fn sample(&mut self, stop: &Stop) {
        while !stop.is_set() {
            let answer = http_get(&format!("{}/healthy", self.url));
            assert!(matches!(answer, Ok((200, _))), "/healthy gave {answer:?}");
            // Not the pages of files, which come in as code first runs.
            self.memory.push(process_status(self.pid, "RssAnon"));
            std::thread::sleep(SAMPLE_INTERVAL);
        }
    }

    /// Call it when the work is done. Gives the figures.
    pub fn assert_flat(&self, stage: &Stage) -> String {
        // The first third is for warming up.
        let third = self.memory.len() / 3;
        let (earlier, later) = (
            median(&self.memory[third..2 * third]),
            median(&self.memory[2 * third..]),
        );
        assert!(
            later <= earlier + SPARE_KIB,
            "memory grew from {earlier} to {later} KiB: {:?}",
            self.memory
        );
        // Idle connections would stay in the pool for a while. One that leaked stays for good.
        stage.proxy.hang_up();
        let most = self.descriptors + SPARE_DESCRIPTORS;
        let requests = stage.proxy.counts().requests;
        let what = format!("at most {most} file descriptors");
        let now = wait_within(PATIENCE, &what, || {
            let is_back =
                stage.proxy.counts().requests > requests && stage.operator.lock().is_ready();
            match descriptors(self.pid) {
                now if now <= most && is_back => Ok(now),
                now => Err(format!("{now}, and back at work: {is_back}")),
            }
        });
        let before = self.descriptors;
        format!("memory: {earlier} KiB, then {later} KiB\nfile descriptors: {before}, then {now}")
    }
}

fn descriptors(pid: u32) -> usize {
    std::fs::read_dir(format!("/proc/{pid}/fd"))
        .expect("it runs")
        .count()
}

fn median(samples: &[u64]) -> u64 {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}
