//! JSON patches: lists of operations.

use serde_json::Value;
use topickeeper_yaml::limits::MAX_DEPTH;
use topickeeper_yaml::{Diagnostic, Edit, FieldPath, Step};

use super::fate::Fate;
use super::pointer::{Pointer, Syntax};
use super::{selector, trial};
use crate::files::Context;
use crate::files::plan::Plan;
use crate::files::site::Site;

pub(crate) fn plan(operations: &[Site], context: Context, plan: &mut Plan) {
    let targets = context.targets.iter();
    let kinds: Vec<_> = targets
        .flat_map(|target| selector::kinds(target, context.converters))
        .collect();
    let Some(first) = operations.first().filter(|_| !kinds.is_empty()) else {
        return;
    };
    let old: Vec<_> = operations.iter().map(|site| site.value.clone()).collect();
    let (mut new, mut is_whole) = (old.clone(), true);
    for (site, operation) in operations.iter().zip(&mut new) {
        let name = site.value["op"].as_str().unwrap_or_default();
        let value = site
            .value
            .get("value")
            .filter(|_| matches!(name, "add" | "replace" | "test"));
        for key in ["from", "path"] {
            let text = site.value[key].as_str().unwrap_or_default();
            let Some(pointer) = Pointer::readings(text, Syntax::Json).pop() else {
                continue;
            };
            let problem = match Fate::of(&pointer, value, &kinds, context) {
                Fate::Stays => continue,
                Fate::Left(problem) => *problem,
                // Without the old field a default applied, which the new one may not have.
                Fate::Becomes { text: moved, .. }
                    if name == "remove" || (name == "move" && key == "from") =>
                {
                    let message = format!(
                        "{text} becomes {moved}, which may need a value where this takes it away"
                    );
                    Diagnostic::error("pointer", message)
                        .with_help(format!("set {moved} here instead"))
                }
                Fate::Becomes {
                    text: moved,
                    value: converted,
                } => {
                    // The base may lack the new field though it had the old one.
                    if name == "replace"
                        && moved != text
                        && matches!(pointer.path.0.last(), Some(Step::Key(_)))
                    {
                        operation["op"] = "add".into();
                    }
                    operation[key] = moved.into();
                    if value.is_some() {
                        operation["value"] = converted;
                    }
                    continue;
                }
            };
            is_whole = false;
            plan.outcome.leave(problem, site.child(key).span());
        }
        for (key, field) in site
            .fields()
            .filter(|(key, field)| operation[key] != *field.value)
        {
            plan.set(&field, operation[key].clone());
        }
    }
    if is_whole {
        let all = |operations: &[Value], root: &mut Value| {
            operations.iter().try_for_each(|one| apply(one, root))
        };
        let change = trial::Change {
            old: &|root| all(&old, root),
            new: &|root| all(&new, root),
            new_words: trial::new_words(&old.clone().into(), &new.clone().into()),
        };
        trial::run(&change, first.span(), context, plan);
    }
}

/// `None` where it does not fit. As in Kustomize, `replace` also makes a key that is missing.
fn apply(operation: &Value, root: &mut Value) -> Option<()> {
    let place = |key: &str, root: &Value| resolve(operation[key].as_str()?, root);
    let value = match operation["op"].as_str()? {
        "remove" => {
            return Edit::Remove {
                path: place("path", root)?,
            }
            .apply(root)
            .ok();
        }
        "test" => return (*place("path", root)?.get(root)? == operation["value"]).then_some(()),
        "replace" => {
            let (path, value) = (place("path", root)?, operation["value"].clone());
            return Edit::Set { path, value }.apply(root).ok();
        }
        "add" => operation["value"].clone(),
        name => {
            let path = place("from", root)?;
            let value = path.get(root)?.clone();
            // A few copies of the whole could double it again and again.
            (name == "move" || !value.is_object() && !value.is_array()).then_some(())?;
            if name == "move" {
                Edit::Remove { path }.apply(root).ok()?;
            }
            value
        }
    };
    let mut path = place("path", root)?;
    match (path.0.pop()?, path.get_mut(root)?) {
        (Step::Index(index), Value::Array(items)) if index <= items.len() => {
            items.insert(index, value)
        }
        (Step::Key(key), Value::Object(fields)) => drop(fields.insert(key, value)),
        _ => return None,
    }
    Some(())
}

fn resolve(pointer: &str, root: &Value) -> Option<FieldPath> {
    let mut path = FieldPath::default();
    for part in pointer.strip_prefix('/')?.split('/') {
        (path.0.len() < MAX_DEPTH).then_some(())?;
        path.0.push(match path.get(root)? {
            Value::Array(items) if part == "-" => Step::Index(items.len()),
            Value::Array(_) => Step::Index(part.parse().ok()?),
            _ => Step::Key(part.replace("~1", "/").replace("~0", "~")),
        });
    }
    Some(path)
}
