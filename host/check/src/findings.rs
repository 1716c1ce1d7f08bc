//! Points the operator's findings at the text that caused them.

use std::collections::BTreeSet;

use topickeeper_core::kafka::EXCEPTIONS;
use topickeeper_core::object::{Finding, Problem};
use topickeeper_core::tenancy::Tenancy;
use topickeeper_core::topic::State;
use topickeeper_yaml::{Diagnostic, Level};

use crate::clusters::Cluster;
use crate::documents::Resource;
use crate::remarks::Remark;
use crate::rule_lines;

pub(crate) fn of_resource(
    finding: &Finding,
    resource: &Resource,
    cluster: &Cluster,
    resources: &[Resource],
) -> Diagnostic {
    let level = if finding.refuses() {
        Level::Error
    } else {
        Level::Warning
    };
    // A finding about the whole resource is best shown at its name.
    let field = if finding.field == "spec" {
        "metadata.name"
    } else {
        &finding.field
    };
    // The name of Java's exception is for programs that read a status.
    let exception = finding
        .message
        .strip_prefix(EXCEPTIONS)
        .and_then(|rest| rest.split_once(": "));
    let message = exception.map_or(&*finding.message, |(_, message)| message);
    let diagnostic = resource.written.say(
        level,
        &finding.rule,
        field,
        format!("{}: {message}", resource.key),
    );
    match finding
        .policy
        .as_ref()
        .and_then(|key| cluster.policies.get(key))
    {
        Some(&index) => {
            let Resource { key, written, .. } = &resources[index];
            let file = written.source.name();
            let line = written.line_of(|policy| rule_lines::field_of(finding, policy));
            let mut diagnostic = diagnostic.with_help(format!(
                "this comes from the policy {key}, at {file}:{line}"
            ));
            diagnostic.origin = Some(Box::new((file.into(), line)));
            diagnostic
        }
        None => diagnostic,
    }
}

pub(crate) fn no_verdict(state: &State, topic: &Resource) -> Option<Diagnostic> {
    let why = match state {
        State::Waiting(why) => why.to_string(),
        State::Failed(why) => why.clone(),
        _ => return None,
    };
    let message = format!("{} got no verdict: {why}", topic.key);
    Some(topic.written.error("no-verdict", "metadata.name", message))
}

pub(crate) fn of_policies(
    tenancy: &Tenancy,
    cluster: &Cluster,
    resources: &[Resource],
) -> Vec<Diagnostic> {
    let faults = tenancy.policy_faults();
    let remark = |level, code, problem: &Problem| {
        Remark::new(level, code, &*problem.field, problem.to_string())
    };
    let of_policy = |(key, &index): (_, &usize)| {
        let faults = faults.get(key).into_iter().flatten();
        let mut remarks: Vec<_> = faults
            .map(|fault| remark(Level::Error, "invalid-policy", &fault.problem))
            .collect();
        if let Some(policy) = resources[index].policy() {
            // An unknown field has its own diagnostic.
            let unknown: BTreeSet<_> = policy
                .unknown_fields
                .iter()
                .map(|name| format!("spec.{name}"))
                .collect();
            let warnings = tenancy
                .policy_warnings(policy)
                .into_iter()
                .filter(|problem| !unknown.contains(&problem.field));
            remarks
                .extend(warnings.map(|problem| remark(Level::Warning, "risky-policy", &problem)));
        }
        resources[index].written.locate(remarks)
    };
    cluster.policies.iter().flat_map(of_policy).collect()
}
