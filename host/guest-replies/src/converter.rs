//! The answers of a `topickeeper:convert` component.

use serde_json::Value;
use topickeeper_convert::{Finding, HandledKind};

use crate::{MAX_MESSAGE, MAX_RULE, clean};

pub fn error(text: String) -> String {
    format!("failed: {}", clean(&text, MAX_MESSAGE))
}

/// These names go into messages and into the paths of requests.
pub fn handled_kind(kind: HandledKind) -> Result<HandledKind, String> {
    let is_name = |name: &String| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric())
            && name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
    };
    let is_legal = [&kind.group, &kind.kind]
        .into_iter()
        .chain(&kind.versions)
        .chain(&kind.related)
        .all(is_name);
    if kind.versions.is_empty() || !is_legal {
        return Err(format!(
            "describes the kind {:?} without a legal group, name and versions; each takes letters, digits, '.' and '-'",
            kind.kind
        ));
    }
    Ok(kind)
}

pub fn finding(finding: Finding) -> Finding {
    Finding {
        rule: clean(&finding.rule, MAX_RULE),
        message: clean(&finding.message, MAX_MESSAGE),
        ..finding
    }
}

pub fn json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("gave a value that is not JSON: {error}"))
}
