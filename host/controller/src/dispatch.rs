//! Takes enqueued resources off the index, and reconciles them in fair order.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use topickeeper_core::effects::Retry;
use topickeeper_core::index::{AccessOutcome, Outcome, reconcile, reconcile_access};
use topickeeper_core::object::ObjectKey;

use super::queue::Queue;
use super::turns::Limits;
use super::{Operator, log, users};

/// The longest that the loop sleeps, so that its heartbeat means something.
const HEARTBEAT: Duration = Duration::from_secs(1);

/// Users and grants have a queue of their own, so that they hold up no topic.
#[derive(Clone, Copy, PartialEq)]
enum Line {
    Topics,
    Access,
}

/// Runs until `stop`, then finishes the reconciles in flight. A panic in a reconcile ends it with an
/// error: the index might be inconsistent, and a restart rebuilds it.
pub(super) async fn run(operator: Arc<Operator>, stop: CancellationToken) -> anyhow::Result<()> {
    let [topics, access] = [Line::Topics, Line::Access].map(|line| serve(&operator, line, &stop));
    tokio::try_join!(topics, access).map(drop)
}

async fn serve(
    operator: &Arc<Operator>,
    line: Line,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let (batching, enqueued) = match line {
        Line::Topics => (&operator.batching, &operator.enqueued),
        Line::Access => (&operator.users.batching, &operator.access_enqueued),
    };
    let mut recovered = operator.kafka.connection.recovered.subscribe();
    // A broker makes logs in the order in which they came, and a creation runs until its topic
    // shows. So this also bounds how much of one tenant's flood another's topic waits behind.
    let per_namespace = (batching.size / 2).max(32);
    let mut queue = Queue::new(Limits {
        per_namespace,
        total: 2 * per_namespace,
        one_each: true,
    });
    let mut running = JoinSet::new();
    while !(stop.is_cancelled() && running.is_empty()) {
        // On a standby, enqueued resources stay in the index until it leads.
        let leads = operator.leadership.holds();
        if leads {
            let enqueued = match line {
                Line::Topics => operator.index.lock().take_enqueued(),
                Line::Access => operator.index.lock().take_enqueued_access(),
            };
            enqueued.into_iter().for_each(|key| queue.push(key));
        }
        while let Some((key, waited)) = (!stop.is_cancelled()).then(|| queue.pop()).flatten() {
            if line == Line::Topics {
                operator.metrics.dequeued(waited);
                running.spawn(run_one(Arc::clone(operator), key));
            } else {
                running.spawn(run_access(Arc::clone(operator), key));
            }
        }
        batching.set_running(queue.running());
        if line == Line::Topics {
            operator.metrics.queue(queue.waiting(), queue.running());
            *operator.heartbeat.lock() = Instant::now();
        }

        let beat = Instant::now() + HEARTBEAT;
        let timer = queue.next_timer().filter(|_| !stop.is_cancelled());
        tokio::select! {
            Some(ended) = running.join_next() => {
                let (key, retry) = ended.context("a reconcile crashed")?;
                queue.done(key, retry);
                // A topic's new holder can concern users.
                operator.access_enqueued.notify_one();
            }
            () = enqueued.notified() => {}
            () = operator.leadership.held(), if !leads => {}
            _ = recovered.changed() => {
                queue.retry_failed();
                operator.usage_stale.notify_one();
            }
            () = tokio::time::sleep_until(timer.map_or(beat, |timer| timer.min(beat))) => {}
            () = stop.cancelled(), if !stop.is_cancelled() => {}
        }
    }
    Ok(())
}

async fn run_one(operator: Arc<Operator>, key: ObjectKey) -> (ObjectKey, Retry) {
    let (started, operator) = (Instant::now(), operator.as_ref());
    let writer = (!operator.dry_run).then_some(operator);
    let Some(outcome) = reconcile(&operator.index, operator, writer, &key).await else {
        return (key, Retry::No);
    };
    match &outcome {
        Outcome::Topic(report) => {
            operator.metrics.reconciled(report, started.elapsed());
            log::topic(operator, report);
            if operator.index.lock().moves().take_news() {
                operator.wishes_changed.notify_one();
            }
            let is_audited = report.findings.iter().any(|finding| finding.audited);
            if report.wrote_status || !report.changes.is_empty() || is_audited {
                operator.statuses_stale.notify_one();
            }
            if !report.changes.is_empty() && !operator.dry_run {
                operator.survey_stale.notify_one();
            }
        }
        Outcome::DeletedTopic(report) => {
            log::trash_entry(operator, report);
            operator.statuses_stale.notify_one();
        }
    }
    (key, outcome.retry())
}

async fn run_access(operator: Arc<Operator>, key: ObjectKey) -> (ObjectKey, Retry) {
    let operator = operator.as_ref();
    let writer = (!operator.dry_run).then_some(operator);
    let outcome = reconcile_access(&operator.index, operator, writer, &key).await;
    match &outcome {
        Some(AccessOutcome::User(report)) => {
            operator.metrics.user_reconciled(&report.state);
            users::log::user(operator, report);
        }
        Some(AccessOutcome::Grant(report)) => users::log::grant(operator, report),
        None => {}
    }
    (key, outcome.map_or(Retry::No, |outcome| outcome.retry()))
}
