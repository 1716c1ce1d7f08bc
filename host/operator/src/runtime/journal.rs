//! Tells people what a pass did: in the log, and in Events.

use kube::runtime::events::EventType::{self, Normal, Warning};
use topickeeper_core::plan::Change;
use topickeeper_core::reconcile::{Report, State};
use topickeeper_core::status::join;

use super::Operator;

pub fn record(operator: &Operator, report: &Report) {
    let resource = report.topic.key();
    let topic = report.kafka_name.as_deref().unwrap_or_default();
    let dry_run = operator.dry_run;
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
        if matches!(change, Change::Delete { .. }) {
            event(
                Normal,
                "TopicDeleted",
                &format!("deleted the topic {topic}"),
            );
        }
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
    if let Some(first) = first.filter(|f| report.wrote_status || (dry_run && !f.transient)) {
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
