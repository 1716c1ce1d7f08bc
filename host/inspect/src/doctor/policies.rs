//! Policies that are invalid, and modules that cannot be loaded.

use topickeeper_core::object::join;
use topickeeper_core::tenancy::Policy;

use super::{Check, Examination, Level};
use crate::view::View;

pub(super) fn examine(exam: &mut Examination<'_>, view: &View<'_>) {
    let index = view.now.dry_run.index();
    let mut faults = index.tenancy().policy_faults();
    let governing = exam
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
        let mut edit = exam.command(
            "kubectl edit kafkatopicpolicy",
            &[&key.name, "-n", &key.namespace],
        );
        if view.is_excerpt(&key) {
            edit += "  # for the platform team";
        }
        let faults = faults.remove(&key).unwrap_or_default();
        let problems = join(
            &faults
                .iter()
                .map(|fault| &fault.problem)
                .collect::<Vec<_>>(),
        );
        let invalid = |why: &str| {
            format!(
                "{key} is not in force, so new topics under it are refused and running ones are held: {why}"
            )
        };
        match (operators_verdict(policy), &faults[..]) {
            // A file or a registry may be in reach of the operator and not of us, or the other way.
            (Some(Ok(())), [_, ..]) if faults.iter().all(|fault| fault.transient) => {
                exam.skip(
                    Check::Policies,
                    format!("the operator reports {key} as Ready, but from here: {problems}"),
                );
            }
            (_, [_, ..]) => exam.found(
                Check::Policies,
                Level::Error,
                invalid(&problems),
                edit.clone(),
            ),
            (Some(Err(message)), []) => exam.found(
                Check::Policies,
                Level::Error,
                invalid(message),
                edit.clone(),
            ),
            _ => {}
        }
        if view.is_excerpt(&key) {
            continue;
        }
        for warning in index.tenancy().policy_warnings(policy) {
            exam.found(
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
