//! From applying one topic to seeing it Ready: on an idle operator, and beside a flood.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use topickeeper_tests::{DEADLINE, Metrics, Namespace, Operator, block_on, unique};

use crate::client::text;
use crate::floor::{self, Floor, Manner};
use crate::machine;
use crate::report::{Report, Row, Samples};
use crate::stage::{Stage, Work, follow, is_ready, topic_spec};

/// Between two topics. An idle operator is at rest again by then.
const GAP: Duration = Duration::from_millis(100);

/// Gives the floor's median, in seconds.
pub fn one_topic(stage: &Stage, count: usize, rounds: usize, report: &mut Report) -> f64 {
    let tenant = &stage.tenants[0];
    let median = |one: &dyn Fn() -> f64| {
        machine::wait_until_quiet();
        let paced = (0..count).map(|_| {
            std::thread::sleep(GAP);
            one()
        });
        Samples::from_iter(paced).median()
    };
    let (mut floors, mut ours) = (Samples::default(), Samples::default());
    for _ in 0..rounds {
        let floor = Floor::new(stage, Manner::Bare);
        floors.0.push(median(&|| {
            let manifest = tenant.topic_manifest(&unique("one"), topic_spec());
            let started = Instant::now();
            block_on(async {
                let topic = stage.admin.create(&manifest).await;
                floor.batch(Work::Create, vec![topic]).await;
            });
            started.elapsed().as_secs_f64()
        }));
        floor::clear(stage, &stage.tenants[..1]);

        let (operator, user) = (stage.operator().start(), User::new(stage, tenant));
        ours.0.push(median(&|| block_on(user.apply_and_wait())));
        drop((operator, user));
        floor::clear(stage, &stage.tenants[..1]);
    }
    let extra = ours.with(&floors, |ours, floor| ours - floor).times(1000.0);
    report.add(Row {
        work: "One topic on an idle operator, median".into(),
        measured: ours.times(1000.0).show(0, " ms"),
        against: floors.times(1000.0).show(0, " ms"),
        result: extra.show(0, " ms more"),
        target: "20 ms more",
        met: Some(extra.median() <= 20.0),
    });
    floors.median()
}

pub fn flood(stage: &Stage, count: usize, rounds: usize, report: &mut Report) {
    let (loud, quiet) = (&stage.tenants[0], &stage.tenants[1]);
    let [mut floods, mut waits, mut probes] = <[Samples; 3]>::default();
    let labels = [("namespace", loud.name.as_str()), ("reason", "Ready")];
    let flood_done = |metrics: &Metrics| metrics.sum("topickeeper_topics", &labels) / count as f64;
    for _ in 0..rounds {
        stage.prepare(Work::Create, &stage.tenants[..1], count);
        let (user, is_over) = (User::new(stage, quiet), AtomicBool::new(false));
        let started = Instant::now();
        let operator = stage.operator().start();
        std::thread::scope(|scope| {
            let tenant = scope.spawn(|| block_on(user.keep_applying(&is_over)));
            let kubelet = scope.spawn(|| slowest_probe(&operator, &is_over));
            // On a thread, so that the other two are stopped even when it fails.
            let ended = scope.spawn(|| follow(&operator, flood_done)).join();
            floods.0.push(started.elapsed().as_secs_f64());
            is_over.store(true, Ordering::Relaxed);
            ended.expect("the flood is worked off");
            waits
                .0
                .push(tenant.join().expect("its topics get Ready").quantile(0.99));
            probes.0.push(kubelet.join().expect("the probes pass"));
        });
        drop((operator, user));
        floor::clear(stage, &stage.tenants[..2]);
    }
    let share = waits.with(&floods, |wait, flood| 100.0 * wait / flood);
    report.add(Row {
        work: format!("One tenant's topic while another has {count} waiting, p99"),
        measured: waits.show(2, " s"),
        against: floods.show(1, " s"),
        result: share.show(1, "%"),
        target: "5%",
        met: Some(share.median() < 5.0),
    });
    report.add_plain(
        "Slowest probe during that flood".into(),
        probes.times(1000.0).show(0, " ms"),
        "the kubelet's 1 s",
        probes.max() < 1.0,
    );
}

fn slowest_probe(operator: &Operator, is_over: &AtomicBool) -> f64 {
    let mut slowest = Duration::ZERO;
    while !is_over.load(Ordering::Relaxed) {
        for path in ["/healthy", "/ready"] {
            let started = Instant::now();
            assert_eq!(operator.http(path).map(|(code, _)| code), Ok(200), "{path}");
            slowest = slowest.max(started.elapsed());
        }
        std::thread::sleep(GAP);
    }
    slowest.as_secs_f64()
}

/// Somebody who applies topics to a namespace, and watches it.
struct User<'a> {
    stage: &'a Stage,
    tenant: &'a Namespace,
    awaited: Arc<Mutex<HashMap<String, oneshot::Sender<Instant>>>>,
    watch: JoinHandle<()>,
}

impl<'a> User<'a> {
    fn new(stage: &'a Stage, tenant: &'a Namespace) -> Self {
        let awaited = Arc::<Mutex<HashMap<_, oneshot::Sender<_>>>>::default();
        let waiters = Arc::clone(&awaited);
        let tell = move |topic| {
            let waiter =
                is_ready(&topic).then(|| waiters.lock().remove(text(&topic, "/metadata/name")));
            if let Some(waiter) = waiter.flatten() {
                let _ = waiter.send(Instant::now());
            }
            std::future::ready(())
        };
        let states = block_on(stage.admin.watch(&tenant.name));
        let (watch,) = block_on(async { (tokio::spawn(states.for_each(tell)),) });
        Self {
            stage,
            tenant,
            awaited,
            watch,
        }
    }

    async fn apply_and_wait(&self) -> f64 {
        let (name, (waiter, ready)) = (unique("one"), oneshot::channel());
        let manifest = self.tenant.topic_manifest(&name, topic_spec());
        self.awaited.lock().insert(name, waiter);
        let started = Instant::now();
        self.stage.admin.create(&manifest).await;
        let ready = tokio::time::timeout(DEADLINE, ready).await;
        (ready.expect("it gets Ready").expect("the watch lasts") - started).as_secs_f64()
    }

    /// One slow topic does not hold back the next, which would hide how long the slowness lasts.
    async fn keep_applying(&self, is_over: &AtomicBool) -> Samples {
        let turns = stream::unfold(true, |is_first| async move {
            tokio::time::sleep(if is_first { Duration::ZERO } else { GAP }).await;
            (is_first || !is_over.load(Ordering::Relaxed)).then_some(((), false))
        });
        let waits = turns.map(|()| self.apply_and_wait());
        Samples(waits.buffer_unordered(1000).collect().await)
    }
}

impl Drop for User<'_> {
    fn drop(&mut self) {
        self.watch.abort();
    }
}
