//! A pass's writes. Each is skipped when it would change nothing, and in a dry run.

use std::sync::Arc;

use super::{ApiError, Effects, Marks, Pass, State};
use crate::deletion_policy::{self, Record};
use crate::kafka::KafkaError;
use crate::plan::Change;
use crate::resource::{FINALIZER, NAME_ANNOTATION, Topic};
use crate::status::{self, Condition, Status};

const PENDING: &str = "DeletionPending";

impl<E: Effects> Pass<'_, E> {
    pub(super) async fn apply(&mut self, change: Change) -> Result<(), KafkaError> {
        if !self.options.dry_run {
            self.effects.apply(&change).await?;
        }
        self.report.changes.push(change);
        Ok(())
    }

    /// Adds or removes our finalizer, and sets the name annotation, in one write.
    pub(super) async fn mark(
        &mut self,
        finalizer: bool,
        name: Option<&str>,
    ) -> Result<(), ApiError> {
        let topic = self.topic();
        let unchanged =
            topic.has_finalizer() == finalizer && topic.annotation(NAME_ANNOTATION) == name;
        if unchanged {
            return Ok(());
        }
        if self.options.dry_run {
            self.report
                .withheld
                .push(match (topic.has_finalizer(), finalizer) {
                    (false, true) => "add the finalizer",
                    (true, false) => "remove the finalizer",
                    _ => "set the name annotation",
                });
            self.report.withheld.dedup();
            return Ok(());
        }
        let mut next = Topic::clone(&topic);
        let finalizers = &mut next.metadata.finalizers;
        if !finalizer {
            finalizers.retain(|f| f != FINALIZER);
        } else if !topic.has_finalizer() {
            finalizers.push(FINALIZER.into());
        }
        match name {
            Some(name) => next
                .metadata
                .annotations
                .insert(NAME_ANNOTATION.into(), name.into()),
            None => next.metadata.annotations.remove(NAME_ANNOTATION),
        };
        let marks = Marks {
            finalizers: next.metadata.finalizers.clone(),
            name_annotation: name.map(String::from),
        };
        let written = self.effects.write_marks(&topic, &marks).await?;
        self.took(next, written);
        Ok(())
    }

    /// The record of `Retain` and `deletionDelay` as it should be now.
    pub(super) fn deletion_record(&self) -> Record {
        let topic = &self.report.topic;
        let recorded = Record::read(&topic.status);
        let Some(rules) = self.governance.as_ref().map(|g| &g.rules) else {
            return recorded;
        };
        let may_weaken = rules.faults.is_empty() && !topic.is_deleting();
        recorded.updated(&rules.deletion, may_weaken)
    }

    pub(super) async fn write_status(&mut self, kafka_unreachable: bool) -> Result<(), ApiError> {
        let topic = self.topic();
        let Some(mut next) = self.next_status(kafka_unreachable) else {
            return Ok(());
        };
        status::stamp(
            &mut next.conditions,
            &topic.status.conditions,
            self.effects.now(),
        );
        if next == topic.status || self.vanished {
            return Ok(());
        }
        if self.options.dry_run {
            self.report.withheld.push("update the status");
            return Ok(());
        }
        let written = self.effects.write_status(&topic, &next).await?;
        let mut expected = Topic::clone(&topic);
        expected.status = next;
        self.took(expected, written);
        self.report.wrote_status = true;
        Ok(())
    }

    /// `expected` is our write alone. If `written` holds more, the pass's end notices.
    fn took(&mut self, mut expected: Topic, written: Topic) {
        // What the API server pruned is no news, and would otherwise be written for ever.
        expected.status = written.status.clone();
        if expected.same_content(&written) {
            expected
                .metadata
                .resource_version
                .clone_from(&written.metadata.resource_version);
        }
        self.ledger
            .lock()
            .topic_answered(&self.report.topic, written);
        self.report.topic = Arc::new(expected);
    }

    fn next_status(&self, kafka_unreachable: bool) -> Option<Status> {
        let topic = &self.report.topic;
        let previous = &topic.status;
        let mut next = self.status.clone();
        // An answer to this pass may have shown fields that the watch had not.
        next.unknown.clone_from(&previous.unknown);
        let up_to_date = previous.observed_generation == Some(topic.metadata.generation);
        let has_verdict = up_to_date && previous.condition("Ready").is_some();
        let as_before = || {
            let kept = |c: &&Condition| ![deletion_policy::CONDITION, PENDING].contains(&&*c.kind);
            Vec::from_iter(previous.conditions.iter().filter(kept).cloned())
        };
        let mut judged = true;
        next.conditions = match &self.report.state {
            State::Deleted | State::Kept(_) => return None,
            State::Unmanaged => vec![Condition::new("Unmanaged", "", "")],
            State::Paused => vec![Condition::new("ReconciliationPaused", "", "")],
            // An outage says nothing new about a topic that has its verdict, and there may be many.
            State::NotReady if kafka_unreachable && has_verdict => as_before(),
            State::Ready | State::NotReady => status::conditions(&self.report.findings, previous),
            State::DeletionDelayed(_) => as_before(),
            State::NoSpec | State::Waiting(_) | State::Failed(_) => {
                // No verdict, but a safer deletion policy must not wait for one.
                topic.pin().filter(|_| !topic.is_deleting())?;
                judged = false;
                next = previous.clone();
                as_before()
            }
        };
        if judged {
            next.observed_generation = Some(topic.metadata.generation);
        }
        if next.topic_id.is_some() {
            next.conditions.extend(self.deletion_record().condition());
        }
        if let State::DeletionDelayed(due) = self.report.state {
            let message = format!(
                "the topic will be deleted at {due:.0}; to keep it, run `topickeeper release -n {} \
                 {}` or annotate this resource with strimzi.io/managed=false",
                topic.metadata.namespace, topic.metadata.name
            );
            next.conditions
                .push(Condition::new(PENDING, "DeletionDelay", message));
        }
        Some(next)
    }
}
