//! The quota step of a reconcile.

use std::sync::Arc;

use super::{Reconciler, Stop, Wait};
use crate::effects::{Reader, Writer};
use crate::kafka::config_value::only_compacts;
use crate::kafka::{KafkaError, LiveTopic, Sizes};
use crate::modules::EffectiveTopic;
use crate::object::{Finding, Reason, quoted};
use crate::tenancy::{Dimension, Limit, Mode, Rules};
use crate::topic::plan::Update;
use crate::topic::quota::{Decision, Demand, MOST_NAMED, Usage, counts_bytes};

const RETENTION_BYTES: &str = "retention.bytes";
const CLEANUP_POLICY: &str = "cleanup.policy";

impl<R: Reader, W: Writer> Reconciler<'_, R, W> {
    /// Reserves room for a new topic, and says how much.
    pub(super) async fn reserve_for_creation(
        &mut self,
        rules: &Rules,
        effective: &EffectiveTopic,
    ) -> Result<Usage, Stop> {
        let value = |key| effective.config.get(key).map(|v| v.value.as_str());
        let bytes = value(RETENTION_BYTES);
        let compacts = value(CLEANUP_POLICY).is_some_and(only_compacts);
        let is_measured = self.sizes(rules, compacts).await?.is_some();
        let unknown = |limit: &Limit| match limit.dimension {
            Dimension::Topics => None,
            Dimension::Bytes if is_measured => None,
            _ if effective.partitions.is_none() => Some("spec.partitions"),
            Dimension::Bytes if effective.replicas.is_none() => Some("spec.replicas"),
            Dimension::Bytes if bytes.is_none() => Some("spec.config.retention.bytes"),
            _ => None,
        };
        let mut doubts = Vec::new();
        let limits = rules.exceptions.limits(&effective.name, &rules.quota);
        for (limit, field) in limits.iter().filter_map(|l| Some((l, unknown(l)?))) {
            let message = format!(
                "{field} is left to the broker's default, which is not known here, so the topic \
                 cannot be counted against the quota of {limit}; set it"
            );
            let doubt = limit.finding(field, message).transient(false);
            doubts.push(if self.options.offline {
                doubt.into_warning()
            } else {
                doubt
            });
        }
        if doubts.iter().any(Finding::refuses) {
            return Err(Stop::Refused(doubts));
        }
        self.report.findings.extend(doubts);
        // What is unknown counts as the least that it can be.
        let (partitions, replicas) = (effective.partitions, effective.replicas);
        let mut after = Usage::of_topic(
            partitions.unwrap_or(1),
            replicas.unwrap_or(1),
            bytes.or(Some("0")),
        );
        if is_measured {
            after = after.by_size((0, true), 1);
        }
        let refusals = self
            .reserve(rules, &effective.name, Usage::default(), after)
            .await?;
        if refusals.is_empty() {
            Ok(after)
        } else {
            Err(Stop::Refused(refusals))
        }
    }

    /// Reserves room for a topic to grow, or drops the growth from `update`.
    /// Gives what the topic takes up before and after.
    pub(super) async fn reserve_for_update(
        &mut self,
        rules: &Rules,
        effective: &EffectiveTopic,
        live: &LiveTopic,
        update: &mut Update,
    ) -> Result<(Usage, Usage), Stop> {
        let (partitions, replicas) = (live.partition_count(), live.replica_count());
        let value = |key| match update.config.get(key) {
            Some(_) => effective.config.get(key).map(|v| v.value.as_str()),
            None => live.value(key),
        };
        let compacts = value(CLEANUP_POLICY).is_some_and(only_compacts);
        let is_changed = *update != Update::default();
        let sizes = self
            .sizes(rules, is_changed && (compacts || live.is_compacted()))
            .await?;
        let before = Usage::counted(&effective.name, live, sizes.as_deref());
        let replicas = update.replicas.unwrap_or(replicas);
        let total = update.partitions.unwrap_or(partitions);
        let mut after = Usage::of_topic(total, replicas, value(RETENTION_BYTES));
        if let Some(sizes) = sizes.filter(|_| compacts) {
            after = after.by_size(sizes.of_one_copy(&effective.name, partitions), replicas);
        }
        let refusals = self.reserve(rules, &effective.name, before, after).await?;
        if refusals.is_empty() {
            return Ok((before, after));
        }
        self.report.findings.extend(refusals);
        // A cleanup policy gives the retention keys their meaning, so neither goes without the other.
        if update.config.contains_key(CLEANUP_POLICY) {
            update.config.clear();
        }
        for field in [
            "spec.partitions",
            "spec.replicas",
            "spec.config.retention.bytes",
        ] {
            update.drop_field(field);
        }
        Ok((before, before))
    }

    /// Gives the refusals, if any. Warnings go to the report.
    async fn reserve(
        &mut self,
        rules: &Rules,
        name: &str,
        before: Usage,
        after: Usage,
    ) -> Result<Vec<Finding>, Stop> {
        let limits = rules.exceptions.limits(name, &rules.quota);
        let excuse = |finding| rules.exceptions.excuse(name, finding);
        let demand = Demand {
            name: name.to_owned(),
            before,
            after,
            limits: limits.clone(),
        };
        let topic = self.topic();
        let grows = demand.growing().next().is_some();
        let audited: Vec<_> = limits.iter().filter(|l| l.mode == Mode::Audit).collect();
        let was_warned = topic
            .status
            .warnings(Reason::QuotaExceeded)
            .next()
            .is_some();
        if !grows && (audited.is_empty() || !was_warned) {
            return Ok(Vec::new());
        }

        let territory = &rules.territory;
        let with_bytes = counts_bytes(self.index.lock().tenancy(), territory);
        let listing = self.reader.list_usage(&rules.listed, with_bytes).await?;
        let usage = self.index.lock().usage_listed(territory, &listing);
        if !grows {
            // The topic that an audited quota would have refused says so while the tenant is over.
            let exceeded = audited.into_iter().filter(|l| l.is_exceeded_by(usage));
            self.report
                .findings
                .extend(exceeded.map(Limit::audit_warning).map(excuse));
            return Ok(Vec::new());
        }
        let decision = self.topics(|topics, _| {
            // A reconcile that a change has overtaken must not take the place of the next one.
            let is_current = topics.is_current(&topic);
            is_current.then(|| topics.quotas.ask(topic.rank(), territory, demand))
        });
        match decision.ok_or(Wait::Changed)? {
            Decision::Granted(warnings) => {
                self.report
                    .findings
                    .extend(warnings.into_iter().map(excuse));
                Ok(Vec::new())
            }
            Decision::Refused(mut findings) => {
                let unlimited = self.others_without_limit(rules, name);
                let on_bytes = |f: &&mut Finding| f.refuses() && f.field.ends_with(RETENTION_BYTES);
                for finding in findings.iter_mut().filter(on_bytes) {
                    finding.message += &unlimited;
                }
                let advice = self.advice_on_trash(rules).unwrap_or_default();
                let refusals = findings.iter_mut().filter(|finding| finding.refuses());
                refusals.for_each(|finding| finding.message += &advice);
                Ok(findings)
            }
            Decision::Wait => Err(Wait::OlderInQuota.into()),
        }
    }

    /// The sizes on disk, if a topic that `compacts` needs them for some quota.
    async fn sizes(&self, rules: &Rules, compacts: bool) -> Result<Option<Arc<Sizes>>, KafkaError> {
        match compacts && counts_bytes(self.index.lock().tenancy(), &rules.territory) {
            true => self.reader.sizes().await,
            false => Ok(None),
        }
    }

    /// Names the tenant's topics that put it over any quota on bytes.
    fn others_without_limit(&self, rules: &Rules, own: &str) -> String {
        let namespace = &self.report.topic.metadata.namespace;
        let named = self.topics(|topics, context| {
            let counted = topics.quotas.counted(&rules.territory);
            let unlimited = counted.filter(|(name, usage)| usage.unlimited > 0 && *name != own);
            let names = unlimited.map(|(name, _)| name);
            some(names.filter(|name| topics.may_tell(context, namespace, name)))
        });
        named.map_or(String::new(), |names| format!(". With no limit: {names}"))
    }

    /// Names the tenant's own topics that take up room from the trash.
    fn advice_on_trash(&self, rules: &Rules) -> Option<String> {
        let territory = &rules.territory;
        let named = self.topics(|topics, context| {
            let own = topics.trash.under(&rules.listed).filter(|entry| {
                context.tenancy.rules(&entry.origin.namespace).territory == *territory
            });
            some(own.map(|entry| &entry.spec.topic_name))
        })?;
        let cure = match rules.deletion.delay.in_force {
            Some(_) => {
                "A policy sets deletionDelay, so one leaves when it is due, or when the platform \
                        team runs `topickeeper trash empty`"
            }
            None => {
                "To free one's room now, apply its KafkaTopic again with the annotation \
                     topickeeper/confirm: delete, then delete it"
            }
        };
        Some(format!(". Topics in the trash count too: {named}. {cure}"))
    }
}

/// The first few names, if there are any.
fn some<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<String> {
    let first = names.by_ref().take(MOST_NAMED as usize);
    let first: Vec<_> = first.map(|name| quoted(name)).collect();
    let more = names.next().map_or("", |_| " and more");
    (!first.is_empty()).then(|| first.join(", ") + more)
}

/// An existing topic is counted already, so only a quota of no topics stops its adoption.
pub(super) fn shut_out(rules: &Rules, name: &str) -> Option<Finding> {
    let none_at_all = (Dimension::Topics, 0, Mode::Enforce);
    let limit = rules
        .quota
        .iter()
        .find(|l| (l.dimension, l.most, l.mode) == none_at_all)?;
    let message = "the tenant's quota is 0 topics; the platform team can raise it".into();
    Some(
        rules
            .exceptions
            .excuse(name, limit.finding("spec", message).transient(false)),
    )
}
