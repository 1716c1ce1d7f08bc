//! Turns many single calls into few batched ones.
//!
//! Part of what a request costs Kafka grows with the number of its topics, however few the request
//! names. So a backlog waits for full batches, and fresh work travels apart so as not to wait too.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

/// Two, so that one slow batch does not stop all the others.
pub(super) const IN_FLIGHT: usize = 2;
/// With fewer passes running than this, waiting for more items would only add latency.
const BUSY: usize = 16;
/// A namespace with more work than this has a backlog, however new the work is.
const CROWD: usize = 50;
/// While items keep coming, a backlog's batch lingers up to this many times.
const LINGERS_IN_A_BACKLOG: u32 = 10;

#[derive(Clone, Copy)]
enum Traffic {
    Fresh,
    Backlog,
    /// Others wait for this pass, so they will not fill its batches.
    Urgent,
}

impl Traffic {
    const ALL: [Self; 3] = [Self::Fresh, Self::Backlog, Self::Urgent];

    fn of_this_pass() -> Self {
        TRAFFIC.try_with(Cell::get).unwrap_or(Self::Fresh)
    }
}

tokio::task_local! {
    static TRAFFIC: Cell<Traffic>;
}

/// True in a pass that belongs to a backlog.
pub(super) fn in_backlog() -> bool {
    matches!(Traffic::of_this_pass(), Traffic::Backlog)
}

/// From now on, the calls of this pass do not linger.
pub(super) fn hurry() {
    let _ = TRAFFIC.try_with(|traffic| traffic.set(Traffic::Urgent));
}

#[derive(Clone)]
pub(super) struct Batching {
    pub size: usize,
    linger: Duration,
    /// How many passes are running, by the kind of traffic that they started as.
    passes: Arc<[AtomicUsize; Traffic::ALL.len()]>,
}

impl Batching {
    pub(super) fn new(size: usize, linger: Duration) -> Self {
        Self {
            size,
            linger,
            passes: Arc::default(),
        }
    }

    pub(super) fn resized(&self, size: usize) -> Self {
        Self {
            size,
            ..self.clone()
        }
    }

    /// Counts a pass as running. It belongs to a backlog if it `waited` for longer than a linger,
    /// or if its namespace has a large `load` of passes that run or wait.
    pub(super) fn pass<F: Future>(
        &self,
        waited: Duration,
        load: usize,
        pass: F,
    ) -> impl Future<Output = F::Output> + use<F> {
        let traffic = if waited > self.linger || load > CROWD {
            Traffic::Backlog
        } else {
            Traffic::Fresh
        };
        let passes = Arc::clone(&self.passes);
        passes[traffic as usize].fetch_add(1, Ordering::Relaxed);
        // Boxed, because each wrapper around a future can hold a copy of it.
        let pass = TRAFFIC.scope(Cell::new(traffic), Box::pin(pass));
        async move {
            let output = pass.await;
            passes[traffic as usize].fetch_sub(1, Ordering::Relaxed);
            output
        }
    }

    /// Empty when no caller is left.
    async fn gather<T>(&self, traffic: Traffic, calls: &mut mpsc::UnboundedReceiver<T>) -> Vec<T> {
        let mut batch = Vec::new();
        calls.recv_many(&mut batch, self.size).await;
        let latest = Instant::now()
            + self.linger.saturating_mul(match traffic {
                Traffic::Fresh | Traffic::Urgent => 1,
                Traffic::Backlog => LINGERS_IN_A_BACKLOG,
            });
        loop {
            let running = self.passes[traffic as usize].load(Ordering::Relaxed);
            if running < BUSY || batch.len() >= running / 2 {
                return batch;
            }
            let (room, until) = (self.size - batch.len(), Instant::now() + self.linger);
            let more = timeout_at(until.min(latest), calls.recv_many(&mut batch, room));
            if more.await.unwrap_or(0) == 0 {
                return batch;
            }
        }
    }
}

/// A batch starts after every call in it was made, so no answer is older than its question.
pub(super) struct Batcher<I, O> {
    /// For each kind of traffic.
    calls: [mpsc::UnboundedSender<(I, oneshot::Sender<O>)>; Traffic::ALL.len()],
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// `run` answers for each item, in order.
    pub(super) fn spawn<F>(
        batching: &Batching,
        run: impl Fn(Vec<I>) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Vec<O>> + Send + 'static,
    {
        let run = Arc::new(run);
        let calls = Traffic::ALL.map(|traffic| {
            let (calls, mut waiting) = mpsc::unbounded_channel::<(I, oneshot::Sender<O>)>();
            let (batching, run) = (batching.clone(), Arc::clone(&run));
            let slots = Arc::new(Semaphore::new(IN_FLIGHT));
            tokio::spawn(async move {
                while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
                    let batch = batching.gather(traffic, &mut waiting).await;
                    if batch.is_empty() {
                        return;
                    }
                    let (items, callers): (Vec<_>, Vec<_>) = batch.into_iter().unzip();
                    let answers = run(items);
                    tokio::spawn(async move {
                        for (caller, answer) in callers.into_iter().zip(answers.await) {
                            let _ = caller.send(answer);
                        }
                        drop(slot);
                    });
                }
            });
            calls
        });
        Self { calls }
    }

    /// `None` when the batch gave no answer for this item.
    pub(super) async fn call(&self, item: I) -> Option<O> {
        let traffic = Traffic::of_this_pass();
        let (caller, answer) = oneshot::channel();
        self.calls[traffic as usize].send((item, caller)).ok()?;
        answer.await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    const FRESH: u64 = 0;
    const QUEUED: u64 = 5000;

    /// Beside 100 other passes that were `crowd_waited` in the queue, each pass waited and then
    /// calls at a time of its own. Gives the size of each one's batch, and when that went.
    async fn batches(size: usize, crowd_waited: u64, calls: &[(u64, u64)]) -> Vec<(usize, u128)> {
        let ms = Duration::from_millis;
        let (batching, start) = (Batching::new(size, ms(100)), Instant::now());
        let batcher = &Batcher::spawn(&batching, move |items: Vec<()>| async move {
            vec![(items.len(), start.elapsed().as_millis()); items.len()]
        });
        let _crowd = Vec::from_iter((0..100).map(|_| batching.pass(ms(crowd_waited), 1, async {})));
        let passes = calls.iter().map(|&(waited, at)| {
            batching.pass(ms(waited), 1, async move {
                sleep(ms(at)).await;
                batcher.call(()).await.unwrap()
            })
        });
        join_all(passes).await
    }

    #[tokio::test(start_paused = true)]
    async fn fresh_work_fills_its_batches_for_one_linger() {
        let calls = [0, 10, 20, 30, 40, 120, 200].map(|at| (FRESH, at));
        let expected = [[(4, 30); 4].as_slice(), &[(2, 140); 2], &[(1, 300)]].concat();
        assert_eq!(batches(4, FRESH, &calls).await, expected);
    }

    #[tokio::test(start_paused = true)]
    async fn a_backlog_lingers_while_items_keep_coming_and_ten_times_at_most() {
        let calls = Vec::from_iter((0..14).map(|n| (QUEUED, 90 * n)));
        let expected = [[(12, 1000); 12].as_slice(), &[(2, 1270); 2]].concat();
        assert_eq!(batches(50, QUEUED, &calls).await, expected);
    }

    #[tokio::test]
    async fn a_flood_is_a_backlog_from_its_first_pass() {
        let batching = Batching::new(100, Duration::from_millis(100));
        for (load, expected) in [(CROWD, false), (CROWD + 1, true)] {
            let is_backlog = async { in_backlog() };
            assert_eq!(
                batching.pass(Duration::ZERO, load, is_backlog).await,
                expected
            );
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_pass_that_hurries_leaves_its_crowd_behind() {
        let linger = Duration::from_millis(100);
        let (batching, start) = (Batching::new(50, linger), Instant::now());
        let batcher = &Batcher::spawn(&batching, move |items: Vec<()>| async move {
            vec![start.elapsed(); items.len()]
        });
        for waited in [FRESH, QUEUED].map(Duration::from_millis) {
            let _crowd = Vec::from_iter((0..100).map(|_| batching.pass(waited, 1, async {})));
            let passes = [false, true].map(|hurries| {
                batching.pass(waited, 1, async move {
                    if hurries {
                        hurry();
                    }
                    batcher.call(()).await.unwrap()
                })
            });
            let asked = start.elapsed();
            assert_eq!(join_all(passes).await, [asked + linger, asked]);
        }
    }

    #[tokio::test(start_paused = true)]
    async fn a_lone_pass_does_not_linger_even_beside_a_backlog() {
        let calls = [(QUEUED, 0), (FRESH, 10), (QUEUED, 20)];
        let expected = [(2, 120), (1, 10), (2, 120)];
        assert_eq!(batches(50, QUEUED, &calls).await, expected);
    }
}
