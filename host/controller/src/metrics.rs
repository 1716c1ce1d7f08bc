//! The operator's metrics. No label holds a topic's name, so their number stays bounded.

mod catalog;
#[cfg(test)]
mod page;
mod strimzi;
mod users;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::encoding::text::encode_registry;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use topickeeper_core::index::Index;
use topickeeper_core::store::Health;
use topickeeper_core::tenancy::Dimension;
use topickeeper_core::tenancy::scope::Scope;
use topickeeper_core::topic::{Report, State, Topic};
use topickeeper_core::user::UserState;
use topickeeper_kafka::Observer;

use self::strimzi::StrimziMetrics;

type Labels = Vec<(&'static str, String)>;

pub(crate) struct Metrics {
    strimzi: StrimziMetrics,
    registry: Registry,
    passes: Family<Labels, Counter>,
    pass_seconds: Histogram,
    resyncs: Counter,
    queue_depth: Gauge,
    in_flight: Gauge,
    queue_wait: Histogram,
    policy_calls: Family<Labels, Counter>,
    api_requests: Family<Labels, Counter>,
    user_reconciles: Family<Labels, Counter>,
    clients_ca_end: Family<Labels, Gauge>,
}

fn add<M: Metric + Clone>(registry: &mut Registry, name: &str, metric: M) -> M {
    registry.register(name, catalog::help(name), metric.clone());
    metric
}

fn outcome(ok: bool) -> (&'static str, String) {
    ("outcome", if ok { "ok" } else { "failed" }.into())
}

fn count(number: impl TryInto<i64>) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

impl Metrics {
    pub(crate) fn new(scope: &Scope, times_requests: bool) -> Self {
        let mut registry = Registry::with_prefix("topickeeper");
        let r = &mut registry;
        let seconds = || Histogram::new(exponential_buckets(0.001, 4.0, 10));
        Self {
            strimzi: StrimziMetrics::new(scope, times_requests),
            passes: add(r, "passes", Family::default()),
            pass_seconds: add(r, "pass_duration_seconds", seconds()),
            resyncs: add(r, "resyncs", Counter::default()),
            queue_depth: add(r, "queue_depth", Gauge::default()),
            in_flight: add(r, "passes_in_flight", Gauge::default()),
            queue_wait: add(r, "queue_wait_seconds", seconds()),
            policy_calls: add(r, "policy_calls", Family::default()),
            api_requests: add(r, "api_requests", Family::default()),
            user_reconciles: add(r, "user_reconciles", Family::default()),
            clients_ca_end: add(r, "clients_ca_expiry_timestamp_seconds", Family::default()),
            registry,
        }
    }

    pub(crate) fn reconciled(&self, report: &Report, took: Duration) {
        let outcome = match report.state {
            State::NotReady | State::Failed(_) => "failed",
            State::Waiting(_) => "waiting",
            _ => "ok",
        };
        self.passes
            .get_or_create(&vec![("outcome", outcome.into())])
            .inc();
        self.pass_seconds.observe(took.as_secs_f64());
        self.strimzi.reconciled(report, took);
    }

    pub(crate) fn kafka_observer(self: &Arc<Self>) -> Observer {
        let metrics = Arc::clone(self);
        Arc::new(move |operation, size, took| {
            metrics.strimzi.batch(size);
            metrics.strimzi.request(operation, took);
        })
    }

    /// `operation` is Strimzi's name for the request.
    pub(crate) async fn timed<T>(
        &self,
        operation: &'static str,
        request: impl Future<Output = T>,
    ) -> T {
        let started = std::time::Instant::now();
        let answer = request.await;
        self.strimzi.request(operation, started.elapsed());
        answer
    }

    pub(crate) fn user_reconciled(&self, state: &UserState) {
        let outcome = match state {
            UserState::NotReady | UserState::Failed(_) => "failed",
            UserState::Waiting(_) => "waiting",
            _ => "ok",
        };
        let labels = vec![("outcome", outcome.into())];
        self.user_reconciles.get_or_create(&labels).inc();
    }

    pub(crate) fn clients_ca_ends(&self, end: Option<jiff::Timestamp>) {
        match end {
            Some(end) => drop(
                self.clients_ca_end
                    .get_or_create(&Vec::new())
                    .set(end.as_second()),
            ),
            None => self.clients_ca_end.clear(),
        }
    }

    pub(crate) fn resync(&self) {
        self.resyncs.inc();
    }

    pub(crate) fn queue(&self, waiting: usize, running: usize) {
        self.queue_depth.set(count(waiting));
        self.in_flight.set(count(running));
        self.strimzi.queue(waiting + running);
    }

    pub(crate) fn dequeued(&self, waited: Duration) {
        self.queue_wait.observe(waited.as_secs_f64());
    }

    pub(crate) fn policy_call(&self, function: &'static str, ok: bool) {
        self.policy_calls
            .get_or_create(&vec![("function", function.into()), outcome(ok)])
            .inc();
    }

    pub(crate) fn api_request(&self, is_write: bool, ok: bool) {
        let kind = ("kind", if is_write { "write" } else { "read" }.into());
        self.api_requests
            .get_or_create(&vec![kind, outcome(ok)])
            .inc();
    }

    /// In Prometheus' text format 0.0.4, as Strimzi serves it.
    pub(crate) fn render(&self, index: &Mutex<Index>) -> String {
        let (standing, users, strimzi) = {
            let index = index.lock();
            (
                standing(&index),
                users::registry(&index),
                self.strimzi.registry(&index),
            )
        };
        let mut text = String::new();
        for registry in [&self.registry, &standing, &users, &strimzi] {
            // Writing to a string cannot fail.
            let _ = encode_registry(&mut text, registry);
        }
        from_open_metrics(&text)
    }
}

/// The older format differs in one thing that we use: it describes a counter by its full name.
fn from_open_metrics(text: &str) -> String {
    let types = text.lines().filter_map(|line| line.strip_prefix("# TYPE "));
    let counters: Vec<_> = types
        .filter_map(|rest| rest.strip_suffix(" counter"))
        .collect();
    let convert = |line: &str| match line
        .strip_prefix("# ")
        .and_then(|rest| rest.split(' ').nth(1))
    {
        Some(name) if counters.contains(&name) => line.replacen(name, &format!("{name}_total"), 1),
        _ => line.to_owned(),
    };
    text.split_inclusive('\n').map(convert).collect()
}

/// The gauges that are counted from the index at each scrape, so that none goes stale.
fn standing(index: &Index) -> Registry {
    let mut registry = Registry::with_prefix("topickeeper");
    let mut gauge = |name| add(&mut registry, name, Family::<Labels, Gauge>::default());
    let topics = gauge("topics");
    let pending = gauge("deletions_pending");
    let trash = gauge("trash_topics");
    let trash_new = gauge("trash_topics_new");
    let trash_in_use = gauge("trash_topics_in_use");
    let trash_held = gauge("trash_topics_held");
    let has_trash = gauge("trash_available");
    let unlabelled = gauge("unlabelled_resources");
    let failing = gauge("watch_failing");
    let used = gauge("quota_used");
    let limit = gauge("quota_limit");
    let tenant_topics = gauge("tenant_topics");
    let tenant_partitions = gauge("tenant_partitions");
    let tenant_size = gauge("tenant_size_bytes");
    let audited = gauge("audit_findings");

    for topic in index.topics().iter() {
        let namespace = ("namespace", topic.metadata.namespace.clone());
        let is_pending = topic.status.is_deletion_pending();
        pending
            .get_or_create(&vec![namespace.clone()])
            .inc_by(is_pending.into());
        topics
            .get_or_create(&vec![namespace, ("reason", reason(topic).into())])
            .inc();
    }
    let now = jiff::Timestamp::now();
    for entry in index.topics().trash().iter() {
        let namespace = (
            "namespace",
            entry.origin.namespace.escape_default().to_string(),
        );
        trash.get_or_create(&vec![namespace.clone()]).inc();
        let is_new = now.duration_since(entry.spec.deleted_at).as_hours() < 1;
        trash_new
            .get_or_create(&vec![namespace.clone()])
            .inc_by(is_new.into());
        trash_in_use
            .get_or_create(&vec![namespace.clone()])
            .inc_by(entry.is_in_use().into());
        if let Some(held) = entry.held() {
            let reason = ("reason", held.reason.escape_default().to_string());
            trash_held.get_or_create(&vec![namespace, reason]).inc();
        }
    }
    has_trash
        .get_or_create(&Vec::new())
        .set((index.watches().trash() != Health::Waived).into());
    let others = index
        .topics()
        .others()
        .filter(|(_, other)| other.lacks_cluster_namespace);
    for (kind, number) in [
        ("KafkaTopic", others.count()),
        (
            "KafkaTopicPolicy",
            index.tenancy().unlabelled_policies().count(),
        ),
    ] {
        unlabelled
            .get_or_create(&vec![("kind", kind.into())])
            .set(count(number));
    }
    for watch in index.watches().failed() {
        let kind = watch.kind.name();
        let namespace = watch.namespace.clone().unwrap_or("*".into());
        failing
            .get_or_create(&vec![("kind", kind.into()), ("namespace", namespace)])
            .set(1);
    }
    for (prefix, sums) in index.tenant_sums() {
        let labels = vec![("prefix", prefix.escape_default().to_string())];
        for (gauge, amount) in [
            (&tenant_topics, Some(sums.topics)),
            (&tenant_partitions, Some(sums.partitions)),
            (&tenant_size, sums.size_bytes),
        ] {
            if let Some(amount) = amount {
                gauge.get_or_create(&labels).set(count(amount));
            }
        }
    }
    for (policy, audit) in index.audits() {
        for found in audit.rules {
            // A module names its rules, and the text format takes no other escapes.
            let rule = found.rule.replace(['"', '\\', '\n'], "_");
            audited
                .get_or_create(&vec![("policy", policy.to_string()), ("rule", rule)])
                .inc_by(count(found.topics));
        }
    }
    for (prefix, tenant) in index.tenant_quotas() {
        for dimension in Dimension::ALL {
            let limits = tenant.limits.iter().filter(|l| l.dimension == dimension);
            let Some(most) = limits.map(|limit| limit.most).min() else {
                continue;
            };
            let labels = vec![
                ("prefix", prefix.escape_default().to_string()),
                ("resource", dimension.to_string()),
            ];
            limit.get_or_create(&labels).set(count(most));
            if let Some(usage) = tenant.usage {
                used.get_or_create(&labels)
                    .set(count(usage.amount(dimension)));
            }
        }
    }
    registry
}

/// Whoever may write a status could otherwise put any text into a label.
fn is_word(reason: &str) -> bool {
    reason.len() < 32 && reason.chars().all(char::is_alphabetic)
}

fn reason(topic: &Topic) -> &str {
    let status = &topic.status;
    let mut others = ["Unmanaged", "ReconciliationPaused"].into_iter();
    match status.failure().filter(|reason| is_word(reason)) {
        Some(reason) => reason,
        None if status.is_ready() => "Ready",
        None => others
            .find(|kind| status.condition(kind).is_some())
            .unwrap_or("Pending"),
    }
}
