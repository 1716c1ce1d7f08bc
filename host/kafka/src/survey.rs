//! Asking every broker about the topics whose replicas are to change.

use std::collections::BTreeMap;
use std::sync::Arc;

use rdkafka::client::Client;
use tokio::task::JoinSet;
use topickeeper_core::kafka::reassignment::{Broker, BrokerId, Layout, Survey};
use topickeeper_core::kafka::throttle::{self, Rates};
use topickeeper_core::kafka::{KafkaError, LiveTopic};

use crate::errors::{Failure, code};
use crate::ffi::{self, Answers};
use crate::{Admin, throttles};

impl Admin {
    /// It fails unless every running broker answers.
    pub async fn survey(&self, names: &[String], with_rates: bool) -> Result<Survey, KafkaError> {
        // Listed before and after, as a move that starts or ends meanwhile inflates a layout too.
        let mut survey = Survey {
            moving: self.moving().await?,
            ..Survey::default()
        };
        let mut cluster = self.connection.cluster().await?;
        let mut asked = JoinSet::new();
        for id in cluster.brokers.into_keys() {
            let (connection, names) = (Arc::clone(&self.connection), names.to_vec());
            let ask = move |client: &Client| {
                let rates = match with_rates {
                    true => throttles::rates(client, id)?,
                    false => Rates::default(),
                };
                Ok((id, rates, layouts(client, id, &names)?))
            };
            asked.spawn(async move { connection.request(ask).await });
        }
        while let Some(answer) = asked.join_next().await {
            let (id, rates, mut layouts) = answer.map_err(|_| Failure::no_answer())??;
            let rack = cluster.racks.remove(&id);
            survey.brokers.insert(id, Broker { rack, rates });
            for name in names {
                let views = survey.topics.entry(name.clone()).or_insert(Ok(Vec::new()));
                let layout = match layouts.remove(name).unwrap_or(Err(Failure::no_answer())) {
                    Err(failure) if failure.code == code::UNKNOWN_TOPIC => Ok(None),
                    layout => layout.map(Some),
                };
                match (views.as_mut(), layout) {
                    (Ok(views), Ok(layout)) => views.push(layout),
                    (Ok(_), Err(failure)) => *views = Err(failure.into()),
                    (Err(_), _) => {}
                }
            }
        }
        for (name, partitions) in self.moving().await? {
            survey.moving.entry(name).or_default().extend(partitions);
        }
        if survey.has_our_rates() {
            let others = survey.moving.keys().filter(|name| !names.contains(name));
            let others: Vec<_> = others.cloned().collect();
            let is_throttled = |live: &LiveTopic| {
                let lists = throttle::lists(|key| live.value(key));
                lists.iter().any(|list| !list.is_empty())
            };
            survey.is_throttled_elsewhere = !self.select(&others, is_throttled).await?.is_empty();
        }
        Ok(survey)
    }
}

fn layouts(client: &Client, broker: BrokerId, names: &[String]) -> Answers<Layout> {
    if names.is_empty() {
        return Ok(BTreeMap::new());
    }
    let described = ffi::describe_assignments(client, broker, names)?;
    let mut configs = ffi::topic_configs(client, Some(broker), names)?;
    let layouts = described.into_iter().map(|(name, described)| {
        let config = configs.remove(&name).unwrap_or(Err(Failure::no_answer()));
        let layout = described.and_then(|described| {
            let config = config?;
            let value = |key: &str| config.get(key).map(|entry| entry.value.as_str());
            let min_in_sync = value("min.insync.replicas").and_then(|least| least.parse().ok());
            Ok(Layout {
                id: described.id,
                partitions: described.partitions,
                min_in_sync: min_in_sync.unwrap_or(1),
                throttled: throttle::lists(value),
            })
        });
        (name, layout)
    });
    Ok(layouts.collect())
}
