//! The series of Strimzi's Topic Operator, under its names and labels, for its dashboards and alerts.

use std::borrow::Cow;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use topickeeper_core::index::Index;
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_core::topic::{Report, State};

use super::count;

const PASS_BUCKETS: [f64; 7] = [1.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0];
const REQUEST_BUCKETS: [f64; 7] = [0.01, 0.02, 0.05, 0.1, 0.5, 1.0, 5.0];
/// A `_max` series remembers a sample for one to two of these.
const MAX_WINDOW: Duration = Duration::from_secs(120);

pub(super) struct StrimziMetrics {
    labels: [(Cow<'static, str>, Cow<'static, str>); 3],
    times_requests: bool,
    totals: Mutex<Totals>,
}

#[derive(Default)]
struct Totals {
    all: Counter,
    successful: Counter,
    failed: Counter,
    locked: Counter,
    longest_queue: usize,
    largest_batch: usize,
    /// By the start of the series' name.
    timers: std::collections::BTreeMap<&'static str, Timer>,
}

impl StrimziMetrics {
    pub(super) fn new(scope: &Scope, times_requests: bool) -> Self {
        let selector = scope
            .selector
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        let labels = [
            ("kind", "KafkaTopic".to_owned()),
            ("namespace", scope.watch.to_string()),
            (
                "selector",
                selector.into_iter().collect::<Vec<_>>().join(","),
            ),
        ];
        Self {
            labels: labels.map(|(key, value)| (key.into(), value.into())),
            times_requests,
            totals: Mutex::default(),
        }
    }

    pub(super) fn reconciled(&self, report: &Report, took: Duration) {
        let mut totals = self.totals.lock();
        match report.state {
            // It will be put back in the queue, with no verdict yet.
            State::Waiting(_) => {
                totals.locked.inc();
                return;
            }
            State::NotReady | State::Failed(_) => totals.failed.inc(),
            _ => totals.successful.inc(),
        };
        totals.all.inc();
        totals.observe("reconciliations", PASS_BUCKETS, took);
    }

    /// `operation` is Strimzi's name for it, such as `create_topics`.
    pub(super) fn request(&self, operation: &'static str, took: Duration) {
        if self.times_requests {
            self.totals.lock().observe(operation, REQUEST_BUCKETS, took);
        }
    }

    pub(super) fn queue(&self, waiting: usize) {
        let longest = &mut self.totals.lock().longest_queue;
        *longest = waiting.max(*longest);
    }

    pub(super) fn batch(&self, size: usize) {
        let largest = &mut self.totals.lock().largest_batch;
        *largest = size.max(*largest);
    }

    pub(super) fn registry(&self, index: &Index) -> Registry {
        let mut registry =
            Registry::with_prefix_and_labels("strimzi", self.labels.clone().into_iter());
        let mut totals = self.totals.lock();
        for (name, help, counter) in [
            (
                "reconciliations",
                "Reconciles that gave a verdict",
                &totals.all,
            ),
            (
                "reconciliations_successful",
                "Reconciles that succeeded",
                &totals.successful,
            ),
            (
                "reconciliations_failed",
                "Reconciles that failed",
                &totals.failed,
            ),
            (
                "reconciliations_locked",
                "Reconciles that had to wait for a later one",
                &totals.locked,
            ),
        ] {
            registry.register(name, help, counter.clone());
        }
        let others = index.topics().others().map(|(_, other)| other.paused);
        let paused: Vec<_> = index
            .topics()
            .iter()
            .map(|topic| topic.is_paused())
            .chain(others)
            .collect();
        for (name, help, value) in [
            (
                "reconciliations_max_queue_size",
                "The longest queue so far",
                totals.longest_queue,
            ),
            (
                "reconciliations_max_batch_size",
                "The largest batch so far",
                totals.largest_batch,
            ),
            (
                "resources",
                "KafkaTopics in the watched namespaces, selected or not",
                paused.len(),
            ),
            (
                "resources_paused",
                "Those of them that are paused",
                paused.iter().filter(|&&is| is).count(),
            ),
        ] {
            let gauge = <Gauge>::default();
            gauge.set(count(value));
            registry.register(name, help, gauge);
        }
        for (name, timer) in &mut totals.timers {
            let name = format!("{name}_duration_seconds");
            registry.register(&name, "How long it took", timer.histogram.clone());
            let max = Gauge::<f64, AtomicU64>::default();
            max.set(timer.recent_max(Instant::now()).as_secs_f64());
            registry.register(
                format!("{name}_max"),
                "The longest that it took lately",
                max,
            );
        }
        registry
    }
}

impl Totals {
    fn observe(&mut self, name: &'static str, buckets: [f64; 7], took: Duration) {
        let now = Instant::now();
        self.timers
            .entry(name)
            .or_insert_with(|| Timer::new(buckets, now))
            .observe(took, now);
    }
}

struct Timer {
    histogram: Histogram,
    window_start: Instant,
    /// Of the last window and of this one.
    longest: [Duration; 2],
}

impl Timer {
    fn new(buckets: [f64; 7], now: Instant) -> Self {
        Self {
            histogram: Histogram::new(buckets),
            window_start: now,
            longest: Default::default(),
        }
    }

    fn observe(&mut self, took: Duration, now: Instant) {
        self.histogram.observe(took.as_secs_f64());
        self.advance(now);
        self.longest[1] = self.longest[1].max(took);
    }

    fn recent_max(&mut self, now: Instant) -> Duration {
        self.advance(now);
        self.longest[0].max(self.longest[1])
    }

    fn advance(&mut self, now: Instant) {
        while now - self.window_start >= MAX_WINDOW {
            self.window_start += MAX_WINDOW;
            self.longest = [self.longest[1], Duration::ZERO];
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_maximum_forgets_old_samples() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let mut timer = Timer::new(PASS_BUCKETS, start);
        timer.observe(seconds(9), start);
        timer.observe(seconds(2), start + seconds(130));
        let maxima = [239, 240, 360].map(|at| timer.recent_max(start + seconds(at)));
        assert_eq!(maxima, [9, 2, 0].map(seconds));
    }
}
