//! A value as lines of block YAML, free of the key and the column that it had.

use serde_json::Value;

use super::render::{Style, is_printable};
use super::slot::Slot;
use super::{Content, Filling, flow};
use crate::node::Kind;
use crate::text::{column, indentation, line_end, next_line, next_token};

#[derive(Default)]
pub(super) struct Fragment {
    pub comments_above: Vec<String>,
    /// What follows the colon on its line, such as ` 3 # comment`.
    pub head: String,
    /// The lines after that. Those of a block start at column 0, and any other at its key's column.
    pub body: Vec<String>,
    pub shape: Shape,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub(super) enum Shape {
    #[default]
    Inline,
    Mapping,
    Sequence,
}

impl Fragment {
    pub(super) fn of(filling: Filling, style: &Style) -> Self {
        match filling {
            Content::New(value) => Self::of_value(value, style),
            Content::CopyOf(slot) if slot.in_flow => {
                Self::inline(&flow::relaid(slot, Some(""), "\n"))
            }
            Content::CopyOf(slot) => Self::of_slot(slot),
        }
    }

    pub(super) fn inline(written: &str) -> Self {
        let mut lines = written.lines();
        Self {
            head: format!(" {}", lines.next().unwrap_or_default()),
            body: lines.map(|line| shifted(line, 2)).collect(),
            ..Self::default()
        }
    }

    pub(super) fn of_value(value: &Value, style: &Style) -> Self {
        let entry = |key, value| Self::of_value(value, style).entry(key, style);
        match value {
            Value::Object(fields) if !fields.is_empty() => Self::block(
                Shape::Mapping,
                fields
                    .iter()
                    .flat_map(|(key, value)| entry(Some(key), value))
                    .collect(),
            ),
            Value::Array(items) if !items.is_empty() => Self::block(
                Shape::Sequence,
                items.iter().flat_map(|item| entry(None, item)).collect(),
            ),
            Value::String(text) if may_be_literal(text) => Self {
                head: if text.ends_with('\n') { " |" } else { " |-" }.into(),
                body: text
                    .lines()
                    .map(|line| shifted(line, style.mapping_indent))
                    .collect(),
                ..Self::default()
            },
            Value::String(text) => Self::inline(&style.string(text, false)),
            other => Self::inline(&other.to_string()),
        }
    }

    pub(super) fn block(shape: Shape, body: Vec<String>) -> Self {
        Self {
            body,
            shape,
            ..Self::default()
        }
    }

    fn of_slot(slot: &Slot) -> Self {
        let text = slot.text;
        let first_line_end = line_end(text, slot.value_from);
        let content = next_token(text, slot.value_from);
        let (shape, margin) = match slot.value.kind {
            Kind::Mapping(_) if slot.holds_block() => (Shape::Mapping, column(text, content)),
            Kind::Sequence(_) if slot.holds_block() => (Shape::Sequence, column(text, content)),
            _ => (Shape::Inline, slot.column()),
        };
        let mut fragment = Self::block(shape, Vec::new());
        fragment.comments_above = lines(&text[slot.comments_above()])
            .map(|line| line.trim_start().into())
            .collect();
        if slot.holds_block() && content < first_line_end {
            fragment.body.push(text[content..first_line_end].into());
        } else {
            fragment.head = text[slot.value_from..first_line_end].into();
        }
        let rest = text
            .get(next_line(text, first_line_end)..slot.end())
            .unwrap_or_default();
        fragment
            .body
            .extend(lines(rest).map(|line| line[indentation(line).min(margin)..].to_owned()));
        fragment
    }

    pub(super) fn is_block(&self) -> bool {
        self.shape != Shape::Inline
    }

    /// The lines of an entry with this value, or of an item when there is no key.
    pub(super) fn entry(&self, key: Option<&str>, style: &Style) -> Vec<String> {
        let lead = key.map_or("-".into(), |key| style.string(key, false) + ":");
        let (head, body) = self.tail(key.is_some(), style);
        [self.comments_above.clone(), vec![lead + &head], body].concat()
    }

    /// What follows the colon or the dash: the rest of that line, and the lines below it.
    pub(super) fn tail(&self, has_key: bool, style: &Style) -> (String, Vec<String>) {
        let indent = match self.shape {
            Shape::Inline => 0,
            _ if !has_key => 2,
            Shape::Mapping => style.mapping_indent,
            Shape::Sequence => style.sequence_indent,
        };
        let (head, body) = match self.body.split_first() {
            Some((first, rest)) if !has_key && self.is_block() && self.head.trim().is_empty() => {
                (format!(" {first}"), rest)
            }
            _ => (self.head.clone(), self.body.as_slice()),
        };
        (
            head,
            body.iter().map(|line| shifted(line, indent)).collect(),
        )
    }
}

/// Like `str::lines`, for every kind of line break.
pub(super) fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .flat_map(|line| line.strip_suffix('\r').unwrap_or(line).split('\r'))
}

pub(super) fn shifted(line: &str, by: usize) -> String {
    if line.is_empty() {
        String::new()
    } else {
        " ".repeat(by) + line
    }
}

pub(super) fn may_be_literal(text: &str) -> bool {
    let last_line = text
        .strip_suffix('\n')
        .unwrap_or(text)
        .rsplit('\n')
        .next()
        .unwrap_or_default();
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && last_line.trim_end() == last_line
        && !last_line.is_empty()
        && text.split('\n').all(is_printable)
}
