//! Changing a topic that exists: its config and its partitions.

use super::apply::Wanted;
use super::observation::Patience;
use super::{Reconciler, Stop};
use crate::effects::{Reader, Retry, Writer};
use crate::kafka::{ConfigChanges, KafkaError, KafkaErrorKind, LiveTopic};
use crate::object::{Finding, Reason};
use crate::topic::confirmation::{self, Question};
use crate::topic::plan::{self, ConfigRules, Update, Views};
use crate::topic::{Change, Usage};

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    /// Looks after a running topic. A refusal stops only the changes to its own field.
    pub(super) async fn update(
        &mut self,
        wanted: &Wanted<'_>,
        live: &LiveTopic,
    ) -> Result<(), Stop> {
        let (name, rules, effective) = (wanted.name, wanted.rules, &wanted.review.effective);
        self.creating = None;
        let views = self.views_with_moves(wanted, live).await?;
        let first_of_plan = self.report.findings.len();
        let mut update = self.plan(wanted, &views);
        let reviewed = update.obey(&wanted.review.findings, effective);
        self.report
            .findings
            .splice(first_of_plan..first_of_plan, reviewed);
        self.keep_replaced_warning(name, &live.id);
        self.refuse_replicas(wanted, &views, &mut update, false)
            .await?;
        self.await_confirmations(wanted, &views, &mut update).await;

        let usage = self
            .reserve_for_update(rules, effective, views.newest(), &mut update)
            .await?;
        self.take(wanted, update != Update::default()).await?;
        let is_put_off = self.put_off_min_in_sync(name, &views, &mut update);
        let is_altered = self.alter(name, live, &update, usage, false).await;
        // The lowering may rest on a `min.insync.replicas` that Kafka has not taken. Our own moves
        // look at that again, and Cruise Control does not.
        if !is_altered && self.options.cruise_control {
            update.replicas.take_if(|count| views.lowers(*count));
        }
        self.change_replicas(wanted, &views, update.replicas, is_put_off)
            .await;
        Ok(())
    }

    pub(super) fn views<'a>(&self, name: &str, shown: &'a LiveTopic) -> Views<'a> {
        let now = self.reader.now();
        let written = self.topics(|topics, _| topics.recent.applied_to(name, shown, now));
        Views {
            shown,
            written,
            moving: None,
        }
    }

    /// Everything that differs and may be changed. What may not goes to the report.
    pub(super) fn plan(&mut self, wanted: &Wanted<'_>, views: &Views<'_>) -> Update {
        let rules = ConfigRules {
            alterable: &self.options.alterable,
            hold_retention: !wanted.rules.allow_shorter_retention,
        };
        let (review, mut findings) = (wanted.review, Vec::new());
        let mut update =
            Update::between(views, &review.effective, wanted.spec, &rules, &mut findings);
        // No move explains too few replicas. We can wait for it to end, and Cruise Control cannot.
        let is_short = |count: &u32| views.newest().replica_count() < *count;
        if !self.options.cruise_control {
            update.replicas = update.replicas.or(wanted.spec.replicas.filter(is_short));
        }
        // With no verdict the defaults are unknown, so nothing can be said of retention.
        if review
            .findings
            .iter()
            .any(|f| f.refuses() && f.reason == Reason::PolicyError)
        {
            findings.retain(|finding| finding.reason != Reason::RetentionHeld);
        }
        // What is said on the word of a broker that may lag has to be said again once it does not.
        if views.written.is_some() && !findings.is_empty() {
            self.report.retry = Retry::Backoff;
        }
        self.report.findings.extend(findings);
        update
    }

    /// Drops the changes that need a confirmation and have none.
    pub(super) async fn await_confirmations(
        &mut self,
        wanted: &Wanted<'_>,
        views: &Views<'_>,
        update: &mut Update,
    ) {
        let (topic, live) = (self.topic(), views.newest());
        let mut questions: Vec<_> = update
            .drastic(views)
            .into_iter()
            .map(Question::drastic)
            .collect();
        questions
            .retain(|question| !wanted.rules.allow_shorter_retention && !topic.answers(question));
        if !questions.is_empty() && !self.has_held_records(wanted.name, live).await {
            questions.clear();
        }
        let under_way = topic
            .status
            .replicas_change
            .as_ref()
            .filter(|c| c.session_id.is_some());
        let fewer = update.replicas.filter(|replicas| {
            views.lowers(*replicas) && under_way.is_none_or(|c| c.target_replicas != *replicas)
        });
        let fewer = fewer.map(|replicas| Question::fewer_replicas(live.most_replicas(), replicas));
        questions.extend(fewer.filter(|question| !topic.answers(question)));
        if views.written.is_some() && !questions.is_empty() {
            self.report.retry = Retry::Backoff;
        }
        for question in &questions {
            update.drop_field(question.field());
        }
        self.report
            .findings
            .extend(confirmation::findings(&topic, &questions));
    }

    /// Changes the config, then the partitions. `usage` is what the topic takes up before and after.
    /// False when Kafka did not take all of it.
    pub(super) async fn alter(
        &mut self,
        name: &str,
        live: &LiveTopic,
        update: &Update,
        (before, after): (Usage, Usage),
        stop_at_failure: bool,
    ) -> bool {
        if *update == Update::default() {
            return true;
        }
        let mut errors = Vec::new();
        if !update.config.is_empty() {
            errors.extend(self.configure(name, live, &update.config).await.err());
        }
        if let Some(total) = update
            .partitions
            .filter(|_| errors.is_empty() || !stop_at_failure)
        {
            errors.extend(self.add_partitions(name, live, total).await.err());
        }
        self.report
            .findings
            .extend(errors.iter().map(Finding::kafka));
        let usage = if errors.is_empty() {
            after
        } else {
            before.max(after)
        };
        self.record_usage(name, Some(usage));
        errors.is_empty()
    }

    pub(super) fn record_usage(&self, name: &str, usage: Option<Usage>) {
        let now = self.reader.now();
        self.topics(|t, context| {
            t.quotas
                .record(context.tenancy.territories(), name, usage, now)
        });
    }

    /// A broker that has replayed its metadata log, as at a restart, can give a topic the configs
    /// of a deleted one that had its name. The controller knows of no such key, and so takes its
    /// removal without telling the brokers. A key that stays is therefore set, and removed again.
    async fn configure(
        &mut self,
        name: &str,
        live: &LiveTopic,
        changes: &ConfigChanges,
    ) -> Result<(), KafkaError> {
        self.write_config(name, live, changes.clone()).await?;
        let mut removals = changes.clone();
        removals.retain(|_, value| value.is_none());
        if removals.is_empty() || self.writer.is_none() {
            return Ok(());
        }
        // Whatever has happened to a topic with another id, it is not for this reconcile to change.
        let is_settled = |now: &LiveTopic| {
            now.id != live.id || removals.keys().all(|key| now.override_of(key).is_none())
        };
        let last = self.await_topic(name, Patience::Change, is_settled).await?;
        let Some(now) = last.filter(|now| !is_settled(now) && self.ensure_current().is_ok()) else {
            return Ok(());
        };
        removals.retain(|key, _| now.override_of(key).is_some());
        let defaults = self.reader.broker_defaults().await?;
        let stand_ins = removals
            .keys()
            .map(|key| (key.clone(), plan::stand_in(key, &now, &defaults)));
        self.write_config(name, live, stand_ins.collect()).await?;
        self.write_config(name, live, removals).await
    }

    async fn write_config(
        &mut self,
        name: &str,
        live: &LiveTopic,
        config: ConfigChanges,
    ) -> Result<(), KafkaError> {
        if let Some(writer) = self.writer {
            let answer = writer.configure(name, &config).await;
            if answer
                .as_ref()
                .err()
                .is_none_or(|error| error.kind == KafkaErrorKind::Unavailable)
            {
                let now = self.reader.now();
                self.topics(|topics, _| topics.recent.configured(name, &live.id, &config, now));
            }
            answer?;
        }
        let topic = name.to_owned();
        self.report
            .changes
            .push(Change::Configure { topic, config });
        Ok(())
    }

    async fn add_partitions(
        &mut self,
        name: &str,
        live: &LiveTopic,
        total: u32,
    ) -> Result<(), KafkaError> {
        if let Some(writer) = self.writer {
            match writer.add_partitions(name, total).await {
                // Kafka refuses a total that the topic already has, as after a lagging describe.
                Err(error) if error.kind == KafkaErrorKind::Invalid => {
                    let grown = |live: &LiveTopic| live.partition_count() >= total;
                    let shown = self.await_topic(name, Patience::Change, grown).await;
                    let shown = shown.ok().flatten().filter(|live| grown(live));
                    return shown.map(drop).ok_or(error);
                }
                answer => answer?,
            }
            let now = self.reader.now();
            self.topics(|topics, _| topics.recent.grown(name, &live.id, total, now));
        }
        let topic = name.to_owned();
        self.report
            .changes
            .push(Change::AddPartitions { topic, total });
        Ok(())
    }
}
