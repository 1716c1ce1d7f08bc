//! Turns many single calls into few batched ones.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, oneshot};

/// Two, so that one slow batch does not stop all the others.
const IN_FLIGHT: usize = 2;
/// With fewer passes running than this, waiting for more items would only add latency.
const BUSY: usize = 16;

#[derive(Clone)]
pub(super) struct Batching {
    pub size: usize,
    pub linger: Duration,
    /// How many passes are running.
    pub passes: Arc<AtomicUsize>,
}

/// A batch starts after every call in it was made, so no answer is older than its question.
pub(super) struct Batcher<I, O> {
    calls: mpsc::UnboundedSender<(I, oneshot::Sender<O>)>,
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// `run` answers for each item, in order.
    pub(super) fn spawn<F>(batching: &Batching, run: impl Fn(Vec<I>) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Vec<O>> + Send + 'static,
    {
        let (calls, mut waiting) = mpsc::unbounded_channel::<(I, oneshot::Sender<O>)>();
        let Batching {
            size,
            linger,
            passes,
        } = batching.clone();
        let slots = Arc::new(Semaphore::new(IN_FLIGHT));
        tokio::spawn(async move {
            while let Ok(slot) = Arc::clone(&slots).acquire_owned().await {
                let mut batch = Vec::new();
                if waiting.recv_many(&mut batch, size).await == 0 {
                    return;
                }
                let fill = async {
                    loop {
                        let (running, room) = (passes.load(Ordering::Relaxed), size - batch.len());
                        let worth_waiting = running >= BUSY && batch.len() < running / 2;
                        if !worth_waiting || waiting.recv_many(&mut batch, room).await == 0 {
                            return;
                        }
                    }
                };
                let _ = tokio::time::timeout(linger, fill).await;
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
        Self { calls }
    }

    /// `None` when the batch gave no answer for this item.
    pub(super) async fn call(&self, item: I) -> Option<O> {
        let (caller, answer) = oneshot::channel();
        self.calls.send((item, caller)).ok()?;
        answer.await.ok()
    }
}

#[cfg(test)]
mod tests {
    use futures::future::join_all;
    use tokio::time::{Instant, sleep};

    use super::*;

    /// Answers each item with the size of its batch.
    fn sizes(running: usize) -> Batcher<(), usize> {
        let batching = Batching {
            size: 4,
            linger: Duration::from_millis(100),
            passes: Arc::new(running.into()),
        };
        Batcher::spawn(
            &batching,
            |items| async move { vec![items.len(); items.len()] },
        )
    }

    #[tokio::test(start_paused = true)]
    async fn an_idle_operator_does_not_linger() {
        let start = Instant::now();
        assert_eq!(sizes(1).call(()).await, Some(1));
        assert_eq!(start.elapsed(), Duration::ZERO);
    }

    #[tokio::test(start_paused = true)]
    async fn a_busy_one_fills_its_batches() {
        let batcher = &sizes(100);
        let calls = (0..6).map(|i| async move {
            sleep(Duration::from_millis(10 * i)).await;
            batcher.call(()).await.unwrap()
        });
        assert_eq!(join_all(calls).await, [4, 4, 4, 4, 2, 2]);
    }
}
