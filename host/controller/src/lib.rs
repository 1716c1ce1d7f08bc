//! The running operator: it feeds the core from Kubernetes, and carries out what the core decides.

#![warn(unreachable_pub)]

mod batcher;
mod dispatch;
mod effects;
mod events;
mod fresh_policies;
mod kafka;
mod leadership;
mod lease;
mod log;
mod metrics;
mod modules;
mod moves;
mod policy_status;
mod probes;
mod queue;
mod replicas;
mod resync;
mod start;
mod survey;
mod tenant_status;
mod turns;
mod users;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::Instant;
use topickeeper_core::index::{Index, Object, SharedIndex};
use topickeeper_core::object::Kind;
use topickeeper_core::topic::MoveLimits;
use topickeeper_kube::Client;

pub use self::start::run;
use crate::leadership::Leadership;
use crate::metrics::Metrics;
use topickeeper_kube::Discovery;
use topickeeper_kube::watch::Sink;
use topickeeper_sandbox::loader::ModuleLoader;

struct Operator {
    index: SharedIndex,
    dry_run: bool,
    metrics: Arc<Metrics>,
    logged: log::Logged,
    /// Every request that can change something runs inside its fence.
    leadership: Leadership,

    client: Client,
    batching: batcher::Batching,
    api_gate: turns::Gate,
    discovery: Discovery,
    events: events::Events,
    fresh_policies: fresh_policies::FreshPolicies,
    kafka: kafka::Kafka,
    cruise_control: Option<replicas::Replicas>,
    users: users::Users,
    move_limits: MoveLimits,
    loader: ModuleLoader,
    lanes: Arc<modules::Lanes>,

    /// The index may have enqueued resources.
    enqueued: Notify,
    access_enqueued: Notify,
    policies_changed: Notify,
    statuses_stale: Notify,
    usage_stale: Notify,
    survey_stale: Notify,
    tenants_stale: Notify,
    wishes_changed: Notify,

    /// The probes read these, and not the index, so that they answer at once under any load.
    working: AtomicBool,
    dispatching: AtomicBool,
    heartbeat: Mutex<Instant>,
}

impl Operator {
    /// Changes the index from outside a reconcile.
    fn update<T>(&self, change: impl FnOnce(&mut Index) -> T) -> T {
        let mut index = self.index.lock();
        let result = change(&mut index);
        self.working
            .store(index.watches().are_working(), Ordering::Relaxed);
        self.enqueued.notify_one();
        self.tenants_stale.notify_one();
        self.access_enqueued.notify_one();
        result
    }
}

impl Sink for Operator {
    fn read<T>(&self, work: impl FnOnce(&Index) -> T) -> T {
        work(&self.index.lock())
    }

    fn update(&self, kind: Kind, change: impl FnOnce(&mut Index)) {
        let starts = self.update(|index| {
            let had_started = index.watches().have_started();
            change(index);
            !had_started && index.watches().have_started()
        });
        // A resource that has gone takes its audit findings along.
        if kind == Kind::Topic && self.read(|index| index.tenancy().policies().any(|p| p.audits()))
        {
            self.statuses_stale.notify_one();
        }
        if starts || kind == Kind::DeletedTopic {
            self.survey_stale.notify_one();
        }
        // Policies get no status until every watch has reported, and theirs may not be the last.
        if starts || kind == Kind::Policy {
            self.policies_changed.notify_one();
            self.statuses_stale.notify_one();
        }
    }

    fn notice(&self, object: &Object) {
        log::warn_if_overlooked(self, object);
    }
}
