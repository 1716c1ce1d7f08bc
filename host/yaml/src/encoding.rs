//! Bytes to text, and back.

use encoding_rs::UTF_8;

const MARK: &str = "\u{feff}";

/// How a file was saved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    is_utf8: bool,
    byte_order_mark: bool,
}

impl Encoding {
    /// Takes the byte order mark off text that somebody else has decoded.
    pub(crate) fn of_text(text: &mut String) -> Self {
        let byte_order_mark = text.starts_with(MARK);
        if byte_order_mark {
            text.remove(0);
        }
        Self {
            is_utf8: true,
            byte_order_mark,
        }
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<(String, Self), String> {
        let (text, form, is_damaged) = UTF_8.decode(bytes);
        if is_damaged {
            let sound = text.split('\u{fffd}').next().unwrap_or_default();
            let (line, form) = (sound.split('\n').count(), form.name());
            return Err(format!("line {line} is not {form}; save the file as UTF-8"));
        }
        let encoding = Self {
            is_utf8: form == UTF_8,
            byte_order_mark: form != UTF_8 || bytes.starts_with(MARK.as_bytes()),
        };
        Ok((text.into_owned(), encoding))
    }

    pub fn is_utf8(self) -> bool {
        self.is_utf8
    }

    /// Always UTF-8. A byte order mark stays, so that a reader that went by it still can.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mark = if self.byte_order_mark { MARK } else { "" };
        [mark, text].concat().into_bytes()
    }
}
