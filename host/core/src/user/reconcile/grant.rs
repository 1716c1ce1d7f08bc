//! The reconcile of one KafkaTopicGrant. Its effect is in the users' ACLs, so this is its status.

use super::with_users;
use crate::effects::{ApiError, ApiWriter, Clock, Retry};
use crate::index::SharedIndex;
use crate::object::{Key, Kind, stamp};
use crate::topic::conditions;
use crate::user::{GrantReport, GrantStatus};

pub(crate) async fn reconcile_grant(
    index: &SharedIndex,
    clock: &impl Clock,
    writer: Option<&impl ApiWriter>,
    key: &Key,
) -> Option<GrantReport> {
    let mut report = with_users(index, |users, context| {
        let watches = context.watches;
        let is_in_sight = watches.have_started()
            && watches.is_listed(Kind::Grant, &key.namespace)
            && watches.platform_is_listed();
        let grant = users.grants().get(key).filter(|_| is_in_sight)?;
        Some(GrantReport {
            findings: users.ground(context, None).review(grant),
            grant: grant.clone(),
            wrote_status: false,
            failure: None,
            retry: Retry::No,
        })
    })?;
    let grant = &*report.grant;
    let mut status = GrantStatus {
        conditions: conditions(&report.findings),
        observed_generation: Some(grant.metadata.generation),
    };
    stamp(
        &mut status.conditions,
        &grant.status.conditions,
        clock.now(),
    );
    if let Some(writer) = writer.filter(|_| status != grant.status) {
        match writer.write_status(grant, &status).await {
            Ok(_) => report.wrote_status = true,
            Err(error) => {
                report.retry = Retry::Backoff;
                report.failure = (error != ApiError::Changed).then(|| error.to_string());
            }
        }
    }
    Some(report)
}
