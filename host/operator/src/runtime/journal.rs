//! Tells people what a pass did: in the log, and in Events.

use std::collections::HashMap;

use kube::runtime::events::EventType::{self, Normal, Warning};
use parking_lot::Mutex;
use topickeeper_core::finding::Finding;
use topickeeper_core::ledger::Ledger;
use topickeeper_core::plan::Change;
use topickeeper_core::reconcile::{Report, State};
use topickeeper_core::resource::Key;
use topickeeper_core::status::join;

use super::Operator;

/// What was last logged about each resource whose passes leave no status to tell news by.
#[derive(Default)]
pub(super) struct Told(Mutex<HashMap<Key, Story>>);

type Story = (State, Vec<Change>, Vec<Finding>, Vec<&'static str>);

impl Told {
    fn is_news(&self, report: &Report) -> bool {
        let story = (
            report.state.clone(),
            report.changes.clone(),
            report.findings.clone(),
            report.withheld.clone(),
        );
        self.0.lock().insert(report.topic.key(), story.clone()) != Some(story)
    }

    pub(crate) fn forget_the_deleted(&self, ledger: &Ledger) {
        self.0.lock().retain(|key, _| ledger.topic(key).is_some());
    }
}

pub(super) fn record(operator: &Operator, report: &Report) {
    let resource = report.topic.key();
    let topic = report.kafka_name.as_deref().unwrap_or_default();
    let dry_run = operator.dry_run;
    let stuck_deletion = report.topic.is_deleting() && report.state == State::NotReady;
    let leaves_no_status = dry_run || stuck_deletion || report.state == State::NoSpec;
    if leaves_no_status && !operator.told.is_news(report) && !report.wrote_status {
        return;
    }
    let event = |kind: EventType, reason: &str, note: &str| {
        if let Some(served) = operator.discovery.current().filter(|_| !dry_run) {
            (operator.events).record(&report.topic, served.topics.version, kind, reason, note);
        }
    };

    for change in &report.changes {
        let (done, planned, detail) = words(change);
        if dry_run {
            tracing::info!(%resource, topic, detail, "dry run: would {planned}");
        } else {
            tracing::info!(%resource, topic, detail, "{done}");
        }
        if let Change::SetReplicas { replicas, .. } = change
            && let Some(least) = min_insync_replicas(report).filter(|least| least > replicas)
        {
            tracing::warn!(%resource, topic, replicas, "min.insync.replicas is {least}, which is more than the topic will have");
        }
        if matches!(change, Change::Delete { .. }) {
            event(
                Normal,
                "TopicDeleted",
                &format!("deleted the topic {topic}"),
            );
        }
    }
    for write in &report.withheld {
        tracing::info!(%resource, topic, "dry run: would {write}");
    }
    match &report.state {
        State::Kept(why) => {
            tracing::info!(%resource, topic, why, dry_run, "let a resource go and kept its topic");
            event(Normal, "TopicKept", &format!("the topic is kept: {why}"));
        }
        State::DeletionDelayed(due) if report.wrote_status => {
            tracing::info!(%resource, topic, %due, "the topic's deletion is delayed");
            event(
                Warning,
                "DeletionDelay",
                &format!("the topic {topic} will be deleted at {due:.0}"),
            );
        }
        State::NoSpec => tracing::warn!(%resource, "a KafkaTopic has no spec"),
        State::Failed(error) => {
            tracing::warn!(%resource, error, "a request to the API server failed")
        }
        State::Waiting(why) => tracing::debug!(%resource, why, "waiting"),
        _ => {}
    }
    // A status is written only on change, so these are not repeated at every resync.
    let first = (report.findings.iter().find(|f| f.refuses())).or(report.findings.first());
    if let Some(first) = first.filter(|_| report.wrote_status || leaves_no_status) {
        let (reason, findings) = (first.reason.as_str(), join(&report.findings));
        let verdict = if first.refuses() {
            "is not ready"
        } else {
            "has warnings"
        };
        tracing::warn!(%resource, reason, findings, dry_run, "a KafkaTopic {verdict}");
        event(Warning, reason, &findings);
    }
}

fn min_insync_replicas(report: &Report) -> Option<u32> {
    const KEY: &str = "min.insync.replicas";
    let wanted = report.review.as_ref()?.effective.config.get(KEY);
    let value = wanted
        .map(|entry| entry.value.as_str())
        .or(report.live.as_ref()?.value(KEY))?;
    value.trim().parse().ok()
}

/// What was done, what would be done, and the particulars.
fn words(change: &Change) -> (&'static str, &'static str, Option<String>) {
    match change {
        Change::Create(_) => ("created a topic", "create a topic", None),
        Change::Delete { .. } => ("deleted a topic", "delete a topic", None),
        Change::Configure { config, .. } => {
            let entries = config.iter().map(|(key, value)| match value {
                Some(value) => format!("{key}={value}"),
                None => format!("-{key}"),
            });
            let detail = Vec::from_iter(entries).join(" ");
            (
                "changed a topic's config",
                "change a topic's config",
                Some(detail),
            )
        }
        Change::AddPartitions { total, .. } => (
            "added partitions",
            "add partitions",
            Some(format!("to {total}")),
        ),
        Change::SetReplicas { replicas, .. } => (
            "asked Cruise Control for replicas",
            "ask Cruise Control for replicas",
            Some(format!("to {replicas}")),
        ),
    }
}
