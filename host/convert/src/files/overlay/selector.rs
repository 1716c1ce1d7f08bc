//! Mappings that pick resources by group, version, kind and name.

use serde_json::Value;
use topickeeper_yaml::Diagnostic;

use crate::files::Context;
use crate::files::plan::Plan;
use crate::files::site::Site;
use crate::{Converters, HandledKind, split_api_version};

const WILDCARDS: [char; 7] = ['*', '+', '?', '[', '(', '{', '\\'];

/// Whether a word, or one of Kustomize's regular expressions, may match. Only the literal start of
/// each alternative is compared, so it errs towards yes.
pub(super) fn may_match(pattern: &str, text: &str) -> bool {
    let pattern = pattern.replace("\\.", ".");
    let bare = pattern
        .trim_start_matches(['^', '('])
        .trim_end_matches(['$', ')']);
    bare.split('|')
        .any(|alternative| match alternative.find(WILDCARDS) {
            None => alternative == text,
            // What a repetition follows may be absent.
            Some(at) if alternative[at..].starts_with(['*', '+', '?', '{']) => text
                .starts_with(&alternative[..alternative.floor_char_boundary(at.saturating_sub(1))]),
            Some(at) => text.starts_with(&alternative[..at]),
        })
}

fn word<'a>(selector: &'a Value, key: &str) -> Option<&'a str> {
    selector[key].as_str().filter(|text| !text.is_empty())
}

fn group(selector: &Value) -> Option<&str> {
    let of_api_version = || Some(split_api_version(word(selector, "apiVersion")?).0);
    word(selector, "group").or_else(of_api_version)
}

/// The handled kinds that it may select. One that names no kind may select any.
pub(super) fn kinds<'a>(selector: &Value, converters: &'a Converters) -> Vec<&'a HandledKind> {
    let fits = |pattern: Option<&str>, text: &str| {
        pattern.is_none_or(|pattern| pattern == "*" || may_match(pattern, text))
    };
    let is_selected = |known: &&HandledKind| {
        selector.is_object()
            && fits(group(selector), &known.group)
            && fits(word(selector, "kind"), &known.kind)
            && known
                .versions
                .iter()
                .any(|version| fits(word(selector, "version"), version))
    };
    converters.kinds().filter(is_selected).collect()
}

pub(super) fn names_ours(selector: &Value, converters: &Converters) -> bool {
    group(selector).or(word(selector, "kind")).is_some() && converters.may_select(selector)
}

impl Converters {
    /// False for a patch's target that surely selects nothing to convert.
    pub fn may_select(&self, target: &Value) -> bool {
        !kinds(target, self).is_empty()
    }
}

/// A selector that names the old version would match nothing, and Kustomize would not say so.
pub(super) fn follow_version(site: &Site, is_selector: bool, context: Context, plan: &mut Plan) {
    let own = site.value;
    let is_reference =
        own["name"].is_string() && own["metadata"].is_null() && own["spec"].is_null();
    if let Some(kind) = context.converters.kind_of(own).filter(|_| is_reference) {
        let (field, wanted) = (
            site.child("apiVersion"),
            kind.api_version(context.goal.version_for(kind)),
        );
        if context.left_behind.iter().any(|old| field.value == old) {
            plan.covered.push(field.span());
            plan.set(&field, wanted);
        }
    }
    name_in_rule(site, context, plan);
    let Some(version) = word(own, "version") else {
        return;
    };
    let is_missed = |kind: &&HandledKind| {
        let is_ours = names_ours(own, context.converters)
            || word(own, "name").is_some_and(|name| context.bases.has(&kind.kind, name, context));
        version != "*" && !may_match(version, context.goal.version_for(kind)) && is_ours
    };
    let Some(kind) = kinds(own, context.converters).into_iter().find(is_missed) else {
        return;
    };
    if is_selector {
        plan.set(&site.child("version"), context.goal.version_for(kind));
    } else if group(own).is_some() {
        plan.outcome
            .leave(left(kind, version, context), site.child("version").span());
    }
}

/// A rule of an admission webhook or policy.
fn name_in_rule(site: &Site, context: Context, plan: &mut Plan) {
    let (Some(groups), Some(versions)) = (
        site.value["apiGroups"].as_array(),
        site.value["apiVersions"].as_array(),
    ) else {
        return;
    };
    let lists = |version: &str| versions.iter().any(|listed| listed == version);
    let mut kinds = context
        .converters
        .kinds()
        .filter(|kind| groups.iter().any(|group| *group == kind.group));
    let missed = kinds.find_map(|kind| {
        let old = kind.versions.iter().find(|version| lists(version))?;
        (!lists("*") && !lists(context.goal.version_for(kind))).then(|| left(kind, old, context))
    });
    if let Some(problem) = missed {
        plan.outcome
            .leave(problem, site.child("apiVersions").span());
    }
}

/// A selector in another tool's settings, such as those of kube-state-metrics in a ConfigMap.
pub(super) fn name_in_text(site: &Site, text: &str, context: Context, plan: &mut Plan) {
    if !text.contains("group:") {
        return;
    }
    let lines: Vec<_> = text
        .lines()
        .map(|line| line.replace([' ', '"', '\''], ""))
        .collect();
    let named = lines.windows(3.min(lines.len())).find_map(|near| {
        let field = |key| {
            near.iter()
                .find_map(|line| line.trim_start_matches('-').strip_prefix(key))
        };
        let (group, version) = (field("group:")?, field("version:")?);
        let kind = context
            .converters
            .kinds()
            .find(|kind| kind.group == group)?;
        context
            .left_behind
            .contains(&kind.api_version(version))
            .then(|| left(kind, version, context))
    });
    if let Some(problem) = named {
        plan.outcome.leave(problem, site.span());
    }
}

fn left(kind: &HandledKind, version: &str, context: Context) -> Diagnostic {
    let message = format!(
        "this selects {version} of {}; make it {}",
        kind.group,
        context.goal.version_for(kind)
    );
    Diagnostic::new(context.level_of_left(), "old-version", message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_matches_at_least_what_kustomize_would() {
        for (pattern, text, expected) in [
            ("Kafka", "Kafka", true),
            ("Kafka", "KafkaUser", false),
            ("Kafka.*", "KafkaUser", true),
            (".*User", "KafkaUser", true),
            ("KafkaUsers?", "KafkaUser", true),
            ("^(Deployment|KafkaUser)$", "KafkaUser", true),
            ("Deployment|Stateful.*", "KafkaUser", false),
            ("v1beta.*", "v1", false),
            ("v1(beta2)?", "v1", true),
            ("kafka\\.strimzi\\.io", "kafka.strimzi.io", true),
            ("é*", "v1", true),
        ] {
            assert_eq!(may_match(pattern, text), expected, "{pattern} {text}");
        }
    }
}
