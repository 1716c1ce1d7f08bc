//! The reconcile of a resource that is being deleted.

use jiff::SignedDuration;
use serde_json::json;

use super::{Kept, Reconciler, State, Stop, Wait, removal};
use crate::effects::{ApiError, Definition, Reader, Writer};
use crate::kafka::is_internal;
use crate::object::Kind;
use crate::store::Health;
use crate::topic::claims::Claim;
use crate::topic::{NAME_ANNOTATION, naming};

/// How old a deletion must be before discovery is believed that the CRD is not its cause. A cache
/// is usually milliseconds behind, and a deletion's time is in whole seconds.
const DISCOVERY_LAG: SignedDuration = SignedDuration::from_secs(2);

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    pub(super) async fn delete(&mut self) -> Result<State, Stop> {
        let topic = self.topic();
        if !topic.has_finalizer() && !self.vanished {
            return Err(Wait::OtherFinalizers.into());
        }
        let state = self.dispose_of_topic().await?;
        match state {
            State::Deleted | State::Trashed(_) => {}
            State::Kept(why) => self.keep(why).await?,
            _ => return Ok(state),
        }
        if self.vanished {
            self.topics(|topics, context| topics.forget_vanished(context, &topic));
            return Ok(state);
        }
        let released = self
            .write_metadata(false, topic.annotation(NAME_ANNOTATION))
            .await;
        if released == Err(ApiError::Changed) && matches!(state, State::Trashed(_)) {
            // Whoever took the finalizer off before us was told that the topic stays.
            let fresh = self.reader.read(&*topic).await;
            if fresh.map_or_else(
                |error| error == ApiError::Changed,
                |fresh| !fresh.has_finalizer(),
            ) {
                self.cancel_due_time().await?;
            }
        }
        Ok(released.map(|()| state)?)
    }

    async fn keep(&mut self, why: Kept) -> Result<(), Stop> {
        let trash = self.topics(|_, context| context.watches.trash());
        // Its entry may have been stored before a restart, with a due time.
        if !trash.is_usable() {
            return Err(Wait::Trash.into());
        }
        self.cancel_due_time().await?;
        let topic = self.topic();
        let is_wanted_back = matches!(why, Kept::Heir | Kept::Retain | Kept::Orphaned);
        match topic.pin() {
            Some(pin)
                if is_wanted_back && trash == Health::Listed && !self.rules()?.rules.admitted =>
            {
                self.hand_over(pin).await
            }
            _ => Ok(()),
        }
    }

    /// For a resource that was saved after its entry had been stored.
    async fn cancel_due_time(&self) -> Result<(), ApiError> {
        let entry = self.own_entry().filter(|entry| entry.spec.due.is_some());
        if let (Some(entry), Some(writer)) = (entry, self.writer) {
            let fresh = self.reader.read(&*entry).await?;
            let written = writer.write_spec(&fresh, &json!({"due": null})).await?;
            self.topics(|topics, context| topics.entry_answered(context, Some(&entry), written));
        }
        Ok(())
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
        if self.orphaned {
            return kept(Kept::Orphaned);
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
        if self.deletion_record().retain.is_some() {
            return kept(Kept::Retain);
        }
        let asked = self.reader.now();
        let doubt = match self.reader.definition(Kind::Topic).await? {
            Definition::Served => None,
            Definition::Listed => {
                let age = asked.duration_since(topic.metadata.deletion_timestamp.unwrap_or(asked));
                (age < DISCOVERY_LAG).then(|| (DISCOVERY_LAG - age).unsigned_abs())
            }
            Definition::Absent if !self.vanished => {
                return Err(ApiError::Failed("discovery does not list kafkatopics".into()).into());
            }
            Definition::Withdrawn | Definition::Absent => {
                if self.vanished {
                    self.topics(|topics, context| topics.forget_all_vanished(context));
                }
                return kept(Kept::CrdDeleted);
            }
        };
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

        let Some(found) = removal::identify(self.index, self.reader, pin.name).await? else {
            if let Some(writer) = self.writer {
                removal::confirm_absence(writer, pin.name).await?;
            }
            return Ok(State::Deleted);
        };
        if found.id != pin.id {
            return kept(Kept::OtherTopicId);
        }
        self.name_peers(Some(pin.name)).await;
        match self.topics(|t, context| t.claim(context, &topic, pin.name, Some(pin.id))) {
            Claim::Won => {}
            Claim::Lost(_) => return kept(Kept::OtherHolder),
            Claim::Wait => return Err(Wait::Rivals.into()),
        }
        let (heir, has_trash) = self.topics(|t, context| {
            (
                t.claims.heir(context, namespace, pin),
                context.watches.trash_is_listed(),
            )
        });
        match heir {
            // The trash holds it until the policy is mended, and a real heir then takes it back.
            Some(Kept::PossibleHeir) if has_trash => {
                self.dispose(pin, found.partitions, &loaded.rules, false, doubt)
                    .await
            }
            Some(why) => kept(why),
            None => {
                self.dispose(pin, found.partitions, &loaded.rules, true, doubt)
                    .await
            }
        }
    }
}
