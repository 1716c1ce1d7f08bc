//! Patches that look like a part of their resource.

use serde_json::{Value, json};
use topickeeper_yaml::{Diagnostic, Edit};

use super::{selector, trial};
use crate::HandledKind;
use crate::files::Context;
use crate::files::plan::Plan;
use crate::files::site::Site;

pub(crate) fn plan(site: &Site, context: Context, plan: &mut Plan) {
    let own = [json!({"kind": site.value["kind"], "name": site.value["metadata"]["name"]})];
    let context = context.for_patch(if context.targets.is_empty() {
        &own
    } else {
        context.targets
    });
    let new = match context.converters.kind_of(site.value) {
        // One that says the new version was written for the converted base.
        Some(kind)
            if site.value["apiVersion"] == kind.api_version(context.goal.version_for(kind)) =>
        {
            plan.add_object(site, context);
            return;
        }
        Some(_) => plan.add_object(site, context),
        None => convert_for_targets(site, context, plan),
    };
    if let Some(new) = new.filter(|_| site.value["$patch"].is_null()) {
        let change = trial::Change {
            old: &|root| lay_over(site.value, root),
            new: &|root| lay_over(&new, root),
            new_words: trial::new_words(site.value, &new),
        };
        trial::run(&change, site.child("spec").span(), context, plan);
    }
}

/// Beside a target, Kustomize ignores the kind that a patch gives itself.
fn convert_for_targets(site: &Site, context: Context, plan: &mut Plan) -> Option<Value> {
    let convert = |kind: &HandledKind| {
        let mut object = site.value.clone();
        object["apiVersion"] = kind.api_version(context.version_before(kind)).into();
        object["kind"] = kind.kind.as_str().into();
        let mut converted = context.convert(&object).ok()?;
        converted
            .edits
            .retain(|edit| edit.subject().to_string() != "apiVersion");
        Some(converted)
    };
    let kinds = context
        .targets
        .iter()
        .flat_map(|target| selector::kinds(target, context.converters));
    let answers: Vec<_> = kinds.filter_map(convert).collect();
    let first = answers.first()?;
    let edits: &[Edit] = &first.edits;
    if answers.iter().any(|other| other.edits != edits) {
        let message =
            "this patch names fields that change in some of the kinds that its target selects";
        let problem =
            Diagnostic::error("pointer", message).with_help("select one kind, and run this again");
        plan.outcome.leave(problem, site.child("spec").span());
        return None;
    }
    plan.add_answer(site, first);
    (!first.is_refused()).then(|| first.value.clone())
}

fn lay_over(patch: &Value, root: &mut Value) -> Option<()> {
    if let Some(spec) = patch.get("spec") {
        merge(spec, root.get_mut("spec")?);
    }
    Some(())
}

/// Kustomize knows no schema for these kinds, so a list is replaced whole.
fn merge(patch: &Value, base: &mut Value) {
    let Some(fields) = patch.as_object() else {
        return *base = patch.clone();
    };
    if patch["$patch"] == "delete" {
        return *base = Value::Null;
    }
    if !base.is_object() || patch["$patch"] == "replace" {
        *base = json!({});
    }
    for (key, field) in fields.iter().filter(|(key, _)| *key != "$patch") {
        merge(field, &mut base[key]);
    }
}
