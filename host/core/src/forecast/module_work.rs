//! Runs passes side by side, so that their calls into modules can use every core.

use std::pin::Pin;
use std::sync::{Arc, LazyLock};
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;

/// Fewer jobs stay on the caller's thread, where they never wait behind somebody else's.
const WORTH_SHARING: usize = 32;

#[derive(Default)]
pub(super) struct ModuleWork(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl ModuleWork {
    /// Lets the other passes go on for one turn. Meanwhile another thread may do the work.
    pub(crate) async fn put_off<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let result = Arc::new(LazyLock::new(|| Mutex::new(Some(work()))));
        let early = Arc::clone(&result);
        (self.0.lock()).push(Box::new(move || _ = LazyLock::force(&early)));
        let mut has_waited = false;
        std::future::poll_fn(|_| match std::mem::replace(&mut has_waited, true) {
            true => result.lock().take().map_or(Poll::Pending, Poll::Ready),
            false => Poll::Pending,
        })
        .await
    }

    /// Takes futures that wait for nothing but work that they put off. They take their turns in
    /// the order given, so the results do not depend on the number of cores.
    pub(crate) fn drive<F: Future>(&self, futures: impl Iterator<Item = F>) -> Vec<F::Output> {
        let mut running = Vec::<Pin<Box<F>>>::from_iter(futures.map(Box::pin));
        let (mut context, mut ended) = (Context::from_waker(Waker::noop()), Vec::new());
        rayon::in_place_scope(|scope| {
            while !running.is_empty() {
                running.retain_mut(|future| {
                    let Poll::Ready(output) = future.as_mut().poll(&mut context) else {
                        let mut waiting = self.0.lock();
                        if waiting.len() >= WORTH_SHARING {
                            let jobs = std::mem::take(&mut *waiting);
                            // From the far end, so as to meet the passes only once if they catch up.
                            scope.spawn(|_| jobs.into_iter().rev().for_each(|job| job()));
                        }
                        return true;
                    };
                    ended.push(output);
                    false
                });
                // Each of the rest is done by its own pass, in the next turn.
                self.0.lock().clear();
            }
        });
        ended
    }
}
