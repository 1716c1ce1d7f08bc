//! The annotations that carry what a version cannot hold.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use serde_json::Value;

use super::difference::{Difference, fingerprint};

/// How the names of the annotations start.
pub const KEPT_PREFIX: &str = "kept.topickeeper/";
/// Stands in for kept fields that do not fit, and names the API version that has them.
pub const TOO_LARGE: &str = "kept.topickeeper/too-large";

/// Kubernetes' limit on all the annotations of an object together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// Past this many fields, they all share one annotation.
const MAX_ANNOTATIONS: usize = 200;
/// Up to this size an annotation is JSON that people can read.
const MAX_PLAIN_BYTES: usize = 2 << 10;
/// The API server takes no larger object.
const MAX_UNPACKED_BYTES: u64 = 3 << 20;
const PACKED: &str = "deflate:";

/// Differences, by the API version that they restore.
pub(super) type Kept = BTreeMap<String, Vec<Difference>>;

/// Takes our annotations off. One that cannot be read holds nothing.
pub(super) fn take(object: &mut Value) -> Kept {
    let mut kept = Kept::new();
    let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") else {
        return kept;
    };
    let ours: BTreeMap<_, _> = annotations
        .iter()
        .filter(|(key, _)| key.starts_with(KEPT_PREFIX))
        .collect();
    let mut allowance = MAX_UNPACKED_BYTES;
    let parts = ours
        .values()
        .take(MAX_ANNOTATIONS)
        .filter_map(|text| decode(text.as_str()?, &mut allowance));
    for (api_version, differences) in parts.flatten() {
        kept.entry(api_version).or_default().extend(differences);
    }
    let had_some = !ours.is_empty();
    annotations.retain(|key, _| !key.starts_with(KEPT_PREFIX));
    if let (true, Some(metadata)) = (
        had_some && annotations.is_empty(),
        object["metadata"].as_object_mut(),
    ) {
        metadata.shift_remove("annotations");
    }
    kept
}

/// Each field gets an annotation of its own. Server-side apply works out what a manager has let
/// go of in every version, and it sees that an annotation is gone but not that one has shrunk.
pub(super) fn put(object: &mut Value, kept: &Kept, from: &str) -> Result<(), &'static str> {
    let mut by_field: BTreeMap<String, Kept> = BTreeMap::new();
    for (api_version, differences) in kept {
        for difference in differences {
            let part = by_field
                .entry(fingerprint(&difference.field()))
                .or_default();
            part.entry(api_version.clone())
                .or_default()
                .push(difference.clone());
        }
    }
    let present = object["metadata"]["annotations"]
        .as_object()
        .into_iter()
        .flatten();
    let used: usize = present
        .map(|(key, value)| key.len() + value.as_str().map_or(0, str::len))
        .sum();
    let fitting = |parts: Vec<(&str, &Kept)>| {
        let encoded = parts
            .into_iter()
            .map(|(name, part)| Some((format!("{KEPT_PREFIX}{name}"), encode(part)?)));
        let encoded: Vec<_> = encoded.collect::<Option<_>>()?;
        let size: usize = encoded
            .iter()
            .map(|(key, text)| key.len() + text.len())
            .sum();
        (size == 0 || used + size <= MAX_ANNOTATION_BYTES).then_some(encoded)
    };
    let apart = (by_field.len() <= MAX_ANNOTATIONS).then(|| {
        by_field
            .iter()
            .map(|(name, part)| (name.as_str(), part))
            .collect()
    });
    let annotations = apart
        .and_then(fitting)
        .or_else(|| fitting(vec![("all", kept)]));
    let (annotations, outcome) = match annotations {
        Some(annotations) => (annotations, Ok(())),
        None => {
            let fits = used + TOO_LARGE.len() + from.len() <= MAX_ANNOTATION_BYTES;
            let mark = fits.then(|| (TOO_LARGE.to_owned(), from.to_owned()));
            let trouble = "the fields that this version cannot hold do not fit in the annotations; a write through it would lose them";
            (mark.into_iter().collect(), Err(trouble))
        }
    };
    let holds_keys = |value: &Value| value.is_object() || value.is_null();
    if holds_keys(&object["metadata"]) && holds_keys(&object["metadata"]["annotations"]) {
        for (key, text) in annotations {
            object["metadata"]["annotations"][key] = text.into();
        }
    }
    outcome
}

fn encode(kept: &Kept) -> Option<String> {
    let json = serde_json::to_string(kept).ok()?;
    if json.len() <= MAX_PLAIN_BYTES {
        return Some(json);
    }
    let mut packer = flate2::write::DeflateEncoder::new(Vec::new(), Compression::default());
    packer.write_all(json.as_bytes()).ok()?;
    Some(format!(
        "{PACKED}{}",
        STANDARD.encode(packer.finish().ok()?)
    ))
}

fn decode(text: &str, allowance: &mut u64) -> Option<Kept> {
    let Some(packed) = text.strip_prefix(PACKED) else {
        return serde_json::from_str(text).ok();
    };
    let (packed, mut json) = (STANDARD.decode(packed).ok()?, Vec::new());
    let read = flate2::read::DeflateDecoder::new(packed.as_slice())
        .take(*allowance)
        .read_to_end(&mut json);
    *allowance -= json.len() as u64;
    read.ok().and_then(|_| serde_json::from_slice(&json).ok())
}
