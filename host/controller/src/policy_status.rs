//! Writes the statuses of policies, and asks Kafka for the quota use that they show.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use topickeeper_core::effects::{ApiError, ApiWriter};
use topickeeper_core::index::TenantQuota;
use topickeeper_core::object::Key;
use topickeeper_core::tenancy::{Policy, PolicyStatus};

use super::Operator;

/// The least time between two rounds, so that a flood of topics costs few policy writes.
const REST: Duration = Duration::from_millis(500);
const RETRY: Duration = Duration::from_secs(10);
const POLL_OF_THE_FULL: Duration = Duration::from_secs(15);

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
        let writes = due
            .iter()
            .map(|(policy, status)| operator.write_status(&**policy, status));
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
    let index = operator.index.lock();
    if !index.watches().have_started() || index.tenancy().policies().next().is_none() {
        return Vec::new();
    }
    let mut statuses = index.policy_statuses(Timestamp::now());
    if index
        .tenant_quotas()
        .values()
        .any(|tenant| tenant.usage.is_none())
    {
        operator.usage_stale.notify_one();
    }
    let differs = |policy: &Arc<Policy>| {
        let status = statuses
            .remove(&policy.key())
            .filter(|status| *status != policy.status)?;
        Some((Arc::clone(policy), status))
    };
    index.tenancy().policies().filter_map(differs).collect()
}

/// Listings also find the room that was freed behind our back.
pub(super) async fn list_usage(operator: Arc<Operator>) {
    loop {
        let asked = tokio::time::timeout(POLL_OF_THE_FULL, operator.usage_stale.notified()).await;
        let mut tenants = operator.index.lock().tenant_quotas();
        tenants.retain(|_, tenant| asked.is_ok() || tenant.is_full);
        let operator = &operator;
        let count = |tenant: TenantQuota| async move {
            if let Ok(listing) = operator
                .kafka
                .list_usage(&tenant.listed, tenant.with_bytes, false)
                .await
            {
                operator.update(|index| index.usage_listed(&tenant.territory, &listing));
                operator.statuses_stale.notify_one();
            }
        };
        join_all(tenants.into_values().map(count)).await;
        if asked.is_ok() {
            operator.survey_stale.notify_one();
        }
        tokio::time::sleep(REST).await;
    }
}
