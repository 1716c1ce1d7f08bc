//! A namespace policy may only narrow what the platform allows. This finds where one does not.

use serde_json::{Map, Value, json};

use super::rules::{Ceiling, limit};
use super::{Deletion, Mode, Policy, Territory};
use crate::modules::ModuleSource;
use crate::object::{Problem, quoted};
use crate::tenancy::scope::Scope;

pub(super) fn oversteps(
    policy: &Policy,
    ceiling: &Ceiling<'_>,
    territory: &Territory,
    scope: &Scope,
) -> Vec<Problem> {
    let namespace = &policy.metadata.namespace;
    let written = json!(policy.spec);
    let problem = |(field, excess): (&str, String)| {
        let mut spec = Map::new();
        spec.insert("namespaces".into(), json!([namespace]));
        let mut value = written[field].clone();
        drop_nulls(&mut value);
        spec.insert(field.into(), value);
        let message = format!(
            "{excess}. A namespace policy can only narrow; this takes a platform policy in the \
             namespace {}, with spec: {}",
            scope.operator_namespace,
            Value::Object(spec),
        );
        Problem::new(format!("spec.{field}"), message)
    };
    let excesses = excesses(policy, ceiling, territory);
    excesses.into_iter().map(problem).collect()
}

fn excesses(
    policy: &Policy,
    ceiling: &Ceiling<'_>,
    territory: &Territory,
) -> Vec<(&'static str, String)> {
    let spec = &policy.spec;
    let mut found = Vec::new();
    // A limit that is only audited must not break anything, and an invalid policy would.
    let enforced = |by: &Policy| by.mode() == Mode::Enforce;

    if spec.namespaces.is_some() {
        found.push(("namespaces", "it governs only its own namespace".into()));
    }
    if spec.reserved_prefixes.is_some() {
        found.push(("reservedPrefixes", "it cannot reserve names".into()));
    }
    if spec.owned_topics.is_some() {
        found.push(("ownedTopics", "it cannot take names".into()));
    }
    if spec.exceptions.is_some() {
        found.push(("exceptions", "it cannot lift rules".into()));
    }
    if spec.users.is_some() {
        found.push(("users", "it has no say in access".into()));
    }
    if let Some(prefix) = policy.prefix_for(&policy.metadata.namespace)
        && !prefix.starts_with(territory.prefix())
    {
        let (prefix, own) = (quoted(&prefix), quoted(territory.prefix()));
        let excess = format!("{prefix} does not start with this namespace's prefix, {own}");
        found.push(("topicNamePrefix", excess));
    }
    if let Some((allowed, by)) = &ceiling.allowed_configs
        && enforced(by)
        && let Some(key) = spec
            .allowed_configs
            .iter()
            .flatten()
            .find(|k| !allowed.contains(k))
    {
        let excess = format!("the platform does not allow {}", quoted(key));
        found.push(("allowedConfigs", excess));
    }
    for (field, own, most) in [
        ("maxPartitions", spec.max_partitions, ceiling.max_partitions),
        ("maxReplicas", spec.max_replicas, ceiling.max_replicas),
    ] {
        if let (Some(own), Some((most, by))) = (own, most)
            && own > most
            && enforced(by)
        {
            found.push((field, format!("{own} is above the platform's {most}")));
        }
    }
    for most in ceiling.quota.iter().filter(|l| l.mode == Mode::Enforce) {
        if let Some(own) = limit(policy, most.dimension).filter(|own| own.most > most.most) {
            found.push(("quota", format!("{own} is above the platform's {most}")));
        }
    }
    if spec.deletion == Some(Deletion::Delete) && ceiling.deletion.choice.value() > Deletion::Delete
    {
        found.push(("deletion", "the platform says Retain".into()));
    }
    let least = ceiling.deletion.delay.value();
    if let Some(own) = spec.deletion_delay.filter(|own| *own < least) {
        let excess = format!("{own} is shorter than the platform's {least}");
        found.push(("deletionDelay", excess));
    }
    if spec.allow_shorter_retention == Some(true) && !ceiling.allow_shorter_retention {
        let excess = "the platform does not allow it".into();
        found.push(("allowShorterRetention", excess));
    }
    let mut modules = policy.modules();
    if let Some((entry, _)) = modules.find(|(_, m)| !matches!(m.source, ModuleSource::Builtin(_))) {
        let excess = format!("{} is not a built-in module", quoted(&entry.source));
        found.push(("modules", excess));
    }
    found
}

pub(super) fn drop_nulls(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        _ => {}
    }
}
