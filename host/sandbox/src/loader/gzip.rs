//! A module may be gzipped, so that a larger one fits in a ConfigMap. It is unpacked as it is read,
//! so its digest is that of the .wasm wherever it comes from.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::bufread::{GzEncoder, MultiGzDecoder};

use crate::MAX_MODULE_BYTES;

const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Bytes that are not gzipped pass as they are. An error completes the sentence "The module ...".
pub(super) fn unpacked(bytes: Vec<u8>) -> Result<Vec<u8>> {
    if !bytes.starts_with(&MAGIC) {
        return Ok(bytes);
    }
    let mut module = Vec::new();
    MultiGzDecoder::new(&bytes[..])
        .take(MAX_MODULE_BYTES as u64 + 1)
        .read_to_end(&mut module)
        .context("is gzipped, and truncated or damaged")?;
    let limit = MAX_MODULE_BYTES >> 20;
    ensure!(
        module.len() <= MAX_MODULE_BYTES,
        "unpacks to more than the limit of {limit} MiB"
    );
    ensure!(!module.starts_with(&MAGIC), "is gzipped twice");
    Ok(module)
}

/// True when gzip makes fewer than `size` bytes of the module.
pub fn packs_into(module: &[u8], size: usize) -> bool {
    let mut packed = GzEncoder::new(module, Compression::default()).take(size as u64);
    std::io::copy(&mut packed, &mut std::io::sink()).is_ok_and(|length| length < size as u64)
}
