//! A topic that nothing saves goes to the trash, waits behind the finalizer, or is deleted at once.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{Kept, Reconciler, State, Stop, removal};
use crate::effects::{ApiError, Reader, Retry, Writer};
use crate::index::Context;
use crate::object::Resource;
use crate::store::Health;
use crate::tenancy::{Delay, Rules};
use crate::topic::lulls::Lull;
use crate::topic::trash::{self, DeletedTopic, DeletedTopicSpec, LATELY};
use crate::topic::{Change, Pin, Topics, Wait, status};

const POLL_IN_USE: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(15)];

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    /// `doubt` is for how much longer the CRD's deletion could be the cause, unknown to discovery.
    pub(super) async fn dispose(
        &mut self,
        pin: Pin<'_>,
        partitions: u32,
        rules: &Rules,
        may_go_at_once: bool,
        doubt: Option<Duration>,
    ) -> Result<State, Stop> {
        let topic = self.topic();
        let recorded = self.deletion_record().delay;
        let recorded = recorded.map(|delay| rules.heard(delay.value, &delay.source));
        let in_force = rules.deletion.delay.in_force.as_ref();
        let set_by_policy = recorded.or(in_force.map(|_| rules.protection().1));
        let delay = set_by_policy.unwrap_or(Delay::DEFAULT);
        let is_pending = topic.status.is_deletion_pending();

        // A watch can be behind, and the last edit may be the one that saves the topic.
        self.reader
            .confirm_policies(&topic.metadata.namespace)
            .await?;
        let at_once = delay.0.is_zero() || (set_by_policy.is_none() && topic.confirms_deletion());
        let may_be_unused = !at_once && !is_pending && self.own_entry().is_none();
        let look = async || {
            let is_unused = may_be_unused
                && self.reader.has_held_records(pin.name, partitions).await == Ok(false);
            (is_unused, self.reader.now())
        };
        let ((mut is_unused, looked_at), fresh) = futures::join!(look(), self.read_afresh());
        fresh?;
        let read_at = self.reader.now();
        // In a mass deletion the API server can be slow, and a first record come meanwhile.
        if is_unused && read_at.duration_since(looked_at) > removal::FRESH / 4 {
            (is_unused, _) = look().await;
        }
        if let Some(left) = doubt.filter(|_| !is_unused) {
            self.report.retry = Retry::After(left);
            return Ok(State::Waiting(Wait::Discovery));
        }
        if may_go_at_once && (at_once || is_unused) {
            return self.delete_topic(pin, read_at).await;
        }

        let deleted = topic.metadata.deletion_timestamp.unwrap_or(read_at);
        // While the operator was down, nobody could see the topic in the trash.
        let from = if is_pending { deleted } else { read_at };
        let (trash, is_image_swap) =
            self.topics(|_, context| (context.watches.trash(), context.watches.is_image_swap()));
        let is_image_swap = is_image_swap && rules.is_ungoverned() && recorded.is_none();
        match trash {
            Health::Listed => match self.store_entry(pin, from, Some(delay)).await {
                Err(Stop::Api(ApiError::Failed(_))) if !may_go_at_once => {
                    Ok(State::Kept(Kept::PossibleHeir))
                }
                Err(Stop::Api(ApiError::Failed(cause))) if !self.vanished => {
                    self.report.trash_failure = Some(cause);
                    let state = self
                        .wait_behind_finalizer(pin, partitions, deleted, delay.0, delay.0)
                        .await;
                    self.report.retry = Retry::Backoff;
                    state
                }
                stored => stored.map(State::Trashed),
            },
            Health::Waived if is_image_swap => {
                self.wait_behind_finalizer(pin, partitions, deleted, Duration::ZERO, LATELY)
                    .await
            }
            Health::Waived if self.vanished => Ok(State::Kept(Kept::NothingToWaitWith)),
            Health::Waived => {
                self.wait_behind_finalizer(pin, partitions, deleted, delay.0, delay.0)
                    .await
            }
            Health::Untried | Health::Failed => Err(Wait::Trash.into()),
        }
    }

    /// The entry that this very resource has left.
    pub(super) fn own_entry(&self) -> Option<Arc<DeletedTopic>> {
        let topic = &self.report.topic;
        let is_own = |entry: &&Arc<DeletedTopic>| entry.spec.resource_uid == topic.metadata.uid;
        self.topics(|topics, _| topics.trash.left_by(&topic.key()).find(is_own).cloned())
    }

    /// A namespace that may adopt nothing must still get its own topic back when that is kept. So
    /// it finds the topic in the trash, where it has no due time.
    pub(super) async fn hand_over(&mut self, pin: Pin<'_>) -> Result<(), Stop> {
        match self.store_entry(pin, self.reader.now(), None).await {
            // That must not hold up a deletion which loses nothing.
            Err(Stop::Api(ApiError::Failed(cause))) => self.report.trash_failure = Some(cause),
            stored => drop(stored?),
        }
        Ok(())
    }

    /// Gives the due time. With no delay there is none.
    async fn store_entry(
        &mut self,
        pin: Pin<'_>,
        from: Timestamp,
        delay: Option<Delay>,
    ) -> Result<Option<Timestamp>, Stop> {
        if let Some(entry) = self.own_entry() {
            return Ok(entry.spec.due);
        }
        let whole_seconds =
            |time: Timestamp| Timestamp::from_second(time.as_second()).unwrap_or(time);
        let due = delay.and_then(|delay| whole_seconds(from).saturating_add(delay.0).ok());
        let cluster_id = match self.writer {
            Some(writer) => writer.cluster_id().await?,
            None if delay.is_none() && self.options.follows_deletions => String::new(),
            None => return Ok(due),
        };
        let topic = self.topic();
        let spec = DeletedTopicSpec {
            topic_name: pin.name.into(),
            topic_id: pin.id.into(),
            cluster_id,
            resource_uid: topic.metadata.uid.clone(),
            deleted_at: whole_seconds(from),
            due,
            delay: delay.unwrap_or(Delay::DEFAULT),
            manifest: trash::manifest(&topic),
        };
        let namespace = self.index.lock().scope().operator_namespace.clone();
        let new = trash::new_entry(&namespace, &topic, &spec);
        let entry = match self.writer {
            Some(writer) => writer.create_object(&new).await?,
            None => DeletedTopic::from_json(&new).map_err(|e| ApiError::Failed(e.to_string()))?,
        };
        self.topics(|topics, context| topics.entry_answered(context, None, entry));
        Ok(due)
    }

    /// Where there is no trash: waits for `delay`, and then until nobody has written for `quiet`.
    async fn wait_behind_finalizer(
        &mut self,
        pin: Pin<'_>,
        partitions: u32,
        deleted: Timestamp,
        delay: Duration,
        quiet: Duration,
    ) -> Result<State, Stop> {
        let (due, now) = (
            deleted.saturating_add(delay).unwrap_or(Timestamp::MAX),
            self.reader.now(),
        );
        if due > now && !delay.is_zero() {
            self.report.retry = Retry::After(due.duration_since(now).unsigned_abs());
            return Ok(State::DeletionDelayed(due));
        }
        let since = now.saturating_sub(quiet).unwrap_or(Timestamp::MIN);
        let activity = self.reader.activity(pin.name, partitions, since).await?;
        let was_in_use = self.report.topic.status.condition(status::PENDING);
        let was_in_use = was_in_use.is_some_and(|pending| pending.reason == "InUse");
        let seen = self.topics(|t, _| t.lulls.look(pin.id, &activity, was_in_use, now));
        match seen {
            Lull::None => {
                self.report.retry = Retry::After(quiet.clamp(POLL_IN_USE[0], POLL_IN_USE[1]));
                return Ok(State::InUse);
            }
            // A dry run cannot look twice.
            Lull::TooShort(left) if self.writer.is_some() => {
                self.report.retry = Retry::After(left);
                return Ok(State::Waiting(Wait::SecondLook));
            }
            Lull::TooShort(_) | Lull::LongEnough => {}
        }
        self.read_afresh().await?;
        self.delete_topic(pin, self.reader.now()).await
    }

    async fn read_afresh(&self) -> Result<(), ApiError> {
        let topic = &self.report.topic;
        if !self.vanished {
            let fresh = self.reader.read(&**topic).await?;
            if !fresh.same_content(topic) {
                self.topics(|topics, context| topics.answered(context, topic, fresh));
                return Err(ApiError::Changed);
            }
        }
        Ok(())
    }

    async fn delete_topic(&mut self, pin: Pin<'_>, read_at: Timestamp) -> Result<State, Stop> {
        self.name_peers(Some(pin.name)).await;
        let topic = self.topic();
        let check = move |topics: &Topics, context: Context<'_>| topics.may_delete(context, &topic);
        removal::delete(self.index, self.reader, self.writer, pin, read_at, check).await?;
        let topic = pin.name.to_owned();
        self.report.changes.push(Change::Delete { topic });
        Ok(State::Deleted)
    }
}
