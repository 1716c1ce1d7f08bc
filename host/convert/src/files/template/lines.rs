//! The lines of a template, and the actions that make them render as other lines than they seem.

use topickeeper_yaml::Span;

use super::Doubt;
use super::actions::{self, Action, Role};

/// Fails where the lines would render as others than they seem, so that no edit can be trusted.
pub(super) fn check_layout(text: &str) -> Result<(), Doubt> {
    if let Some(span) = stray_control(text) {
        return Err((
            span,
            "this shares its line with text, and its branch runs over several",
        ));
    }
    match pulling_trim(text) {
        Some(span) => Err((span, "the `-` that ends this moves the next line")),
        None => Ok(()),
    }
}

/// An action that shares its line with text, and whose branch goes on to another line.
pub(super) fn stray_control(text: &str) -> Option<Span> {
    let actions = actions::find(text)?;
    let between = |one: &Action, next: &Action| &text[one.span.end..next.span.start];
    let mut lines = actions.chunk_by(|one, next| !between(one, next).contains(['\n', '\r']));
    lines.find_map(|line| {
        let (start, end) = (line.first()?.span.start, line.last()?.span.end);
        let margins = [
            line_at(text, start).start..start,
            end..line_at(text, end).end,
        ];
        let gaps = line.windows(2).map(|pair| between(&pair[0], &pair[1]));
        let mut rest = margins.map(|span| &text[span]).into_iter().chain(gaps);
        rest.find(|part| !part.trim().is_empty())?;
        let mut open = Vec::new();
        for action in line.iter().filter(|action| action.role.is_control()) {
            if action.role != Role::Open && open.pop().is_none() {
                return Some(action.span.clone());
            }
            open.extend((action.role != Role::End).then_some(action));
        }
        open.pop().map(|action| action.span.clone())
    })
}

/// An action whose `-}}` pulls the next line of text to another column, or onto its own line.
pub(super) fn pulling_trim(text: &str) -> Option<Span> {
    let mut spans = actions::find(text)?.into_iter().map(|action| action.span);
    spans.find(|span| {
        let next = text[span.end..].trim_start();
        let next_at = text.len() - next.len();
        let own = &text[line_at(text, span.start)];
        let keeps_its_place = || {
            actions::starts(own.trim_start())
                && indentation(own) == indentation(&text[line_at(text, next_at)])
        };
        ["-}}", "-%}", "-#}"]
            .iter()
            .any(|trim| text[span.clone()].ends_with(trim))
            && text[span.end..next_at].contains(['\n', '\r'])
            && !(next.is_empty() || actions::starts(next) || keeps_its_place())
    })
}

pub(super) fn line_at(text: &str, at: usize) -> Span {
    let start = text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    start
        ..text[at..]
            .find(['\n', '\r'])
            .map_or(text.len(), |end| at + end)
}

pub(super) fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}

pub(super) fn is_content(line: &str) -> bool {
    let line = line.trim();
    let is_action = actions::starts(line) && line.ends_with('}');
    !line.is_empty() && !line.starts_with('#') && !is_action
}
