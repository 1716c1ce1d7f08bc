//! What Ready topics cost: at a restart, in a resync, without Kafka, and when they are listed anew.

use std::time::{Duration, Instant};

use topickeeper_tests::Operator;

use crate::machine;
use crate::report::{Report, Samples};
use crate::stage::{Stage, follow, is_idle};

pub struct AtRest {
    count: usize,
    rows: Vec<(&'static str, Cost)>,
    peak_megabytes: f64,
}

struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    api_writes: f64,
    kafka_writes: usize,
    gets: f64,
    lists: f64,
    kafka_requests: usize,
}

pub fn measure(stage: &Stage, count: usize) -> AtRest {
    let gate = stage.rig.kafka.gate();
    // Each work returns the operator's CPU seconds.
    let cost = |work: &mut dyn FnMut() -> f64| {
        let totals = || {
            let metrics = stage.api_metrics();
            let requests = |verb| {
                let labels = [("group", "kafka.strimzi.io"), ("verb", verb)];
                let about = |resource| [labels[0], labels[1], ("resource", resource)];
                let kinds = ["kafkatopics", "kafkatopicpolicies"].into_iter();
                kinds
                    .map(|kind| metrics.sum("apiserver_request_total", &about(kind)))
                    .sum::<f64>()
            };
            let writes = ["POST", "PUT", "PATCH", "APPLY", "DELETE"].map(requests);
            [writes.iter().sum(), requests("GET"), requests("LIST")]
        };
        let (before, writes, requests) = (totals(), gate.writes(), gate.requests().len());
        let started = Instant::now();
        let cpu_seconds = work();
        let (seconds, after) = (started.elapsed().as_secs_f64(), totals());
        Cost {
            seconds,
            api_writes: after[0] - before[0],
            gets: after[1] - before[1],
            lists: after[2] - before[2],
            cpu_seconds,
            kafka_writes: gate.writes() - writes,
            kafka_requests: gate.requests().len() - requests,
        }
    };
    // Long enough for the passes of a start or a resync to end before the next.
    let period = Duration::from_millis(2000 + count as u64);
    let mut running = None;
    let restart = cost(&mut || {
        let operator = stage.operator().through(&gate).resync(period).spawn();
        await_passes(&operator, "ok", count as f64);
        machine::cpu_seconds(running.insert(operator).pid())
    });
    let operator = running.expect("it was started");
    let more = |outcome, each: usize| {
        let cpu_before = machine::cpu_seconds(operator.pid());
        let so_far = passes(&operator.metrics(), outcome);
        await_passes(&operator, outcome, so_far + (each * count) as f64);
        machine::cpu_seconds(operator.pid()) - cpu_before
    };
    let resync = cost(&mut || more("ok", 1));
    gate.close();
    let outage = cost(&mut || more("failed", 3));
    gate.open();
    more("ok", 1);
    stage.rig.kube.restart();
    operator.wait_log("watching kafkatopics again");
    more("ok", 1);
    AtRest {
        count,
        rows: vec![
            ("Restart", restart),
            ("Wait for a resync", resync),
            ("Three tries without Kafka", outage),
        ],
        peak_megabytes: machine::peak_megabytes(operator.pid()),
    }
}

fn passes(metrics: &topickeeper_tests::Metrics, outcome: &str) -> f64 {
    metrics.sum("topickeeper_passes_total", &[("outcome", outcome)])
}

fn await_passes(operator: &Operator, outcome: &str, total: f64) {
    follow(operator, |metrics| {
        // Passes that fail come back, so the queue need not empty.
        let is_over = outcome == "failed" || is_idle(metrics);
        (passes(metrics, outcome) / total).min(if is_over { 1.0 } else { 0.99 })
    });
}

/// Of the costs, it shows those of the round that made the most requests.
pub fn report(rounds: &[AtRest], report: &mut Report) {
    let AtRest { count, rows, .. } = &rounds[0];
    let peaks = Samples::from_iter(rounds.iter().map(|round| round.peak_megabytes));
    report.add_plain(
        format!("Peak memory, {count} Ready topics listed anew"),
        peaks.show(0, " MB"),
        "120 MB",
        peaks.max() < 120.0,
    );
    for (row, (work, _)) in rows.iter().enumerate() {
        let writes = |cost: &Cost| cost.api_writes as usize + cost.kafka_writes;
        let costs = rounds.iter().map(|round| &round.rows[row].1);
        let cost = costs.max_by_key(|cost| (writes(cost), cost.gets as usize, cost.kafka_requests));
        let cost = cost.expect("there was a round");
        let writes = writes(cost);
        report.add_plain(
            format!("{work}, {count} Ready topics"),
            format!(
                "{writes} writes, {} gets, {} list pages, {} Kafka requests; {:.1} s of CPU in {:.1} s",
                cost.gets, cost.lists, cost.kafka_requests, cost.cpu_seconds, cost.seconds
            ),
            "no write, no request per resource",
            writes == 0 && cost.gets == 0.0 && cost.kafka_requests + (cost.lists as usize) < count / 10,
        );
    }
}
