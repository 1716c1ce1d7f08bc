//! Finding lines and tokens around a place in YAML text.

pub(crate) fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1)
}

/// Where the line's break starts.
pub(crate) fn line_end(text: &str, at: usize) -> usize {
    text[at..]
        .find(['\n', '\r'])
        .map_or(text.len(), |end| at + end)
}

pub(crate) fn next_line(text: &str, at: usize) -> usize {
    let end = line_end(text, at);
    (end + if text[end..].starts_with("\r\n") {
        2
    } else {
        1
    })
    .min(text.len())
}

pub(crate) fn column(text: &str, at: usize) -> usize {
    text[line_start(text, at)..at]
        .trim_start_matches('\u{feff}')
        .len()
}

pub(crate) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}

/// True when only blanks come before `at` on its line.
pub(crate) fn starts_line(text: &str, at: usize) -> bool {
    let before = text[..at].trim_end_matches([' ', '\t', '\u{feff}']);
    before.is_empty() || before.ends_with(['\n', '\r'])
}

/// True when only blanks or a comment follow `at` on its line.
pub(crate) fn ends_line(text: &str, at: usize) -> bool {
    let after = text[at..].trim_start_matches([' ', '\t']);
    after.is_empty() || after.starts_with(['\n', '\r', '#'])
}

pub(crate) fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with('#')
}

/// Skips blanks, comments, anchors, tags and a document's prefix. `at` must be between tokens.
pub(crate) fn next_token(text: &str, mut at: usize) -> usize {
    loop {
        let rest = text[at..].trim_start_matches([' ', '\t', '\r', '\n', '\u{feff}']);
        at = text.len() - rest.len();
        if rest.starts_with(['#', '%']) {
            at = line_end(text, at);
        } else if rest.starts_with(['&', '!']) || (rest.starts_with("---") && column(text, at) == 0)
        {
            at += rest.find(char::is_whitespace).unwrap_or(rest.len());
        } else {
            return at;
        }
    }
}
