//! Makes a guest's text safe for a terminal, a status or a log.

/// Characters kept of a message.
pub const MAX_MESSAGE: usize = 1000;

/// Returns `text` on one line, cut after `max_chars`, with control and invisible characters
/// spelled out.
pub fn clean(text: &str, max_chars: usize) -> String {
    if text.len() <= max_chars && text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.to_owned();
    }
    let mut cleaned = String::with_capacity(text.len().min(max_chars));
    let mut length = 0;
    for c in text.chars() {
        if length >= max_chars {
            cleaned.push_str("...");
            break;
        }
        length += 1;
        if matches!(c, '\n' | '\r' | '\t') {
            cleaned.push(' ');
        } else if c.is_control() || is_invisible(c) {
            length += c.escape_unicode().len() - 1;
            cleaned.extend(c.escape_unicode());
        } else {
            cleaned.push(c);
        }
    }
    cleaned
}

/// Zero-width characters, line separators and the marks that reorder text.
fn is_invisible(c: char) -> bool {
    matches!(
        c,
        '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_harmless_text_passes_unchanged() {
        for (text, cleaned) in [
            ("größe ≤ 3", "größe ≤ 3"),
            ("twelve chars", "twelve chars"),
            ("thirteen char", "thirteen cha..."),
            ("a\x7f", r"a\u{7f}"),
            ("a\r\nb", "a  b"),
            ("\x1b[2J", r"\u{1b}[2J"),
            ("\u{9b}2J", r"\u{9b}2J"),
            ("a\u{202e}b", r"a\u{202e}b"),
            ("éééééééééééé", "éééééééééééé"),
            ("ééééééééééééé", "éééééééééééé..."),
            ("\0\0\0\0", r"\u{0}\u{0}\u{0}..."),
        ] {
            assert_eq!(clean(text, 12), cleaned);
        }
    }
}
