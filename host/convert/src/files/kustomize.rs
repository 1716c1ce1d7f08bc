//! Kustomizations: the patches written in them, and the targets that name a version.

use serde_json::{Value, json};
use topickeeper_manifest::{Diagnostic, Edit, FieldPath, Object, Source};

use super::document::Plan;
use super::{Context, Status, convert_file};
use crate::{HandledKind, Purpose};

const PATCH_LISTS: [&str; 3] = ["patches", "patchesStrategicMerge", "patchesJson6902"];

/// The files that a kustomization uses as patches, as it writes them.
pub fn patch_files(kustomization: &Source) -> Vec<String> {
    let objects = kustomization.read().objects;
    let entries = objects
        .iter()
        .flat_map(|object| patch_entries(&object.value));
    let paths = entries.filter_map(|(_, entry)| entry.as_str().or(entry["path"].as_str()));
    paths
        .filter(|path| !path.contains('\n'))
        .map(str::to_owned)
        .collect()
}

/// Kustomize's own, whose header is optional, or Flux's.
pub(super) fn is_kustomization(object: &Value) -> bool {
    match object["apiVersion"].as_str() {
        Some(api_version) => api_version.starts_with("kustomize."),
        None => PATCH_LISTS
            .iter()
            .chain(&["replacements"])
            .any(|list| object[list].is_array()),
    }
}

fn patch_entries(object: &Value) -> impl Iterator<Item = (FieldPath, &Value)> {
    let owners = [FieldPath::default(), FieldPath(vec!["spec".into()])].into_iter();
    owners
        .flat_map(|owner| PATCH_LISTS.map(|list| owner.child(list)))
        .flat_map(move |list| {
            let entries = list
                .get(object)
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            entries
                .enumerate()
                .map(move |(index, entry)| (list.child(index), entry))
        })
}

pub(super) fn plan(object: &Object, context: Context, plan: &mut Plan) {
    for (path, entry) in patch_entries(&object.value) {
        let (path, patch) = if entry.is_string() {
            (path, entry)
        } else {
            (path.child("patch"), &entry["patch"])
        };
        let inline = patch
            .as_str()
            .filter(|text| text.contains('\n') && context.converters.may_concern(text));
        if let Some(text) = inline {
            convert_inline(object, &path, text, context, plan);
        } else if let Some(kind) = selected(&entry["target"], context)
            .filter(|kind| may_be_old(&entry["target"], kind, context))
        {
            let message = format!(
                "this patch may name fields of {} that move or go; unless it is a resource in a file of its own, check it by hand",
                kind.kind
            );
            plan.outcome.report(
                Diagnostic::warning("json-patch", message),
                object.span_of(&path),
            );
        }
    }
    retarget(object, &FieldPath::default(), &object.value, context, plan);
}

fn convert_inline(
    object: &Object,
    path: &FieldPath,
    text: &str,
    context: Context,
    plan: &mut Plan,
) {
    let span = object.span_of(path);
    let report = convert_file(
        &Source::new("", text),
        Context {
            purpose: Purpose::Patch,
            ..context
        },
    );
    for mut diagnostic in report.diagnostics {
        diagnostic.message += &diagnostic.position.map_or(String::new(), |at| {
            format!(" (line {} of this patch)", at.line)
        });
        plan.outcome.report(diagnostic, span.clone());
    }
    plan.outcome.objects.extend(
        report
            .objects
            .into_iter()
            .map(|patch| (patch, span.clone())),
    );
    if let (Status::Converted, Some(mut new)) = (report.status, report.text) {
        // A `|-` scalar has no last break, whichever line is now its last.
        if !text.ends_with('\n') {
            new.truncate(new.trim_end_matches('\n').len());
        }
        plan.add_edit(
            Edit::Set {
                path: object.path.join(path),
                value: new.into(),
            },
            span.clone(),
        );
    }
    plan.covered.push(span);
}

/// A selector that names the old version would match nothing, and Kustomize would not say so.
fn retarget(object: &Object, path: &FieldPath, value: &Value, context: Context, plan: &mut Plan) {
    if let Some(kind) = selected(value, context) {
        let wanted = context.goal.version_for(kind);
        if kind
            .versions
            .iter()
            .any(|known| known != wanted && value["version"] == *known)
        {
            let path = path.child("version");
            plan.add_edit(
                Edit::Set {
                    path: object.path.join(&path),
                    value: json!(wanted),
                },
                object.span_of(&path),
            );
        }
    }
    match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| retarget(object, &path.child(index), item, context, plan)),
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            retarget(object, &path.child(key.as_str()), field, context, plan)
        }),
        _ => {}
    }
}

fn selected<'a>(selector: &Value, context: Context<'a>) -> Option<&'a HandledKind> {
    let (group, kind) = (selector["group"].as_str(), selector["kind"].as_str());
    group.or(kind)?;
    let fits = |known: &&HandledKind| {
        group.is_none_or(|group| group == known.group) && kind.is_none_or(|kind| kind == known.kind)
    };
    context.converters.kinds().find(fits)
}

fn may_be_old(selector: &Value, kind: &HandledKind, context: Context) -> bool {
    selector["version"] != context.goal.version_for(kind)
}
