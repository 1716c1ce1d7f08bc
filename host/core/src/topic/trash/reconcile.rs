//! The reconcile of one entry in the trash: is its topic still there, in use, due?

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use super::{DeletedTopic, DeletedTopicStatus, HELD, IN_USE, LATELY};
use crate::effects::{ApiError, Reader, Retry, Writer};
use crate::index::{Context, SharedIndex};
use crate::kafka::{Activity, Identity};
use crate::object::{Condition, Key, Kind, quoted, stamp};
use crate::tenancy::Deletion;
use crate::topic::reconcile::{Stop, name, removal, with_topics};
use crate::topic::{Topics, Wait, naming};

const SECOND: Duration = Duration::from_secs(1);
/// How often a topic that outlasts its due time is looked at again: every delay, within these.
const POLL: [Duration; 2] = [Duration::from_secs(2), Duration::from_secs(60)];

#[derive(Debug, Clone)]
pub struct TrashReport {
    /// With the status that was written.
    pub entry: Arc<DeletedTopic>,
    pub state: TrashState,
    /// The status says something new, beyond its offsets.
    pub is_news: bool,
    pub retry: Retry,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TrashState {
    /// It is not due yet, or has no due time.
    Stays,
    Held(Held),
    /// The topic is deleted, and so is the entry.
    Deleted,
    /// The entry is removed, and nothing in Kafka was touched.
    Removed(Removed),
    /// It belongs to another Kafka cluster, and is left alone.
    Foreign,
    Waiting(Wait),
    Failed(String),
}

/// Why a topic outlasts its due time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Held {
    #[error("clients still use it, or have only just left")]
    InUse,
    #[error("the deletion policy is now Retain")]
    Retain,
    #[error("a policy now sets a longer deletionDelay")]
    LongerDelay,
    #[error("its name now belongs to another tenant")]
    Frozen,
    #[error("a KafkaTopic holds it, or may be waiting for it")]
    Wanted,
    #[error("the namespace that it came from cannot be watched")]
    OutOfSight,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Removed {
    #[error("a KafkaTopic has taken the topic back")]
    TakenBack,
    #[error("a newer entry stands for the topic")]
    Superseded,
    #[error("the topic is no longer in Kafka")]
    TopicGone,
}

pub(crate) async fn reconcile<R: Reader, W: Writer>(
    index: &SharedIndex,
    reader: &R,
    writer: &W,
    key: &Key,
) -> Option<TrashReport> {
    let entry = with_topics(index, |topics, context| {
        let watches = context.watches;
        let entry = topics.trash.store.get(key).cloned();
        let entry = entry.filter(|_| watches.have_started() && watches.trash_is_listed())?;
        topics.trash.schedule.begin(key);
        Some(entry)
    })?;
    let mut reconciler = Reconciler {
        index,
        reader,
        writer,
        report: TrashReport {
            entry: Arc::clone(&entry),
            state: TrashState::Stays,
            is_news: false,
            retry: Retry::No,
        },
    };
    let outcome = reconciler.run(&entry).await;
    if matches!(outcome, Err(Stop::Api(ApiError::Changed))) {
        reconciler.catch_up(&entry).await;
    }
    let mut report = reconciler.report;
    report.state = outcome.unwrap_or_else(|stop| {
        report.retry = Retry::Backoff;
        match stop {
            Stop::Wait(why) => TrashState::Waiting(why),
            Stop::Api(ApiError::Changed) => TrashState::Waiting(Wait::Changed),
            Stop::Api(ApiError::Failed(message)) => TrashState::Failed(message),
            Stop::Kafka(error) => TrashState::Failed(error.message),
            Stop::Refused(findings) => TrashState::Failed(crate::object::join(&findings)),
        }
    });
    with_topics(index, |topics, _| {
        topics.trash.schedule.finish(key);
        topics
            .locks
            .unlock(&key.clone().of_kind(Kind::DeletedTopic));
    });
    Some(report)
}

struct Reconciler<'a, R, W> {
    index: &'a SharedIndex,
    reader: &'a R,
    writer: &'a W,
    report: TrashReport,
}

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    async fn run(&mut self, entry: &Arc<DeletedTopic>) -> Result<TrashState, Stop> {
        let (spec, pin) = (&entry.spec, entry.pin());
        if let Some(why) = with_topics(self.index, |topics, _| obsolete(topics, entry)) {
            return self.remove(TrashState::Removed(why)).await;
        }
        // Somebody's finalizer holds it up, and deleting an entry keeps the topic.
        if entry.metadata.deletion_timestamp.is_some() {
            return Ok(TrashState::Stays);
        }
        if self.writer.cluster_id().await? != spec.cluster_id {
            return Ok(TrashState::Foreign);
        }
        let found = removal::identify(self.index, self.reader, pin.name).await?;
        if found.is_none() {
            removal::confirm_absence(self.writer, pin.name).await?;
        }
        let Some(Identity { partitions, .. }) = found.filter(|found| found.id == pin.id) else {
            return self.remove(TrashState::Removed(Removed::TopicGone)).await;
        };

        let now = self.reader.now();
        let due = spec.due.filter(|due| *due > now && !entry.is_emptied());
        let mut held = None;
        let is_due = due.is_none() && (spec.due.is_some() || entry.is_emptied());
        if is_due {
            name(
                self.index,
                self.reader,
                Some(&entry.origin.namespace),
                Some(pin.name),
            )
            .await;
            held = with_topics(self.index, |topics, context| {
                hold(topics, context, entry, now)
            });
            if held.is_none() {
                // A watch can be behind, and the last edit may be the one that saves the topic.
                self.reader
                    .confirm_policies(&entry.origin.namespace)
                    .await?;
            }
        }
        let may_go = is_due && held.is_none();
        if !(may_go && entry.is_emptied()) {
            let ago = |time: Duration| now.saturating_sub(time).unwrap_or(Timestamp::MIN);
            let since = match is_due {
                true => ago(spec.delay.0),
                // Until then the status tells of clients that are at work now. Its time is rounded down.
                false => ago(LATELY).max(spec.deleted_at.saturating_add(SECOND).unwrap_or(now)),
            };
            let activity = self.reader.activity(pin.name, partitions, since).await?;
            let (mut status, in_use) = observed(entry, &activity, since, self.reader.now());
            // A group has no assignments while it rebalances or restarts, so one look is not enough.
            let was_in_use =
                entry.is_in_use() || entry.held().is_some_and(|held| held.reason == IN_USE);
            let calm_for = if was_in_use {
                spec.delay.0.min(LATELY)
            } else {
                Duration::ZERO
            };
            let is_calm = !in_use && has_been_idle(entry, calm_for, now);
            held = held.or((is_due && !is_calm && (in_use || was_in_use)).then_some(Held::InUse));
            if !is_due || !is_calm || held.is_some() {
                let condition =
                    |why: Held| Condition::new(HELD, &format!("{why:?}"), why.to_string());
                status.conditions.extend(held.map(condition));
                self.write_status(status).await?;
                self.report.retry = match due {
                    None if is_due => Retry::After(spec.delay.0.clamp(POLL[0], POLL[1])),
                    due => {
                        let left = due.map(|due| due.duration_since(now).unsigned_abs());
                        let soonest = left.into_iter().chain(in_use.then_some(LATELY)).min();
                        soonest.map_or(Retry::No, Retry::After)
                    }
                };
                return Ok(held.map_or(TrashState::Stays, TrashState::Held));
            }
        }
        self.delete_topic(entry).await?;
        self.remove(TrashState::Deleted).await
    }

    async fn delete_topic(&self, entry: &Arc<DeletedTopic>) -> Result<(), Stop> {
        let key = entry.key().of_kind(Kind::DeletedTopic);
        if !with_topics(self.index, |topics, _| {
            topics.locks.lock(&entry.spec.topic_name, key)
        }) {
            return Err(Wait::Rivals.into());
        }
        if !self.reader.read(&**entry).await?.asks_the_same(entry) {
            return Err(ApiError::Changed.into());
        }
        let (asked, now) = (Arc::clone(entry), self.reader.now());
        let check = move |topics: &Topics, context: Context<'_>| {
            topics.trash.schedule.is_current(&asked.key())
                && context.watches.trash_is_listed()
                && hold(topics, context, &asked, now).is_none()
        };
        removal::delete(
            self.index,
            self.reader,
            Some(self.writer),
            entry.pin(),
            now,
            check,
        )
        .await
    }

    async fn remove(&self, state: TrashState) -> Result<TrashState, Stop> {
        let entry = &self.report.entry;
        self.writer.delete_object(&**entry).await?;
        with_topics(self.index, |topics, context| {
            topics.entry_gone(context, entry)
        });
        Ok(state)
    }

    async fn write_status(&mut self, mut status: DeletedTopicStatus) -> Result<(), ApiError> {
        let entry = Arc::clone(&self.report.entry);
        stamp(
            &mut status.conditions,
            &entry.status.conditions,
            self.reader.now(),
        );
        if status != entry.status {
            let written = self.writer.write_status(&*entry, &status).await?;
            self.report.is_news = status.conditions != entry.status.conditions;
            self.report.entry = Arc::new(written.clone());
            with_topics(self.index, |t, context| {
                t.entry_answered(context, Some(&entry), written)
            });
        }
        Ok(())
    }

    /// An entry that came in the answer to its creation may have gone before the watch showed it.
    async fn catch_up(&self, entry: &DeletedTopic) {
        let fresh = self.reader.read(entry).await;
        with_topics(self.index, |topics, context| match fresh {
            Ok(fresh) => topics.entry_answered(context, Some(entry), fresh),
            Err(ApiError::Changed) => topics.entry_gone(context, entry),
            Err(ApiError::Failed(_)) => {}
        });
    }
}

fn obsolete(topics: &Topics, entry: &DeletedTopic) -> Option<Removed> {
    let mut holders = topics.claims.holders(entry.pin());
    // A holder that was there before the entry, and is going, takes nothing back.
    if holders.any(|holder| !holder.is_deleting() && holder.metadata.uid != entry.spec.resource_uid)
    {
        return Some(Removed::TakenBack);
    }
    let age = |entry: &DeletedTopic| (entry.spec.deleted_at, entry.key());
    let mut others = topics.trash.holding(entry.pin());
    others
        .any(|other| age(other) > age(entry))
        .then_some(Removed::Superseded)
}

/// What keeps a topic that is due, apart from its clients.
fn hold(
    topics: &Topics,
    context: Context<'_>,
    entry: &DeletedTopic,
    now: Timestamp,
) -> Option<Held> {
    let (namespace, pin) = (&entry.origin.namespace, entry.pin());
    let rules = context.tenancy.rules(namespace);
    let is_waiting = |delay: &Duration| {
        entry
            .spec
            .deleted_at
            .saturating_add(*delay)
            .is_ok_and(|due| due > now)
    };
    let delay = rules
        .deletion
        .delay
        .in_force
        .as_ref()
        .map(|(delay, _)| &delay.0);
    if !context.watches.is_listed(Kind::Topic, namespace)
        || context.loaded_rules(namespace).is_none()
    {
        Some(Held::OutOfSight)
    } else if rules.deletion.choice.value() == Deletion::Retain {
        Some(Held::Retain)
    } else if delay.is_some_and(is_waiting) && !entry.is_emptied() {
        Some(Held::LongerDelay)
    } else if naming::is_frozen(context.tenancy.territories(), namespace, pin.name) {
        Some(Held::Frozen)
    } else if topics.claims.holders(pin).next().is_some()
        || topics.claims.may_come_back(&entry.origin.key(), pin)
        || topics.is_stray(&entry.origin.key())
        || !topics.claims.is_unwanted(context, namespace, pin)
        || obsolete(topics, entry).is_some()
    {
        Some(Held::Wanted)
    } else {
        None
    }
}

/// True when every look has found the topic idle, for this long.
fn has_been_idle(entry: &DeletedTopic, time: Duration, now: Timestamp) -> bool {
    let idle = entry
        .status
        .conditions
        .iter()
        .find(|c| c.kind == IN_USE && c.status == "False");
    let since = idle.and_then(|idle| idle.last_transition_time.parse::<Timestamp>().ok());
    since.is_some_and(|since| since.saturating_add(time).is_ok_and(|end| end <= now))
}

/// The status after a look at the topic, and whether it is in use. Producers choose their records'
/// timestamps, as a mirror does, so offsets that move count too.
fn observed(
    entry: &DeletedTopic,
    activity: &Activity,
    since: Timestamp,
    now: Timestamp,
) -> (DeletedTopicStatus, bool) {
    let has_grown = entry
        .status
        .end_offset
        .is_some_and(|end| activity.end_offset > end);
    let last_write = if has_grown {
        Some(now)
    } else {
        entry.status.last_write
    };
    let (reason, message) = match &activity.groups[..] {
        [] if activity.has_recent_record || last_write.is_some_and(|at| at > since) => {
            ("Written", "it is still written".to_owned())
        }
        [] => (
            "Idle",
            "no consumer group has it assigned, and nothing writes to it".to_owned(),
        ),
        [group, ..] => (
            "Read",
            format!("the consumer group {} has it assigned", quoted(group)),
        ),
    };
    let in_use = reason != "Idle";
    let condition = Condition {
        status: if in_use { "True" } else { "False" }.into(),
        ..Condition::new(IN_USE, reason, message)
    };
    let status = DeletedTopicStatus {
        conditions: vec![condition],
        end_offset: Some(activity.end_offset),
        last_write,
    };
    (status, in_use)
}
