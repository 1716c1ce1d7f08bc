//! Tells people what a reconcile did: in the log, and in Events.

use std::collections::{HashMap, HashSet};

use kube::runtime::events::EventType::{Normal, Warning};
use parking_lot::Mutex;
use topickeeper_core::index::{Index, Object};
use topickeeper_core::object::{Finding, Key, Kind, Metadata, ObjectKey, Reason, join};
use topickeeper_core::topic::{
    Binding, Change, Held, Report, ResourceWrite, START_AFRESH, State, TrashReport, TrashState,
};

use super::Operator;
use super::events::Note;

/// What has been said of resources that have no status to tell news by, so that it is said once.
#[derive(Default)]
pub(super) struct Logged {
    topics: Mutex<HashMap<Key, Story>>,
    /// With their uids.
    overlooked: Mutex<HashMap<ObjectKey, String>>,
}

type Story = (State, Vec<Change>, Vec<Finding>, Vec<ResourceWrite>);

impl Logged {
    fn is_news(&self, report: &Report) -> bool {
        let story = (
            report.state.clone(),
            report.changes.clone(),
            report.findings.clone(),
            report.withheld.clone(),
        );
        self.topics.lock().insert(report.topic.key(), story.clone()) != Some(story)
    }

    pub(super) fn forget_the_deleted(&self, index: &Index) {
        self.topics
            .lock()
            .retain(|key, _| index.topics().get(key).is_some());
        let topics = index
            .topics()
            .others()
            .map(|(key, _)| key.clone().of_kind(Kind::Topic));
        let policies = index
            .tenancy()
            .unlabelled_policies()
            .map(|p| p.key().of_kind(Kind::Policy));
        let there: HashSet<_> = topics.chain(policies).collect();
        // The index keeps no user or grant that is not ours, so each is told again at its next change.
        self.overlooked.lock().retain(|key, _| there.contains(key));
    }
}

pub(super) fn event(operator: &Operator, kind: Kind, about: &Metadata, note: Note<'_>) {
    if let Some(collection) = operator
        .discovery
        .collection(kind)
        .filter(|_| !operator.dry_run)
    {
        operator.events.send(collection, about, note);
    }
}

/// A resource that lacks the second label gets no status, so nothing else would tell its author.
pub(super) fn warn_if_overlooked(operator: &Operator, object: &Object) {
    let index = operator.index.lock();
    let (kind, metadata) = (object.kind(), object.metadata());
    let Some(warning) = object.overlooked(index.scope()) else {
        return;
    };
    let (key, uid) = (metadata.key().of_kind(kind), &metadata.uid);
    if operator
        .logged
        .overlooked
        .lock()
        .insert(key, uid.clone())
        .as_ref()
        != Some(uid)
    {
        event(
            operator,
            kind,
            metadata,
            Note::new(Warning, "MissingLabel", &warning),
        );
        // Those of the first list are logged with the first resync.
        if kind == Kind::Policy && index.watches().have_started() {
            super::resync::warn_of_unlabelled_policy(&index, &metadata.key());
        }
    }
}

pub(super) fn topic(operator: &Operator, report: &Report) {
    let resource = report.topic.key();
    let topic = report.kafka_name.as_deref().unwrap_or_default();
    let dry_run = operator.dry_run;
    let stuck_deletion = report.topic.is_deleting() && report.state == State::NotReady;
    let leaves_no_status = dry_run || stuck_deletion || report.state == State::NoSpec;
    if leaves_no_status && !operator.logged.is_news(report) && !report.wrote_status {
        return;
    }
    let send = |note: Note<'_>| event(operator, Kind::Topic, &report.topic.metadata, note);
    let event = |kind, reason: &str, text: &str| send(Note::new(kind, reason, text));

    let (replaced, findings): (Vec<_>, Vec<_>) = report
        .findings
        .iter()
        .partition(|f| f.reason == Reason::TopicReplaced);
    let is_bound =
        |binding: &Binding| report.wrote_status || dry_run || *binding == Binding::Restored;
    match report.binding.filter(is_bound) {
        Some(Binding::Restored) => {
            tracing::info!(%resource, topic, dry_run, "took a topic back from the trash");
            let text = format!(
                "took the topic {topic} back from the trash, with its records; to get a new, empty \
                 one, {START_AFRESH}"
            );
            send(Note::new(Normal, "TopicRestored", &text).for_the_record());
        }
        Some(Binding::Adopted) if dry_run => {
            tracing::info!(%resource, topic, "dry run: would adopt a topic");
        }
        Some(Binding::Adopted) => {
            tracing::info!(%resource, topic, "adopted a topic");
            let text = format!("adopted the existing topic {topic}");
            send(Note::new(Normal, "TopicAdopted", &text).for_the_record());
        }
        Some(Binding::Replaced) => {
            tracing::warn!(%resource, topic, dry_run, "a topic is gone, and an empty one takes its place");
            send(Note::new(Warning, "TopicReplaced", &join(&replaced)).for_the_record());
        }
        None => {}
    }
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
    if let Some(cause) = report
        .trash_failure
        .as_ref()
        .filter(|_| report.wrote_status)
    {
        tracing::warn!(%resource, topic, cause, "cannot store a DeletedKafkaTopic, so the finalizer does the waiting");
    }
    for write in &report.withheld {
        tracing::info!(%resource, topic, "dry run: would {write}");
    }
    match &report.state {
        State::Kept(why) => {
            tracing::info!(%resource, topic, why = why.to_string(), dry_run, "let a resource go and kept its topic");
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
        State::InUse if report.wrote_status || leaves_no_status => {
            tracing::warn!(%resource, topic, "the topic is not deleted while clients use it");
            event(
                Warning,
                "TopicInUse",
                &format!("the topic {topic} is not deleted while clients use it"),
            );
        }
        State::Trashed(due) => {
            let until = due.map_or("for good".to_owned(), |due| format!("until {due:.0}"));
            tracing::info!(%resource, topic, until, dry_run, "put a topic in the trash");
            let text = format!(
                "the topic {topic} is in the trash {until}; applying this resource again takes it back"
            );
            event(Normal, "TopicTrashed", &text);
        }
        State::NoSpec => tracing::warn!(%resource, "a KafkaTopic has no spec"),
        State::Failed(error) => {
            tracing::warn!(%resource, error, "a request to the API server failed")
        }
        State::Waiting(why) => tracing::debug!(%resource, %why, "waiting"),
        _ => {}
    }
    // A status is written only on change, so these are not repeated at every resync.
    let first = findings.iter().find(|f| f.refuses()).or(findings.first());
    if let Some(first) = first.filter(|_| report.wrote_status || leaves_no_status) {
        let (reason, findings) = (first.reason.as_str(), join(&findings));
        let verdict = if first.refuses() {
            "is not ready"
        } else {
            "has warnings"
        };
        tracing::warn!(%resource, reason, findings, dry_run, "a KafkaTopic {verdict}");
        event(Warning, reason, &findings);
    }
}

pub(super) fn trash_entry(operator: &Operator, report: &TrashReport) {
    let (entry, topic) = (report.entry.key(), &report.entry.spec.topic_name);
    let send = |note: Note<'_>| event(operator, Kind::DeletedTopic, &report.entry.metadata, note);
    match &report.state {
        TrashState::Deleted => {
            tracing::info!(%entry, topic, "deleted a topic");
            send(Note::new(
                Normal,
                "TopicDeleted",
                &format!("deleted the topic {topic}"),
            ));
        }
        TrashState::Removed(why) => {
            tracing::info!(%entry, topic, why = why.to_string(), "removed an entry from the trash")
        }
        TrashState::Held(why) if report.is_news => {
            tracing::warn!(%entry, topic, why = why.to_string(), "a topic in the trash outlasts its due time");
            let reason = if *why == Held::InUse {
                "TopicInUse"
            } else {
                "TopicHeld"
            };
            let text = format!("the topic {topic} is due and is not deleted, because {why}");
            send(Note::new(Warning, reason, &text).for_the_record());
        }
        TrashState::Stays if report.is_news && report.entry.is_in_use() => {
            tracing::warn!(%entry, topic, "a topic in the trash is in use");
            let text = format!(
                "clients still use the topic {topic}; applying its KafkaTopic again takes it back"
            );
            send(Note::new(Warning, "TopicInUse", &text).for_the_record());
        }
        TrashState::Failed(error) => {
            tracing::warn!(%entry, topic, error, "cannot look after a topic in the trash")
        }
        TrashState::Waiting(why) => tracing::debug!(%entry, %why, "waiting"),
        TrashState::Stays | TrashState::Held(_) | TrashState::Foreign => {}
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
            let detail = entries.into_iter().collect::<Vec<_>>().join(" ");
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
            "began to change the replicas",
            "change the replicas",
            Some(format!("to {replicas}")),
        ),
    }
}
