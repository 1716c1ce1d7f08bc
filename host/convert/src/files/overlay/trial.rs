//! Tries an overlay on the bases in the run. Patching and then converting must give the same as
//! converting both and then patching, or both stay as they are: afterwards nobody could tell.

use std::collections::{BTreeMap, HashSet};
use std::sync::OnceLock;

use serde_json::{Value, json};
use topickeeper_yaml::{Diagnostic, FieldPath, Span, Step};

use super::selector;
use crate::Purpose;
use crate::files::plan::Plan;
use crate::files::substance::substance;
use crate::files::{Context, File, neighbours};

/// Each costs two conversions, for every overlay that selects it.
const MAX_BASES: usize = 50;

/// The whole resources of the run that are at another version than they will be.
pub(crate) struct Bases<'a> {
    files: &'a [File<'a>],
    targets: HashSet<String>,
    /// By kind and by name, with the number of their file. Most runs have no overlay to need them.
    found: OnceLock<BTreeMap<String, ByName>>,
}

type ByName = BTreeMap<String, Vec<(usize, Value)>>;

/// What an overlay does to a resource, before and after it is converted. `None` is no fit.
pub(super) struct Change<'a> {
    pub old: &'a dyn Fn(&mut Value) -> Option<()>,
    pub new: &'a dyn Fn(&mut Value) -> Option<()>,
    /// An overlay spells out what a whole resource leaves unsaid, such as `state: running`.
    pub new_words: HashSet<String>,
}

impl<'a> Bases<'a> {
    pub(crate) fn new(files: &'a [File<'a>]) -> Self {
        let targets = files.iter().flat_map(|file| file.targets);
        Self {
            files,
            targets: targets.map(Value::to_string).collect(),
            found: OnceLock::new(),
        }
    }

    pub(super) fn has_patch_for(&self, target: &Value) -> bool {
        self.targets.contains(&target.to_string())
    }

    pub(super) fn has(&self, kind: &str, name: &str, context: Context) -> bool {
        self.of_kind(kind, context)
            .is_some_and(|all| all.contains_key(name))
    }

    fn of_kind(&self, kind: &str, context: Context) -> Option<&ByName> {
        let find = || {
            let kinds: Vec<_> = context.converters.kinds().collect();
            let mut found = BTreeMap::<String, ByName>::new();
            for (number, file) in self.files.iter().enumerate() {
                for object in neighbours::objects_in(file, &kinds) {
                    let Some(kind) = context.converters.kind_of(&object) else {
                        continue;
                    };
                    if object["apiVersion"] != kind.api_version(context.goal.version_for(kind)) {
                        let name = object["metadata"]["name"]
                            .as_str()
                            .unwrap_or_default()
                            .to_owned();
                        found
                            .entry(kind.kind.clone())
                            .or_default()
                            .entry(name)
                            .or_default()
                            .push((number, object));
                    }
                }
            }
            found
        };
        self.found.get_or_init(find).get(kind)
    }

    fn selected(&self, target: &Value, context: Context) -> Vec<&(usize, Value)> {
        let pattern = target["name"].as_str();
        // A layer in between may have given the base a prefix or a suffix.
        let may_be = |name: &str| {
            pattern
                .is_none_or(|pattern| pattern.contains(name) || selector::may_match(pattern, name))
        };
        let mut selected = Vec::new();
        for kind in selector::kinds(target, context.converters) {
            let Some(all) = self.of_kind(&kind.kind, context) else {
                continue;
            };
            match pattern.and_then(|name| all.get(name)) {
                Some(exact) => selected.extend(exact.iter().take(MAX_BASES)),
                None => {
                    let alike = all.iter().filter(|(name, _)| may_be(name));
                    selected.extend(alike.flat_map(|(_, bases)| bases).take(MAX_BASES));
                }
            }
        }
        selected
    }
}

pub(super) fn run(change: &Change, span: Span, context: Context, plan: &mut Plan) {
    let whole = Context {
        purpose: Purpose::Manifest,
        marker: None,
        ..context
    };
    let convert = |object: &Value| {
        let converted = whole
            .convert(object)
            .ok()
            .filter(|converted| !converted.is_refused())?;
        Some(converted.value)
    };
    for (file, base) in context
        .targets
        .iter()
        .flat_map(|target| context.bases.selected(target, context))
    {
        let mut patched = base.clone();
        let Some(mut actual) = (change.old)(&mut patched).and_then(|()| convert(base)) else {
            continue;
        };
        patched["apiVersion"] = base["apiVersion"].clone();
        let problem = match ((change.new)(&mut actual), convert(&patched)) {
            (None, _) => "would no longer fit".to_owned(),
            (_, None) => "gives what cannot be converted when it is laid over".to_owned(),
            (_, Some(mut expected)) => {
                let [expected, actual] =
                    [&mut expected, &mut actual].map(|object| substance(object["spec"].take()));
                match difference(
                    &expected,
                    &actual,
                    FieldPath(vec!["spec".into()]),
                    &change.new_words,
                ) {
                    Some(field) => format!("would give another {field} to"),
                    None => continue,
                }
            }
        };
        let [kind, name] = [&base["kind"], &base["metadata"]["name"]]
            .map(|text| text.as_str().unwrap_or_default());
        let file_name = context.bases.files[*file].source.name();
        let message =
            format!("after the conversion, this {problem} the {kind} {name} in {file_name}");
        let help = "convert that file on its own, then fit this to the result by hand";
        plan.outcome.report(
            Diagnostic::error("overlay", message).with_help(help),
            span.clone(),
        );
        plan.outcome.held_bases.push(*file);
    }
}

/// A replacement of a whole mapping or list misses a field that moves out of it.
pub(super) fn of_pointer(path: &FieldPath, span: Span, context: Context, plan: &mut Plan) {
    let clear = |root: &mut Value| {
        let is_field = matches!(path.0.last(), Some(Step::Key(_)));
        let value = path.get_mut(root).filter(|_| is_field)?;
        *value = match value {
            Value::Object(_) => json!({}),
            Value::Array(_) => json!([]),
            _ => return None,
        };
        Some(())
    };
    let change = Change {
        old: &clear,
        new: &|root| clear(root).or(Some(())),
        new_words: HashSet::new(),
    };
    run(&change, span, context, plan);
}

/// The strings that the conversion put into an overlay.
pub(super) fn new_words(old: &Value, new: &Value) -> HashSet<String> {
    fn words(value: &Value) -> HashSet<String> {
        match value {
            Value::String(text) => [text.clone()].into(),
            Value::Array(items) => items.iter().flat_map(words).collect(),
            Value::Object(fields) => fields.values().flat_map(words).collect(),
            _ => HashSet::new(),
        }
    }
    &words(new) - &words(old)
}

/// The first field in which they differ.
fn difference(
    expected: &Value,
    actual: &Value,
    path: FieldPath,
    allowed: &HashSet<String>,
) -> Option<FieldPath> {
    match (expected, actual) {
        _ if expected == actual => None,
        (Value::Null, Value::String(word)) if allowed.contains(word) => None,
        (Value::Object(_) | Value::Null, Value::Object(_)) => {
            let mut fields = [expected, actual]
                .into_iter()
                .filter_map(Value::as_object)
                .flatten();
            fields.find_map(|(key, _)| {
                difference(
                    &expected[key],
                    &actual[key],
                    path.child(key.as_str()),
                    allowed,
                )
            })
        }
        (Value::Array(ours), Value::Array(theirs)) if ours.len() == theirs.len() => (0..ours.len())
            .find_map(|index| difference(&ours[index], &theirs[index], path.child(index), allowed)),
        _ => Some(path),
    }
}
