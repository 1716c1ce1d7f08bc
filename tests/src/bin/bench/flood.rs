//! From applying one topic to seeing it Ready, while another tenant floods the operator.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use futures::{StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use topickeeper_tests::{DEADLINE, Namespace, block_on, unique};

use crate::backlog::await_log;
use crate::client::text;
use crate::stage::{Stage, Work, is_ready, topic_spec};

/// Between two topics of the quiet tenant.
const GAP: Duration = Duration::from_millis(100);

/// The seconds of the quiet tenant's p99, and of the flood. It leaves its topics behind.
pub fn measure(stage: &Stage, count: usize) -> (f64, f64) {
    let (loud, quiet) = (&stage.tenants[0], &stage.tenants[1]);
    stage.prepare(Work::Create, &stage.tenants[..1], count);
    let (user, is_over) = (User::new(stage, quiet), AtomicBool::new(false));
    let started = Instant::now();
    let operator = stage.operator().start();
    std::thread::scope(|scope| {
        let tenant = scope.spawn(|| block_on(user.keep_applying(&is_over)));
        // On a thread, so that the tenant is stopped even when it fails.
        let ended = scope
            .spawn(|| await_log(&operator, Work::Create, &loud.name, count))
            .join();
        let flood = started.elapsed().as_secs_f64();
        is_over.store(true, Ordering::Relaxed);
        ended.expect("the flood is worked off");
        let mut waits = tenant.join().expect("its topics get Ready");
        waits.sort_by(f64::total_cmp);
        (waits[(waits.len() * 99).div_ceil(100) - 1], flood)
    })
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
        let ready_at = ready.expect("it gets Ready").expect("the watch lasts");
        ready_at.duration_since(started).as_secs_f64()
    }

    /// One slow topic does not hold back the next, which would hide how long the slowness lasts.
    async fn keep_applying(&self, is_over: &AtomicBool) -> Vec<f64> {
        let turns = stream::unfold(true, |is_first| async move {
            tokio::time::sleep(if is_first { Duration::ZERO } else { GAP }).await;
            (is_first || !is_over.load(Ordering::Relaxed)).then_some(((), false))
        });
        let waits = turns.map(|()| self.apply_and_wait());
        waits.buffer_unordered(1000).collect().await
    }
}

impl Drop for User<'_> {
    fn drop(&mut self) {
        self.watch.abort();
    }
}
