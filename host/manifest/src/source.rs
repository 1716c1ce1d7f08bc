//! Bytes to text and back, and places in that text.

use serde::Serialize;

use crate::limits::MAX_FILE_BYTES;
use crate::{Diagnostic, Span};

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

/// How a file was saved, so that it can be saved the same way.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Encoding {
    form: Form,
    byte_order_mark: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Form {
    #[default]
    Utf8,
    Utf16Le,
    Utf16Be,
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
        let byte_order_mark = text.starts_with('\u{feff}');
        if byte_order_mark {
            text.remove(0);
        }
        let bytes = text.as_bytes();
        let ends_line = |&at: &usize| {
            bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
        };
        let later_lines = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
        let later_blocks = bytes.chunks(BLOCK_BYTES).scan(0, |total, block| {
            *total += characters(block);
            Some(*total)
        });
        Self {
            name: name.into(),
            block_starts: std::iter::once(0).chain(later_blocks).collect(),
            line_starts: std::iter::once(0).chain(later_lines).collect(),
            encoding: Encoding {
                form: Form::Utf8,
                byte_order_mark,
            },
            text,
        }
    }

    /// Reads UTF-8 or UTF-16, with or without a byte order mark.
    pub fn decode(name: &str, bytes: &[u8]) -> Result<Self, Box<Diagnostic>> {
        let refuse = |code, message| Box::new(Diagnostic::error(code, message).in_file(name));
        if bytes.len() > MAX_FILE_BYTES {
            return Err(refuse("limit", too_large()));
        }
        let form = match bytes {
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => {
                return Err(refuse(
                    "encoding",
                    "the file is UTF-32; save it as UTF-8".into(),
                ));
            }
            [0xff, 0xfe, ..] | [1..=0x7f, 0, ..] => Form::Utf16Le,
            [0xfe, 0xff, ..] | [0, 1..=0x7f, ..] => Form::Utf16Be,
            _ => Form::Utf8,
        };
        let text = match form {
            Form::Utf8 => utf8(bytes),
            Form::Utf16Le => utf16(bytes, u16::from_le_bytes),
            Form::Utf16Be => utf16(bytes, u16::from_be_bytes),
        };
        let mut source = Self::new(name, text.map_err(|message| refuse("encoding", message))?);
        source.encoding.form = form;
        Ok(source)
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

impl Encoding {
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mark = if self.byte_order_mark { "\u{feff}" } else { "" };
        let units = mark.encode_utf16().chain(text.encode_utf16());
        match self.form {
            Form::Utf8 => [mark, text].concat().into_bytes(),
            Form::Utf16Le => units.flat_map(u16::to_le_bytes).collect(),
            Form::Utf16Be => units.flat_map(u16::to_be_bytes).collect(),
        }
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

fn utf8(bytes: &[u8]) -> Result<String, String> {
    std::str::from_utf8(bytes)
        .map(str::to_owned)
        .map_err(|error| {
            let (good, bad) = bytes.split_at(error.valid_up_to());
            let line = good.split(|&byte| byte == b'\n').count();
            format!(
                "byte {:#04x} on line {line} is not UTF-8; save the file as UTF-8",
                bad[0]
            )
        })
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, rest) = bytes.as_chunks::<2>();
    let text = char::decode_utf16(pairs.iter().copied().map(unit)).collect::<Result<String, _>>();
    text.ok()
        .filter(|_| rest.is_empty())
        .ok_or_else(|| "the file starts as UTF-16 but is damaged; save it as UTF-8".into())
}
