//! Policies that are invalid, and modules that cannot be loaded.

use topickeeper_core::object::join;
use topickeeper_core::tenancy::Policy;

use super::{Check, Level, Visit};
use crate::view::View;

pub(super) fn examine(visit: &mut Visit<'_>, view: &View<'_>) {
    let index = view.now.forecast.index();
    let mut faults = index.tenancy().policy_faults();
    let governing = visit
        .focus
        .map(|namespace| index.tenancy().rules(namespace).policies.clone());
    for policy in index.tenancy().policies() {
        let key = policy.key();
        if governing
            .as_ref()
            .is_some_and(|governing| !governing.contains(&key))
        {
            continue;
        }
        let edit = visit.command(
            "kubectl edit kafkatopicpolicy",
            &[&key.name, "-n", &key.namespace],
        );
        let faults = faults.remove(&key).unwrap_or_default();
        let problems = join(&Vec::from_iter(faults.iter().map(|fault| &fault.problem)));
        let invalid = |why: &str| {
            format!(
                "{key} is not in force, so new topics under it are refused and running ones are held: {why}"
            )
        };
        match (operators_verdict(policy), &faults[..]) {
            // A file or a registry may be in reach of the operator and not of us, or the other way.
            (Some(Ok(())), [_, ..]) if faults.iter().all(|fault| fault.transient) => {
                visit.skip(
                    Check::Policies,
                    format!("the operator reports {key} as Ready, but from here: {problems}"),
                );
            }
            (_, [_, ..]) => visit.found(
                Check::Policies,
                Level::Error,
                invalid(&problems),
                edit.clone(),
            ),
            (Some(Err(message)), []) => visit.found(
                Check::Policies,
                Level::Error,
                invalid(message),
                edit.clone(),
            ),
            _ => {}
        }
        for warning in policy.warnings() {
            visit.found(
                Check::Policies,
                Level::Warning,
                format!("{key}: {warning}"),
                edit.clone(),
            );
        }
    }
}

fn operators_verdict(policy: &Policy) -> Option<Result<(), &str>> {
    let current = policy.status.observed_generation == Some(policy.metadata.generation);
    let ready = policy
        .status
        .conditions
        .iter()
        .find(|condition| condition.kind == "Ready" && current)?;
    Some(if ready.status == "True" {
        Ok(())
    } else {
        Err(&ready.message)
    })
}
