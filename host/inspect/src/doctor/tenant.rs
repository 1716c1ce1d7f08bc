//! What can be checked with only a tenant's rights.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use topickeeper_core::object::Reason;
use topickeeper_core::tenant::Tenant;
use topickeeper_core::topic::Report;
use topickeeper_terminal::count;

use super::{Check, Examination, Level, policies, resources, trash};
use crate::resources::Resources;
use crate::text::some;
use crate::view::View;

/// An operator that is at work has given a resource its status by then.
const PATIENCE: SignedDuration = SignedDuration::from_mins(2);

pub(super) async fn examine(exam: &mut Examination<'_>, tenant: &Tenant) -> anyhow::Result<()> {
    for check in [
        Check::Installation,
        Check::Crds,
        Check::Rbac,
        Check::Kafka,
        Check::Acls,
        Check::AutoCreation,
        Check::OtherOperators,
        Check::Trust,
    ] {
        exam.skip(check, "only the platform team can check this");
    }
    let resources = Resources::list(exam.operator, exam.focus).await?;
    let view = View::of(exam.operator, exam.focus, resources, Err(String::new())).await?;
    let namespace = &tenant.metadata.namespace;
    unanswered(exam, &view, namespace);
    policies::examine(exam, &view);
    // A policy's own fault has been found above.
    let mut conditions = tenant.status.conditions.iter();
    if let Some(ready) = conditions.find(|c| c.reason == Reason::PolicyViolation.as_str()) {
        let fix = exam.command(
            "kubectl describe kafkatenant",
            &[&tenant.metadata.name, "-n", namespace],
        );
        exam.found(Check::Policies, Level::Error, &ready.message, fix);
    }
    for (list, check) in [("policies", Check::Policies), ("trash", Check::Trash)] {
        if tenant.status.truncated.iter().any(|cut| cut == list) {
            exam.skip(check, format!("the KafkaTenant has only a part of {list}"));
        }
    }
    resources::labels(exam, &view);
    resources::strays(exam, &view);
    resources::finalizers(exam, &view, &BTreeSet::new()).await;
    trash::examine(exam, &view);
    Ok(())
}

/// The only sign of a stopped operator that a tenant gets.
fn unanswered(exam: &mut Examination<'_>, view: &View<'_>, namespace: &str) {
    let waits = |report: &&Report| {
        let (topic, metadata) = (&report.topic, &report.topic.metadata);
        let is_unseen = topic.status.conditions.is_empty() && topic.given_spec().is_some();
        let since = match metadata.deletion_timestamp {
            Some(at) if topic.has_finalizer() && !topic.status.is_deletion_pending() => Some(at),
            _ => metadata.creation_timestamp.filter(|_| is_unseen),
        };
        since.is_some_and(|since| Timestamp::now().duration_since(since) > PATIENCE)
    };
    let waiting = view.now.reports.values().filter(waits);
    let names: Vec<_> = waiting.map(|report| &report.topic.metadata.name).collect();
    if !names.is_empty() {
        let message = format!(
            "the operator has not dealt with {} for minutes: {}. It may be stopped, and the \
             KafkaTenant out of date; tell the platform team",
            count(names.len(), "KafkaTopic"),
            some(&names)
        );
        let fix = exam.command("kubectl describe kafkatopic", &[names[0], "-n", namespace]);
        exam.found(Check::Installation, Level::Warning, message, fix);
    }
}
