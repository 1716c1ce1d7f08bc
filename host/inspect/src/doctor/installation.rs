//! Whether the operator's Deployment is one that works.

use topickeeper_core::object::Key;

use super::{Check, Examination, Level};

pub(super) fn examine(exam: &mut Examination<'_>) {
    let operator = exam.operator;
    let Some(deployed) = &operator.deployment else {
        return exam.skip(
            Check::Installation,
            "found no Deployment of this operator; name it with --operator if it has one",
        );
    };
    let (key, replicas) = (&deployed.key, deployed.replicas());
    let Key { namespace, name } = key;
    let scale_to_one = exam.command(
        "kubectl scale deployment",
        &[name, "-n", namespace, "--replicas=1"],
    );
    let status = &deployed.deployment["status"];
    if replicas == 0 {
        exam.found(
            Check::Installation,
            Level::Error,
            format!("{key} is scaled to zero, so nothing is reconciled"),
            scale_to_one,
        );
    } else if replicas > 1 && !deployed.settings.lease.leader_elect {
        let message = format!(
            "{key} has {replicas} replicas and no --leader-elect, so they act on the same resources"
        );
        exam.found(Check::Installation, Level::Error, message, scale_to_one);
    } else if status["observedGeneration"].is_number()
        && status["availableReplicas"].as_u64().unwrap_or(0) == 0
    {
        let fix = exam.command(
            "kubectl logs",
            &[&format!("deployment/{name}"), "-n", namespace],
        );
        exam.found(
            Check::Installation,
            Level::Error,
            format!("no pod of {key} is ready; its log or its events say why"),
            fix,
        );
    }
    if deployed.settings.dry_run {
        let fix = exam.command(
            "kubectl set env deployment",
            &[name, "-n", namespace, "TOPICKEEPER_DRY_RUN-"],
        );
        exam.found(
            Check::Installation,
            Level::Warning,
            format!("{key} is a dry run, and changes nothing"),
            fix,
        );
    }
}
