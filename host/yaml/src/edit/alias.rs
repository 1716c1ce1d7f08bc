//! Writing out the aliases and merge keys that stand in the way of an edit.

use std::ptr;

use super::fragment::{Fragment, shifted};
use super::render::Style;
use super::slot::{Container, Slot};
use super::{Content, Operation, Splice, block, flow, parent, replace, splice};
use crate::node::{Entry, Kind, Node};
use crate::{FieldPath, Span, Step};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sharing {
    /// Edit a shared value at its anchor. That is right when all who share it need the same edits.
    Keep,
    /// Give each of them a copy first.
    Separate,
}

pub(super) struct Aliases<'a> {
    root: &'a Container<'a>,
    anchors: &'a [Span],
    style: &'a Style,
    sharing: Sharing,
    uses: Vec<Use<'a>>,
}

/// An alias, and the slot to write out: its own, or that of the merge key that holds it.
struct Use<'a> {
    target: &'a Node,
    container: Container<'a>,
    slot: Slot<'a>,
}

impl<'a> Aliases<'a> {
    pub(super) fn of(
        root: &'a Container<'a>,
        anchors: &'a [Span],
        style: &'a Style,
        sharing: Sharing,
    ) -> Self {
        let mut uses = Vec::new();
        if !anchors.is_empty() {
            collect(root, &mut uses);
        }
        Self {
            root,
            anchors,
            style,
            sharing,
            uses,
        }
    }

    /// What has to happen before `operation` can. It is asked again until nothing is left.
    pub(super) fn in_the_way(&self, operation: Operation) -> Vec<Splice> {
        let (path, source) = match operation {
            Operation::Put(path, Content::CopyOf(source)) => (path, Some(source)),
            Operation::Put(path, _)
            | Operation::Rename(path, _)
            | Operation::Remove(path)
            | Operation::Vacate(path) => (path, None),
        };
        let separate = self.sharing == Sharing::Separate;
        let on_the_way = [source, Some(path).filter(|_| separate)]
            .into_iter()
            .flatten()
            .find_map(|path| self.on_the_way(path));
        if let Some(splices) = on_the_way {
            return splices;
        }
        let value_at = |path: &FieldPath| {
            self.root
                .slot_at(&path.0)
                .map(|slot| slot.value_from..slot.value_end())
        };
        let lost = value_at(path).filter(|_| !matches!(operation, Operation::Rename(..)));
        let copied = source.and_then(value_at);
        let ancestors: Vec<_> = (0..=parent(path).len())
            .filter(|_| separate)
            .filter_map(|length| self.root.container_at(&path.0[..length]))
            .collect();
        let holds = |outer: &Option<Span>, at: usize| {
            outer.as_ref().is_some_and(|outer| outer.contains(&at))
        };
        let affected = self.uses.iter().filter(|alias| {
            let (anchor, own) = (alias.target.span.start, alias.slot.value.span.start);
            (holds(&lost, anchor) && !holds(&lost, own))
                || holds(&copied, anchor)
                || holds(&copied, own)
                || ancestors
                    .iter()
                    .any(|ancestor| ptr::eq(ancestor.node, alias.target))
        });
        let splices: Vec<_> = affected
            .flat_map(|alias| self.write_out(&alias.container, &alias.slot))
            .collect();
        if !splices.is_empty() {
            return splices;
        }
        // Some readers refuse an anchor that is defined twice.
        let doubled = self
            .anchors
            .iter()
            .filter(|anchor| holds(&copied, anchor.start));
        let blank_before =
            |anchor: &Span| usize::from(self.root.text[..anchor.start].ends_with(' '));
        doubled
            .map(|anchor| splice(anchor.start - blank_before(anchor)..anchor.end, ""))
            .collect()
    }

    /// Writes out the first alias or merge key that `path` leads through.
    fn on_the_way(&self, path: &FieldPath) -> Option<Vec<Splice>> {
        let mut container = self.root.clone();
        for (depth, step) in path.0.iter().enumerate() {
            if let (Step::Key(key), Kind::Mapping(entries)) = (step, &container.node.kind) {
                let supplies = |entry: &Entry| entry.merged().iter().any(|field| field.key == *key);
                if let Some(merge) = entries.iter().position(supplies) {
                    return Some(self.write_out(&container, &container.slot_number(merge)?));
                }
            }
            let slot = container.slot(step).filter(|_| depth + 1 < path.0.len())?;
            if matches!(slot.value.kind, Kind::Alias(_)) {
                return Some(self.write_out(&container, &slot));
            }
            container = slot.open()?;
        }
        None
    }

    fn write_out(&self, container: &Container, slot: &Slot) -> Vec<Splice> {
        let Some(merge) = merge_entry(container, slot) else {
            return replace(slot, Content::New(&slot.value.to_value()), self.style);
        };
        let counts = |field: &&Entry| {
            let last = container.node.field(&field.key);
            last.is_some_and(|last| ptr::eq(last, *field))
        };
        let fields = merge
            .merged()
            .into_iter()
            .filter(counts)
            .map(|field| (field.key.as_str(), field.value.to_value()));
        let style = self.style;
        let (parts, separator): (Vec<_>, _) = if slot.in_flow {
            (
                fields
                    .map(|(key, value)| {
                        format!("{}: {}", style.string(key, true), style.flow(&value))
                    })
                    .collect(),
                ", ",
            )
        } else {
            let lines = fields
                .flat_map(|(key, value)| Fragment::of_value(&value, style).entry(Some(key), style));
            (
                lines.map(|line| shifted(&line, slot.column())).collect(),
                style.newline,
            )
        };
        if parts.is_empty() {
            let removal = if slot.in_flow {
                flow::remove(container, slot)
            } else {
                block::remove(container, slot, false)
            };
            return removal.unwrap_or_default();
        }
        vec![splice(
            slot.start..slot.value_end(),
            parts.join(separator).trim_start(),
        )]
    }
}

fn merge_entry<'a>(container: &Container<'a>, slot: &Slot) -> Option<&'a Entry> {
    match &container.node.kind {
        Kind::Mapping(entries) => entries.get(slot.index).filter(|entry| entry.merges),
        _ => None,
    }
}

fn collect<'a>(container: &Container<'a>, uses: &mut Vec<Use<'a>>) {
    for slot in container.slots() {
        let written: Vec<&Node> = match &slot.value.kind {
            Kind::Sequence(items) if merge_entry(container, &slot).is_some() => {
                items.iter().map(AsRef::as_ref).collect()
            }
            _ => vec![slot.value],
        };
        for node in &written {
            if let Kind::Alias(target) = &node.kind {
                uses.push(Use {
                    target,
                    container: container.clone(),
                    slot: slot.clone(),
                });
            }
        }
        if let (None, Some(inner)) = (merge_entry(container, &slot), slot.clone().open()) {
            collect(&inner, uses);
        }
    }
}
