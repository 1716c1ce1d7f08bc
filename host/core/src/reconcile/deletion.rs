//! The pass over a resource that is being deleted. This is the only code that deletes a topic.

use std::sync::Arc;

use super::{ApiError, CHANGED, Definition, Effects, Pass, RIVALS, Retry, State, Stop};
use crate::finding::Reason;
use crate::kafka::{KafkaErrorKind, is_internal};
use crate::ledger::{Claim, Rival};
use crate::naming;
use crate::plan::Change;
use crate::resource::{NAME_ANNOTATION, Pin};

impl<E: Effects> Pass<'_, E> {
    pub(super) async fn deletion(&mut self) -> Result<State, Stop> {
        let topic = self.topic();
        if !topic.has_finalizer() && !self.vanished {
            return Err(Stop::Wait(
                "it is being deleted, and holds no finalizer of ours",
            ));
        }
        let state = self.dispose_of_topic().await?;
        if matches!(state, State::Deleted | State::Kept(_)) {
            if self.vanished {
                self.ledger.lock().topic_gone(&topic);
            } else {
                self.mark(false, topic.annotation(NAME_ANNOTATION)).await?;
            }
        }
        Ok(state)
    }

    /// Every test that can save the topic, those that need nobody's answer first.
    async fn dispose_of_topic(&mut self) -> Result<State, Stop> {
        let topic = self.topic();
        if !topic.is_managed() {
            return Ok(State::Kept("the resource is unmanaged"));
        }
        if topic.is_paused() {
            return Ok(State::Kept("the resource is paused"));
        }
        let Some(pin) = topic.pin() else {
            return Ok(State::Kept("the resource has no topic id on record"));
        };
        self.report.kafka_name = Some(pin.name.into());
        if is_internal(pin.name) {
            return Ok(State::Kept("it is one of Kafka's internal topics"));
        }
        let record = self.deletion_record();
        if record.retain.is_some() {
            return Ok(State::Kept("the deletion policy is Retain"));
        }
        match self.effects.definition().await? {
            Definition::Served => {}
            Definition::Absent if !self.vanished => {
                return Err(ApiError::Failed("discovery does not list kafkatopics".into()).into());
            }
            Definition::Withdrawn | Definition::Absent => {
                if self.vanished {
                    self.ledger.lock().forget_vanished();
                }
                return Ok(State::Kept("the KafkaTopic CRD is being deleted"));
            }
        }
        let governance = self.governance()?;
        let namespace = &topic.metadata.namespace;
        if naming::is_frozen(self.ledger.lock().territories(), namespace, pin.name) {
            return Ok(State::Kept("its name now belongs to another tenant"));
        }
        if naming::rename(&topic, &governance.rules).is_some() {
            return Ok(State::Kept(
                "spec.topicName was changed, so it is not clear which is meant",
            ));
        }

        if self.options.dry_run {
            // A forecast tells what would be lost.
            self.report.live = self.observe(pin.name).await?;
        }
        let Some(live_id) = self.identify(pin.name).await? else {
            return Ok(State::Deleted);
        };
        if live_id != pin.id {
            return Ok(State::Kept(
                "the topic is not the one whose id is on record",
            ));
        }
        self.name_peers(Some(pin.name)).await;
        match self.ledger.lock().claim(&topic, pin.name, Some(pin.id)) {
            Claim::Won => {}
            Claim::Lost(_) => return Ok(State::Kept("another resource holds it")),
            Claim::Wait => return Err(RIVALS),
        }
        if self.has_successor(pin).await? {
            return Ok(State::Kept("another resource takes it over"));
        }
        if let (Some(delay), Some(deleted)) = (record.delay, topic.metadata.deletion_timestamp) {
            if self.vanished {
                return Ok(State::Kept("a deletionDelay needs finalizers"));
            }
            let due = deleted.saturating_add(delay.value.0).unwrap_or(deleted);
            let left = due.duration_since(self.effects.now());
            if left.is_positive() {
                self.report.retry = Retry::After(left.unsigned_abs());
                return Ok(State::DeletionDelayed(due));
            }
        }

        // A watch can be behind, and the last edit may be the one that saves the topic.
        self.effects.confirm_policies(namespace).await?;
        if !self.vanished {
            let fresh = self.effects.read(&topic).await?;
            if !fresh.same_content(&topic) {
                self.ledger.lock().topic_answered(&topic, fresh);
                return Err(ApiError::Changed.into());
            }
        }
        self.name_peers(Some(pin.name)).await;
        if !self.ledger.lock().may_delete(&topic) {
            return Err(CHANGED);
        }
        let delete = Change::Delete {
            topic: pin.name.into(),
        };
        match self.apply(delete).await {
            Err(error) if error.kind != KafkaErrorKind::UnknownTopic => return Err(error.into()),
            _ => {}
        }
        let now = self.effects.now();
        self.ledger.lock().deleted(pin.name, pin.id, now);
        Ok(State::Deleted)
    }

    /// True when another resource waits for this topic, unless a policy plainly refuses it.
    async fn has_successor(&self, Pin { name, id }: Pin<'_>) -> Result<bool, Stop> {
        let rivals = (self.ledger.lock()).rivals(&self.report.topic.key(), name, id);
        if rivals.is_empty() {
            return Ok(false);
        }
        let Some(live) = self.observe(name).await?.filter(|live| live.id == id) else {
            // Brokers disagree about the topic, so no rival can be reviewed.
            return Ok(true);
        };
        for Rival {
            topic,
            governance,
            hinted,
        } in rivals
        {
            let Some(governance) = governance else {
                return Ok(true);
            };
            if governance.rules.shutting_out().is_some() {
                continue;
            }
            let review = self
                .review(topic, governance, name, Some(Arc::clone(&live)))
                .await?;
            let mut findings = review.findings.iter();
            if hinted || !findings.any(|f| f.refuses() && f.reason == Reason::PolicyViolation) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
