//! Setting and removing replication throttles, and finding those that are left.

use std::collections::BTreeMap;

use rdkafka::client::Client;
use topickeeper_core::kafka::reassignment::BrokerId;
use topickeeper_core::kafka::throttle::{self, ListEdits, RATES, Rate, Rates};
use topickeeper_core::kafka::{ConfigChanges, KafkaError, KafkaErrorKind, LiveTopic};

use crate::Admin;
use crate::batch::Item;
use crate::errors::Failure;
use crate::ffi;

impl Admin {
    pub async fn edit_throttles(
        &self,
        edits: &[(String, ListEdits)],
    ) -> Vec<Result<(), KafkaError>> {
        let send = |edits| self.mutations.send(edits, ffi::edit_lists);
        self.batch("alter_configs", edits, send).await
    }

    /// Sets and removes configs of brokers. Each has to be told itself, and all share one turn
    /// among the writes.
    pub async fn alter_brokers(
        &self,
        changes: &[(BrokerId, ConfigChanges)],
    ) -> Result<(), KafkaError> {
        if changes.is_empty() {
            return Ok(());
        }
        let changes = changes.to_vec();
        let altered = self.mutations.in_turn(move |client, _, _| {
            let alter = |(broker, changes): &(BrokerId, ConfigChanges)| {
                // Like every write, it goes only to a broker that has just answered.
                ffi::describe_cluster(client, Some(*broker))?;
                only(ffi::alter_broker(client, *broker, changes)?)
            };
            std::thread::scope(|scope| {
                let threads = changes.iter().map(|each| scope.spawn(move || alter(each)));
                let mut threads = Vec::from_iter(threads).into_iter();
                threads.try_for_each(|thread| thread.join().map_err(|_| Failure::no_answer())?)
            })
        });
        Ok(altered.await?)
    }

    /// The topics that may have throttles of ours, and whether any broker has. Without such a broker,
    /// only the topics that are moving are looked at.
    pub async fn own_throttles(&self) -> Result<(Vec<String>, bool), KafkaError> {
        let survey = self.survey(&[], true).await?;
        let names = match survey.has_our_rates() {
            true => self.list().await?.into_iter().map(|t| t.name).collect(),
            false => Vec::from_iter(survey.moving.keys().cloned()),
        };
        let mut ours = self.select(&names, throttle::has_ours).await?;
        // The broker that was asked may lag, and a round asks them all.
        let moving = Vec::from_iter(survey.moving.keys().take(Self::MOST_DESCRIBED).cloned());
        ours.extend(self.select(&moving, |_| true).await?);
        Ok((ours, survey.has_our_rates()))
    }

    /// Those of these topics that may be described, and that `has_it`.
    pub(crate) async fn select(
        &self,
        names: &[String],
        has_it: impl Fn(&LiveTopic) -> bool,
    ) -> Result<Vec<String>, KafkaError> {
        let mut selected = Vec::new();
        for names in names.chunks(Self::MOST_DESCRIBED) {
            for (name, described) in names.iter().zip(self.describe(names).await) {
                match described {
                    Ok(Some(live)) if has_it(&live) => selected.push(name.clone()),
                    Err(error) if error.kind == KafkaErrorKind::Unavailable => return Err(error),
                    _ => {}
                }
            }
        }
        Ok(selected)
    }
}

impl Item for (String, ListEdits) {
    fn name(&self) -> &str {
        &self.0
    }
    fn check(&self) -> Result<(), Failure> {
        self.0.check()
    }
    fn records(&self) -> usize {
        self.1.len()
    }
}

pub(crate) fn rates(client: &Client, broker: BrokerId) -> Result<Rates, Failure> {
    let configs = only(ffi::broker_configs(client, broker)?)?;
    Ok(RATES.map(|key| {
        configs.get(key).map(|config| Rate {
            // Some Kafkas hide the value. It is then another's, and no limit to ours.
            bytes: config.value.trim().parse().unwrap_or(u64::MAX),
            overridden: config.overridden,
        })
    }))
}

fn only<T>(answers: BTreeMap<String, Result<T, Failure>>) -> Result<T, Failure> {
    let answer = answers.into_values().next();
    answer.ok_or_else(Failure::no_answer)?
}
