//! Turns a template into YAML by putting a marker in place of each action, and back again.
//!
//! An action inside a line becomes part of a string. A line that writes unknown fields becomes a
//! marked key or item, and a line that writes nothing becomes a comment.

use std::collections::HashMap;

use topickeeper_yaml::Span;

use super::actions::{self, Action, Role};
use super::branches::{self, Branch};
use super::lines::{indentation, is_content, line_at};

/// Each marker is this, a number and `x`.
pub(super) const MARKER: &str = "tkhole";

pub(super) struct Masked<'a> {
    pub original: &'a str,
    pub text: String,
    holes: Vec<Hole>,
    /// Each stretch of the original that was replaced, and the stretch of `text` that stands for it.
    replaced: Vec<(Span, Span)>,
}

struct Hole {
    original: Span,
    form: Form,
    /// What it does to the branches around it, in order.
    controls: Vec<Role>,
    /// Its output has a fixed column, so it cannot be moved sideways.
    pinned: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Inline,
    Line,
    /// It ends a line, and writes the lines below.
    Trailing,
}

/// A marker's number, the branches around it and, if that matters, its column.
type Placement = (usize, Vec<usize>, usize);

impl<'a> Masked<'a> {
    pub(super) fn new(original: &'a str) -> Option<Self> {
        let actions = actions::find(original).filter(|_| !original.contains(MARKER))?;
        let mut masker = Masker {
            masked: Self {
                original,
                text: String::new(),
                holes: Vec::new(),
                replaced: Vec::new(),
            },
            done: 0,
            open_columns: Vec::new(),
            alike: HashMap::new(),
        };
        let adjoin = |one: &Action, next: &Action| {
            original[one.span.end..next.span.start]
                .trim_matches([' ', '\t'])
                .is_empty()
        };
        actions.chunk_by(adjoin).for_each(|run| masker.mask(run));
        masker.masked.text += &original[masker.done..];
        Some(masker.masked)
    }

    /// Puts the actions back into masked text.
    pub(super) fn unmask(&self, text: &str) -> String {
        let (mut result, mut done) = (String::new(), 0);
        for (span, number) in self.markers(text) {
            let hole = &self.holes[number];
            let line = line_at(text, span.start);
            let span = match hole.form {
                Form::Inline => span,
                Form::Line => line,
                Form::Trailing => text[..line.start].trim_end_matches(['\r', '\n']).len()..line.end,
            };
            result += text.get(done..span.start).unwrap_or_default();
            result += &self.original[hole.original.clone()];
            done = span.end;
        }
        result + &text[done..]
    }

    /// Puts the actions back into a message.
    pub(super) fn unmask_words(&self, text: &str) -> String {
        let holes = self.markers(text).collect::<Vec<_>>().into_iter().rev();
        holes.fold(text.to_owned(), |mut text, (span, number)| {
            text.replace_range(
                span,
                self.original[self.holes[number].original.clone()].trim(),
            );
            text
        })
    }

    /// Where the actions that `text` holds markers of are in the original.
    pub(super) fn actions_in(&self, text: &str) -> Vec<Span> {
        self.markers(text)
            .map(|(_, number)| self.action_span(number))
            .collect()
    }

    pub(super) fn original_span(&self, span: Span) -> Span {
        let back = |at: usize| match self.replaced
            [..self.replaced.partition_point(|(_, mask)| mask.start <= at)]
            .last()
        {
            Some((original, mask)) if at < mask.end => original.start,
            Some((original, mask)) => original.end + at - mask.end,
            None => at,
        };
        back(span.start)..back(span.end)
    }

    /// Every branch of every `if`, `range` and `with`.
    pub(super) fn branches(&self) -> Vec<Branch> {
        let holes = self.holes.iter().enumerate();
        branches::between(
            holes.flat_map(|(number, hole)| hole.controls.iter().map(move |&role| (number, role))),
        )
    }

    /// Masked text as it is when these branches, in the order in which they end, are not taken.
    pub(super) fn without(&self, text: &str, branches: &[Branch]) -> String {
        let all = branches.iter();
        all.fold(text.to_owned(), |text, &branch| {
            self.without_one(&text, branch)
        })
    }

    fn without_one(&self, text: &str, branch: Branch) -> String {
        let (mut result, mut done) = (String::new(), 0);
        let mut start = branch.opener.is_none().then_some(0);
        for (span, number) in self.markers(text) {
            if let Some(start) = start.take_if(|_| branch.closer == Some(number)) {
                result += &text[done..start];
                done = line_at(text, span.start).start;
            } else if branch.opener == Some(number) && branch.closer != Some(number) {
                start = Some(line_at(text, span.start).start);
            }
        }
        result + &text[done..start.unwrap_or(text.len())]
    }

    /// The lines of each branch in the masked text.
    pub(super) fn extents(&self, branches: &[Branch]) -> Vec<Span> {
        let line = |number: usize| line_at(&self.text, self.replaced[number].1.start);
        let extent = |branch: &Branch| {
            let start = branch.opener.map_or(0, |number| line(number).end);
            start
                ..branch
                    .closer
                    .map_or(self.text.len(), |number| line(number).start)
                    .max(start)
        };
        branches.iter().map(extent).collect()
    }

    /// Where a branch starts in the original.
    pub(super) fn branch_span(&self, branch: Branch) -> Span {
        self.action_span(branch.opener.or(branch.closer).unwrap_or_default())
    }

    /// An action that `edited` has in another branch or column, or has parted from its `end`.
    pub(super) fn displaced_action(&self, edited: &str) -> Option<Span> {
        let (before, unpaired) = self.placements(&self.text);
        let (after, now_unpaired) = self.placements(edited);
        let moved = after
            .iter()
            .find(|placement| before.binary_search(placement).is_err());
        let parted = || {
            let mut all = now_unpaired.iter().chain(&unpaired).copied();
            all.next().filter(|_| unpaired != now_unpaired)
        };
        // A variable may be used anywhere after it is set.
        let dropped = || {
            let is_gone = |&number: &usize| {
                after
                    .binary_search_by_key(&number, |placement| placement.0)
                    .is_err()
            };
            let sets_variable = |&number: &usize| {
                let hole = &self.holes[number];
                let action = &self.original[hole.original.clone()];
                hole.controls.is_empty() && (action.contains(":=") || action.contains("set "))
            };
            before
                .iter()
                .map(|placement| placement.0)
                .filter(sets_variable)
                .find(is_gone)
        };
        Some(
            self.action_span(
                moved
                    .map(|placement| placement.0)
                    .or_else(parted)
                    .or_else(dropped)?,
            ),
        )
    }

    fn action_span(&self, number: usize) -> Span {
        let span = &self.holes[number].original;
        span.end - self.original[span.clone()].trim_start().len()..span.end
    }

    /// Where each marker is, and the control lines that have no partner in this document.
    fn placements(&self, text: &str) -> (Vec<Placement>, Vec<usize>) {
        let (mut placements, mut open, mut unopened) = (Vec::new(), Vec::new(), Vec::new());
        for (span, number) in self.markers(text) {
            let hole = &self.holes[number];
            let column = if hole.pinned {
                indentation(&text[line_at(text, span.start)])
            } else {
                0
            };
            placements.push((number, open.clone(), column));
            for &control in &hole.controls {
                if control != Role::Open && open.pop().is_none() {
                    unopened.push(number);
                }
                if control != Role::End {
                    open.push(number);
                }
            }
        }
        placements.sort();
        (placements, [unopened, open].concat())
    }

    fn markers(&self, text: &str) -> impl Iterator<Item = (Span, usize)> {
        text.match_indices(MARKER).filter_map(|(start, _)| {
            let (digits, _) = text[start + MARKER.len()..].split_once('x')?;
            let number = digits
                .parse()
                .ok()
                .filter(|&number| number < self.holes.len())?;
            Some((start..start + MARKER.len() + digits.len() + 1, number))
        })
    }
}

/// An action at the margin brings its own indentation, and so may go on with the spec above it.
fn column_in_spec(above: &str) -> usize {
    let mut lines = above
        .lines()
        .rev()
        .filter(|line| is_content(line))
        .peekable();
    let column = lines.peek().map_or(0, |line| indentation(line));
    match lines.find(|line| indentation(line) == 0) {
        Some(top) if top.starts_with("spec:") => column,
        _ => 0,
    }
}

struct Masker<'a> {
    masked: Masked<'a>,
    done: usize,
    /// For each open branch, the number of its line and the column of its comment.
    open_columns: Vec<(usize, usize)>,
    /// The same action in the same branch gives the same value, and so gets the same marker.
    alike: HashMap<(&'a str, Option<usize>), usize>,
}

impl Masker<'_> {
    /// Masks actions that have only blanks between them.
    fn mask(&mut self, run: &[Action]) {
        let original = self.masked.original;
        let span = run[0].span.start..run[run.len() - 1].span.end;
        let lines = line_at(original, span.start).start..line_at(original, span.end).end;
        let (before, after) = (
            &original[lines.start..span.start],
            &original[span.end..lines.end],
        );
        let indenter = run.iter().find(|action| action.indent.is_some());
        let writes = run.iter().any(|action| action.role == Role::Output);
        let number = self.masked.holes.len();
        let next = original[lines.end..]
            .lines()
            .find(|line| is_content(line))
            .unwrap_or_default();
        let mut hole = Hole {
            original: span.clone(),
            form: Form::Inline,
            controls: Vec::new(),
            pinned: indenter.is_some(),
        };

        if before.trim().is_empty() && after.trim().is_empty() {
            hole.controls = run
                .iter()
                .map(|action| action.role)
                .filter(|role| role.is_control())
                .collect();
            let opened_at = self.follow(&hole.controls, number, indentation(next));
            let mask = if writes {
                let own = if indenter.is_some_and(|action| action.breaks_line) {
                    0
                } else if indenter.is_none() && before.is_empty() {
                    column_in_spec(&original[..lines.start])
                } else {
                    before.len()
                };
                self.unknown_entry(
                    (number, span.start),
                    own + indenter.and_then(|action| action.indent).unwrap_or(0),
                    next,
                )
            } else {
                format!("{:opened_at$}# {MARKER}{number}x", "")
            };
            return self.add(
                Hole {
                    original: lines.clone(),
                    form: Form::Line,
                    pinned: writes,
                    ..hole
                },
                lines,
                &mask,
            );
        }
        let has_siblings_below = after.trim().is_empty() && before.trim_end().ends_with(':');
        if let Some(column) = indenter.and_then(|action| action.indent).filter(|&column| {
            has_siblings_below && column == indentation(next) && column > indentation(before)
        }) {
            let span = lines.start + before.trim_end().len()..lines.end;
            let newline = if original.contains("\r\n") {
                "\r\n"
            } else {
                "\n"
            };
            let mask = format!(
                "{newline}{}",
                self.unknown_entry((number, span.start), column, next)
            );
            return self.add(
                Hole {
                    original: span.clone(),
                    form: Form::Trailing,
                    ..hole
                },
                span,
                &mask,
            );
        }
        let branch = self.open_columns.last().map(|&(number, _)| number);
        let shared = *self
            .alike
            .entry((&original[span.clone()], branch))
            .or_insert(number);
        self.add(
            hole,
            span,
            &format!(
                "{MARKER}{}x",
                if indenter.is_some() { number } else { shared }
            ),
        );
    }

    /// Keeps track of the open branches. An `end` is put in the column of its `if`, so that both
    /// belong to the same block.
    fn follow(&mut self, controls: &[Role], number: usize, next_column: usize) -> usize {
        let mut column = next_column;
        for &control in controls {
            if control != Role::Open {
                column = self.open_columns.pop().map_or(0, |(_, column)| column);
            }
            if control != Role::End {
                self.open_columns.push((number, column));
            }
        }
        column
    }

    /// A key, or an item where its neighbours are items.
    fn unknown_entry(&self, (number, start): (usize, usize), column: usize, next: &str) -> String {
        let mut earlier = self.masked.text.lines().rev();
        let pending = self
            .masked
            .original
            .get(self.done..start)
            .unwrap_or_default();
        let reaches = |line: &&str| is_content(line) && indentation(line) <= column;
        let previous = pending
            .lines()
            .rev()
            .find(reaches)
            .or_else(|| earlier.find(reaches))
            .unwrap_or_default();
        let is_item =
            |line: &str| indentation(line) == column && line.trim_start().starts_with("- ");
        if is_item(previous) || is_item(next) {
            format!("{:column$}- {MARKER}{number}x", "")
        } else {
            format!("{:column$}{MARKER}{number}x: {{}}", "")
        }
    }

    fn add(&mut self, hole: Hole, span: Span, mask: &str) {
        let masked = &mut self.masked;
        masked.text += &masked.original[self.done..span.start];
        masked.replaced.push((
            span.clone(),
            masked.text.len()..masked.text.len() + mask.len(),
        ));
        masked.text += mask;
        masked.holes.push(hole);
        self.done = span.end;
    }
}
