//! Exceptions that lift nothing: their rule is misspelt, is in no policy, or cannot be lifted.

use std::collections::BTreeSet;

use super::rules::limit;
use super::scope::is_namespace_name;
use super::{Dimension, Policy, Tenancy};
use crate::modules::{BUILTIN_RULES, ModuleSource};
use crate::object::{Problem, quoted};

pub(super) fn of(tenancy: &Tenancy, policy: &Policy) -> Vec<Problem> {
    let Some(exceptions) = &policy.spec.exceptions else {
        return Vec::new();
    };
    let known = rules_beside(tenancy, policy);
    let objection = |rule: &String| {
        Some(match rule.as_str() {
            "confirm" | "retention" => {
                format!("no exception lifts the rule {rule}; see allowShorterRetention")
            }
            "territory" | "reserved-prefix" | "conflict" => {
                format!("no exception lifts the rule {rule}; ownedTopics gives a tenant a name")
            }
            _ => {
                let known = known.as_ref().filter(|known| !known.contains(rule))?;
                let known: Vec<_> = known.iter().map(String::as_str).collect();
                format!(
                    "no policy for these namespaces has the rule {}, so nothing is lifted; their rules are {}",
                    quoted(rule),
                    known.join(", ")
                )
            }
        })
    };
    let problems = exceptions
        .iter()
        .enumerate()
        .filter_map(|(index, exception)| {
            let message = exception.rules.iter().find_map(objection)?;
            Some(Problem::new(
                format!("spec.exceptions[{index}].rules"),
                message,
            ))
        });
    problems.collect()
}

/// The rules of the policies that can govern a namespace together with this one. `None` when a
/// module that is not built in is among them, since that may have any.
fn rules_beside(tenancy: &Tenancy, policy: &Policy) -> Option<BTreeSet<String>> {
    let namespaces = policy.namespaces();
    // A glob may come to match a namespace of any other policy.
    let governing = namespaces
        .iter()
        .all(|name| is_namespace_name(name))
        .then(|| {
            let of_namespace = |name: &String| tenancy.rules(name).policies.clone();
            namespaces
                .iter()
                .flat_map(of_namespace)
                .collect::<BTreeSet<_>>()
        });
    let is_beside = |other: &&Policy| {
        governing
            .as_ref()
            .is_none_or(|keys| keys.contains(&other.key()))
    };
    // A tenant has a limit on partitions with no policy too.
    let mut rules = BTreeSet::from(["max-partitions".to_owned()]);
    for other in tenancy.policies().map(AsRef::as_ref).filter(is_beside) {
        let spec = &other.spec;
        let of_fields = [
            ("allowed-configs", spec.allowed_configs.is_some()),
            ("max-replicas", spec.max_replicas.is_some()),
            (
                "topic-name-prefix",
                spec.topic_name_prefix.is_some() && spec.namespaces.is_none(),
            ),
        ];
        rules.extend(
            of_fields
                .iter()
                .filter(|(_, is_set)| *is_set)
                .map(|(rule, _)| rule.to_string()),
        );
        rules.extend(
            Dimension::ALL
                .iter()
                .filter_map(|dimension| Some(limit(other, *dimension)?.rule())),
        );
        for (_, module) in other.modules() {
            let ModuleSource::Builtin(name) = &module.source else {
                return None;
            };
            let own = BUILTIN_RULES.iter().filter(|(builtin, _)| builtin == name);
            rules.extend(
                own.flat_map(|(_, rules)| *rules)
                    .map(|rule| rule.to_string()),
            );
        }
    }
    Some(rules)
}
