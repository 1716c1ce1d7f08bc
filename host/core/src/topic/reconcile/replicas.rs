//! The step of a reconcile that changes the replica count, through Cruise Control or by our own moves.

use std::time::Duration;

use super::apply::Wanted;
use super::observation::Patience;
use super::{Reconciler, Stop};
use crate::effects::{Reader, Retry, Writer};
use crate::kafka::{KafkaError, LiveTopic, throttle};
use crate::object::{Finding, Reason};
use crate::topic::moves::Wish;
use crate::topic::plan::{self, Update, Views};
use crate::topic::{Change, ReplicasChange};

const MIN_IN_SYNC: &str = "min.insync.replicas";
const TASK_POLL: Duration = Duration::from_secs(5);
/// Nothing tells when a broker joins, or when another's move ends and leaves the topic uneven.
const CLUSTER_POLL: Duration = Duration::from_secs(30);
/// A quota remembers our own changes for 15 s, and a listing shows this one only at its end.
const QUOTA_RENEWAL: Duration = Duration::from_secs(10);

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    /// Also asks whether uneven or surplus replicas are those of a move, where that matters.
    pub(super) async fn views_with_moves<'a>(
        &mut self,
        wanted: &Wanted<'_>,
        shown: &'a LiveTopic,
    ) -> Result<Views<'a>, KafkaError> {
        let mut views = self.views(wanted.name, shown);
        let may_be_moving = |live: &LiveTopic| {
            let replicas = wanted.spec.replicas;
            replicas.is_some_and(|count| live.is_uneven() || live.most_replicas() > count)
        };
        if !may_be_moving(shown) {
            return Ok(views);
        }
        views.moving = self.reader.is_moving(wanted.name).await?;
        let known = [Reason::NotSupported, Reason::ConfirmationNeeded].map(|r| Some(r.as_str()));
        let is_known =
            self.status.replicas_change.is_some() || known.contains(&self.status.failure());
        // The move may have ended after the broker's answer, which is then out of date.
        if views.moving == Some(false) && !is_known {
            let has_settled = |now: &LiveTopic| !may_be_moving(now);
            let now = self
                .await_topic(wanted.name, Patience::Change, has_settled)
                .await?;
            views.moving = Some(now.is_some_and(|now| has_settled(&now)));
        }
        if shown.is_uneven() || views.moving != Some(false) {
            self.look_again(CLUSTER_POLL);
        }
        Ok(views)
    }

    /// Drops a change of the count that cannot or must not be made.
    pub(super) async fn refuse_replicas(
        &mut self,
        wanted: &Wanted<'_>,
        views: &Views<'_>,
        update: &mut Update,
        adopts: bool,
    ) -> Result<(), Stop> {
        let Some(count) = update.replicas else {
            return Ok(());
        };
        let (live, lowers) = (views.newest(), views.lowers(count));
        let refuse =
            |rule, message| Finding::refuse(Reason::NotSupported, rule, "spec.replicas", message);
        let least = min_in_sync_after(wanted, views, update).filter(|least| count < *least);
        let refusal = if let Some(lacking) = self.lacking_for(count, live).await? {
            plan::replicas_unsupported(live, update.partitions, count, &lacking)
        } else if lowers && adopts {
            let most = live.most_replicas();
            let message = format!(
                "the topic has {most} replicas and spec.replicas is {count}, and adopting never \
                 removes copies; set spec.replicas to {most} or leave it out, and lower it once \
                 this resource is Ready"
            );
            refuse("adopting-lowers", message)
        } else if let Some(least) = least.filter(|_| lowers) {
            let message = format!(
                "spec.replicas is {count}, which is under the topic's {MIN_IN_SYNC} of {least}; \
                 ask for {least} or more, or write a lower {MIN_IN_SYNC} in spec.config"
            );
            refuse("under-min-insync", message)
        } else {
            return Ok(());
        };
        update.replicas = None;
        self.report.findings.push(refusal);
        Ok(())
    }

    async fn lacking_for(
        &mut self,
        count: u32,
        live: &LiveTopic,
    ) -> Result<Option<String>, KafkaError> {
        if self.options.cruise_control {
            return Ok(None);
        }
        if let Some(lacking) = self.options.moves_lack {
            return Ok(Some(lacking.into()));
        }
        let capacity = self.reader.capacity().await?;
        let too_few = |running: &u32| *running < count && live.replica_count() < count;
        let brokers = (capacity.brokers.filter(too_few))
            .map(|running| format!("{count} running brokers where Kafka has {running}"));
        let lacking = capacity.lacking.or(brokers);
        if lacking.is_some() {
            self.look_again(CLUSTER_POLL);
        }
        Ok(lacking)
    }

    /// Producers with `acks=all` would be refused from the moment that `min.insync.replicas` is
    /// above the copies in sync until the new ones have caught up. So it is raised after them.
    pub(super) fn put_off_min_in_sync(
        &self,
        name: &str,
        views: &Views<'_>,
        update: &mut Update,
    ) -> bool {
        let live = views.newest();
        let new = update.config.get(MIN_IN_SYNC).and_then(Option::as_deref);
        let new = new.and_then(|value| value.trim().parse::<u32>().ok());
        let in_sync = live.partitions.iter().map(|p| p.replicas - p.catching_up);
        let change = self.status.replicas_change.as_ref();
        let is_changing = update.replicas > Some(live.replica_count())
            || change.is_some_and(|change| change.session_id.is_some())
            || self.is_followed(name, live);
        let is_early = new > in_sync.min().max(views.highest(MIN_IN_SYNC))
            && self.writer.is_some()
            && is_changing;
        is_early && update.config.remove(MIN_IN_SYNC).is_some()
    }

    /// Whether moves or throttles of ours have yet to be seen to their end.
    fn is_followed(&self, name: &str, live: &LiveTopic) -> bool {
        throttle::has_ours(live) || self.topics(|topics, _| topics.moves.has(name))
    }

    pub(super) async fn change_replicas(
        &mut self,
        wanted: &Wanted<'_>,
        views: &Views<'_>,
        count: Option<u32>,
        puts_off_min_in_sync: bool,
    ) {
        let earlier = self.status.replicas_change.take().map(|change| *change);
        let mut next = if self.options.cruise_control {
            self.move_replicas(wanted, views, None, None);
            self.ask_cruise_control(wanted.name, count, earlier).await
        } else {
            self.move_replicas(wanted, views, count, earlier)
        };
        let message = next.as_mut().and_then(|change| change.message.as_mut());
        let note = format!("; {MIN_IN_SYNC} is raised at the end");
        if let Some(message) = message.filter(|m| puts_off_min_in_sync && !m.ends_with(&note)) {
            *message += &note;
        }
        self.status.replicas_change = next.map(Box::new);
    }

    fn move_replicas(
        &mut self,
        wanted: &Wanted<'_>,
        views: &Views<'_>,
        count: Option<u32>,
        earlier: Option<ReplicasChange>,
    ) -> Option<ReplicasChange> {
        let (topic, name, live) = (self.topic(), wanted.name, views.newest());
        let under_way = earlier.as_ref().map(|change| change.target_replicas);
        if let Some(replicas) = count.filter(|_| count != under_way || self.writer.is_none()) {
            let topic = name.to_owned();
            self.report
                .changes
                .push(Change::SetReplicas { topic, replicas });
        }
        if self.writer.is_none() {
            return earlier;
        }
        if count.is_none() && !self.is_followed(name, live) {
            return None;
        }
        let target = count.or(under_way);
        let wish = Wish {
            id: live.id.clone(),
            tenant: wanted.rules.territory.tenant(),
            replicas: target.unwrap_or_default(),
            adds: count > Some(live.replica_count()),
            removes: count.is_some_and(|count| views.lowers(count)),
        };
        if wish.adds && !wanted.rules.quota.is_empty() {
            self.look_again(QUOTA_RENEWAL);
        }
        let (progress, refusal, is_current) = self.topics(|topics, _| {
            let is_current = topics.is_current(&topic);
            let moves = &mut topics.moves;
            if is_current {
                moves.wish(topic.key(), name, wish, throttle::has_ours(live));
            }
            let refusal = moves.refusal(name).map(Finding::kafka);
            (moves.progress(name).cloned(), refusal, is_current)
        });
        self.has_wished = is_current;
        self.report.findings.extend(refusal);
        Some(ReplicasChange::moved(target?, progress.as_ref(), earlier))
    }

    async fn ask_cruise_control(
        &mut self,
        name: &str,
        count: Option<u32>,
        earlier: Option<ReplicasChange>,
    ) -> Option<ReplicasChange> {
        let task = earlier
            .as_ref()
            .and_then(|c| Some((c, c.session_id.as_ref()?)));
        let next = match (task, count) {
            (None, None) => return None,
            (Some((change, id)), _) => change.polled(self.reader.replicas_progress(id).await),
            (None, Some(replicas)) => {
                let topic = name.to_owned();
                self.report
                    .changes
                    .push(Change::SetReplicas { topic, replicas });
                let answer = self.writer?.request_replicas(name, replicas).await;
                Some(ReplicasChange::submitted(replicas, answer))
            }
        };
        self.report.retry = match &next {
            Some(change) if change.message.is_some() => Retry::Backoff,
            _ => Retry::After(TASK_POLL),
        };
        next
    }

    fn look_again(&mut self, wait: Duration) {
        self.report.retry = match self.report.retry {
            Retry::No => Retry::After(wait),
            Retry::After(other) => Retry::After(wait.min(other)),
            Retry::Backoff => Retry::Backoff,
        };
    }
}

/// What `min.insync.replicas` may be once the update's configs are made.
fn min_in_sync_after(wanted: &Wanted<'_>, views: &Views<'_>, update: &Update) -> Option<u32> {
    let changes = update.config.contains_key(MIN_IN_SYNC);
    let effective = &wanted.review.effective.config;
    let new = effective.get(MIN_IN_SYNC).filter(|_| changes);
    let new = new.and_then(|entry| entry.value.trim().parse().ok());
    new.or(views.highest(MIN_IN_SYNC))
}
