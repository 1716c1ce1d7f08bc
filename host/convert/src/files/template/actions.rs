//! Finds the actions of a template: Go's and Jinja's `{{ }}`, Jinja's `{% %}` and `{# #}`,
//! Terraform's `%{ }` and ytt's `#@`.

use topickeeper_yaml::Span;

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

#[derive(Clone, Copy, PartialEq)]
enum Opener {
    Expression,
    /// One that starts with a keyword, and what closes it.
    Statement(Role, &'static str),
    Comment,
    Ytt,
}

pub(super) fn count(text: &str) -> usize {
    openers(text).count()
}

pub(super) fn is_in(text: &str) -> bool {
    openers(text).next().is_some()
}

pub(super) fn starts(text: &str) -> bool {
    opener_at(text, 0).is_some()
}

fn openers(text: &str) -> impl Iterator<Item = (usize, Opener)> {
    let places = text.match_indices(['{', '%', '#']).map(|(at, _)| at);
    places.filter_map(|at| Some((at, opener_at(text, at)?)))
}

/// Only a keyword makes a statement, since a logger's patterns have `{%` and `%{` too.
fn opener_at(text: &str, at: usize) -> Option<Opener> {
    let starts_word = text[..at]
        .chars()
        .next_back()
        .is_none_or(char::is_whitespace);
    let statement = |closer| {
        let inside = text[at + 2..].trim_start_matches(['-', '+', '~', ' ']);
        let length = inside.find(|c: char| !c.is_ascii_lowercase());
        let (keyword, rest) = inside.split_at(length.unwrap_or(inside.len()));
        let role = match keyword {
            "if" | "for" | "macro" | "block" | "call" | "filter" | "with" | "raw" => Role::Open,
            "set" if !rest.split(['%', '\n']).next()?.contains('=') => Role::Open,
            "elif" => Role::ElseIf,
            "else" => Role::Else,
            "set" | "import" | "from" | "do" | "extends" => Role::Silent,
            "include" => Role::Output,
            "endif" | "endfor" | "endmacro" | "endblock" | "endcall" | "endfilter" | "endwith"
            | "endraw" | "endset" => Role::End,
            _ => return None,
        };
        let is_known =
            closer == "%}" || ["if", "else", "endif", "for", "endfor"].contains(&keyword);
        is_known.then_some(Opener::Statement(role, closer))
    };
    match text.as_bytes().get(at..)? {
        [b'{', b'{', ..] => Some(Opener::Expression),
        [b'{', b'%', ..] => statement("%}"),
        [b'%', b'{', ..] => statement("}"),
        [b'{', b'#', ..] if starts_word => Some(Opener::Comment),
        [b'#', b'@', b' ', ..] if starts_word => Some(Opener::Ytt),
        _ => None,
    }
}

/// `None` when an action is never closed.
pub(super) fn find(text: &str) -> Option<Vec<Action>> {
    let (mut actions, mut from) = (Vec::new(), 0);
    for (start, opener) in openers(text) {
        if start < from {
            continue;
        }
        let rest = &text[start + 2..];
        let (length, closer) = match opener {
            Opener::Expression => (length_inside(rest)?, "}}"),
            Opener::Statement(_, closer) => (rest.find(closer)?, closer),
            Opener::Comment => (rest.find("#}")?, "#}"),
            Opener::Ytt => (rest.find(['\n', '\r']).unwrap_or(rest.len()), ""),
        };
        from = start + 2 + length + closer.len();
        let plain = |role| Action {
            span: start..from,
            role,
            indent: None,
            breaks_line: false,
        };
        actions.push(match opener {
            Opener::Expression => expression(start..from, &rest[..length]),
            Opener::Statement(role, _) => plain(role),
            Opener::Comment => plain(Role::Silent),
            // Inside a resource it may give, repeat or drop whatever is beside it.
            Opener::Ytt if text[..start].ends_with([' ', '\t']) => plain(Role::Output),
            Opener::Ytt => plain(Role::Silent),
        });
    }
    Some(actions)
}

fn expression(span: Span, inside: &str) -> Action {
    let inside = inside.trim_matches('-').trim();
    let words: Vec<_> = inside
        .split(|c: char| c.is_whitespace() || "|(),".contains(c))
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
    // Jinja's `indent(4)` leaves the first line where the action stands.
    let keeps_first_line = inside.contains("indent(") && !inside.to_lowercase().contains("true");
    let width = indenter.and_then(|at| words.get(at + 1)?.parse::<u8>().ok());
    Action {
        span,
        role,
        indent: width.map(|width| if keeps_first_line { 0 } else { width.into() }),
        breaks_line: indenter.is_some_and(|at| words[at] == "nindent"),
    }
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
