//! Edits to data, made in the text so that every other line stays as it is.
//!
//! The text is changed in rounds and parsed again after each. In the end it must parse to exactly
//! the data that the same edits give, or nothing is returned.

mod alias;
mod block;
mod data;
mod flow;
mod fragment;
mod render;
mod slot;

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::alias::{Aliases, Sharing};
use self::render::Style;
use self::slot::{Container, Slot};
use crate::{Document, FieldPath, Span, Step};

pub use self::render::to_yaml;

/// One change. A target's parent must exist. A target that exists is replaced, and the index just
/// past the end of a list appends to it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "lowercase")]
pub enum Edit {
    Set {
        path: FieldPath,
        value: Value,
    },
    Remove {
        path: FieldPath,
    },
    /// Comments go along. Within one mapping, the key is renamed where it stands.
    Move {
        source: FieldPath,
        target: FieldPath,
    },
    Copy {
        source: FieldPath,
        target: FieldPath,
    },
}

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("cannot {0}: there is no such place")]
    NoSuchPlace(String),
    #[error("the edited text would not read back as the converted data")]
    Unfaithful,
}

#[derive(Debug)]
pub struct Edited {
    pub text: String,
    /// True when an alias or a merge key had to be written out.
    pub expanded_aliases: bool,
}

/// Makes `edits` in the text of one document. `original` is what the whole of `text` parses to.
pub fn edit_text(text: &str, original: &Document, edits: &[Edit]) -> Result<Edited, EditError> {
    let mut expected = original.value();
    let mut operations = Vec::new();
    for edit in edits {
        operations.extend(Operation::of(edit, &expected));
        edit.apply(&mut expected)?;
    }
    let style = Style::of(text, original);
    let attempt = |sharing| {
        let edited = run(text, original, &operations, &style, sharing)?;
        let reread = Document::parse(&edited.text).ok()?;
        reread.holds(&expected).then_some(edited)
    };
    attempt(Sharing::Keep)
        .or_else(|| attempt(Sharing::Separate))
        .ok_or(EditError::Unfaithful)
}

/// A change at one place in the text.
#[derive(Clone, Copy)]
enum Operation<'a> {
    Put(&'a FieldPath, Content<&'a Value, &'a FieldPath>),
    Rename(&'a FieldPath, &'a str),
    Remove(&'a FieldPath),
    /// Removes it with the comments above it, which have been copied.
    Vacate(&'a FieldPath),
}

#[derive(Clone, Copy)]
enum Content<V, S> {
    New(V),
    CopyOf(S),
}

type Filling<'a> = Content<&'a Value, &'a Slot<'a>>;

struct Splice {
    span: Span,
    text: String,
}

fn splice(span: Span, text: impl Into<String>) -> Splice {
    Splice {
        span,
        text: text.into(),
    }
}

impl<'a> Operation<'a> {
    fn of(edit: &'a Edit, before: &Value) -> Vec<Self> {
        match edit {
            Edit::Set { path, value } => vec![Self::Put(path, Content::New(value))],
            Edit::Remove { path } => vec![Self::Remove(path)],
            Edit::Copy { source, target } => vec![Self::Put(target, Content::CopyOf(source))],
            Edit::Move { source, target } => match target.0.last() {
                Some(Step::Key(key))
                    if parent(source) == parent(target) && target.get(before).is_none() =>
                {
                    vec![Self::Rename(source, key)]
                }
                _ => vec![
                    Self::Put(target, Content::CopyOf(source)),
                    Self::Vacate(source),
                ],
            },
        }
    }

    /// The collections whose text it reads or changes.
    fn scopes(self) -> Vec<&'a [Step]> {
        match self {
            Self::Put(target, Content::CopyOf(source)) => vec![parent(target), parent(source)],
            Self::Put(path, _)
            | Self::Rename(path, _)
            | Self::Remove(path)
            | Self::Vacate(path) => vec![parent(path)],
        }
    }
}

fn parent(path: &FieldPath) -> &[Step] {
    path.0.split_last().map_or(&[], |(_, parent)| parent)
}

fn run(
    text: &str,
    original: &Document,
    operations: &[Operation],
    style: &Style,
    sharing: Sharing,
) -> Option<Edited> {
    // With a break at its end, the last line is like any other.
    let mut lent_break = if text.ends_with(['\n', '\r']) {
        ""
    } else {
        style.newline
    };
    let mut text = [text, lent_break].concat();
    let mut pending = operations.to_vec();
    let mut expanded_aliases = false;
    let mut unchanged = lent_break.is_empty().then_some(original);
    while !pending.is_empty() {
        let reread;
        let document = match unchanged.take() {
            Some(original) => original,
            None => {
                reread = Document::parse(&text).ok()?;
                &reread
            }
        };
        let root = Container::root(&text, document.root.as_deref()?);
        let aliases = Aliases::of(&root, &document.anchors, style, sharing);
        let (now, later) = independent(&pending);
        let mut splices: Vec<_> = now
            .iter()
            .flat_map(|&operation| aliases.in_the_way(operation))
            .collect();
        if splices.is_empty() {
            for operation in now {
                match plan(&root, operation, style) {
                    Some(planned) => splices.extend(planned),
                    // It may be behind an alias, and happen at the anchor.
                    None if sharing == Sharing::Keep => {}
                    None => return None,
                }
            }
            pending = later;
        } else {
            expanded_aliases |= splices.iter().any(|splice| !splice.text.is_empty());
            splices.sort_by_key(|splice| splice.span.start);
            splices.dedup_by(|next, kept| next.span.start < kept.span.end);
        }
        // When the last line goes, the one before it keeps the break that it had.
        if splices
            .iter()
            .any(|splice| splice.span.contains(&(text.len() - 1)))
        {
            lent_break = "";
        }
        text = apply(&text, splices)?;
    }
    text.truncate(text.strip_suffix(lent_break).unwrap_or(&text).len());
    Some(Edited {
        text,
        expanded_aliases,
    })
}

/// Splits off the operations that no earlier one can affect. They share a round, so a List of
/// thousands of objects is parsed a few times and not once for each edit.
fn independent<'a>(pending: &[Operation<'a>]) -> (Vec<Operation<'a>>, Vec<Operation<'a>>) {
    let (mut taken, mut around_taken) = (HashSet::new(), HashSet::new());
    let prefixes = |scope: &'a [Step]| (0..=scope.len()).map(move |length| &scope[..length]);
    pending.iter().partition(|operation| {
        let scopes = operation.scopes();
        let clashes = |&scope: &&'a [Step]| {
            around_taken.contains(scope) || prefixes(scope).any(|prefix| taken.contains(prefix))
        };
        let free = !scopes.iter().any(clashes);
        around_taken.extend(scopes.iter().copied().flat_map(prefixes));
        taken.extend(scopes);
        free
    })
}

fn plan(root: &Container, operation: Operation, style: &Style) -> Option<Vec<Splice>> {
    match operation {
        Operation::Rename(path, key) => {
            let written = root.slot_at(&path.0)?.key?;
            let key = style.like(&root.text[written.clone()], key);
            Some(vec![splice(written, key)])
        }
        Operation::Remove(path) | Operation::Vacate(path) => {
            let container = root.container_at(parent(path))?;
            let slot = container.slot(path.0.last()?)?;
            let with_comments = matches!(operation, Operation::Vacate(_));
            if container.node.flow {
                flow::remove(&container, &slot)
            } else {
                block::remove(&container, &slot, with_comments)
            }
        }
        Operation::Put(path, Content::New(value)) => {
            // A new scalar reads best among the scalars that open its mapping.
            let is_scalar = !value.is_object() && !value.is_array();
            let container = root.container_at(parent(path))?;
            let before = is_scalar.then(|| container.leading_scalars());
            put(
                &container,
                path.0.last()?,
                Content::New(value),
                before,
                style,
            )
        }
        Operation::Put(path, Content::CopyOf(source)) => {
            // What comes out of a sibling goes in just above it.
            let container = root.container_at(parent(path))?;
            let sibling = source
                .0
                .strip_prefix(parent(path))
                .and_then(<[Step]>::first);
            let before = sibling
                .and_then(|step| container.slot(step))
                .map(|slot| slot.index);
            put(
                &container,
                path.0.last()?,
                Content::CopyOf(&root.slot_at(&source.0)?),
                before,
                style,
            )
        }
    }
}

fn put(
    container: &Container,
    step: &Step,
    filling: Filling,
    before: Option<usize>,
    style: &Style,
) -> Option<Vec<Splice>> {
    if let Some(slot) = container.slot(step) {
        return Some(replace(&slot, filling, style));
    }
    let (key, before) = match step {
        Step::Key(_) if container.node.child(step).is_some() => return None,
        Step::Key(key) => (Some(key.as_str()), before.unwrap_or(container.len())),
        Step::Index(_) => (None, container.len()),
    };
    let after = container.slot_number(before.max(1) - 1);
    match (after, container.owner.as_ref()) {
        (Some(after), _) if after.in_flow => Some(flow::insert(&after, key, filling, style)),
        (Some(after), _) => Some(block::insert(&after, key, filling, style)),
        (None, Some(owner)) if !owner.in_flow => Some(block::fill(owner, key, filling, style)),
        (None, _) => Some(flow::fill(container, key, filling, style)),
    }
}

fn replace(slot: &Slot, filling: Filling, style: &Style) -> Vec<Splice> {
    if slot.in_flow {
        flow::replace(slot, filling, style)
    } else {
        block::replace(slot, filling, style)
    }
}

fn apply(text: &str, mut splices: Vec<Splice>) -> Option<String> {
    splices.sort_by_key(|splice| (splice.span.start, splice.span.end));
    let (mut result, mut done) = (String::with_capacity(text.len()), 0);
    for splice in splices {
        result += text.get(done..splice.span.start)?;
        result += &splice.text;
        done = splice.span.end;
    }
    Some(result + text.get(done..)?)
}
