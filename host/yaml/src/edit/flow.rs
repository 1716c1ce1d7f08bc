//! Edits in collections that are in brackets, JSON among them.

use serde_json::Value;

use super::fragment::lines;
use super::render::Style;
use super::slot::{Container, Slot};
use super::{Content, Filling, Splice, splice};
use crate::node::Kind;
use crate::text::{ends_line, indentation, line_start, next_line, next_token, starts_line};

pub(super) fn remove(container: &Container, slot: &Slot) -> Option<Vec<Splice>> {
    let text = slot.text;
    if container.len() == 1 {
        return Some(vec![splice(
            container.node.span.clone(),
            if slot.key.is_some() { "{}" } else { "[]" },
        )]);
    }
    let own_comma = comma_after(slot);
    let end = own_comma.map_or(slot.value_end(), |comma| comma + 1);
    if starts_line(text, slot.start) && ends_line(text, end) {
        let mut splices = vec![splice(
            line_start(text, slot.start)..next_line(text, end),
            "",
        )];
        if own_comma.is_none() {
            let comma = comma_after(&container.slot_number(slot.index.checked_sub(1)?)?)?;
            splices.push(splice(comma..comma + 1, ""));
        }
        return Some(splices);
    }
    let span = match container.slot_number(slot.index + 1) {
        Some(next) => slot.start..next.start,
        None => container.slot_number(slot.index - 1)?.value_end()..slot.value_end(),
    };
    Some(vec![splice(span, "")])
}

pub(super) fn insert(
    after: &Slot,
    key: Option<&str>,
    filling: Filling,
    style: &Style,
) -> Vec<Splice> {
    let (text, end) = (after.text, after.value_end());
    let entry = entry(key, filling, own_margin(after), style);
    let comma = comma_after(after);
    match own_margin(after) {
        Some(margin) if ends_line(text, comma.map_or(end, |comma| comma + 1)) => {
            let at = next_line(text, comma.unwrap_or(end));
            let (old_comma, new_comma) = if comma.is_some() {
                ("", ",")
            } else {
                (",", "")
            };
            vec![
                splice(end..end, old_comma),
                splice(at..at, [margin, &entry, new_comma, style.newline].concat()),
            ]
        }
        _ => vec![splice(end..end, format!(", {entry}"))],
    }
}

/// Gives an empty `{}` or `[]` its first child.
pub(super) fn fill(
    container: &Container,
    key: Option<&str>,
    filling: Filling,
    style: &Style,
) -> Vec<Splice> {
    let inside = container.node.span.start + 1;
    let child = match (&style.json, container.owner.as_ref().and_then(own_margin)) {
        (Some(unit), Some(outer)) => {
            let inner = [outer, unit].concat();
            [
                style.newline,
                &inner,
                &entry(key, filling, Some(&inner), style),
                style.newline,
                outer,
            ]
            .concat()
        }
        _ => entry(key, filling, None, style),
    };
    vec![splice(inside..inside, child)]
}

pub(super) fn replace(slot: &Slot, filling: Filling, style: &Style) -> Vec<Splice> {
    let new = match (filling, slot.short_scalar(), &slot.value.kind) {
        (Content::New(Value::String(new)), Some(written), _) => style.like(written, new),
        (Content::New(Value::Array(items)), Some(written), Kind::Scalar(old))
            if items == std::slice::from_ref(old) =>
        {
            format!("[{written}]")
        }
        _ => entry(None, filling, own_margin(slot), style),
    };
    let gap = if slot.value.span.is_empty() { " " } else { "" };
    vec![splice(slot.value.span.clone(), [gap, &new].concat())]
}

fn entry(key: Option<&str>, filling: Filling, margin: Option<&str>, style: &Style) -> String {
    let value = match filling {
        Content::New(value) => style.bracketed(value, margin),
        Content::CopyOf(slot) if slot.in_flow || slot.value.flow => {
            relaid(slot, margin, style.newline)
        }
        Content::CopyOf(slot) => match slot
            .short_scalar()
            .filter(|written| written.starts_with(['"', '\'']))
        {
            Some(quoted) => quoted.into(),
            None => style.flow(&slot.value.to_value()),
        },
    };
    key.map_or(String::new(), |key| style.string(key, true) + ": ") + &value
}

/// A value as it is written, for a line that starts with `margin` or else as its own does.
pub(super) fn relaid(slot: &Slot, margin: Option<&str>, newline: &str) -> String {
    let written = &slot.text[slot.value.span.clone()];
    // In compact JSON, the start of the line is the start of the file.
    if !written.contains(['\n', '\r']) {
        return written.into();
    }
    let old = line_margin(slot);
    let lines = lines(written).map(|line| &line[indentation(line).min(old.len())..]);
    lines
        .collect::<Vec<_>>()
        .join(&[newline, margin.unwrap_or(old)].concat())
}

fn line_margin<'a>(slot: &Slot<'a>) -> &'a str {
    let line = &slot.text[line_start(slot.text, slot.start)..];
    &line[..indentation(line)]
}

/// Its indentation, when it starts a line.
fn own_margin<'a>(slot: &Slot<'a>) -> Option<&'a str> {
    starts_line(slot.text, slot.start).then(|| line_margin(slot))
}

fn comma_after(slot: &Slot) -> Option<usize> {
    let next = next_token(slot.text, slot.value_end());
    slot.text[next..].starts_with(',').then_some(next)
}
