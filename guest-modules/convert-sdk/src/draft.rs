//! The object being converted.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use serde_json::{Value, json};

use crate::bindings::topickeeper::convert::types::{
    Assignment, Edit, Finding, Severity, Step, Suggestion, Transfer,
};
use crate::{Conversion, Path, Purpose, Request};

/// An object with the edits made to it so far. Reads see those edits.
#[derive(Clone)]
pub struct Draft {
    pub(crate) value: Value,
    pub(crate) edits: Vec<Edit>,
    pub(crate) findings: Vec<Finding>,
    pub(crate) request: Rc<Request>,
    related: Option<Rc<[Value]>>,
    new_objects: Vec<String>,
    /// Each with the number of the first edit that it explains.
    reasons: Vec<(usize, String)>,
    depends_on: Rc<RefCell<BTreeSet<String>>>,
}

/// What was asked.
impl Draft {
    pub(crate) fn new(mut request: Request) -> Result<Self, String> {
        let parse =
            |text: &String| serde_json::from_str::<Value>(text).map_err(|error| error.to_string());
        let related = request
            .related
            .take()
            .map(|all| all.iter().map(parse).collect());
        Ok(Self {
            value: parse(&std::mem::take(&mut request.object))?,
            related: related.transpose()?,
            edits: Vec::new(),
            findings: Vec::new(),
            new_objects: Vec::new(),
            reasons: Vec::new(),
            depends_on: Rc::default(),
            request: Rc::new(request),
        })
    }

    pub(crate) fn finish(mut self) -> Conversion {
        self.reasons.retain(|(first, _)| *first < self.edits.len());
        let reasons = (!self.reasons.is_empty()).then(|| json!(self.reasons).to_string());
        Conversion {
            edits: self.edits,
            new_objects: self.new_objects,
            findings: self.findings,
            depends_on: Some(self.depends_on.take().into_iter().collect()),
            extra: Vec::from_iter(reasons.map(|reasons| ("reasons".into(), reasons))),
        }
    }

    pub fn kind(&self) -> &str {
        self.value["kind"].as_str().unwrap_or_default()
    }

    /// The version that the object came in, without the group.
    pub fn version(&self) -> &str {
        let api_version = self.value["apiVersion"].as_str().unwrap_or_default();
        api_version.rsplit('/').next().unwrap_or_default()
    }

    pub fn to_version(&self) -> &str {
        &self.request.to_version
    }

    pub fn purpose(&self) -> Purpose {
        self.request.purpose
    }

    pub fn applies_suggestions(&self) -> bool {
        self.request.apply_suggestions
    }

    /// The value of `--option KEY=VALUE`.
    pub fn option(&self, key: &str) -> Option<&str> {
        let found = self.request.options.iter().find(|(name, _)| name == key);
        found.map(|(_, value)| value.as_str())
    }

    /// The objects of the related kinds that are converted in the same run.
    pub fn related(&self) -> &[Value] {
        self.related.as_deref().unwrap_or_default()
    }
}

/// Reading. Ask for no more than the rule needs: in a template, each read can make it uncertain.
impl Draft {
    /// The paths that fit a pattern such as `spec.listeners[].tls`, where `[]` is every item.
    /// Fields that are null count.
    pub fn find(&self, pattern: &str) -> Vec<Path> {
        pattern
            .split('.')
            .fold(vec![Path::default()], |paths, part| {
                let key = part.trim_end_matches("[]");
                let found = paths
                    .iter()
                    .map(|path| path.key(key))
                    .filter(|path| self.reach(path).is_some());
                if key == part {
                    found.collect()
                } else {
                    found.flat_map(|list| self.items(list)).collect()
                }
            })
    }

    /// The paths of a list's items.
    pub fn items(&self, path: impl Into<Path>) -> Vec<Path> {
        let path = path.into();
        // Where an action writes all the items, they look like fields that are not known.
        let list = self.reach(&path).inspect(|list| self.depend_on_shape(list));
        let items = list
            .and_then(Value::as_array)
            .map_or(&[][..], Vec::as_slice);
        items.iter().for_each(|item| self.depend_on_text(item));
        (0..items.len()).map(|index| path.index(index)).collect()
    }

    /// True when the field is there and is not null.
    pub fn has(&self, path: impl Into<Path>) -> bool {
        self.reach(&path.into())
            .is_some_and(|value| !value.is_null())
    }

    /// The field's value, which is null when it is missing.
    pub fn get(&self, path: impl Into<Path>) -> Value {
        let value = self
            .reach(&path.into())
            .inspect(|value| self.depend_on_all(value));
        value.cloned().unwrap_or_default()
    }

    /// A scalar as text.
    pub fn text(&self, path: impl Into<Path>) -> Option<String> {
        match self.get(path) {
            Value::String(text) => Some(text),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
            _ => None,
        }
    }

    /// A value that only goes into a message, or is passed on unchanged, whatever it is.
    pub fn peek(&self, path: impl Into<Path>) -> &Value {
        path.into().get(&self.value).unwrap_or(&Value::Null)
    }

    /// True when a template gives the field's value.
    pub fn is_unknown(&self, path: impl Into<Path>) -> bool {
        let marked = self
            .peek(path)
            .as_str()
            .zip(self.request.unknown_marker.as_ref());
        marked.is_some_and(|(text, marker)| text.contains(marker))
    }

    fn reach(&self, path: &Path) -> Option<&Value> {
        let mut value = &self.value;
        for (depth, step) in path.0.iter().enumerate() {
            let Some(child) = step.get(value) else {
                self.depend_on_shape(value);
                return None;
            };
            // What seems empty may be filled by an action that is written further left.
            if child.is_null() {
                let above = (0..=depth).map(|length| Path(path.0[..length].to_vec()));
                above.for_each(|above| self.depend_on_shape(self.peek(above)));
            }
            value = child;
        }
        Some(value)
    }

    /// On the value if it is text, and on its keys if it is a mapping.
    fn depend_on_shape(&self, value: &Value) {
        self.depend_on_text(value);
        for (key, _) in value.as_object().into_iter().flatten() {
            self.depend_on(key);
        }
    }

    fn depend_on_all(&self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.depend_on_all(item)),
            Value::Object(fields) => fields.iter().for_each(|(key, value)| {
                self.depend_on(key);
                self.depend_on_all(value);
            }),
            scalar => self.depend_on_text(scalar),
        }
    }

    fn depend_on_text(&self, value: &Value) {
        value
            .as_str()
            .into_iter()
            .for_each(|text| self.depend_on(text));
    }

    fn depend_on(&self, text: &str) {
        if self
            .request
            .unknown_marker
            .as_ref()
            .is_some_and(|marker| text.contains(marker))
        {
            self.depends_on.borrow_mut().insert(text.into());
        }
    }
}

/// Editing. Missing parents are made; a parent of the wrong type is refused.
impl Draft {
    /// Gives the reason for the edits that follow, up to the next call. An empty one is none.
    pub fn because(&mut self, reason: &str) {
        let first = self.edits.len();
        self.reasons.pop_if(|(unused, _)| *unused == first);
        if self.reasons.last().map_or("", |(_, last)| last) != reason {
            self.reasons.push((first, reason.into()));
        }
    }

    pub fn set(&mut self, path: impl Into<Path>, value: impl Into<Value>) {
        let (path, value) = (path.into(), value.into());
        let json = value.to_string();
        if path.get(&self.value) != Some(&value) && self.place(&path, value) {
            self.edits.push(Edit::Set(Assignment {
                path: path.0,
                value: json,
            }));
        }
    }

    /// Removes a field if it is there.
    pub fn remove(&mut self, path: impl Into<Path>) {
        let path = path.into();
        if self.take(&path) {
            self.edits.push(Edit::Remove(path.0));
        }
    }

    /// Moves a field, with its comments, if it is there.
    pub fn move_to(&mut self, source: impl Into<Path>, target: impl Into<Path>) {
        let source = source.into();
        if let Some(transfer) = self.transfer(source.clone(), target.into()) {
            self.take(&source);
            self.edits.push(Edit::Move(transfer));
        }
    }

    /// Copies a field, with its comments, if it is there.
    pub fn copy_to(&mut self, source: impl Into<Path>, target: impl Into<Path>) {
        if let Some(transfer) = self.transfer(source.into(), target.into()) {
            self.edits.push(Edit::Copy(transfer));
        }
    }

    /// The path at which to append to a list.
    pub fn end_of(&self, list: impl Into<Path>) -> Path {
        let list = list.into();
        list.index(self.items(&list).len())
    }

    /// Adds an object that the converted one needs.
    pub fn add_object(&mut self, object: Value) {
        self.new_objects.push(object.to_string());
    }

    fn transfer(&mut self, source: Path, target: Path) -> Option<Transfer> {
        let value = self.reach(&source)?.clone();
        self.place(&target, value).then_some(Transfer {
            source: source.0,
            target: target.0,
        })
    }

    fn place(&mut self, path: &Path, value: Value) -> bool {
        let Some(last) = path.0.last() else {
            return false;
        };
        let parent = path.parent();
        let (empty, shape) = match last {
            Step::Key(_) => (json!({}), "a mapping"),
            Step::Index(_) => (json!([]), "a list"),
        };
        if !self.has(&parent) {
            self.set(&parent, empty);
        }
        self.reach(path);
        match (last, parent.get_mut(&mut self.value)) {
            (Step::Key(key), Some(Value::Object(fields))) => {
                drop(fields.insert(key.clone(), value))
            }
            (&Step::Index(index), Some(Value::Array(items))) => match items.get_mut(index as usize)
            {
                Some(item) => *item = value,
                None => items.push(value),
            },
            (_, None) => return false,
            _ => {
                self.refuse("wrong-type", &parent, format!("{parent} must be {shape}"));
                return false;
            }
        }
        true
    }

    fn take(&mut self, path: &Path) -> bool {
        if self.reach(path).is_none() {
            return false;
        }
        match (path.0.last(), path.parent().get_mut(&mut self.value)) {
            (Some(Step::Key(key)), Some(Value::Object(fields))) => drop(fields.shift_remove(key)),
            (Some(&Step::Index(index)), Some(Value::Array(items))) => {
                drop(items.remove(index as usize))
            }
            _ => return false,
        }
        true
    }
}

/// Reporting. `rule` is a stable id, and `path` is the field's place before any edit.
impl Draft {
    /// Says that a person is needed. The object is then left as it was.
    pub fn refuse(&mut self, rule: &str, path: impl Into<Path>, message: impl Into<String>) {
        self.report(Severity::Refuse, rule, path.into(), message.into(), None);
    }

    /// Says that the converted object will behave differently.
    pub fn warn(&mut self, rule: &str, path: impl Into<Path>, message: impl Into<String>) {
        self.report(Severity::Warn, rule, path.into(), message.into(), None);
    }

    pub fn note(&mut self, rule: &str, path: impl Into<Path>, message: impl Into<String>) {
        self.report(Severity::Note, rule, path.into(), message.into(), None);
    }

    pub(crate) fn report(
        &mut self,
        severity: Severity,
        rule: &str,
        path: Path,
        message: String,
        offer: Option<(Suggestion, Vec<(String, String)>)>,
    ) {
        let (suggestion, extra) = offer.unzip();
        let finding = Finding {
            severity,
            rule: rule.into(),
            path: path.0,
            message,
            suggestion,
            extra: extra.unwrap_or_default(),
        };
        if !self.findings.contains(&finding) {
            self.findings.push(finding);
        }
    }
}
