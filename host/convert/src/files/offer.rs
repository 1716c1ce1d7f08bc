//! Working a suggestion into the text of its resource, with a comment for each open decision.

use serde::Serialize;
use topickeeper_yaml::{
    Diagnostic, Document, FieldPath, Position, Source, Span, edit_text, one_line, printable,
    to_yaml,
};

use crate::{Finding, Merge};

/// While a file holds one, its conversion is not complete.
const MARK: &str = "# TO DECIDE:";

/// A suggestion, as a page shows it.
#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Offer {
    /// With the position, that of the diagnostic which prints it.
    pub code: String,
    #[serde(flatten)]
    pub position: Option<Position>,
    pub yaml: String,
    pub mechanical: bool,
    /// Present when it is for another resource than the refused one.
    pub kind: Option<String>,
    pub can_merge: bool,
    #[serde(skip)]
    merge: Option<Merge>,
    /// The way to the resource in its document, and from there to the refused field.
    #[serde(skip)]
    paths: [FieldPath; 2],
    #[serde(skip)]
    document: Span,
}

impl Offer {
    pub(super) fn of(finding: &Finding, resource: &FieldPath) -> Option<Self> {
        let suggestion = finding.suggestion.as_ref()?;
        Some(Self {
            code: finding.rule.clone(),
            position: None,
            yaml: printable(&to_yaml(&suggestion.replacement)),
            mechanical: suggestion.mechanical,
            kind: suggestion.replacement["kind"].as_str().map(one_line),
            can_merge: suggestion.merge.is_some(),
            merge: suggestion.merge.clone(),
            paths: [resource.clone(), finding.path.clone()],
            document: Span::default(),
        })
    }

    pub(super) fn placed(self, position: Position, document: Span) -> Self {
        Self {
            position: Some(position),
            document,
            ..self
        }
    }

    /// The text of the file that it was made for, with the suggestion in it and nothing else
    /// converted. The offer must come from a run that applied no suggestions.
    pub fn merged_into(&self, source: &Source) -> Option<String> {
        let (merge, [resource, field]) = (self.merge.as_ref()?, &self.paths);
        let text = source.text();
        let original = text.get(self.document.clone())?;
        let edits: Vec<_> = merge
            .edits
            .iter()
            .map(|edit| edit.under(resource))
            .collect();
        let mut edited = edit_text(original, &Document::parse(original).ok()?, &edits)
            .ok()?
            .text;

        let document = Document::parse(&edited).ok()?;
        let objects = document.objects();
        let at = objects
            .iter()
            .find(|object| object.path == *resource)?
            .span_of(field)
            .start;
        let start = edited[..at].rfind('\n').map_or(0, |end| end + 1);
        let line = &edited[start..];
        let indent = &line[..line.len() - line.trim_start_matches(' ').len()];
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let comment = |what: &String| format!("{indent}{MARK} {}{newline}", one_line(what));
        let comments: String = merge.to_decide.iter().map(comment).collect();
        edited.insert_str(start, &comments);
        let parts = [
            &text[..self.document.start],
            &edited,
            &text[self.document.end..],
        ];
        // That line may start inside a quoted value.
        let values = |text: &str| -> Vec<_> {
            let objects = Source::new("", text).read().objects;
            objects.into_iter().map(|object| object.value).collect()
        };
        let is_same = values(&edited)
            .iter()
            .eq(objects.iter().map(|object| &object.value));
        is_same.then(|| parts.concat())
    }
}

/// An error for each mark that a merge has left.
pub(super) fn undecided(source: &Source) -> impl Iterator<Item = Diagnostic> {
    let text = source.text();
    let starts_line = |at: &usize| {
        let before = text[..*at].trim_end_matches(' ');
        before.is_empty() || before.ends_with(['\n', '\r'])
    };
    let marks = text
        .match_indices(MARK)
        .map(|(at, _)| at)
        .filter(starts_line);
    marks.map(|at| {
        let line = text[at..].lines().next().unwrap_or_default();
        let message = format!("this is left to decide: {}", line[MARK.len()..].trim());
        Diagnostic::error("undecided", message)
            .at(source, at..at + line.len())
            .with_help("when that is settled, remove the comment")
    })
}
