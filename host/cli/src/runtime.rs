//! The async runtimes that commands run on.

use anyhow::Result;
use tokio::runtime::Builder;

/// Runs a command's work on this thread.
pub fn block_on<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    run(&mut Builder::new_current_thread(), work)
}

/// Runs work whose tasks compute, as the webhook's do.
pub fn block_on_threads<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    // The work is mostly waiting. More threads would cost memory on a large node, and gain nothing.
    let threads = std::thread::available_parallelism().map_or(2, |n| n.get().clamp(2, 4));
    run(Builder::new_multi_thread().worker_threads(threads), work)
}

fn run<T>(builder: &mut Builder, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = builder.enable_all().build()?;
    let ended = runtime.block_on(work);
    // A module that is still compiling must not delay the exit.
    runtime.shutdown_background();
    ended
}
