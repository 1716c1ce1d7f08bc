//! The answers of a `topickeeper:convert` component.

use serde_json::Value;
use topickeeper_convert::{Finding, HandledKind, Merge};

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

/// From the `extra` of a conversion.
pub fn reasons(extra: &[(String, String)]) -> Result<Vec<(usize, String)>, String> {
    let Some(text) = detail(extra, "reasons") else {
        return Ok(Vec::new());
    };
    let mut reasons: Vec<(usize, String)> =
        serde_json::from_str(text).map_err(unreadable("reasons"))?;
    reasons.sort_by_key(|(first, _)| *first);
    let cleaned = |(first, reason): (usize, String)| (first, clean(&reason, MAX_MESSAGE));
    Ok(reasons.into_iter().map(cleaned).collect())
}

/// From the `extra` of a finding.
pub fn merge(extra: &[(String, String)]) -> Result<Option<Merge>, String> {
    let Some(text) = detail(extra, "merge") else {
        return Ok(None);
    };
    let mut merge: Merge = serde_json::from_str(text).map_err(unreadable("merge"))?;
    for what in &mut merge.to_decide {
        *what = clean(what, MAX_MESSAGE);
    }
    Ok(Some(merge))
}

fn detail<'a>(extra: &'a [(String, String)], key: &str) -> Option<&'a str> {
    let (_, text) = extra.iter().find(|(name, _)| name == key)?;
    Some(text)
}

fn unreadable(key: &str) -> impl FnOnce(serde_json::Error) -> String {
    move |error| {
        clean(
            &format!("gave an extra `{key}` that cannot be read: {error}"),
            MAX_MESSAGE,
        )
    }
}

pub fn json(text: &str) -> Result<Value, String> {
    serde_json::from_str(text).map_err(|error| format!("gave a value that is not JSON: {error}"))
}
