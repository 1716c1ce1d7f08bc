//! Waiting on conditions.

use std::fmt::Debug;
use std::time::{Duration, Instant};

/// How long a wait lasts. It is long because only a failing test pays for it.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until `probe` gives a value. Its `Err` says what it saw instead, for the failure message.
#[track_caller]
pub fn wait_for<T>(what: &str, probe: impl FnMut() -> Result<T, String>) -> T {
    wait_within(DEADLINE, what, probe)
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || {
        holds().then_some(()).ok_or_else(|| "not so".to_owned())
    });
}

/// Polls until `read` gives `expected`.
#[track_caller]
pub fn wait_eq<T: PartialEq<E> + Debug, E: Debug>(
    what: &str,
    expected: E,
    mut read: impl FnMut() -> T,
) {
    wait_for(&format!("{what} to be {expected:?}"), || match read() {
        seen if seen == expected => Ok(()),
        seen => Err(format!("{seen:?}")),
    });
}

#[track_caller]
pub fn wait_within<T>(
    limit: Duration,
    what: &str,
    mut probe: impl FnMut() -> Result<T, String>,
) -> T {
    let started = Instant::now();
    loop {
        let seen = match probe() {
            Ok(value) => return value,
            Err(seen) => seen,
        };
        let waited = started.elapsed();
        assert!(
            waited < limit,
            "waited {limit:?} for {what}; last seen: {seen}"
        );
        // Polling takes CPU from the servers, so it slows down as the wait grows.
        std::thread::sleep(
            (waited / 4).clamp(Duration::from_millis(15), Duration::from_millis(250)),
        );
    }
}
