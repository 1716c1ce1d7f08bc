//! Waiting for the operator to act on what a command has written.

use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(200);

/// Waits for as long as the operator makes progress.
pub(crate) struct Patience {
    limit: Duration,
    since: Instant,
    left: usize,
}

impl Patience {
    pub(crate) fn new(limit: Duration) -> Self {
        Self {
            limit,
            since: Instant::now(),
            left: usize::MAX,
        }
    }

    /// Pauses, unless nothing is left to wait for or the wait is over.
    pub(crate) async fn goes_on(&mut self, left: usize) -> bool {
        if left < self.left {
            (self.left, self.since) = (left, Instant::now());
        }
        let goes_on = left > 0 && self.since.elapsed() < self.limit;
        if goes_on {
            tokio::time::sleep(POLL).await;
        }
        goes_on
    }
}
