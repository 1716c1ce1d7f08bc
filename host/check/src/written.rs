//! Where a resource is written, for pointing at its fields.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::OnceLock;

use serde_json::Value;
use topickeeper_yaml::{Diagnostic, FieldPath, Level, Object, Source, Span, Subject};

use crate::files::Unit;
use crate::remarks::{Remark, locate};

/// An object and the file that holds it.
pub(crate) struct Written<'a> {
    pub source: &'a Source,
    /// That of its name.
    pub line: usize,
    pub subject: Subject,
    /// Empty while it is shelved.
    object: OnceLock<Box<Object>>,
    document: Span,
}

impl<'a> Written<'a> {
    pub(crate) fn new(source: &'a Source, object: Object, unit: Unit) -> Self {
        let name = source.position(object.span("metadata.name").start);
        // One build may place a resource several times.
        let mut identity = DefaultHasher::new();
        (source.name(), name.line, name.column, unit).hash(&mut identity);
        (object.namespace(), object.name()).hash(&mut identity);
        Self {
            source,
            line: name.line,
            subject: Subject(identity.finish()),
            object: Box::new(object).into(),
            document: Span::default(),
        }
    }

    /// Frees the object, which is most of a check's memory. Few are pointed at later, and those
    /// are read again from `document`.
    pub(crate) fn shelve(&mut self, document: Span) {
        (self.object, self.document) = (OnceLock::new(), document);
    }

    fn object(&self) -> &Object {
        self.object.get_or_init(|| {
            let object = self.source.object_at(self.document.clone());
            object.expect("the same text was read before").into()
        })
    }

    pub(crate) fn say(
        &self,
        level: Level,
        code: &str,
        field: &str,
        message: impl Into<String>,
    ) -> Diagnostic {
        self.own(Diagnostic::new(level, code, message).at(self.source, self.object().span(field)))
    }

    fn own(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        diagnostic.subject = Some(self.subject);
        diagnostic
    }

    /// The line of the field that `find` picks.
    pub(crate) fn line_of(&self, find: impl FnOnce(&Value) -> Option<FieldPath>) -> usize {
        let object = self.object();
        let line = |path| self.source.line_number(object.span_of(&path).start);
        find(&object.value).map_or(self.line, line)
    }

    pub(crate) fn error(&self, code: &str, field: &str, message: impl Into<String>) -> Diagnostic {
        self.say(Level::Error, code, field, message)
    }

    pub(crate) fn locate(&self, remarks: Vec<Remark>) -> Vec<Diagnostic> {
        match remarks.is_empty() {
            true => Vec::new(),
            false => {
                let located = locate(remarks, self.source, self.object());
                located.into_iter().map(|found| self.own(found)).collect()
            }
        }
    }

    /// `FILE:LINE`.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.source.name(), self.line)
    }
}
