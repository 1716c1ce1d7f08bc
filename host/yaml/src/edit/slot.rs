//! Where the entries and items of a collection are written. Aliases are never followed here.

use crate::node::{Kind, Node};
use crate::text::{
    column, indentation, is_comment, line_end, line_start, next_line, next_token, starts_line,
};
use crate::{Span, Step};

#[derive(Clone)]
pub(super) struct Container<'a> {
    pub text: &'a str,
    pub node: &'a Node,
    /// The slot that holds it. The root has none.
    pub owner: Option<Slot<'a>>,
}

/// An entry of a mapping, or an item of a sequence.
#[derive(Clone)]
pub(super) struct Slot<'a> {
    pub text: &'a str,
    pub index: usize,
    pub in_flow: bool,
    /// Where its key or its dash is.
    pub start: usize,
    pub key: Option<Span>,
    /// Just after its colon or its dash.
    pub value_from: usize,
    pub value: &'a Node,
}

impl<'a> Container<'a> {
    pub(super) fn root(text: &'a str, node: &'a Node) -> Self {
        Self {
            text,
            node,
            owner: None,
        }
    }

    pub(super) fn len(&self) -> usize {
        match &self.node.kind {
            Kind::Sequence(items) => items.len(),
            Kind::Mapping(entries) => entries.len(),
            _ => 0,
        }
    }

    pub(super) fn leading_scalars(&self) -> usize {
        let is_scalar = |slot: &Slot| matches!(slot.value.kind, Kind::Scalar(_) | Kind::Alias(_));
        self.slots().take_while(is_scalar).count()
    }

    pub(super) fn slots(&self) -> impl Iterator<Item = Slot<'a>> {
        (0..self.len()).filter_map(|index| self.slot_number(index))
    }

    pub(super) fn container_at(&self, path: &[Step]) -> Option<Self> {
        path.iter()
            .try_fold(self.clone(), |container, step| container.slot(step)?.open())
    }

    pub(super) fn slot_at(&self, path: &[Step]) -> Option<Slot<'a>> {
        let (last, parent) = path.split_last()?;
        self.container_at(parent)?.slot(last)
    }

    pub(super) fn slot(&self, step: &Step) -> Option<Slot<'a>> {
        self.slot_number(match (step, &self.node.kind) {
            (Step::Index(index), Kind::Sequence(_)) => *index,
            (Step::Key(key), Kind::Mapping(entries)) => entries
                .iter()
                .rposition(|entry| !entry.merges && entry.key == *key)?,
            _ => return None,
        })
    }

    pub(super) fn slot_number(&self, index: usize) -> Option<Slot<'a>> {
        let (start, key, value_from, value) = match &self.node.kind {
            Kind::Mapping(entries) => {
                let entry = entries.get(index)?;
                let colon = next_token(self.text, entry.key_span.end);
                let value_from = if self.text[colon..].starts_with(':') {
                    colon + 1
                } else {
                    entry.key_span.end
                };
                (
                    entry.key_span.start,
                    Some(entry.key_span.clone()),
                    value_from,
                    &entry.value,
                )
            }
            Kind::Sequence(items) if self.node.flow => {
                let item = items.get(index)?;
                (item.span.start, None, item.span.start, item)
            }
            Kind::Sequence(items) => {
                let item = items.get(index)?;
                let first = self.owner.as_ref().map_or(0, |owner| owner.value_from);
                let dash = next_token(
                    self.text,
                    index
                        .checked_sub(1)
                        .map_or(first, |last| items[last].span.end),
                );
                self.text[dash..]
                    .starts_with('-')
                    .then_some((dash, None, dash + 1, item))?
            }
            _ => return None,
        };
        Some(Slot {
            text: self.text,
            index,
            in_flow: self.node.flow,
            start,
            key,
            value_from,
            value,
        })
    }
}

impl<'a> Slot<'a> {
    pub(super) fn open(self) -> Option<Container<'a>> {
        let is_collection = matches!(self.value.kind, Kind::Mapping(_) | Kind::Sequence(_));
        is_collection.then_some(Container {
            text: self.text,
            node: self.value,
            owner: Some(self),
        })
    }

    pub(super) fn column(&self) -> usize {
        column(self.text, self.start)
    }

    pub(super) fn holds_block(&self) -> bool {
        !self.value.flow && matches!(self.value.kind, Kind::Mapping(_) | Kind::Sequence(_))
    }

    pub(super) fn value_end(&self) -> usize {
        self.value.span.end.max(self.value_from)
    }

    /// The value as it is written, when it is a scalar that ends on the line of its key.
    pub(super) fn short_scalar(&self) -> Option<&'a str> {
        let is_short = !self.text[self.value_from..self.value_end()].contains(['\n', '\r']);
        let written = &self.text[self.value.span.clone()];
        (is_short && !written.is_empty() && matches!(self.value.kind, Kind::Scalar(_)))
            .then_some(written)
    }

    /// The end of its last line. Under a block, that includes the comments that are indented like it.
    pub(super) fn end(&self) -> usize {
        let mut end = line_end(self.text, self.value_end());
        while self.holds_block() && end < self.text.len() {
            let start = next_line(self.text, end);
            let line = &self.text[start..line_end(self.text, start)];
            if !is_comment(line) || indentation(line) <= self.column() {
                break;
            }
            end = start + line.len();
        }
        end
    }

    /// The comment lines directly above it that are indented no further than it is.
    pub(super) fn comments_above(&self) -> Span {
        let end = line_start(self.text, self.start);
        let mut start = end;
        while start > 0 && starts_line(self.text, self.start) {
            let line_break = if self.text[..start].ends_with("\r\n") {
                2
            } else {
                1
            };
            let above = line_start(self.text, start - line_break);
            let line = &self.text[above..start];
            if !is_comment(line) || indentation(line) > self.column() {
                break;
            }
            start = above;
        }
        start..end
    }
}
