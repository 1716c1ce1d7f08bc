//! The work queue: one entry per resource, fair between namespaces, with timers for retries.

use std::collections::{BTreeSet, HashMap};
use std::time::Duration;

use tokio::time::Instant;
use topickeeper_core::reconcile::Retry;
use topickeeper_core::resource::Key;

use super::turns::{Limits, RoundRobin};

const FIRST_BACKOFF: Duration = Duration::from_millis(250);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);

pub(super) struct Queue {
    lanes: RoundRobin<(Key, Instant)>,
    phases: HashMap<Key, Phase>,
    timers: BTreeSet<(Instant, Key)>,
    due: HashMap<Key, Instant>,
    failures: HashMap<Key, u32>,
    /// Of the passes that run.
    weights: HashMap<Key, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Waiting,
    Running,
    /// It was woken while it ran, and gets another pass.
    RunningAndWoken,
}

impl Queue {
    pub(super) fn new(limits: Limits) -> Self {
        Self {
            lanes: RoundRobin::new(limits),
            phases: HashMap::new(),
            timers: BTreeSet::new(),
            due: HashMap::new(),
            failures: HashMap::new(),
            weights: HashMap::new(),
        }
    }

    pub(super) fn wake(&mut self, key: Key) {
        if let Some(due) = self.due.remove(&key) {
            self.timers.remove(&(due, key.clone()));
        }
        match self.phases.get_mut(&key) {
            Some(Phase::Waiting) => {}
            Some(running) => *running = Phase::RunningAndWoken,
            None => {
                self.phases.insert(key.clone(), Phase::Waiting);
                self.lanes
                    .push(&key.namespace.clone(), (key, Instant::now()));
            }
        }
    }

    /// The next resource to run, and how long it waited. Its weight counts against the limits.
    pub(super) fn pop(&mut self, weigh: impl FnOnce(&Key) -> usize) -> Option<(Key, Duration)> {
        while let Some((_, key)) = self
            .timers
            .first()
            .filter(|(due, _)| *due <= Instant::now())
        {
            self.wake(key.clone());
        }
        let (_, (key, since)) = self.lanes.pop(|(key, _)| {
            let weight = weigh(key);
            self.weights.insert(key.clone(), weight);
            weight
        })?;
        self.phases.insert(key.clone(), Phase::Running);
        Some((key, since.elapsed()))
    }

    pub(super) fn done(&mut self, key: Key, retry: Retry) {
        if let Some(weight) = self.weights.remove(&key) {
            self.lanes.done(&key.namespace, weight);
        }
        let failures = self.failures.remove(&key).unwrap_or(0);
        let wait = match retry {
            Retry::No => None,
            Retry::After(wait) => Some(wait),
            Retry::Backoff => {
                self.failures
                    .insert(key.clone(), failures.saturating_add(1));
                let wait = (FIRST_BACKOFF * 2_u32.pow(failures.min(10))).min(LONGEST_BACKOFF);
                // Spread out, so that what failed together does not come back together.
                Some(wait.mul_f32(0.75 + fastrand::f32() / 4.0))
            }
        };
        if self.phases.remove(&key) == Some(Phase::RunningAndWoken) {
            self.wake(key);
        } else if let Some(wait) = wait {
            let due = Instant::now() + wait;
            self.due.insert(key.clone(), due);
            self.timers.insert((due, key));
        }
    }

    /// Ends every back-off, when the cause of most has gone.
    pub(crate) fn wake_failed(&mut self) {
        for key in Vec::from_iter(self.failures.keys().cloned()) {
            self.wake(key);
        }
    }

    pub(crate) fn next_timer(&self) -> Option<Instant> {
        self.timers.first().map(|(due, _)| *due)
    }

    pub(super) fn load(&self, namespace: &str) -> usize {
        self.lanes.load(namespace)
    }

    pub(super) fn running(&self) -> usize {
        self.weights.len()
    }

    pub(super) fn waiting(&self) -> usize {
        self.phases.len() - self.running()
    }
}

#[cfg(test)]
mod tests {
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
        let (mut queue, key) = (queue(), Key::new("a", "x"));
        (0..3).for_each(|_| queue.wake(key.clone()));
        assert!(queue.pop(|_| 1).is_some());
        (0..3).for_each(|_| queue.wake(key.clone()));
        assert!(queue.pop(|_| 1).is_none());
        queue.done(key.clone(), Retry::No);
        assert!(queue.pop(|_| 1).is_some());
        queue.done(key, Retry::No);
        assert!(queue.pop(|_| 1).is_none());
    }

    #[test]
    fn heavy_passes_fill_the_limits_sooner_and_count_once_each() {
        let mut queue = queue();
        let key = |number: usize| Key::new("a", &number.to_string());
        (0..20).for_each(|number| queue.wake(key(number)));
        let start =
            |queue: &mut Queue, weight| std::iter::from_fn(|| queue.pop(|_| weight)).count();
        assert_eq!(start(&mut queue, 3), 3);
        assert_eq!(
            (queue.running(), queue.waiting(), queue.load("a")),
            (3, 17, 20)
        );
        queue.done(key(0), Retry::No);
        assert_eq!(start(&mut queue, 1), 3);
    }

    #[tokio::test(start_paused = true)]
    async fn back_off_doubles_to_its_ceiling_and_a_success_resets_it() {
        let (mut queue, key) = (queue(), Key::new("a", "x"));
        let mut wait_after = |retry| {
            queue.wake(key.clone());
            queue.pop(|_| 1);
            queue.done(key.clone(), retry);
            queue
                .next_timer()
                .map(|due| (due - Instant::now()).as_millis())
        };
        for most in [250, 500, 1000, 2000, 4000, 8000, 16_000, 30_000, 30_000] {
            let wait = wait_after(Retry::Backoff).unwrap();
            assert!((most * 3 / 4..=most).contains(&wait), "{wait} for {most}");
        }
        assert_eq!(wait_after(Retry::No), None);
        assert!(wait_after(Retry::Backoff).unwrap() <= 250);
    }
}
