//! Reading a template one choice of branches at a time, for where all of them together are no YAML.

use std::cell::RefCell;
use std::collections::HashSet;

use serde_json::json;
use topickeeper_yaml::{Diagnostic, Document, Edit, Span, repeated_key};

use super::branches::{Branch, omissions};
use super::mask::{MARKER, Masked};
use super::{Doubt, MAX_BRANCHES, lines};
use crate::files::plan::{Plan, plan};
use crate::files::{Context, kind_lines, old_versions};

pub(super) struct Variants<'a> {
    masked: &'a Masked<'a>,
    branches: Vec<Branch>,
    extents: Vec<Span>,
    /// The branches that have been searched for repeated keys, each with those around it.
    searched: RefCell<HashSet<Vec<usize>>>,
}

impl<'a> Variants<'a> {
    pub(super) fn new(masked: &'a Masked<'a>) -> Option<Self> {
        let branches = masked.branches();
        (branches.len() <= MAX_BRANCHES).then(|| Self {
            extents: masked.extents(&branches),
            masked,
            branches,
            searched: RefCell::default(),
        })
    }

    /// The masked text with blanks for the branches that are out, so that every span holds.
    fn text(&self, is_out: impl Fn(usize) -> bool) -> String {
        let mut bytes = self.masked.text.clone().into_bytes();
        for index in (0..self.extents.len()).filter(|&index| is_out(index)) {
            for byte in &mut bytes[self.extents[index].clone()] {
                if !b"\r\n".contains(byte) {
                    *byte = b' ';
                }
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Of each `if`, the first branch that is not omitted is taken.
    fn without(&self, omitted: &[Branch]) -> String {
        let mut chains = HashSet::new();
        let is_taken = |branch: &Branch| !omitted.contains(branch) && chains.insert(branch.chain);
        let taken: Vec<_> = self.branches.iter().map(is_taken).collect();
        self.text(|index| !taken[index])
    }

    fn around(&self, at: usize) -> Vec<usize> {
        (0..self.extents.len())
            .filter(|&index| self.extents[index].contains(&at))
            .collect()
    }

    /// Every branch is taken in one of them, and left out in another.
    fn texts(&self) -> Vec<String> {
        let rivals = |extent: &Span| {
            let around: Vec<_> = self
                .around(extent.start)
                .into_iter()
                .map(|index| self.branches[index])
                .collect();
            let is_rival = |branch: &Branch| {
                !around.contains(branch) && around.iter().any(|own| own.chain == branch.chain)
            };
            self.branches.iter().copied().filter(is_rival).collect()
        };
        let sets = [Vec::new()]
            .into_iter()
            .chain(self.extents.iter().map(rivals))
            .chain(omissions(&self.branches));
        let mut seen = HashSet::new();
        sets.map(|omitted| self.without(&omitted))
            .filter(|text| seen.insert(text.clone()))
            .collect()
    }

    /// The keys that are given twice whenever their line is rendered at all.
    pub(super) fn repeated_keys(&self, document: &Document) -> Vec<(Diagnostic, Span)> {
        let suspects = document
            .repeated_keys()
            .iter()
            .filter(|(key, _)| !key.contains(MARKER));
        let mut searched = self.searched.borrow_mut();
        let places = suspects
            .map(|(_, span)| self.around(span.start))
            .filter(|around| searched.insert(around.clone()));
        let mut found = Vec::new();
        for around in places {
            let Ok(variant) = Document::parse(&self.text(|index| !around.contains(&index))) else {
                continue;
            };
            let keys = variant
                .repeated_keys()
                .iter()
                .filter(|(key, _)| !key.contains(MARKER));
            found.extend(keys.map(|(key, span)| (repeated_key(key), span.clone())));
        }
        found.sort_by_key(|(_, span)| span.start);
        found.dedup();
        found
    }

    /// What all the variants that are YAML want done, and the first mistake in any other.
    pub(super) fn plan(&self, context: Context) -> (Plan, Option<Span>) {
        let (mut all, mut mistake) = (Plan::default(), None);
        let (mut edits, mut said, mut objects) = (HashSet::new(), HashSet::new(), HashSet::new());
        for text in self.texts() {
            let document = match Document::parse(&text) {
                Ok(document) => document,
                Err(error) => {
                    mistake = mistake.or(Some(error.span));
                    continue;
                }
            };
            let mut one = plan(&text, &document, context);
            for (problem, span) in self.repeated_keys(&document) {
                one.outcome.report(problem, span);
            }
            for (edit, span) in one.edits.into_iter().zip(one.edit_spans) {
                if edits.insert((edit.to_string(), span.start)) {
                    all.add_edit(edit, span);
                }
            }
            one.outcome
                .diagnostics
                .retain(|(found, span)| said.insert((found.message.clone(), span.start)));
            one.outcome
                .objects
                .retain(|(_, span)| objects.insert(span.start));
            all.outcome.diagnostics.extend(one.outcome.diagnostics);
            all.outcome.objects.extend(one.outcome.objects);
            if all.outcome.seen.is_empty() {
                all.outcome.seen = one.outcome.seen;
            }
            all.outcome.held_bases.extend(one.outcome.held_bases);
            all.outcome.refused |= one.outcome.refused;
            all.outcome.incomplete |= one.outcome.incomplete;
            all.depends_on.extend(one.depends_on);
            all.new_objects.extend(one.new_objects);
        }
        (all, mistake)
    }

    /// The template with its new version, if that is all that `plan` changes.
    pub(super) fn relabelled(&self, plan: &Plan, context: Context) -> Result<String, Doubt> {
        lines::check_layout(self.masked.original)?;
        let (mut text, mut spans) = (self.masked.text.clone(), Vec::new());
        for (edit, span) in plan.edits.iter().zip(&plan.edit_spans) {
            match (edit, old_versions(&text[span.clone()], context).first()) {
                (Edit::Set { path, value }, Some(old))
                    if path.to_string() == "apiVersion" && plan.new_objects.is_empty() =>
                {
                    spans.push((
                        span.start + old.start..span.start + old.end,
                        value.as_str().unwrap_or_default(),
                    ));
                }
                _ => {
                    let second = self
                        .branches
                        .windows(2)
                        .find(|pair| pair[0].chain == pair[1].chain);
                    let fault = second.map(|pair| self.masked.branch_span(pair[1]));
                    return Err((
                        fault.unwrap_or_else(|| self.masked.original_span(span.clone())),
                        "the branches here have different shapes, and more than the version has to change",
                    ));
                }
            }
        }
        spans.sort_by_key(|(span, _)| span.start);
        for (span, version) in spans.into_iter().rev() {
            text.replace_range(span, version);
        }
        Ok(self.masked.unmask(&text))
    }

    /// For a kind of which only the version changes, whatever its spec: the plan that its first
    /// lines give.
    pub(super) fn plan_by_header(&self, context: Context) -> Option<Plan> {
        let text = &self.masked.text;
        let only_line = |key: &str| {
            let mut starts = text
                .match_indices(key)
                .filter(|(at, _)| lines::line_at(text, *at).start == *at);
            starts
                .next()
                .filter(|_| starts.next().is_none())
                .map(|(at, _)| lines::line_at(text, at))
        };
        let (header, kind_line) = (only_line("apiVersion:")?, &text[only_line("kind:")?]);
        only_line("spec:")?;
        let [old] = &old_versions(text, context)[..] else {
            return None;
        };
        let kind = context
            .converters
            .kinds()
            .find(|kind| kind_lines(kind_line, &kind.kind).next().is_some())?;
        let outline = json!({"apiVersion": &text[old.clone()], "kind": kind.kind, "spec": format!("{MARKER}0x")}).to_string();
        let mut plan = plan(&outline, &Document::parse(&outline).ok()?, context);
        plan.edit_spans.fill(header.clone());
        plan.outcome
            .objects
            .iter_mut()
            .for_each(|(_, span)| *span = header.clone());
        let is_certain = plan.depends_on.is_empty() && plan.outcome.diagnostics.is_empty();
        (is_certain && header.contains(&old.start)).then_some(plan)
    }
}
