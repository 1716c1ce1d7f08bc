//! Writes the statuses of policies, and surveys Kafka for the quota use that they show.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use topickeeper_core::ledger::Metered;
use topickeeper_core::policy::{Policy, PolicyStatus};
use topickeeper_core::reconcile::ApiError;
use topickeeper_core::resource::Key;

use super::Operator;
use crate::api::{Collection, status_patch};

/// The least time between two rounds, so that a flood of topics costs few policy writes.
const REST: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(10);
const SURVEY_OF_THE_FULL: Duration = Duration::from_secs(15);

pub(super) async fn write(operator: Arc<Operator>) {
    operator.leadership.held().await;
    // What was sent for which version, so that a watch's delay does not cause a second write.
    let mut sent = HashMap::<Key, (String, PolicyStatus)>::new();
    let mut last_error = None;
    loop {
        let stale = operator.statuses_stale.notified();
        let _ =
            tokio::time::timeout(last_error.as_ref().map_or(Duration::MAX, |_| RETRY), stale).await;
        let mut due = outdated(&operator);
        sent.retain(|key, _| due.iter().any(|(policy, _)| policy.key() == *key));
        due.retain(|(policy, status)| {
            let same = |(version, sent): &(String, _)| {
                *version == policy.metadata.resource_version && sent == status
            };
            !sent.get(&policy.key()).is_some_and(same)
        });
        let writes = due.iter().map(|(policy, status)| {
            let patch = status_patch(&policy.metadata, &policy.status, status);
            operator.send(Collection::POLICIES, &policy.metadata, patch)
        });
        let results = join_all(writes).await;
        let mut error = None;
        for ((policy, status), result) in due.into_iter().zip(results) {
            match result {
                Ok(_) => drop(sent.insert(
                    policy.key(),
                    (policy.metadata.resource_version.clone(), status),
                )),
                Err(ApiError::Changed) => {}
                Err(ApiError::Failed(cause)) => error = Some(cause),
            }
        }
        if let Some(error) = error.as_ref().filter(|_| error != last_error) {
            tracing::warn!(error, "cannot write the status of a policy");
        }
        last_error = error;
        tokio::time::sleep(REST).await;
    }
}

fn outdated(operator: &Operator) -> Vec<(Arc<Policy>, PolicyStatus)> {
    let ledger = operator.ledger.lock();
    if !ledger.has_started() || ledger.policies().next().is_none() {
        return Vec::new();
    }
    let (mut statuses, metered) = ledger.policy_statuses_and_metered(Timestamp::now());
    if metered.values().any(|tenant| tenant.usage.is_none()) {
        operator.surveys_stale.notify_one();
    }
    let differs = |policy: &Arc<Policy>| {
        let status = statuses
            .remove(&policy.key())
            .filter(|status| *status != policy.status)?;
        Some((Arc::clone(policy), status))
    };
    ledger.policies().filter_map(differs).collect()
}

/// Surveys also find the room that was freed behind our back.
pub(super) async fn survey(operator: Arc<Operator>) {
    loop {
        let asked =
            tokio::time::timeout(SURVEY_OF_THE_FULL, operator.surveys_stale.notified()).await;
        let mut tenants = operator.ledger.lock().metered();
        tenants.retain(|_, tenant| asked.is_ok() || tenant.is_full);
        let operator = &operator;
        let count = |(prefix, tenant): (String, Metered)| async move {
            if let Ok(survey) = operator.kafka.survey(&prefix, tenant.with_bytes).await {
                operator.update(|ledger| ledger.surveyed(&tenant.territory, &survey));
                operator.statuses_stale.notify_one();
            }
        };
        join_all(tenants.into_iter().map(count)).await;
        tokio::time::sleep(REST).await;
    }
}
