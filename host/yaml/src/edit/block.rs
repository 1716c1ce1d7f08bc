//! Edits in collections that are laid out by indentation.

use serde_json::Value;

use super::fragment::{Fragment, Shape, may_be_literal, shifted};
use super::render::Style;
use super::slot::{Container, Slot};
use super::{Content, Filling, Splice, splice};
use crate::node::Kind;
use crate::text::{indentation, line_end, line_start, next_line, next_token, starts_line};

pub(super) fn remove(
    container: &Container,
    slot: &Slot,
    with_comments: bool,
) -> Option<Vec<Splice>> {
    let text = slot.text;
    let own_start = line_start(text, slot.start);
    let start = if with_comments {
        slot.comments_above().start
    } else {
        own_start
    };
    let mut splices = vec![splice(start..next_line(text, slot.end()), "")];
    let empty = if slot.key.is_some() { "{}" } else { "[]" };
    match (container.len(), starts_line(text, slot.start)) {
        (1, starts_line) if !starts_line || container.owner.is_none() => {
            splices = vec![splice(slot.start..slot.end(), empty)];
        }
        (1, _) => {
            // Without this the parent would be null. It goes after an anchor and before a comment.
            let from = container.owner.as_ref()?.value_from;
            let rest = &text[from..line_end(text, from)];
            let at = from + rest.split('#').next()?.trim_end().len();
            splices.push(splice(at..at, format!(" {empty}")));
        }
        (_, false) => {
            // The line holds its parent's dash, which the next sibling takes over.
            let next = container.slot_number(slot.index + 1)?.start;
            splices.push(splice(
                line_start(text, next)..next,
                &text[own_start..slot.start],
            ));
        }
        (_, true) => {}
    }
    Some(splices)
}

pub(super) fn insert(
    after: &Slot,
    key: Option<&str>,
    filling: Filling,
    style: &Style,
) -> Vec<Splice> {
    let at = next_line(after.text, after.end());
    let lines = Fragment::of(filling, style).entry(key, style);
    let lines = lines
        .iter()
        .map(|line| shifted(line, after.column()) + style.newline);
    vec![splice(at..at, lines.collect::<String>())]
}

/// Gives an empty `{}` or `[]` its first child.
pub(super) fn fill(
    owner: &Slot,
    key: Option<&str>,
    filling: Filling,
    style: &Style,
) -> Vec<Splice> {
    let shape = if key.is_some() {
        Shape::Mapping
    } else {
        Shape::Sequence
    };
    let mut fragment = Fragment::block(shape, Fragment::of(filling, style).entry(key, style));
    fragment.head = owner
        .text
        .get(owner.value_from..owner.value.span.start)
        .unwrap_or_default()
        .trim_end()
        .into();
    overwrite(owner, fragment, style)
}

pub(super) fn replace(slot: &Slot, filling: Filling, style: &Style) -> Vec<Splice> {
    let fragment = match (filling, slot.short_scalar(), &slot.value.kind) {
        (Content::New(Value::String(new)), Some(written), _) if !new.contains('\n') => {
            let new = if written.starts_with(['"', '\'']) {
                style.like(written, new)
            } else {
                style.string(new, false)
            };
            return vec![splice(slot.value.span.clone(), new)];
        }
        (Content::New(Value::Array(items)), Some(written), Kind::Scalar(old))
            if items == std::slice::from_ref(old) =>
        {
            Fragment::block(Shape::Sequence, vec![format!("- {written}")])
        }
        (Content::New(Value::String(new)), None, Kind::Scalar(Value::String(old)))
            if may_be_literal(new) =>
        {
            match rewrite_literal(slot, old, new, style) {
                Some(rewritten) => return vec![rewritten],
                None => Fragment::of(filling, style),
            }
        }
        _ => Fragment::of(filling, style),
    };
    overwrite(slot, fragment, style)
}

/// Changes the lines of a `|` scalar, and keeps its header and its indentation.
fn rewrite_literal(slot: &Slot, old: &str, new: &str, style: &Style) -> Option<Splice> {
    let header = next_token(slot.text, slot.value_from);
    let start = next_line(slot.text, header);
    let is_alike = slot.text[header..].starts_with('|')
        && may_be_literal(old)
        && old.ends_with('\n') == new.ends_with('\n');
    let indent = indentation(&slot.text[start..]);
    let lines = || {
        new.lines()
            .map(|line| shifted(line, indent))
            .collect::<Vec<_>>()
    };
    is_alike.then(|| splice(start..slot.end(), lines().join(style.newline)))
}

fn overwrite(slot: &Slot, mut fragment: Fragment, style: &Style) -> Vec<Splice> {
    let text = slot.text;
    let first_line_end = line_end(text, slot.value_from);
    let may_take_comment = fragment.is_block() || fragment.body.is_empty();
    if slot.value_end() <= first_line_end && may_take_comment {
        fragment.head += text[slot.value_end()..first_line_end].trim_end();
    }
    let (head, body) = fragment.tail(slot.key.is_some(), style);
    let body = body
        .iter()
        .map(|line| [style.newline, &shifted(line, slot.column())].concat());
    let at = line_start(text, slot.start);
    let margin = indentation(&text[at..]);
    let comments = fragment
        .comments_above
        .iter()
        .map(|line| shifted(line, margin) + style.newline);
    vec![
        splice(at..at, comments.collect::<String>()),
        splice(
            slot.value_from..slot.end(),
            head + &body.collect::<String>(),
        ),
    ]
}
