//! `trash empty`: asks the operator to delete topics now, and waits for its answer.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{anyhow, bail};
use futures::{StreamExt, stream};
use topickeeper_core::effects::ApiError;
use topickeeper_core::topic::DeletedTopic;
use topickeeper_kube::{Releaser, trash};

use super::{Patience, Results, Trash, list};

impl Trash<'_> {
    /// A request that is not carried out is withdrawn, so that it cannot strike some other day.
    pub async fn empty<'e>(
        &self,
        entries: &[&'e DeletedTopic],
        timeout: Duration,
    ) -> anyhow::Result<Results<'e>> {
        let client = &self.operator.client;
        let ask = async |entry: &&'e DeletedTopic| {
            let asked = match trash::set_emptied(client, entry, true).await {
                Err(ApiError::Changed) => Err(anyhow!("it has left the trash meanwhile")),
                asked => asked.map_err(anyhow::Error::from),
            };
            (*entry, asked)
        };
        let asked: Results<'e> = stream::iter(entries).map(ask).buffered(8).collect().await;
        let (mut waiting, mut results): (Results<'e>, Results<'e>) =
            asked.into_iter().partition(|(_, result)| result.is_ok());

        let (mut gone, mut refused) = (Vec::new(), Vec::new());
        let mut silence = "the operator has not answered; is it running?".to_owned();
        let mut patience = Patience::new(timeout);
        while patience.goes_on(waiting.len()).await {
            let Ok(present) = list(self.operator)
                .await
                .inspect_err(|error| silence = format!("{error:#}"))
            else {
                continue;
            };
            for (entry, _) in std::mem::take(&mut waiting) {
                // A newer entry may have come to stand for the topic.
                let now = present.iter().find(|now| now.pin() == entry.pin());
                match now.map(|now| obstacle(entry, now)) {
                    None => gone.push(entry),
                    Some(Some(why)) => refused.push((entry, why)),
                    Some(None) => waiting.push((entry, Ok(()))),
                }
            }
        }
        refused.extend(waiting.iter().map(|(entry, _)| (*entry, silence.clone())));
        for (entry, why) in refused {
            match trash::set_emptied(client, entry, false).await {
                Ok(()) => results.push((entry, Err(anyhow!("{why}. The request is withdrawn")))),
                Err(ApiError::Changed) => gone.push(entry),
                Err(error) => {
                    let error = anyhow!("{why}. The request could not be withdrawn: {error}");
                    results.push((entry, Err(error)));
                }
            }
        }
        results.extend(self.fates(gone).await);
        Ok(results)
    }

    /// An entry also goes when a resource takes its topic back.
    async fn fates<'e>(&self, gone: Vec<&'e DeletedTopic>) -> Results<'e> {
        let client = &self.operator.client;
        let origins: BTreeSet<_> = gone.iter().map(|e| e.origin.namespace.as_str()).collect();
        let mut owners = BTreeMap::new();
        for namespace in origins {
            // Whoever looks after the trash need not be able to read the tenants' resources.
            if let Ok(Some(listed)) = Releaser::list(client, Some(namespace)).await {
                let running = listed.topics.iter().filter(|topic| !topic.is_deleting());
                owners.extend(running.filter_map(|t| Some((t.pin()?.id.to_owned(), t.key()))));
            }
        }
        let fate = |entry: &DeletedTopic| match owners.get(&entry.spec.topic_id) {
            Some(owner) => bail!("{owner} has taken it back"),
            None => Ok(()),
        };
        gone.into_iter().map(|entry| (entry, fate(entry))).collect()
    }
}

fn obstacle(asked: &DeletedTopic, now: &DeletedTopic) -> Option<String> {
    if now.metadata.uid != asked.metadata.uid {
        return Some("it was taken back and deleted again meanwhile".into());
    }
    if !now.is_emptied() {
        return Some("somebody has released it meanwhile".into());
    }
    now.held_though_emptied().map(|held| held.message.clone())
}
