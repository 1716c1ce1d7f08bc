//! Asks Kafka what each tenant has, for the metrics and the KafkaTenants.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use super::Operator;

/// Lets the brokers show a change, and gathers those that come together.
const LINGER: Duration = Duration::from_secs(1);
/// The least time between two surveys, unless resyncs come sooner. One costs as much as Kafka has partitions.
const REST: Duration = Duration::from_secs(10);

pub(super) async fn run(operator: Arc<Operator>, resync_interval: Duration) {
    let mut unmeasured = BTreeSet::new();
    loop {
        operator.survey_stale.notified().await;
        tokio::time::sleep(LINGER.min(resync_interval)).await;
        // The next resync, or Kafka's return, asks again.
        if let Ok(survey) = operator.kafka.survey().await {
            let topics = survey.topics.iter();
            let without_size = topics.filter(|(_, topic)| topic.size.is_none());
            let now: BTreeSet<_> = without_size.map(|(name, _)| name.clone()).collect();
            // A new topic shows before its logs do.
            if now.len() < survey.topics.len() && !now.is_subset(&unmeasured) {
                operator.survey_stale.notify_one();
            }
            unmeasured = now;
            operator.update(|index| index.surveyed(survey));
        }
        tokio::time::sleep(REST.min(resync_interval)).await;
    }
}
