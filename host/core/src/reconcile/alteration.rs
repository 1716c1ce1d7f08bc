//! Changing the config and the partitions of a live topic.

use super::observation::Patience;
use super::{Effects, Pass};
use crate::finding::Finding;
use crate::kafka::{ConfigChanges, KafkaError, KafkaErrorKind, LiveTopic};
use crate::plan::{self, Change, Update};

impl<E: Effects> Pass<'_, E> {
    /// Makes the changes, each whatever becomes of the other. True when both were made.
    pub(super) async fn alter(&mut self, name: &str, live: &LiveTopic, update: &Update) -> bool {
        let mut errors = Vec::new();
        if !update.config.is_empty() {
            errors.extend(self.configure(name, live, &update.config).await.err());
        }
        if let Some(total) = update.partitions {
            errors.extend(self.add_partitions(name, total).await.err());
        }
        (self.report.findings).extend(errors.iter().map(Finding::kafka));
        errors.is_empty()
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
        let change = |config| Change::Configure {
            topic: name.to_owned(),
            config,
        };
        self.apply(change(changes.clone())).await?;
        let mut removals = changes.clone();
        removals.retain(|_, value| value.is_none());
        if removals.is_empty() || self.options.dry_run {
            return Ok(());
        }
        // Whatever has happened to a topic with another id, it is not for this pass to change.
        let is_settled =
            |now: &LiveTopic| now.id != live.id || !removals.keys().any(|key| now.overrides(key));
        let last = self.await_topic(name, Patience::Change, is_settled).await?;
        let Some(now) = last.filter(|now| !is_settled(now)) else {
            return Ok(());
        };
        if !self.ledger.lock().is_current(&self.report.topic) {
            return Ok(());
        }
        removals.retain(|key, _| now.overrides(key));
        let defaults = self.effects.broker_defaults().await?;
        let stand_ins =
            (removals.keys()).map(|key| (key.clone(), plan::stand_in(key, &now, &defaults)));
        self.apply(change(stand_ins.collect())).await?;
        self.apply(change(removals)).await
    }

    async fn add_partitions(&mut self, name: &str, total: u32) -> Result<(), KafkaError> {
        let topic = name.to_owned();
        match self.apply(Change::AddPartitions { topic, total }).await {
            // Kafka refuses a total that the topic already has, as after a lagging describe.
            Err(error) if error.kind == KafkaErrorKind::Invalid => {
                let grown = |live: &LiveTopic| live.partition_count() >= total;
                let shown = self.await_topic(name, Patience::Change, grown).await;
                let shown = shown.ok().flatten().filter(|live| grown(live));
                shown.map(drop).ok_or(error)
            }
            answer => answer,
        }
    }
}
