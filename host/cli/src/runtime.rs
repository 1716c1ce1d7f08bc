//! The async runtimes that commands run on.

use anyhow::Result;
use tokio::runtime::Builder;

/// Runs a command's work on this thread.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(work)
}

/// Runs work that spawns tasks of its own, as a server does.
pub fn block_on_threads<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // The work is mostly waiting. More threads would cost memory on a large node, and gain nothing.
    let threads = std::thread::available_parallelism().map_or(2, |n| n.get().clamp(2, 4));
    let mut builder = Builder::new_multi_thread();
    let runtime = builder.worker_threads(threads).enable_all().build()?;
    let ended = runtime.block_on(work);
    // A module that is still compiling must not delay the exit.
    runtime.shutdown_background();
    ended
}
