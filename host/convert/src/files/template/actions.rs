//! Finds the `{{ ... }}` actions of a Go template.

use topickeeper_manifest::Span;

pub(super) struct Action {
    pub span: Span,
    pub role: Role,
    /// The column at which `indent` or `nindent` puts its output.
    pub indent: Option<usize>,
    /// True for `nindent`, which starts a new line.
    pub breaks_line: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// `if`, `range`, `with`, `define` and `block`.
    Open,
    /// `else if` and `else with`, after which it may be that no branch is taken.
    ElseIf,
    Else,
    End,
    /// A comment or an assignment.
    Silent,
    Output,
}

impl Role {
    pub(super) fn is_control(self) -> bool {
        !matches!(self, Self::Silent | Self::Output)
    }
}

/// `None` when an action is never closed.
pub(super) fn find(text: &str) -> Option<Vec<Action>> {
    let mut actions = Vec::new();
    let mut from = 0;
    while let Some(start) = text[from..].find("{{").map(|at| from + at) {
        from = start + 2 + length_inside(&text[start + 2..])? + 2;
        let inside = text[start + 2..from - 2].trim_matches('-').trim();
        let words: Vec<_> = inside
            .split(|c: char| c.is_whitespace() || "|()".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        let role = match words.as_slice() {
            ["if" | "range" | "with" | "define" | "block", ..] => Role::Open,
            ["else"] => Role::Else,
            ["else", ..] => Role::ElseIf,
            ["end", ..] => Role::End,
            [_, ":=" | "=", ..] | ["fail", ..] => Role::Silent,
            _ if inside.starts_with("/*") => Role::Silent,
            _ => Role::Output,
        };
        let indenter = words
            .iter()
            .rposition(|&word| matches!(word, "indent" | "nindent"))
            .filter(|_| role == Role::Output);
        actions.push(Action {
            span: start..from,
            role,
            indent: indenter
                .and_then(|at| words.get(at + 1)?.parse::<u8>().ok())
                .map(usize::from),
            breaks_line: indenter.is_some_and(|at| words[at] == "nindent"),
        });
    }
    Some(actions)
}

/// How far it is to the closing braces, which do not count inside a string or a comment.
fn length_inside(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        at += match bytes.get(at..)? {
            [b'}', b'}', ..] => return Some(at),
            [b'/', b'*', ..] => text[at..].find("*/")? + 2,
            [b'`', ..] => text[at + 1..].find('`')? + 2,
            [b'"', rest @ ..] => {
                let mut escaped = false;
                let closes = |&byte: &u8| {
                    let was_escaped = escaped;
                    escaped = byte == b'\\' && !was_escaped;
                    byte == b'"' && !was_escaped
                };
                rest.iter().position(closes)? + 2
            }
            _ => 1,
        };
    }
}
