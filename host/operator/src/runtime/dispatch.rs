//! Takes woken resources off the ledger, and runs their passes in fair order.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use topickeeper_core::reconcile::{Retry, reconcile};
use topickeeper_core::resource::Key;

use super::kafka::MOST_NEW_TOPICS;
use super::queue::Queue;
use super::turns::Limits;
use super::{Operator, journal};

/// The longest that the loop sleeps, so that its heartbeat means something.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Runs until `stop`, then finishes the passes in flight. A panic in a pass ends it with an
/// error: the ledger might be inconsistent, and a restart rebuilds it.
pub(super) async fn run(operator: Arc<Operator>, stop: CancellationToken) -> anyhow::Result<()> {
    // Enough for one batch to fill while another is in Kafka, however small the batches are set.
    let per_namespace = 2 * operator.batching.size.max(16);
    let mut queue = Queue::new(Limits {
        per_namespace,
        total: 2 * per_namespace,
        one_each: true,
    });
    // New topics go in smaller batches. More of them under way would only wait longer on what they
    // have confirmed, and hold up a stop.
    let weight_of_new = operator.batching.size.div_ceil(MOST_NEW_TOPICS);
    let weigh = |key: &Key| match operator.ledger.lock().topic(key) {
        Some(topic) if topic.pin().is_none() => weight_of_new,
        _ => 1,
    };
    let mut passes = JoinSet::new();
    while !(stop.is_cancelled() && passes.is_empty()) {
        // On a standby, woken resources stay in the ledger until it leads.
        let leads = operator.leadership.holds();
        if leads {
            let woken = operator.ledger.lock().take_woken();
            woken.into_iter().for_each(|key| queue.wake(key));
        }
        while let Some((key, waited)) = (!stop.is_cancelled()).then(|| queue.pop(weigh)).flatten() {
            operator.metrics.dequeued(waited);
            let load = queue.load(&key.namespace);
            passes.spawn((operator.batching).pass(waited, load, pass(Arc::clone(&operator), key)));
        }
        operator.metrics.queue(queue.waiting(), queue.running());
        *operator.heartbeat.lock() = Instant::now();

        let beat = Instant::now() + HEARTBEAT;
        let timer = queue.next_timer().filter(|_| !stop.is_cancelled());
        tokio::select! {
            Some(ended) = passes.join_next() => {
                let (key, retry) = ended.context("a reconcile pass crashed")?;
                queue.done(key, retry);
            }
            () = operator.woken.notified() => {}
            () = operator.leadership.held(), if !leads => {}
            () = operator.kafka.link.recovered.notified() => {
                queue.wake_failed();
                operator.surveys_stale.notify_one();
            }
            () = tokio::time::sleep_until(timer.map_or(beat, |timer| timer.min(beat))) => {}
            () = stop.cancelled(), if !stop.is_cancelled() => {}
        }
    }
    Ok(())
}

async fn pass(operator: Arc<Operator>, key: Key) -> (Key, Retry) {
    let started = Instant::now();
    let Some(report) = reconcile(&operator.ledger, operator.as_ref(), &key).await else {
        return (key, Retry::No);
    };
    operator.metrics.pass(&report, started.elapsed());
    journal::record(&operator, &report);
    if report.wrote_status || !report.changes.is_empty() {
        operator.statuses_stale.notify_one();
    }
    (key, report.retry)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// With the default settings, 1,600 are under way in a backlog.
    #[test]
    fn a_pass_reserves_little_memory() {
        fn size_of_future<F>(_: fn(Arc<Operator>, Key) -> F) -> usize {
            size_of::<F>()
        }
        let bytes = size_of_future(pass);
        assert!(bytes <= 4096, "{bytes} bytes; box the step that has grown");
    }
}
