//! `topickeeper run`: the operator.

use topickeeper_operator::settings::RunSettings;

use crate::exit::Outcome;
use crate::runtime::block_on;

pub fn run(settings: RunSettings) -> anyhow::Result<Outcome> {
    share_heaps();
    settings.log.init();
    // Modules and Kafka have threads of their own. The rest is many small steps under one lock, and
    // handing those between threads costs more than it gains.
    block_on(topickeeper_operator::run(settings)).map(|()| Outcome::Clean)
}

/// glibc gives nearly every thread a heap of its own, and none can use what another has freed. The
/// operator's threads mostly wait, so they lose nothing by sharing.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[expect(
    unsafe_code,
    reason = "glibc has no other way than a variable that is set before the start"
)]
fn share_heaps() {
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        // SAFETY: it takes two integers, and no other thread has been started yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
fn share_heaps() {}
