//! How slow the machine is while a measurement runs.
//!
//! A virtual machine's cores can lose half their speed for minutes. A fixed piece of work then
//! takes more CPU time, whichever client is being measured.

use std::hint::black_box;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use topickeeper_tests::Value;

use crate::stage::policy_spec;

/// With these, the gauge takes under a hundredth of one core.
const PERIOD: Duration = Duration::from_millis(40);
const PARSES: usize = 400;
/// Readings that are further apart than this did not meet the same machine.
const TOLERANCE: f64 = 1.15;

/// Also gives the reading: the CPU seconds that the fixed work took, on average, during `work`.
pub fn during<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let (running, ended) = channel::<()>();
    let gauge = std::thread::spawn(move || {
        let (text, mut turns) = (policy_spec().to_string(), 0.0);
        loop {
            for _ in 0..PARSES {
                black_box(serde_json::from_str::<Value>(black_box(&text)).expect("JSON"));
            }
            turns += 1.0;
            if ended.recv_timeout(PERIOD) != Err(RecvTimeoutError::Timeout) {
                return thread_cpu_seconds() / turns;
            }
        }
    });
    let output = work();
    drop(running);
    (output, gauge.join().expect("the gauge runs"))
}

fn thread_cpu_seconds() -> f64 {
    let stat = std::fs::read_to_string("/proc/thread-self/schedstat").expect("schedstat");
    let nanoseconds = stat.split(' ').next().and_then(|n| n.parse::<f64>().ok());
    nanoseconds.expect("a number of nanoseconds") / 1e9
}

/// Given each client's readings for each work, the client that met the slowest machine, if unfairly slow.
pub fn most_disturbed<const WORKS: usize>(readings: &[[f64; WORKS]]) -> Option<usize> {
    let least = |work: usize| readings.iter().map(|r| r[work]).fold(f64::MAX, f64::min);
    let excess = |own: &[f64; WORKS]| (0..WORKS).map(|w| own[w] / least(w)).fold(1.0, f64::max);
    let excesses = readings.iter().map(excess).enumerate();
    let (client, most) = excesses.max_by(|a, b| a.1.total_cmp(&b.1))?;
    (most > TOLERANCE).then_some(client)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_client_that_met_a_slower_machine_than_another_is_disturbed() {
        for (readings, disturbed) in [
            ([[1.0, 1.0], [1.1, 1.0], [1.0, 1.1]], None),
            // One work reads high for all, which favours none.
            ([[1.0, 2.0], [1.0, 2.1], [1.0, 2.0]], None),
            ([[1.0, 1.0], [1.0, 1.3], [1.0, 1.0]], Some(1)),
            ([[2.0, 1.0], [1.0, 1.3], [1.0, 1.0]], Some(0)),
        ] {
            assert_eq!(most_disturbed(&readings), disturbed, "{readings:?}");
        }
    }
}
