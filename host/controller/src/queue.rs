//! The work queue: one entry per resource, fair between namespaces, with timers for retries.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use tokio::time::Instant;
use topickeeper_core::effects::Retry;
use topickeeper_core::object::ObjectKey;

use super::turns::{Limits, RoundRobin};

/// Jitter adds up to as much again, so that what failed together does not come back together.
const BACKOFF: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(125))
    .with_max_delay(Duration::from_secs(15))
    .with_jitter()
    .without_max_times();

pub(super) struct Queue {
    lanes: RoundRobin<(ObjectKey, Instant)>,
    phases: HashMap<ObjectKey, Phase>,
    timers: BTreeSet<(Instant, ObjectKey)>,
    due: HashMap<ObjectKey, Instant>,
    failures: HashMap<ObjectKey, ExponentialBackoff>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Waiting,
    Running,
    /// It was enqueued while it ran, and gets another reconcile.
    RunningAndEnqueued,
}

impl Queue {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            lanes: RoundRobin::new(limits),
            phases: HashMap::new(),
            timers: BTreeSet::new(),
            due: HashMap::new(),
            failures: HashMap::new(),
        }
    }

    pub(super) fn push(&mut self, key: ObjectKey) {
        if let Some(due) = self.due.remove(&key) {
            self.timers.remove(&(due, key.clone()));
        }
        match self.phases.get_mut(&key) {
            Some(Phase::Waiting) => {}
            Some(running) => *running = Phase::RunningAndEnqueued,
            None => {
                self.phases.insert(key.clone(), Phase::Waiting);
                self.lanes
                    .push(&key.key.namespace.clone(), (key, Instant::now()));
            }
        }
    }

    /// The next resource to run, and how long it waited.
    pub(super) fn pop(&mut self) -> Option<(ObjectKey, Duration)> {
        while let Some((_, key)) = self
            .timers
            .first()
            .filter(|(due, _)| *due <= Instant::now())
        {
            self.push(key.clone());
        }
        let (_, (key, since)) = self.lanes.pop()?;
        self.phases.insert(key.clone(), Phase::Running);
        Some((key, since.elapsed()))
    }

    pub(super) fn done(&mut self, key: ObjectKey, retry: Retry) {
        self.lanes.done(&key.key.namespace);
        let failures = self.failures.remove(&key);
        let wait = match retry {
            Retry::No => None,
            Retry::After(wait) => Some(wait),
            Retry::Backoff => {
                let backoff = failures.unwrap_or_else(|| BACKOFF.build());
                self.failures.entry(key.clone()).or_insert(backoff).next()
            }
        };
        if self.phases.remove(&key) == Some(Phase::RunningAndEnqueued) {
            self.push(key);
        } else if let Some(wait) = wait {
            let due = Instant::now() + wait;
            self.due.insert(key.clone(), due);
            self.timers.insert((due, key));
        }
    }

    /// Ends every back-off, when the cause of most has gone.
    pub(crate) fn retry_failed(&mut self) {
        for key in self.failures.keys().cloned().collect::<Vec<_>>() {
            self.push(key);
        }
    }

    pub(crate) fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }

    pub(super) fn running(&self) -> usize {
        self.lanes.running()
    }

    pub(super) fn waiting(&self) -> usize {
        self.phases.len() - self.running()
    }
}

#[cfg(test)]
mod tests {
    use topickeeper_core::object::{Key, Kind};

    use super::*;

    fn queue() -> Queue {
        Queue::new(Limits {
            per_namespace: 9,
            total: 9,
            one_each: true,
        })
    }

    #[tokio::test(start_paused = true)]
    async fn many_wakes_make_one_entry_and_a_resource_never_runs_twice_at_once() {
        let (mut queue, key) = (queue(), Key::new("a", "x").of_kind(Kind::Topic));
        (0..3).for_each(|_| queue.push(key.clone()));
        assert!(queue.pop().is_some());
        (0..3).for_each(|_| queue.push(key.clone()));
        assert!(queue.pop().is_none());
        queue.done(key.clone(), Retry::No);
        assert!(queue.pop().is_some());
        queue.done(key, Retry::No);
        assert!(queue.pop().is_none());
    }

    #[tokio::test(start_paused = true)]
    async fn back_off_doubles_to_its_ceiling_and_a_success_resets_it() {
        let (mut queue, key) = (queue(), Key::new("a", "x").of_kind(Kind::Topic));
        let mut wait_after = |retry| {
            queue.push(key.clone());
            queue.pop();
            queue.done(key.clone(), retry);
            queue
                .next_timer()
                .map(|due| (due - Instant::now()).as_millis())
        };
        for most in [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000] {
            let wait = wait_after(Retry::Backoff).unwrap();
            assert!((most / 2..=most).contains(&wait), "{wait} for {most}");
        }
        assert_eq!(wait_after(Retry::No), None);
        assert!(wait_after(Retry::Backoff).unwrap() <= 250);
    }
}
