//! Runs passes side by side, so that their calls into modules can use every core.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use rayon::prelude::*;

/// Fewer jobs stay on the caller's thread, where they never wait behind somebody else's.
const WORTH_SHARING: usize = 32;

#[derive(Default)]
pub(super) struct ModuleWork(Mutex<Vec<Box<dyn FnOnce() + Send>>>);

impl ModuleWork {
    /// Ends only under [`Self::drive`].
    pub(crate) async fn put_off<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> T {
        let result = Arc::new(Mutex::new(None));
        let slot = Arc::clone(&result);
        (self.0.lock()).push(Box::new(move || *slot.lock() = Some(work())));
        std::future::poll_fn(|_| result.lock().take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Takes futures that wait for nothing but work that they put off. They take their turns in
    /// the order given, so the results do not depend on the number of cores.
    pub(crate) fn drive<F: Future>(&self, futures: impl Iterator<Item = F>) -> Vec<F::Output> {
        let mut running = Vec::<Pin<Box<F>>>::from_iter(futures.map(Box::pin));
        let (mut context, mut ended) = (Context::from_waker(Waker::noop()), Vec::new());
        while !running.is_empty() {
            running.retain_mut(|future| match future.as_mut().poll(&mut context) {
                Poll::Pending => true,
                Poll::Ready(output) => {
                    ended.push(output);
                    false
                }
            });
            map(std::mem::take(&mut *self.0.lock()), |job| job());
        }
        ended
    }
}

pub(super) fn map<J: Send, T: Send>(jobs: Vec<J>, run: impl Fn(J) -> T + Sync + Send) -> Vec<T> {
    if jobs.len() < WORTH_SHARING {
        jobs.into_iter().map(run).collect()
    } else {
        jobs.into_par_iter().map(run).collect()
    }
}
