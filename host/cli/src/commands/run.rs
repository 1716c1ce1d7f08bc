//! `topickeeper run`: the operator.

use topickeeper_operator::settings::RunSettings;

use crate::exit::Outcome;

pub fn run(settings: RunSettings) -> anyhow::Result<Outcome> {
    settings.log.init();
    // The work is mostly waiting. More threads would cost memory on a large node, and gain nothing.
    let threads = std::thread::available_parallelism().map_or(2, |n| n.get().clamp(2, 4));
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(threads).enable_all().build()?;
    let ended = runtime.block_on(topickeeper_operator::run(settings));
    // A module that is still compiling must not delay the exit.
    runtime.shutdown_background();
    ended.map(|()| Outcome::Clean)
}
