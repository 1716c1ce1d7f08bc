//! Kills the operator in the midst of its work.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use fastrand::Rng;

use crate::stage::{Stage, Stop};

/// Each process lives for a random number of requests, so a slow machine sees as much progress
/// between kills as a fast one. Every other one dies as it next writes to Kafka, before any status
/// can record that.
pub fn run(stage: &Stage, mut random: Rng, stop: &Stop, kills: &AtomicUsize) {
    let requests = || stage.proxy.counts().requests + stage.gate.counts().requests;
    let writes = || stage.gate.writes();
    let rises = |count: &dyn Fn() -> usize, by: usize| {
        let goal = count() + by;
        while count() < goal && !stop.is_set() {
            std::thread::sleep(Duration::from_millis(2));
        }
        !stop.is_set()
    };
    for at_a_write in [true, false].into_iter().cycle() {
        if !(rises(&requests, random.usize(1..150)) && rises(&writes, at_a_write.into())) {
            return;
        }
        let mut operator = stage.operator.lock();
        assert_eq!(operator.exit_status(), None, "the operator ended by itself");
        operator.respawn();
        stage.history.note("== kill -9");
        kills.fetch_add(1, Ordering::Relaxed);
    }
}
