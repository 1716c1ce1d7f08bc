//! The documents of a file. Each is parsed alone, so a mistake in one hides nothing in the others.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::limits::MAX_ALIAS_BYTES;
use crate::node::Node;
use crate::{Diagnostic, Source, Span, parse};

/// One YAML document or JSON value.
#[derive(Debug)]
pub struct Document {
    /// Absent for a document of comments and blank lines.
    pub(crate) root: Option<Arc<Node>>,
    pub(crate) repeated_keys: Vec<(String, Span)>,
    /// Where each `&name` is written.
    pub(crate) anchors: Vec<Span>,
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    /// `syntax`, or `limit` when the text is past one of the [limits](crate::limits).
    pub code: &'static str,
    pub message: String,
    pub span: Span,
}

impl SyntaxError {
    pub(crate) fn new(code: &'static str, message: impl Into<String>, span: Span) -> Self {
        let message = message.into();
        Self {
            code,
            message,
            span,
        }
    }

    pub fn diagnostic(&self, source: &Source) -> Diagnostic {
        Diagnostic::error(self.code, &self.message).at(source, self.span.clone())
    }
}

/// Parses the documents of one file, which share the limit on alias expansion.
#[derive(Debug)]
pub struct Reader {
    alias_budget: usize,
}

impl Default for Reader {
    fn default() -> Self {
        Self {
            alias_budget: MAX_ALIAS_BYTES,
        }
    }
}

impl Reader {
    /// Parses the document at `text[span]`. Its spans count from the start of `text`.
    pub fn parse(&mut self, text: &str, span: Span) -> Result<Document, SyntaxError> {
        parse::parse(text, span, &mut self.alias_budget)
    }
}

impl Document {
    /// Parses text that holds one document.
    pub fn parse(text: &str) -> Result<Self, SyntaxError> {
        Reader::default().parse(text, 0..text.len())
    }

    /// Each key that its mapping has had before, and where.
    pub fn repeated_keys(&self) -> &[(String, Span)] {
        &self.repeated_keys
    }

    /// One field at its top, which is null when it is missing.
    pub fn field(&self, key: &str) -> Value {
        let field = self.root.as_ref().and_then(|root| root.field(key));
        field.map_or(Value::Null, |entry| entry.value.to_value())
    }

    /// True when [`Self::value`] equals `value`, which can mostly be told without making it.
    pub(crate) fn holds(&self, value: &Value) -> bool {
        self.root.as_ref().is_some_and(|root| root.spells(value)) || self.value() == *value
    }

    /// Its data, with aliases and merge keys resolved. An empty document is null.
    pub fn value(&self) -> Value {
        self.root
            .as_ref()
            .map_or(Value::Null, |root| root.to_value())
    }
}

/// The error for a key that is given twice, with no place yet. Readers differ in which counts.
pub fn repeated_key(key: &str) -> Diagnostic {
    let help = match key {
        "apiVersion" | "kind" => "if another manifest starts here, put a `---` line above it",
        _ => "keep one of the two",
    };
    Diagnostic::error("repeated-key", format!("`{key}` is given twice")).with_help(help)
}

/// Cuts text before each `---` line, or between JSON objects. The spans leave no gaps.
pub fn split_documents(text: &str) -> Vec<Span> {
    let mut starts = json_starts(text).unwrap_or_else(|| yaml_starts(text));
    starts.push(text.len());
    starts.dedup();
    starts.windows(2).map(|pair| pair[0]..pair[1]).collect()
}

fn json_starts(text: &str) -> Option<Vec<usize>> {
    text.trim_start().starts_with('{').then_some(())?;
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    let mut starts = vec![0];
    while let Some(value) = values.next() {
        value.ok()?;
        starts.push(text.len() - text[values.byte_offset()..].trim_start().len());
    }
    Some(starts)
}

fn yaml_starts(text: &str) -> Vec<usize> {
    let mut starts = vec![0];
    let mut after_directive = false;
    let later_lines = memchr::memchr2_iter(b'\n', b'\r', text.as_bytes()).map(|at| at + 1);
    for offset in std::iter::once(0).chain(later_lines) {
        // Files that were joined with `cat` keep their byte order marks.
        let bare = text[offset..].trim_start_matches('\u{feff}');
        let is_marker = |marker| {
            let rest = bare.strip_prefix(marker);
            rest.is_some_and(|rest: &str| rest.chars().next().is_none_or(char::is_whitespace))
        };
        let directive = bare.starts_with("%YAML ") || bare.starts_with("%TAG ");
        if directive || is_marker("---") {
            if !after_directive {
                starts.push(offset);
            }
            after_directive = directive;
        }
    }
    starts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_document_holds_its_own_data_and_no_other() {
        for (text, value, expected) in [
            ("{a: 1, b: [x]}", json!({"a": 1, "b": ["x"]}), true),
            ("{b: [x], a: 1}", json!({"a": 1, "b": ["x"]}), true),
            ("{a: 1, b: [x]}", json!({"a": 1, "b": ["x", "y"]}), false),
            ("{a: 1, b: 2}", json!({"a": 1}), false),
            ("{a: 1}", json!({"a": "1"}), false),
            ("{a: 1}", json!({"b": 1}), false),
            ("{a: 1, a: 1}", json!({"a": 1, "b": 1}), false),
            ("{a: 1, a: 2}", json!({"a": 2}), true),
            ("{<<: {a: 1}}", json!({"a": 1}), true),
            ("{<<: {a: 1}}", json!({"<<": {"a": 1}}), false),
            ("{&k a: *k}", json!({"a": "a"}), true),
            ("# nothing", Value::Null, true),
        ] {
            let document = Document::parse(text).unwrap();
            assert_eq!(document.holds(&value), expected, "{text} {value}");
        }
    }
}
