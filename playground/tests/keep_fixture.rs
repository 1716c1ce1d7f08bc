//! Rust tests include this file to hand their inputs to `parity.spec.ts`, beside it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

/// Larger inputs test limits, and would only slow the browser down.
const MOST_BYTES: usize = 16 << 10;

/// Saves `text` among the inputs of a command: `check` or `convert`.
pub fn keep_fixture(command: &str, text: &str) {
    if text.len() > MOST_BYTES {
        return;
    }
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("fixtures")
        .join(command);
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::write(folder.join(format!("{:016x}.yaml", hasher.finish())), text).unwrap();
}
