//! The reconcile of a resource that is being deleted. This is the only code that deletes a topic.

use std::sync::Arc;

use jiff::SignedDuration;

use super::{Kept, Reconciler, State, Stop, Wait, with_topics};
use crate::effects::{ApiError, Definition, LastCheck, Reader, Retry, Sent, Writer};
use crate::kafka::{KafkaErrorKind, NewTopic, is_internal};
use crate::object::Kind;
use crate::topic::claims::Claim;
use crate::topic::{Change, NAME_ANNOTATION, Pin, naming};

/// How long a read of the resource vouches for it. A deletion that waits longer reads it again.
const FRESH: SignedDuration = SignedDuration::from_secs(2);

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    pub(super) async fn delete(&mut self) -> Result<State, Stop> {
        let topic = self.topic();
        if !topic.has_finalizer() && !self.vanished {
            return Err(Wait::OtherFinalizers.into());
        }
        let state = self.dispose_of_topic().await?;
        if matches!(state, State::Deleted | State::Kept(_)) {
            if self.vanished {
                self.topics(|topics, context| topics.forget_vanished(context, &topic));
            } else {
                self.write_metadata(false, topic.annotation(NAME_ANNOTATION))
                    .await?;
            }
        }
        Ok(state)
    }

    /// Every test that can save the topic, those that need nobody's answer first.
    async fn dispose_of_topic(&mut self) -> Result<State, Stop> {
        let topic = self.topic();
        let kept = |why| Ok(State::Kept(why));
        if !topic.is_managed() {
            return kept(Kept::Unmanaged);
        }
        if !topic.is_surely_managed() {
            return kept(Kept::MaybeUnmanaged);
        }
        if topic.is_paused() {
            return kept(Kept::Paused);
        }
        let Some(pin) = topic.pin() else {
            return kept(Kept::NoTopicId);
        };
        self.report.kafka_name = Some(pin.name.into());
        if is_internal(pin.name) {
            return kept(Kept::Internal);
        }
        let record = self.deletion_record();
        if record.retain.is_some() {
            return kept(Kept::Retain);
        }
        match self.reader.definition(Kind::Topic).await? {
            Definition::Served => {}
            Definition::Absent if !self.vanished => {
                return Err(ApiError::Failed("discovery does not list kafkatopics".into()).into());
            }
            Definition::Withdrawn | Definition::Absent => {
                if self.vanished {
                    self.topics(|topics, context| topics.forget_all_vanished(context));
                }
                return kept(Kept::CrdDeleted);
            }
        }
        let loaded = self.rules()?;
        let namespace = &topic.metadata.namespace;
        if naming::is_frozen(
            self.index.lock().tenancy().territories(),
            namespace,
            pin.name,
        ) {
            return kept(Kept::Frozen);
        }
        if naming::rename(&topic, &loaded.rules).is_some() {
            return kept(Kept::Renamed);
        }

        match self.identify(pin.name).await? {
            None => {
                return self
                    .confirm_absence(pin.name)
                    .await
                    .map(|()| State::Deleted);
            }
            Some(id) if id != pin.id => return kept(Kept::OtherTopicId),
            Some(_) => {}
        }
        self.name_peers(Some(pin.name)).await;
        match self.topics(|t, context| t.claims.claim(context, &topic, pin.name, Some(pin.id))) {
            Claim::Won => {}
            Claim::Lost(_) => return kept(Kept::OtherHolder),
            Claim::Wait => return Err(Wait::Rivals.into()),
        }
        if let Some(why) = self.topics(|t, context| t.claims.heir(context, &topic, pin)) {
            return kept(why);
        }
        if let (Some(delay), Some(deleted)) = (record.delay, topic.metadata.deletion_timestamp) {
            if self.vanished {
                return kept(Kept::DelayWithoutFinalizer);
            }
            let due = deleted.saturating_add(delay.value.0).unwrap_or(deleted);
            let left = due.duration_since(self.reader.now());
            if left.is_positive() {
                self.report.retry = Retry::After(left.unsigned_abs());
                return Ok(State::DeletionDelayed(due));
            }
        }
        self.delete_topic(pin).await.map(|()| State::Deleted)
    }

    /// A broker that has not heard of a topic would have it left behind. The controller has heard.
    async fn confirm_absence(&mut self, name: &str) -> Result<(), Stop> {
        let Some(writer) = self.writer else {
            return Ok(());
        };
        let namesake = NewTopic {
            name: name.to_owned(),
            partitions: Some(1),
            replicas: Some(1),
            config: Default::default(),
        };
        match writer.validate_create(&namesake).await {
            Err(error) if error.kind == KafkaErrorKind::AlreadyExists => {
                self.report.retry = Retry::Backoff;
                Err(Wait::NotShown.into())
            }
            Err(error) if error.kind == KafkaErrorKind::Unavailable => Err(error.into()),
            _ => Ok(()),
        }
    }

    async fn delete_topic(&mut self, pin: Pin<'_>) -> Result<(), Stop> {
        let topic = self.topic();
        // A watch can be behind, and the last edit may be the one that saves the topic.
        self.reader
            .confirm_policies(&topic.metadata.namespace)
            .await?;
        if !self.vanished {
            let fresh = self.reader.read(&*topic).await?;
            if !fresh.same_content(&topic) {
                self.topics(|topics, context| topics.answered(context, &topic, fresh));
                return Err(ApiError::Changed.into());
            }
        }
        let (index, read_at) = (Arc::clone(self.index), self.reader.now());
        self.name_peers(Some(pin.name)).await;
        let check: LastCheck = Arc::new(move |now| {
            let may_delete =
                |pin| with_topics(&index, |t, context| t.may_delete(context, &topic, pin));
            now.duration_since(read_at) < FRESH && topic.pin().is_some_and(may_delete)
        });
        if let Some(writer) = self.writer {
            match writer.delete(pin.name, check).await {
                Ok(Sent::Yes) => {}
                Ok(Sent::Withdrawn) => return Err(ApiError::Changed.into()),
                Err(error) if error.kind == KafkaErrorKind::UnknownTopic => {}
                Err(error) => return Err(error.into()),
            }
        }
        let (topic, now) = (pin.name.to_owned(), self.reader.now());
        self.report.changes.push(Change::Delete { topic });
        self.topics(|topics, _| topics.recent.gone(pin.name, pin.id, now));
        self.record_usage(pin.name, None);
        Ok(())
    }
}
