//! Refuses the write that conversion would lose fields of. A conversion itself cannot refuse.

use serde_json::Value;
use topickeeper_convert::{Converters, TOO_LARGE, serve};
use topickeeper_kube::json::text;

/// `versions` are those that the object's CRD serves. `old` is null at a creation.
pub(crate) fn refusal(
    converters: &Converters,
    new: &Value,
    old: &Value,
    versions: &[&str],
) -> Option<String> {
    if !new["metadata"]["deletionTimestamp"].is_null() {
        return None;
    }
    let own = text(&new["apiVersion"]);
    if let Some(whole) = new["metadata"]["annotations"][TOO_LARGE].as_str() {
        return Some(format!(
            "this object has fields that {own} cannot hold, and that are too large to keep, so this \
             write would lose them. Write it as {whole} or, to give them up, remove the annotation {TOO_LARGE}"
        ));
    }
    let (group, _) = own.split_once('/')?;
    let overflows = |object: &Value, other: &str| {
        serve(converters, object, other).is_ok_and(|served| served.is_too_large)
    };
    let others = versions.iter().map(|version| format!("{group}/{version}"));
    // One that was too large already is stored in this version, so writing it here loses nothing.
    let mut others = others.filter(|other| other != own);
    let other = others.find(|other| overflows(new, other) && !overflows(old, other))?;
    Some(format!(
        "the fields of this object that {other} cannot hold do not fit in its 256 KiB of \
         annotations, so conversion would lose them. Make it smaller, or write it as {other}"
    ))
}
