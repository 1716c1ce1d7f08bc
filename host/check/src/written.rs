//! Where a resource is written, for pointing at its fields.

use std::sync::OnceLock;

use topickeeper_yaml::{Diagnostic, Level, Object, Source, Span};

use crate::remarks::{Remark, locate};

/// An object and the file that holds it.
pub(crate) struct Written<'a> {
    pub source: &'a Source,
    /// That of its name.
    pub line: usize,
    /// Empty while it is shelved.
    object: OnceLock<Box<Object>>,
    document: Span,
}

impl<'a> Written<'a> {
    pub(crate) fn new(source: &'a Source, object: Object) -> Self {
        Self {
            source,
            line: source.line_number(object.span("metadata.name").start),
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
        Diagnostic::new(level, code, message).at(self.source, self.object().span(field))
    }

    pub(crate) fn error(&self, code: &str, field: &str, message: impl Into<String>) -> Diagnostic {
        self.say(Level::Error, code, field, message)
    }

    pub(crate) fn locate(&self, remarks: Vec<Remark>) -> Vec<Diagnostic> {
        match remarks.is_empty() {
            true => Vec::new(),
            false => locate(remarks, self.source, self.object()),
        }
    }

    /// `FILE:LINE`.
    pub(crate) fn place(&self) -> String {
        format!("{}:{}", self.source.name(), self.line)
    }
}
