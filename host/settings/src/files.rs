//! Reads the small files that settings name: certificates, passwords and properties.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::BadSetting;

const MAX_BYTES: u64 = 4 << 20;

/// `setting` is the name that an error blames.
pub fn read(path: &Path, setting: &str) -> Result<Vec<u8>, BadSetting> {
    let mut bytes = Vec::new();
    let problem =
        match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Ok(size) if size as u64 <= MAX_BYTES => return Ok(bytes),
            Ok(_) => format!("it is larger than {} MiB", MAX_BYTES >> 20),
            Err(error) => error.to_string(),
        };
    Err(BadSetting(format!(
        "{setting}: cannot read {}: {problem}",
        path.display()
    )))
}

/// Takes UTF-8, and UTF-16 with a byte order mark.
pub fn read_text(path: &Path, setting: &str) -> Result<String, BadSetting> {
    match encoding_rs::UTF_8.decode(&read(path, setting)?) {
        (text, _, false) => Ok(text.into_owned()),
        _ => Err(BadSetting(format!(
            "{setting}: {} is not UTF-8 or UTF-16 text",
            path.display()
        ))),
    }
}
