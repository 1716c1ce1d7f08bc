//! One model for everything that a command has to say about a file.

use annotate_snippets::{AnnotationKind, Group, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::{Position, Source, Span};

/// How much of a long line is shown on either side of the place.
const EXCERPT_MARGIN: usize = 160;

/// A finding about a file. It holds its own excerpt, so it outlives the [`Source`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub level: Level,
    /// A stable id, such as `syntax` or `max-partitions`.
    pub code: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(flatten)]
    pub position: Option<Position>,
    /// What to do about it. It may run over several lines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The resource that it is about, where that is known.
    #[serde(skip)]
    pub subject: Option<Subject>,
    /// The file and line of the rule that it comes from.
    #[serde(skip)]
    pub origin: Option<Box<(String, usize)>>,
    #[serde(skip)]
    excerpt: Option<Excerpt>,
}

/// Tells one resource of a run from the others, also from those of the same name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subject(pub u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Note,
    Warning,
    Error,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Excerpt {
    text: String,
    marked: Span,
}

impl Diagnostic {
    pub fn new(level: Level, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            level,
            code: code.into(),
            message: message.into(),
            file: None,
            position: None,
            help: None,
            subject: None,
            origin: None,
            excerpt: None,
        }
    }

    pub fn error(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Level::Error, code, message)
    }

    pub fn warning(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Level::Warning, code, message)
    }

    pub fn note(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self::new(Level::Note, code, message)
    }

    pub fn in_file(mut self, name: impl Into<String>) -> Self {
        self.file = Some(name.into());
        self
    }

    /// Points at `span`, of which the first line is shown.
    pub fn at(mut self, source: &Source, span: Span) -> Self {
        let text = source.text();
        let position = source.position(span.start);
        let line = source.line(position.line);
        let start = text.floor_char_boundary(span.start.min(line.end));
        let from = text.floor_char_boundary(start.saturating_sub(EXCERPT_MARGIN).max(line.start));
        let to = text.floor_char_boundary((start + EXCERPT_MARGIN).min(line.end));
        let end = text.floor_char_boundary(span.end.clamp(start, to));
        let [before, marked, after] =
            [from..start, start..end, end..to].map(|part| printable(&text[part]));
        self.excerpt = Some(Excerpt {
            marked: before.len()..before.len() + marked.len(),
            text: [before, marked, after].concat(),
        });
        self.position = Some(position);
        self.in_file(source.name())
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }

    /// One line: `file:line:column: level[code]: message`.
    pub fn concise(&self) -> String {
        let place = match (&self.file, self.position) {
            (Some(file), Some(at)) => format!("{file}:{}:{}: ", at.line, at.column),
            (Some(file), None) => format!("{file}: "),
            (None, _) => String::new(),
        };
        let level = match self.level {
            Level::Note => "note",
            Level::Warning => "warning",
            Level::Error => "error",
        };
        printable(&format!("{place}{level}[{}]: {}", self.code, self.message)).replace('\n', " ")
    }

    /// The message, the place, the offending text and the help. `styled` adds terminal colours.
    pub fn render(&self, styled: bool) -> String {
        let level = match self.level {
            Level::Note => annotate_snippets::Level::NOTE,
            Level::Warning => annotate_snippets::Level::WARNING,
            Level::Error => annotate_snippets::Level::ERROR,
        };
        let title = level
            .primary_title(printable(&self.message).replace('\n', " "))
            .id(one_line(&self.code));
        let mut group = Group::with_title(title);
        let file = self.file.as_deref().map(one_line);
        let mut places = None;
        match (&self.excerpt, self.position, file) {
            (Some(excerpt), Some(at), Some(file)) => {
                // The renderer counts columns from the start of the excerpt, which may be cut.
                let counted = excerpt.text[..excerpt.marked.start].chars().count() + 1;
                places =
                    Some([counted, at.column].map(|column| format!("{file}:{}:{column}", at.line)));
                let snippet = Snippet::source(&excerpt.text)
                    .path(file)
                    .line_start(at.line);
                group = group.element(
                    snippet.annotation(AnnotationKind::Primary.span(excerpt.marked.clone())),
                );
            }
            (_, _, Some(file)) => group = group.element(Origin::path(file)),
            _ => {}
        }
        if let Some(help) = &self.help {
            let lines = help.trim_end().split('\n').map(one_line);
            let help = lines.collect::<Vec<_>>().join("\n");
            group = group.element(annotate_snippets::Level::HELP.message(help));
        }
        let renderer = if styled {
            Renderer::styled()
        } else {
            Renderer::plain()
        };
        let text = renderer.render(&[group]);
        match places {
            Some([counted, actual]) => text.replacen(&counted, &actual, 1),
            None => text,
        }
    }
}

/// Replaces the characters that would steer a terminal or reorder a line. Line feeds and tabs stay.
pub fn printable(text: &str) -> String {
    let steers = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    // CI runners take `##[` for a command wherever it stands in a line.
    text.replace(steers, "\u{fffd}")
        .replace("##[", "##\u{fffd}")
}

/// The same for a name, which must also start no line, nor a command to a CI runner.
pub fn one_line(text: &str) -> String {
    let line = printable(text).replace('\n', "\u{fffd}");
    match line.trim_start().starts_with("::") {
        true => line.replacen(':', "\u{fffd}", 1),
        false => line,
    }
}
