//! Turns many single calls into few batched ones. Part of what a request costs Kafka grows with
//! the number of its topics, however few the request names.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::time::{Instant, timeout_at};

/// Two, so that one slow batch does not stop all the others.
const IN_FLIGHT: usize = 2;
/// With fewer reconciles running than this, waiting for more items would only add latency.
const BUSY: usize = 16;

#[derive(Clone)]
pub(super) struct Batching {
    pub size: usize,
    linger: Duration,
    /// The least time from one batch to the next.
    pace: Duration,
    running: Arc<AtomicUsize>,
}

impl Batching {
    pub(super) fn new(size: usize, linger: Duration) -> Self {
        Self {
            size,
            linger,
            pace: Duration::ZERO,
            running: Arc::default(),
        }
    }

    pub(super) fn at_most(&self, size: usize) -> Self {
        Self {
            size: self.size.min(size),
            ..self.clone()
        }
    }

    pub(super) fn paced(&self, pace: Duration) -> Self {
        Self {
            pace,
            ..self.clone()
        }
    }

    /// Says how many reconciles are running, and so could add to a batch.
    pub(super) fn set_running(&self, count: usize) {
        self.running.store(count, Ordering::Relaxed);
    }

    pub(super) fn is_busy(&self) -> bool {
        self.running.load(Ordering::Relaxed) >= BUSY
    }

    /// Empty when no caller is left.
    async fn gather<T>(&self, calls: &mut mpsc::UnboundedReceiver<T>) -> Vec<T> {
        let mut batch = Vec::new();
        calls.recv_many(&mut batch, self.size).await;
        let until = Instant::now() + self.linger;
        while self.is_busy() && batch.len() < self.running.load(Ordering::Relaxed) / 2 {
            let room = self.size - batch.len();
            if timeout_at(until, calls.recv_many(&mut batch, room))
                .await
                .unwrap_or(0)
                == 0
            {
                break;
            }
        }
        batch
    }
}

/// A batch starts after every call in it was made, so no answer is older than its question.
pub(super) struct Batcher<I, O>(mpsc::UnboundedSender<(I, oneshot::Sender<O>)>);

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// `run` answers for each item, in order.
    pub(super) fn spawn<F>(batching: &Batching, run: impl Fn(Vec<I>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Vec<O>> + Send + 'static,
    {
        let (calls, mut waiting) = mpsc::unbounded_channel::<(I, oneshot::Sender<O>)>();
        let (batching, slots) = (batching.clone(), Arc::new(Semaphore::new(IN_FLIGHT)));
        tokio::spawn(async move {
            while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
                let batch = batching.gather(&mut waiting).await;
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
                if !batching.pace.is_zero() {
                    tokio::time::sleep(batching.pace).await;
                }
            }
        });
        Self(calls)
    }

    /// `None` when the batch gave no answer for this item.
    pub(super) async fn call(&self, item: I) -> Option<O> {
        let (caller, answer) = oneshot::channel();
        self.0.send((item, caller)).ok()?;
        answer.await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::sleep;

    use super::*;

    /// Calls at these times. Gives the size of each one's batch, and when that went.
    async fn batches(running: usize, calls: &[u64]) -> Vec<(usize, u128)> {
        let ms = Duration::from_millis;
        let (batching, start) = (Batching::new(4, ms(100)), Instant::now());
        batching.set_running(running);
        let batcher = &Batcher::spawn(&batching, move |items: Vec<()>| async move {
            vec![(items.len(), start.elapsed().as_millis()); items.len()]
        });
        let call = async |at: &u64| {
            sleep(ms(*at)).await;
            batcher.call(()).await.unwrap()
        };
        join_all(calls.iter().map(call)).await
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_operator_fills_its_batches_for_one_linger() {
        let expected = [[(4, 30); 4].as_slice(), &[(2, 140); 2], &[(1, 300)]].concat();
        assert_eq!(batches(100, &[0, 10, 20, 30, 40, 120, 200]).await, expected);
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_operator_does_not_linger() {
        assert_eq!(batches(2, &[0, 10]).await, [(1, 0), (1, 10)]);
    }
}
