//! Searching text that cannot, or need not, be parsed.

use std::collections::BTreeSet;

use topickeeper_manifest::Span;

use super::Context;
use crate::{Converters, Goal};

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
        line_up_to(text, span.start)
            .trim_end_matches([' ', '"', '\''])
            .ends_with("kind:")
    })
}

/// Where the text names an API version that this run leaves behind.
pub(crate) fn old_versions(text: &str, context: Context) -> Vec<Span> {
    let named = context.left_behind.iter().filter(|old| text.contains(*old));
    named.flat_map(|old| words(text, old)).collect()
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
