//! Writing new values in the manner of the text around them.

use serde::Serialize;
use serde_json::Value;

use super::fragment::Fragment;
use super::slot::Container;
use crate::node::Kind;
use crate::text::{indentation, next_token};
use crate::{Document, scalar};

pub(super) struct Style {
    pub newline: &'static str,
    /// How far a mapping is indented under its key.
    pub mapping_indent: usize,
    /// How far a dash is indented under its key.
    pub sequence_indent: usize,
    /// For JSON, one level of indentation.
    pub json: Option<String>,
}

const DEFAULT: Style = Style {
    newline: "\n",
    mapping_indent: 2,
    sequence_indent: 2,
    json: None,
};

/// A value as a YAML document that Kubernetes reads back as the same value.
pub fn to_yaml(value: &Value) -> String {
    let fragment = Fragment::of_value(value, &DEFAULT);
    let lines = if fragment.is_block() {
        fragment.body
    } else {
        vec![DEFAULT.flow(value)]
    };
    lines.join("\n") + "\n"
}

impl Style {
    pub(super) fn of(text: &str, document: &Document) -> Self {
        let newline = match text.find(['\r', '\n']).map(|at| &text[at..]) {
            Some(rest) if rest.starts_with("\r\n") => "\r\n",
            Some(rest) if rest.starts_with('\r') => "\r",
            _ => "\n",
        };
        let root = document
            .root
            .as_deref()
            .map(|root| Container::root(text, root));
        let first_indent = |sequence| root.as_ref().and_then(|root| first_indent(root, sequence));
        let mapping_indent = first_indent(false).unwrap_or(DEFAULT.mapping_indent);
        let is_json = text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let first_indented = text
            .lines()
            .map(|line| &line[..indentation(line)])
            .find(|blanks| !blanks.is_empty());
        Self {
            newline,
            mapping_indent,
            sequence_indent: first_indent(true).unwrap_or(mapping_indent),
            json: is_json.then(|| first_indented.unwrap_or_default().into()),
        }
    }

    /// A string in the quotes that `written` has.
    pub(super) fn like(&self, written: &str, text: &str) -> String {
        match written.chars().next() {
            Some('"') => double_quoted(text),
            Some('\'') if is_printable(text) => single_quoted(text),
            _ => self.string(text, true),
        }
    }

    pub(super) fn string(&self, text: &str, in_flow: bool) -> String {
        if self.json.is_none() && may_be_plain(text, in_flow) {
            text.into()
        } else if self.json.is_none() && text.contains('"') && is_printable(text) {
            single_quoted(text)
        } else {
            double_quoted(text)
        }
    }

    /// A value on one line.
    pub(super) fn flow(&self, value: &Value) -> String {
        match value {
            Value::String(text) => self.string(text, true),
            Value::Array(items) => format!(
                "[{}]",
                items
                    .iter()
                    .map(|item| self.flow(item))
                    .collect::<Vec<_>>()
                    .join(", ")
            ),
            Value::Object(fields) => {
                let entries = fields.iter().map(|(key, value)| {
                    format!("{}: {}", self.string(key, true), self.flow(value))
                });
                format!("{{{}}}", entries.collect::<Vec<_>>().join(", "))
            }
            scalar => scalar.to_string(),
        }
    }

    /// A value among brackets, on a line that starts with `margin`. JSON runs over several lines.
    pub(super) fn bracketed(&self, value: &Value, margin: Option<&str>) -> String {
        let (Some(unit), Some(margin)) = (&self.json, margin) else {
            return self.flow(value);
        };
        let mut bytes = Vec::new();
        let formatter = serde_json::ser::PrettyFormatter::with_indent(unit.as_bytes());
        match value.serialize(&mut serde_json::Serializer::with_formatter(
            &mut bytes, formatter,
        )) {
            Ok(()) => {
                String::from_utf8_lossy(&bytes).replace('\n', &[self.newline, margin].concat())
            }
            Err(_) => self.flow(value),
        }
    }
}

fn first_indent(container: &Container, sequence: bool) -> Option<usize> {
    container
        .slots()
        .filter(|slot| slot.holds_block())
        .find_map(|slot| {
            let fits =
                slot.key.is_some() && matches!(slot.value.kind, Kind::Sequence(_)) == sequence;
            let inner = crate::text::column(slot.text, next_token(slot.text, slot.value_from));
            if fits {
                inner.checked_sub(slot.column())
            } else {
                first_indent(&slot.open()?, sequence)
            }
        })
}

/// True when YAML takes each character as it is.
pub(super) fn is_printable(text: &str) -> bool {
    !text.contains(needs_escape)
}

fn needs_escape(c: char) -> bool {
    c.is_control()
        || matches!(
            c,
            '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}'
        )
}

fn may_be_plain(text: &str, in_flow: bool) -> bool {
    // Other YAML readers take these for dates and for numbers in base 60.
    let numeric = |c: char| c.is_ascii_digit() || ":-+.TZ ".contains(c);
    let looks_like_time = text.contains([':', '-']) && text.chars().all(numeric);
    let breaks_flow = in_flow && text.contains([',', '[', ']', '{', '}', '?', ':']);
    text.starts_with(|c: char| c.is_alphanumeric() || "/_$(^".contains(c))
        && !text.ends_with(|c: char| c == ':' || c.is_whitespace())
        && !text.contains(": ")
        && !text.contains(" #")
        && !breaks_flow
        && !looks_like_time
        && is_printable(text)
        && scalar::resolve(text).is_some_and(|value| value.is_string())
}

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

fn double_quoted(text: &str) -> String {
    let escape = |c: char| {
        if needs_escape(c) {
            format!("\\u{:04x}", c as u32)
        } else {
            c.into()
        }
    };
    Value::from(text).to_string().chars().map(escape).collect()
}
