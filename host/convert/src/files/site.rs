//! A place inside an object.

use serde_json::Value;
use topickeeper_yaml::{FieldPath, Object, Span, Step};

#[derive(Clone)]
pub(crate) struct Site<'a> {
    object: &'a Object,
    path: FieldPath,
    /// Null for a field that is missing.
    pub value: &'a Value,
}

impl<'a> Site<'a> {
    pub(super) fn root(object: &'a Object) -> Self {
        Self {
            object,
            path: FieldPath::default(),
            value: &object.value,
        }
    }

    pub(super) fn child(&self, step: impl Into<Step>) -> Self {
        let step = step.into();
        Self {
            object: self.object,
            value: step.get(self.value).unwrap_or(&Value::Null),
            path: self.path.child(step),
        }
    }

    pub(super) fn items(&self) -> impl Iterator<Item = Site<'a>> {
        (0..self.value.as_array().map_or(0, Vec::len)).map(|index| self.child(index))
    }

    pub(super) fn fields(&self) -> impl Iterator<Item = (&'a str, Site<'a>)> {
        let fields = self.value.as_object().into_iter().flatten();
        fields.map(|(key, _)| (key.as_str(), self.child(key.as_str())))
    }

    pub(super) fn span(&self) -> Span {
        self.object.span_of(&self.path)
    }

    pub(super) fn span_of(&self, below: &FieldPath) -> Span {
        self.object.span_of(&self.path.join(below))
    }

    /// The way to it from the top of its document.
    pub(super) fn in_document(&self) -> FieldPath {
        self.object.path.join(&self.path)
    }
}
