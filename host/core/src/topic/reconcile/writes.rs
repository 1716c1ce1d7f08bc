//! A reconcile's writes to its resource. Each is skipped when it would change nothing.

use std::sync::Arc;

use super::{Reconciler, ResourceWrite, State, creation};
use crate::effects::{ApiError, MetadataPatch, Reader, Writer};
use crate::object::{Condition, stamp};
use crate::topic::deletion_record::{self, Record};
use crate::topic::status::PENDING;
use crate::topic::{FINALIZER, NAME_ANNOTATION, Status, Topic, status};

/// How many edits by others a status may have to follow before it is given up.
const MOST_CONFLICTS: usize = 4;

impl<'a, R: Reader, W: Writer> Reconciler<'a, R, W> {
    /// The writer, or in a dry run a note of what it would have written.
    fn writer_for(&mut self, write: ResourceWrite) -> Option<&'a W> {
        if self.writer.is_none() && !self.report.withheld.contains(&write) {
            self.report.withheld.push(write);
        }
        self.writer
    }

    /// Adds or removes our finalizer, and sets the name annotation, in one write.
    pub(super) async fn write_metadata(
        &mut self,
        finalizer: bool,
        name: Option<&str>,
    ) -> Result<(), ApiError> {
        let topic = self.topic();
        let is_renamed = topic.annotation(NAME_ANNOTATION) != name;
        let write = match (topic.has_finalizer(), finalizer) {
            (false, true) => ResourceWrite::AddFinalizer,
            (true, false) => ResourceWrite::RemoveFinalizer,
            _ if is_renamed => ResourceWrite::NameAnnotation,
            _ => return Ok(()),
        };
        let Some(writer) = self.writer_for(write) else {
            return Ok(());
        };
        let mut next = Topic::clone(&topic);
        let (finalizers, annotations) = (
            &mut next.metadata.finalizers,
            &mut next.metadata.annotations,
        );
        if !finalizer {
            finalizers.retain(|f| f != FINALIZER);
        } else if !topic.has_finalizer() {
            finalizers.push(FINALIZER.into());
        }
        match name {
            Some(name) => annotations.insert(NAME_ANNOTATION.into(), name.into()),
            None => annotations.remove(NAME_ANNOTATION),
        };
        let annotation = is_renamed.then(|| (NAME_ANNOTATION, name.map(String::from)));
        let patch = MetadataPatch {
            finalizers: Some(finalizers.clone()),
            annotations: annotation.into_iter().collect(),
        };
        let written = writer.write_metadata(&*topic, &patch).await?;
        self.took(next, written);
        Ok(())
    }

    /// The record of `Retain` and `deletionDelay` as it should be now.
    pub(super) fn deletion_record(&self) -> Record {
        let topic = &self.report.topic;
        let recorded = Record::read(&topic.status);
        let Some(rules) = self.rules.as_ref().map(|loaded| &loaded.rules) else {
            return recorded;
        };
        let may_weaken = rules.faults.is_empty() && !topic.is_deleting();
        let record = recorded.updated(&rules.deletion, may_weaken);
        match topic.is_deleting() {
            true => record,
            false => record.without_lapsed_delay(rules),
        }
    }

    /// Records that a topic is about to be created, and says nothing else anew.
    pub(super) async fn write_creating(&mut self, name: &str) -> Result<(), ApiError> {
        let mut next = self.report.topic.status.clone();
        next.conditions
            .retain(|condition| condition.kind != creation::CONDITION);
        next.conditions.push(creation::condition(name));
        self.write_status(next).await?;
        self.creating = Some(name.to_owned());
        Ok(())
    }

    /// Stores the pin ahead of the verdict. A dry run goes on as if it had.
    pub(super) async fn write_pin(&mut self) -> Result<(), ApiError> {
        let mut pinned = Topic::clone(&self.report.topic);
        pinned.status = self.status.clone();
        self.write_status(pinned.status.clone()).await?;
        if self.writer.is_none() {
            let name = pinned.status.topic_name.clone().unwrap_or_default();
            pinned
                .metadata
                .annotations
                .insert(NAME_ANNOTATION.into(), name);
            self.took(pinned.clone(), pinned);
        }
        Ok(())
    }

    pub(super) async fn write_verdict(&mut self, kafka_unreachable: bool) -> Result<(), ApiError> {
        if let Some(next) = self.next_status(kafka_unreachable) {
            self.report.wrote_status = self.write_status(next).await?;
        }
        Ok(())
    }

    /// True when it was written. A newer spec must not stop that, or the pin of a topic that was
    /// just created would be lost. A status that somebody has restored meanwhile must.
    async fn write_status(&mut self, mut next: Status) -> Result<bool, ApiError> {
        let topic = self.topic();
        stamp(
            &mut next.conditions,
            &topic.status.conditions,
            self.reader.now(),
        );
        if next == topic.status || self.vanished {
            return Ok(false);
        }
        let Some(writer) = self.writer_for(ResourceWrite::Status) else {
            return Ok(false);
        };
        let mut answer = writer.write_status(&*topic, &next).await;
        for _ in 0..MOST_CONFLICTS {
            if answer.as_ref().err() != Some(&ApiError::Changed) {
                break;
            }
            let fresh = self.reader.read(&*topic).await?;
            if (
                &fresh.metadata.labels,
                &fresh.status.conditions,
                fresh.pin(),
            ) != (
                &topic.metadata.labels,
                &topic.status.conditions,
                topic.pin(),
            ) {
                self.topics(|topics, context| topics.answered(context, &topic, fresh));
                break;
            }
            next.unknown.clone_from(&fresh.status.unknown);
            answer = writer.write_status(&fresh, &next).await;
        }
        self.took(Topic::clone(&topic), answer?);
        Ok(true)
    }

    /// `expected` is our write alone. If `written` holds more, the reconcile's end notices.
    fn took(&mut self, mut expected: Topic, written: Topic) {
        // What the API server pruned is no news, and would otherwise be written for ever.
        expected.status = written.status.clone();
        if expected.same_content(&written) {
            let version = &written.metadata.resource_version;
            expected.metadata.resource_version.clone_from(version);
        }
        self.topics(|topics, context| topics.answered(context, &self.report.topic, written));
        self.report.topic = Arc::new(expected);
    }

    fn next_status(&self, kafka_unreachable: bool) -> Option<Status> {
        let topic = &self.report.topic;
        let previous = &topic.status;
        let mut next = self.status.clone();
        // An answer to this reconcile may have shown fields that the watch had not.
        next.unknown.clone_from(&previous.unknown);
        let up_to_date = previous.observed_generation == Some(topic.metadata.generation);
        let has_verdict = up_to_date && previous.condition("Ready").is_some();
        let as_before = || {
            let made_below = [deletion_record::CONDITION, creation::CONDITION, PENDING];
            let kept = |c: &&Condition| !made_below.contains(&&*c.kind);
            previous.conditions.iter().filter(kept).cloned().collect()
        };
        let mut judged = true;
        next.conditions = match &self.report.state {
            State::Deleted | State::Trashed(_) | State::Kept(_) => return None,
            State::Unmanaged => vec![Condition::new("Unmanaged", "", "")],
            State::Paused => vec![Condition::new("ReconciliationPaused", "", "")],
            // An outage says nothing new about a topic that has its verdict, and there may be many.
            State::NotReady if kafka_unreachable && has_verdict => as_before(),
            State::Ready | State::NotReady => status::conditions(&self.report.findings),
            State::DeletionDelayed(_) | State::InUse => as_before(),
            State::NoSpec | State::Waiting(_) | State::Failed(_) => {
                // No verdict, but neither a safer deletion policy nor a failed creation waits for one.
                let is_withdrawn = self.creating.as_deref() != creation::on_record(previous);
                if topic.is_deleting() || (topic.pin().is_none() && !is_withdrawn) {
                    return None;
                }
                judged = false;
                next = previous.clone();
                as_before()
            }
        };
        if judged {
            next.observed_generation = Some(topic.metadata.generation);
        }
        // A restored record may come without a pin, and must be there when the pin is made.
        let was_recorded = previous.condition(deletion_record::CONDITION).is_some();
        if next.topic_id.is_some() || (was_recorded && topic.is_managed()) {
            next.conditions.extend(self.deletion_record().condition());
        }
        next.conditions
            .extend(self.creating.as_deref().map(creation::condition));
        next.conditions.extend(self.pending_condition());
        Some(next)
    }

    fn pending_condition(&self) -> Option<Condition> {
        let topic = &self.report.topic;
        let (reason, when) = match self.report.state {
            State::DeletionDelayed(due) => ("DeletionDelay", format!("at {due:.0}")),
            State::InUse => ("InUse", "once no client reads or writes it".to_owned()),
            // An outage does not take back what was announced.
            _ if topic.is_deleting() => return topic.status.condition(PENDING).cloned(),
            _ => return None,
        };
        let mut message = format!(
            "the topic will be deleted {when}; to keep it, run `topickeeper release -n {} {}` or \
             annotate this resource with strimzi.io/managed=false",
            topic.metadata.namespace, topic.metadata.name
        );
        if self.deletion_record().delay.is_none() {
            message += "; to delete it now, annotate it with topickeeper/confirm=delete";
        }
        Some(Condition::new(PENDING, reason, message))
    }
}
