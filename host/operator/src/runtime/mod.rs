//! The running operator: the tasks that it is made of, and what they share.

mod batcher;
mod discovery;
mod dispatch;
mod effects;
mod events;
mod fresh_policies;
mod journal;
mod kafka;
mod modules;
mod policy_status;
mod probes;
mod queue;
mod resync;
mod start;
mod turns;
mod watch_progress;
mod watches;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use kube::Client;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use topickeeper_core::ledger::Ledger;
use topickeeper_core::reconcile::SharedLedger;

pub use self::start::run;
use crate::cruise_control::CruiseControl;
use crate::leadership::Leadership;
use crate::metrics::Metrics;
use crate::module_loader::ModuleLoader;

struct Operator {
    ledger: SharedLedger,
    dry_run: bool,
    metrics: Arc<Metrics>,
    told: journal::Told,
    /// Every request that can change something runs inside its fence.
    leadership: Leadership,

    client: Client,
    batching: batcher::Batching,
    api_gate: turns::Gate,
    discovery: discovery::Discovery,
    events: events::Events,
    fresh_policies: fresh_policies::FreshPolicies,
    watch_progress: watch_progress::WatchProgress,
    kafka: kafka::Kafka,
    cruise_control: Option<Replicas>,
    loader: ModuleLoader,
    lanes: Arc<modules::Lanes>,

    /// The ledger may have woken resources.
    woken: Notify,
    policies_changed: Notify,
    statuses_stale: Notify,
    surveys_stale: Notify,

    /// The probes read these, and not the ledger, so that they answer at once under any load.
    working: AtomicBool,
    dispatching: AtomicBool,
    heartbeat: Mutex<Instant>,
}

/// Cruise Control runs one task at a time, so replica changes are asked for together.
struct Replicas {
    client: Arc<CruiseControl>,
    requests: batcher::Batcher<(String, u32), Result<String, String>>,
}

impl Operator {
    /// Changes the ledger from outside a pass.
    fn update<T>(&self, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let mut ledger = self.ledger.lock();
        let result = change(&mut ledger);
        self.working.store(ledger.is_working(), Ordering::Relaxed);
        self.woken.notify_one();
        result
    }
}
