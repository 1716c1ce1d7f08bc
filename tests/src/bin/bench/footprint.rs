//! The memory of an idle operator, and its watches and threads with one namespace and with many.

use std::time::{Duration, Instant};

use crate::report::{Report, Row, Samples};
use crate::stage::{Stage, Work, follow, tenant_name};
use crate::{floor, machine};

/// A spare thread ends after ten seconds without work.
const THREADS_END: Duration = Duration::from_secs(12);

pub fn measure(stage: &Stage, namespaces: usize, rounds: usize, report: &mut Report) {
    let idle = Samples::from_iter((0..rounds).map(|_| {
        let operator = stage.operator().start();
        machine::wait_until_quiet();
        machine::peak_megabytes(operator.pid())
    }));
    report.add_plain(
        "Peak memory, idle".into(),
        idle.show(0, " MB"),
        "50 MB",
        idle.max() < 50.0,
    );

    let tenants = Vec::from_iter((0..namespaces).map(|n| stage.rig.namespace(&tenant_name(n))));
    let mut fewest_threads = 0.0;
    let [one, many] = [1, namespaces].map(|count| {
        stage.prepare(Work::Create, &tenants[..count], count);
        let operator = stage.operator().start();
        follow(&operator, |metrics| {
            metrics.sum("topickeeper_topics", &[("reason", "Ready")]) / count as f64
        });
        let rested = Instant::now() + THREADS_END;
        while machine::threads(operator.pid()) > fewest_threads && Instant::now() < rested {
            std::thread::sleep(Duration::from_millis(100));
        }
        fewest_threads = machine::threads(operator.pid());
        let labels = [("group", "kafka.strimzi.io"), ("verb", "WATCH")];
        let watches = stage
            .api_metrics()
            .sum("apiserver_longrunning_requests", &labels);
        drop(operator);
        floor::clear(stage, &tenants[..count]);
        (watches, fewest_threads)
    });
    let show = |(watches, threads)| format!("{watches} watches, {threads} threads");
    report.add(Row {
        work: format!("{namespaces} namespaces under `*`, against one, at rest"),
        measured: show(many),
        against: show(one),
        result: String::new(),
        target: "the same",
        met: Some(one == many),
    });
}
