//! The text of a file, and places in it.

use serde::Serialize;

use crate::limits::MAX_FILE_BYTES;
use crate::{Diagnostic, Encoding, Span};

const BLOCK_BYTES: usize = 1024;

/// The text of one file. Line ends stay as they were; a byte order mark is not part of it.
#[derive(Debug, Clone)]
pub struct Source {
    name: String,
    text: String,
    encoding: Encoding,
    line_starts: Vec<usize>,
    /// How many characters come before each block, so that a column far along a line is cheap.
    block_starts: Vec<usize>,
}

/// A place in a file. Both numbers start at 1, and the column counts characters.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text: String = text.into();
        let encoding = Encoding::of_text(&mut text);
        Self::saved_as(name.into(), text, encoding)
    }

    /// Reads UTF-8, and UTF-16 with a byte order mark.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Box<Diagnostic>> {
        let refuse = |code, message| Box::new(Diagnostic::error(code, message).in_file(name));
        if bytes.len() > MAX_FILE_BYTES {
            return Err(refuse("limit", too_large()));
        }
        let (text, encoding) = Encoding::decode(bytes).map_err(|why| refuse("encoding", why))?;
        Ok(Self::saved_as(name.into(), text, encoding))
    }

    fn saved_as(name: String, text: String, encoding: Encoding) -> Self {
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n');
        let line_ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(ends_line);
        let later_lines = line_ends.map(|at| at + 1);
        let later_blocks = bytes.chunks(BLOCK_BYTES).scan(0, |total, block| {
            *total += characters(block);
            Some(*total)
        });
        Self {
            name,
            block_starts: std::iter::once(0).chain(later_blocks).collect(),
            line_starts: std::iter::once(0).chain(later_lines).collect(),
            encoding,
            text,
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    pub fn line_number(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.line_number(offset);
        let column =
            self.characters_before(offset) - self.characters_before(self.line_starts[line - 1]) + 1;
        Position { line, column }
    }

    fn characters_before(&self, offset: usize) -> usize {
        let block = offset / BLOCK_BYTES;
        self.block_starts[block] + characters(&self.text.as_bytes()[block * BLOCK_BYTES..offset])
    }

    /// The span of a line, without its line end.
    pub(crate) fn line(&self, line: usize) -> Span {
        let start = self.line_starts[line - 1];
        let end = self
            .line_starts
            .get(line)
            .map_or(self.text.len(), |&end| end);
        start..start + self.text[start..end].trim_end_matches(['\r', '\n']).len()
    }
}

/// Every byte of UTF-8 starts a character, but for those of the form `10xxxxxx`.
fn characters(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte >> 6 != 0b10).count()
}

pub(crate) fn too_large() -> String {
    format!(
        "the file is over the limit of {} MiB; split it",
        MAX_FILE_BYTES >> 20
    )
}
