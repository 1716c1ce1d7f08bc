//! Bytes to text, and back the way that they were saved.

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};

const MARK: &str = "\u{feff}";

/// How a file was saved, so that it can be saved the same way.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding {
    form: &'static encoding_rs::Encoding,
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
            form: UTF_8,
            byte_order_mark,
        }
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<(String, Self), String> {
        let problem = match UTF_8.decode(bytes) {
            // Such a file would seem to name no resource, and be passed over.
            (text, ..) if text.contains('\0') => {
                "the file holds NUL bytes, as UTF-32 does and UTF-16 without a byte order mark"
                    .into()
            }
            (text, form, false) => {
                let byte_order_mark = encoding_rs::Encoding::for_bom(bytes).is_some();
                return Ok((
                    text.into_owned(),
                    Self {
                        form,
                        byte_order_mark,
                    },
                ));
            }
            (_, form, true) if form == UTF_8 => {
                let (good, bad) = bytes.split_at(encoding_rs::Encoding::utf8_valid_up_to(bytes));
                let line = good.split(|&byte| byte == b'\n').count();
                format!("byte {:#04x} on line {line} is not UTF-8", bad[0])
            }
            _ => "the file starts as UTF-16 but is damaged".into(),
        };
        Err(format!("{problem}; save the file as UTF-8"))
    }

    /// `encoding_rs` writes no UTF-16.
    pub fn encode(self, text: &str) -> Vec<u8> {
        let mark = if self.byte_order_mark { MARK } else { "" };
        let units = mark.encode_utf16().chain(text.encode_utf16());
        match self.form {
            form if form == UTF_16LE => units.flat_map(u16::to_le_bytes).collect(),
            form if form == UTF_16BE => units.flat_map(u16::to_be_bytes).collect(),
            _ => [mark, text].concat().into_bytes(),
        }
    }
}
