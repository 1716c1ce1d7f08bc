//! Searching text that cannot, or need not, be parsed.

use std::collections::BTreeSet;

use topickeeper_yaml::{Diagnostic, Level, Source, Span};

use super::Context;
use crate::{Converters, Goal, split_api_version};

/// Where `word` stands alone, outside comment lines.
pub(super) fn words<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = Span> + 'a {
    let joins = |c: char| c.is_alphanumeric() || c == '-';
    text.match_indices(word)
        .map(|(at, _)| at..at + word.len())
        .filter(move |span| {
            let (before, after) = (&text[..span.start], &text[span.end..]);
            !before.ends_with(|c| joins(c) || c == '.')
                && !after.starts_with(joins)
                && !line_up_to(text, span.start).starts_with('#')
        })
}

/// Where `kind` follows `kind:`.
pub(crate) fn kind_lines<'a>(text: &'a str, kind: &'a str) -> impl Iterator<Item = Span> + 'a {
    words(text, kind).filter(|span| {
        let before = line_up_to(text, span.start).trim_end_matches([' ', '"', '\'']);
        before.ends_with("kind:") || before.ends_with("kind\":")
    })
}

/// Where the text names an API version that this run leaves behind.
pub(crate) fn old_versions(text: &str, context: Context) -> Vec<Span> {
    let named = context.left_behind.iter().filter(|old| text.contains(*old));
    named.flat_map(|old| words(text, old)).collect()
}

/// How much it matters that an old version stays at `span`. As a value it will fail, and in a
/// sentence or a comment it may not.
pub(super) fn level(text: &str, span: &Span, context: Context) -> Level {
    let before = line_up_to(text, span.start).trim_end();
    let is_value = before.is_empty() || before.ends_with([':', '-', '[', ',', '=', '"', '\'', '}']);
    match is_value && !before.contains(" #") && !before.contains("/*") {
        true => context.level_of_left(),
        false => Level::Warning,
    }
}

/// A warning for a file that is no manifest, such as a script or a page, if it names an old version.
pub fn mentions_in(source: &Source, converters: &Converters, goal: &Goal) -> Option<Diagnostic> {
    let mut spans = Vec::new();
    for old in left_behind(converters, goal) {
        spans.extend(words(source.text(), &old));
        // As kubectl takes it: `kafkas.v1beta2.kafka.strimzi.io`.
        let (group, version) = split_api_version(&old);
        let reversed = format!(".{version}.{group}");
        let found = source.text().match_indices(&reversed);
        spans.extend(found.map(|(at, _)| at + 1..at + reversed.len()));
    }
    let first = spans.iter().min_by_key(|span| span.start)?.clone();
    let more = match spans.len() - 1 {
        0 => String::new(),
        others => format!(", and an old version in {others} more places below"),
    };
    let message = format!(
        "{} is named here{more}; this is no manifest, so change it by hand",
        &source.text()[first.clone()]
    );
    Some(Diagnostic::warning("old-version", message).at(source, first))
}

pub(super) fn left_behind(converters: &Converters, goal: &Goal) -> Vec<String> {
    let (mut known, mut wanted) = (BTreeSet::new(), BTreeSet::new());
    for kind in converters.kinds().filter(|kind| !kind.group.is_empty()) {
        known.extend(
            kind.versions
                .iter()
                .map(|version| kind.api_version(version)),
        );
        wanted.insert(kind.api_version(goal.version_for(kind)));
    }
    known.difference(&wanted).cloned().collect()
}

/// The start of the line at `at`, trimmed. A very long line, as in compact JSON, is cut.
fn line_up_to(text: &str, at: usize) -> &str {
    let near = &text[text.floor_char_boundary(at.saturating_sub(400))..at];
    near.rsplit(['\n', '\r'])
        .next()
        .unwrap_or_default()
        .trim_start()
}
