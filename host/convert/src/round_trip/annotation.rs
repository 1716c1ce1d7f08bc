//! The annotation that carries what a version cannot hold.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::difference::Difference;

pub const KEPT_ANNOTATION: &str = "topickeeper/kept-fields";

/// Kubernetes' limit on all the annotations of an object together.
const MAX_ANNOTATION_BYTES: usize = 256 << 10;
/// Up to this size the annotation is JSON that people can read.
const MAX_PLAIN_BYTES: usize = 8 << 10;
/// The API server takes no larger object.
const MAX_UNPACKED_BYTES: u64 = 3 << 20;
const PACKED: &str = "deflate:";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Kept {
    /// The version that the differences restore.
    pub api_version: String,
    pub differences: Vec<Difference>,
}

/// Takes the annotation off. One that cannot be read holds nothing.
pub(super) fn take(object: &mut Value) -> Vec<Kept> {
    let Some(Value::Object(annotations)) = object.pointer_mut("/metadata/annotations") else {
        return Vec::new();
    };
    let text = annotations.shift_remove(KEPT_ANNOTATION);
    if let (true, Some(metadata)) = (
        text.is_some() && annotations.is_empty(),
        object["metadata"].as_object_mut(),
    ) {
        metadata.shift_remove("annotations");
    }
    text.as_ref()
        .and_then(Value::as_str)
        .and_then(decode)
        .unwrap_or_default()
}

pub(super) fn put(object: &mut Value, kept: &[Kept]) -> Result<(), String> {
    if kept.is_empty() {
        return Ok(());
    }
    let present = object["metadata"]["annotations"]
        .as_object()
        .into_iter()
        .flatten();
    let used: usize = present
        .map(|(key, value)| key.len() + value.as_str().map_or(0, str::len))
        .sum();
    let room = MAX_ANNOTATION_BYTES.saturating_sub(used + KEPT_ANNOTATION.len());
    let text = encode(kept, room).ok_or("the fields that this version cannot hold do not fit in the annotations; a write through it would lose them")?;
    let holds_keys = |value: &Value| value.is_object() || value.is_null();
    if holds_keys(&object["metadata"]) && holds_keys(&object["metadata"]["annotations"]) {
        object["metadata"]["annotations"][KEPT_ANNOTATION] = text.into();
    }
    Ok(())
}

fn encode(kept: &[Kept], room: usize) -> Option<String> {
    let json = serde_json::to_string(kept).ok()?;
    if json.len() <= MAX_PLAIN_BYTES.min(room) {
        return Some(json);
    }
    let mut packer = flate2::write::DeflateEncoder::new(Vec::new(), Compression::default());
    packer.write_all(json.as_bytes()).ok()?;
    Some(format!(
        "{PACKED}{}",
        STANDARD.encode(packer.finish().ok()?)
    ))
    .filter(|packed| packed.len() <= room)
}

fn decode(text: &str) -> Option<Vec<Kept>> {
    let Some(packed) = text.strip_prefix(PACKED) else {
        return serde_json::from_str(text).ok();
    };
    let (packed, mut json) = (STANDARD.decode(packed).ok()?, Vec::new());
    flate2::read::DeflateDecoder::new(packed.as_slice())
        .take(MAX_UNPACKED_BYTES)
        .read_to_end(&mut json)
        .ok()?;
    serde_json::from_slice(&json).ok()
}
