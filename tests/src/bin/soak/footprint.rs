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
        let (earlier, later) = flat(&self.memory).unwrap_or_else(|growth| panic!("{growth}"));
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

/// The medians of the middle and the last third. The first is for warming up.
fn flat(memory: &[u64]) -> Result<(u64, u64), String> {
    let third = memory.len() / 3;
    let [earlier, later] = [&memory[third..2 * third], &memory[2 * third..]].map(median);
    match later <= earlier + SPARE_KIB {
        true => Ok((earlier, later)),
        false => Err(format!(
            "memory grew from {earlier} to {later} KiB: {memory:?}"
        )),
    }
}

fn median(samples: &[u64]) -> u64 {
    let mut sorted = samples.to_vec();
    sorted.sort_unstable();
    sorted[sorted.len() / 2]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_steady_leak_is_growth_and_warming_up_or_a_burst_is_not() {
        for (mebibytes, is_flat) in [
            ([8, 10, 12, 14, 16, 18, 20, 22, 24], false),
            ([2, 4, 6, 20, 20, 20, 20, 20, 20], true),
            ([8, 8, 8, 8, 8, 8, 8, 90, 8], true),
        ] {
            let verdict = flat(&mebibytes.map(|size| size << 10));
            assert_eq!(verdict.is_ok(), is_flat, "{mebibytes:?}");
        }
    }
}
