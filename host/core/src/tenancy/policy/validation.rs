//! What is wrong with one policy on its own. The CRD refuses most of it too, but files have no CRD.

use std::collections::BTreeSet;

use super::{ModuleEntry, PLACEHOLDER, PolicySpec, TopicPattern};
use crate::kafka::limits::MAX_KEYS;
use crate::kafka::{config_value, is_name_character};
use crate::modules::ModuleSource;
use crate::object::{Problem, quoted};
use crate::tenancy::scope::{is_namespace_glob, is_namespace_name};

const MOST_MODULES: usize = 16;
const LONGEST_PREFIX: usize = 200;
const CHARACTERS: &str = "letters, digits, '.', '_' and '-'";

pub(super) fn problems(spec: &PolicySpec) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut report = |field: &str, text| problems.push(Problem::new(format!("spec.{field}"), text));

    if spec.namespaces.as_ref().is_some_and(Vec::is_empty) {
        report("namespaces", "must list at least one namespace".to_owned());
    }
    for glob in spec.namespaces.iter().flatten() {
        if !is_namespace_glob(glob) {
            let text = format!("{} is not a name or a glob like team-*", quoted(glob));
            report("namespaces", text);
        }
    }
    if let Some(prefix) = &spec.topic_name_prefix {
        let fixed = prefix.replace(PLACEHOLDER, "");
        if !fixed.chars().all(is_name_character) || prefix.len() > LONGEST_PREFIX {
            let text = format!("may hold up to {LONGEST_PREFIX} {CHARACTERS}, and {PLACEHOLDER}");
            report("topicNamePrefix", text);
        }
    }
    for prefix in spec.reserved_prefixes.iter().flatten() {
        if prefix.is_empty() || !prefix.chars().all(is_name_character) {
            let text = format!("{} must be one or more {CHARACTERS}", quoted(prefix));
            report("reservedPrefixes", text);
        }
    }
    if let Some(text) = spec.owned_topics.as_deref().and_then(pattern_problem) {
        report("ownedTopics", text);
    }
    if spec.owned_topics.is_some()
        && let Some(glob) = spec
            .namespaces
            .iter()
            .flatten()
            .find(|n| !is_namespace_name(n))
    {
        let text = format!(
            "needs namespaces that are listed by name, and {} is not one",
            quoted(glob)
        );
        report("ownedTopics", text);
    }
    for (index, exception) in spec.exceptions.iter().flatten().enumerate() {
        if let Some(text) = pattern_problem(&exception.topics) {
            report(&format!("exceptions[{index}].topics"), text);
        }
        for (field, is_empty) in [
            ("topics", exception.topics.is_empty()),
            ("rules", exception.rules.is_empty()),
            ("reason", exception.reason.is_empty()),
        ] {
            if is_empty {
                report(
                    &format!("exceptions[{index}].{field}"),
                    "must not be empty".to_owned(),
                );
            }
        }
    }
    for (what, most, default) in [
        ("Partitions", spec.max_partitions, spec.default_partitions),
        ("Replicas", spec.max_replicas, spec.default_replicas),
    ] {
        for (kind, value) in [("max", most), ("default", default)] {
            if value == Some(0) {
                report(&format!("{kind}{what}"), "must be at least 1".to_owned());
            }
        }
        if most.is_some() && default > most {
            let text = format!("must not be above max{what}");
            report(&format!("default{what}"), text);
        }
    }
    let quotas = spec.users.iter().flat_map(|users| &users.quotas);
    for (key, _) in quotas
        .flat_map(|q| q.values())
        .filter(|(_, most)| *most <= 0.0)
    {
        let field = format!("users.quotas.{}", key.field());
        report(&field, "must be above 0".to_owned());
    }
    if spec.defaults.iter().flatten().count() > MAX_KEYS {
        report("defaults", format!("may have at most {MAX_KEYS} keys"));
    }
    for (key, value) in spec.defaults.iter().flatten().take(MAX_KEYS) {
        if config_value::text(value).is_err() {
            let text = "must be a string, a number, a boolean or a list of them".to_owned();
            report(&format!("defaults.{key}"), text);
        }
    }

    let modules = spec.modules.as_deref().unwrap_or_default();
    if modules.len() > MOST_MODULES {
        report("modules", format!("may list at most {MOST_MODULES}"));
    }
    let mut names = BTreeSet::new();
    for (index, module) in modules.iter().enumerate() {
        if module.name.is_empty() || !names.insert(&module.name) {
            let text = "each module needs a name of its own".to_owned();
            report(&format!("modules[{index}].name"), text);
        }
        if let Some((field, text)) = source_problem(module) {
            report(&format!("modules[{index}].{field}"), text);
        }
    }
    problems
}

fn pattern_problem(patterns: &[String]) -> Option<String> {
    let bad = patterns
        .iter()
        .find(|text| TopicPattern::parse(text).is_none())?;
    Some(format!(
        "{} must be one or more {CHARACTERS}, and may end in *",
        quoted(bad)
    ))
}

fn source_problem(module: &ModuleEntry) -> Option<(&'static str, String)> {
    let is_digest = |hex: &str| hex.len() == 64 && hex.bytes().all(|b| b.is_ascii_hexdigit());
    match (module.source.parse(), module.sha256.as_deref()) {
        (Err(error), _) => Some(("source", format!("{error}"))),
        (Ok(ModuleSource::Oci(_)), None) => Some((
            "source",
            "an oci:// source needs sha256, which `topickeeper policy inspect` prints".into(),
        )),
        (Ok(_), Some(hex)) if !is_digest(hex) => Some(("sha256", "must be 64 hex digits".into())),
        _ => None,
    }
}
