//! Whatever names a resource's version or points into its fields from outside: patches,
//! replacements and field specs, in Kustomize's files or inside Argo CD's and Flux's resources.
//!
//! They are known by their shape, wherever they stand. Each is converted, or named as left. No
//! rule is repeated here: the converter is asked what becomes of a field.

mod fate;
mod json_patch;
mod merge_patch;
mod pointer;
mod selector;
mod trial;

use std::slice;

use serde_json::Value;
use topickeeper_yaml::{Diagnostic, Source};

use self::fate::Fate;
pub(super) use self::json_patch::plan as plan_operations;
pub(super) use self::merge_patch::plan as plan_merge;
use self::pointer::{Pointer, Syntax};
pub(crate) use self::trial::Bases;
use super::plan::Plan;
use super::site::Site;
use super::{Context, Status, convert_file};

/// A patch may be written in a transformer that is written in a kustomization.
const MAX_NESTING: usize = 3;

/// The keys under which a mapping selects resources.
const SELECTORS: [&str; 6] = ["target", "select", "selector", "reject", "source", "objref"];

/// Looks through an object that no converter handles.
pub(super) fn plan(site: &Site, context: Context, plan: &mut Plan) {
    if site.value["kind"] != "CustomResourceDefinition" {
        visit(site, "", context, plan);
    }
}

/// `key` is the one that the value, or the list that holds it, stands under.
fn visit(site: &Site, key: &str, context: Context, plan: &mut Plan) {
    let holds_patches = matches!(key, "patches" | "patchesStrategicMerge");
    match site.value {
        Value::Array(_) => site
            .items()
            .for_each(|item| visit(&item, key, context, plan)),
        Value::String(text) if text.contains('\n') && (holds_patches || key == "transformers") => {
            inline(site, &Value::Null, context, plan);
        }
        Value::String(text) => selector::name_in_text(site, text, context, plan),
        Value::Object(_) if holds_patches && context.converters.kind_of(site.value).is_some() => {
            plan_merge(site, context.for_patch(&[]), plan);
        }
        Value::Object(_) => {
            let points = ["path", "fieldPath", "fieldSpecs"]
                .iter()
                .any(|key| site.value.get(key).is_some());
            selector::follow_version(site, points || SELECTORS.contains(&key), context, plan);
            pointers(site, context, plan);
            for (key, field) in site.fields() {
                match key {
                    "patch" | "jsonOp" => patch(&field, &site.value["target"], context, plan),
                    "path" => patch_file(&field, &site.value["target"], context, plan),
                    _ => visit(&field, key, context, plan),
                }
            }
        }
        _ => {}
    }
}

fn patch(site: &Site, target: &Value, context: Context, plan: &mut Plan) {
    match site.value {
        Value::String(_) => inline(site, target, context, plan),
        Value::Array(_) => {
            let operations: Vec<_> = site.items().collect();
            plan_operations(
                &operations,
                context.for_patch(slice::from_ref(target)),
                plan,
            );
        }
        _ => visit(site, "patches", context, plan),
    }
}

fn patch_file(site: &Site, target: &Value, context: Context, plan: &mut Plan) {
    if site.value.is_string()
        && selector::names_ours(target, context.converters)
        && !context.bases.has_patch_for(target)
    {
        let message =
            "this patch is not among the files of this run, and may name fields that move or go";
        plan.outcome
            .report(Diagnostic::warning("unseen-patch", message), site.span());
    }
}

/// Converts a document that is written in a string.
fn inline(site: &Site, target: &Value, context: Context, plan: &mut Plan) {
    let text = site.value.as_str().unwrap_or_default();
    let converters = context.converters;
    if context.nesting >= MAX_NESTING
        || !(converters.may_select(target) || converters.may_concern(text))
    {
        return;
    }
    let targets = if target.is_object() {
        slice::from_ref(target)
    } else {
        &[]
    };
    let inner = Context {
        nesting: context.nesting + 1,
        ..context.for_patch(targets)
    };
    let (report, span) = (convert_file(&Source::new("", text), inner), site.span());
    for mut diagnostic in report.diagnostics {
        if let Some(at) = diagnostic.position {
            diagnostic.message += &format!(" (line {} of this patch)", at.line);
        }
        match report.status {
            Status::Refused => plan.outcome.report(diagnostic, span.clone()),
            _ => plan.outcome.leave(diagnostic, span.clone()),
        }
    }
    plan.outcome.held_bases.extend(report.held_bases);
    let patches = report.objects.into_iter();
    plan.outcome
        .objects
        .extend(patches.map(|patch| (patch, span.clone())));
    if let Some(mut new) = report.text {
        // A `|-` scalar has no last break, whichever line is now its last.
        if !text.ends_with('\n') {
            new.truncate(new.trim_end_matches('\n').len());
        }
        plan.set(site, new);
    }
    plan.covered.push(span);
}

/// Follows the pointers of a mapping, each into the resources that the mapping selects.
fn pointers(site: &Site, context: Context, plan: &mut Plan) {
    let own = site.value;
    let selects_itself = ["kind", "group", "name"]
        .iter()
        .any(|key| own[key].is_string());
    let itself = if selects_itself { own } else { &Value::Null };
    for (key, field) in site.fields() {
        let (selector, syntax, written) = match key {
            "fieldPaths" => (&own["select"], Syntax::Dotted, field),
            "fieldPath" if own["selector"].is_object() => (&own["selector"], Syntax::Dotted, field),
            "fieldPath" => (itself, Syntax::Dotted, field),
            "fieldref" => (&own["objref"], Syntax::Dotted, field.child("fieldpath")),
            "jsonPointers" => (itself, Syntax::Json, field),
            "jqPathExpressions" => (itself, Syntax::Jq, field),
            "paths" => (&own["target"], Syntax::Json, field),
            "path" if is_field_spec(own) => (own, Syntax::FieldSpec, field),
            _ => continue,
        };
        for one in written.items().chain([written.clone()]) {
            follow(&one, selector, syntax, context, plan);
        }
    }
}

fn is_field_spec(mapping: &Value) -> bool {
    let mut keys = mapping
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, _)| key.as_str());
    keys.all(|key| ["group", "version", "kind", "path", "create"].contains(&key))
        && mapping["path"]
            .as_str()
            .is_some_and(|path| path.starts_with("spec/"))
}

fn follow(site: &Site, selector: &Value, syntax: Syntax, context: Context, plan: &mut Plan) {
    let Some(text) = site.value.as_str() else {
        return;
    };
    let kinds = selector::kinds(selector, context.converters);
    for pointer in Pointer::readings(text, syntax) {
        match Fate::of(&pointer, None, &kinds, context) {
            Fate::Stays if syntax == Syntax::Dotted => {
                let context = context.for_patch(slice::from_ref(selector));
                trial::of_pointer(&pointer.path, site.span(), context, plan);
            }
            Fate::Stays => {}
            Fate::Becomes { text, .. } => return plan.set(site, text),
            Fate::Left(problem) => return plan.outcome.leave(*problem, site.span()),
        }
    }
}
