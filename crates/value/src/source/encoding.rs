//! What editors and word processors do to text.

use std::borrow::Cow;

const SMART_QUOTES: [char; 5] = ['\u{201c}', '\u{201d}', '\u{201e}', '\u{2018}', '\u{2019}'];
const ZERO_WIDTH: [char; 3] = ['\u{200b}', '\u{2060}', '\u{feff}'];
pub const USE_PLAIN_QUOTES: &str = "typographic quotes do not quote; use \" or '";

/// Drops a byte-order mark, and converts what the mark says is UTF-16. Other bytes stay as they are.
pub fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match utf16_units(bytes) {
        Some(units) => String::from_utf16_lossy(&units).into_bytes().into(),
        None => bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).into(),
    }
}

/// Nothing unless the bytes start with UTF-16's mark.
pub fn utf16_units(bytes: &[u8]) -> Option<Vec<u16>> {
    let (mark, rest) = bytes.split_first_chunk()?;
    let unit = match mark {
        [0xff, 0xfe] => u16::from_le_bytes,
        [0xfe, 0xff] => u16::from_be_bytes,
        _ => return None,
    };
    Some(rest.as_chunks().0.iter().copied().map(unit).collect())
}

pub fn is_smart_quoted(text: &str) -> bool {
    text.chars().nth(1).is_some() && text.starts_with(SMART_QUOTES) && text.ends_with(SMART_QUOTES)
}

/// Advice, if the text holds a character that looks like a space or like nothing.
pub fn invisible_character(text: &str) -> Option<&'static str> {
    if text.is_ascii() {
        None
    } else if text.contains(['\u{a0}', '\u{202f}', '\u{3000}']) {
        Some("it holds a no-break space; replace that with a plain one")
    } else {
        let advice = "it holds a zero-width space or a byte-order mark; remove that";
        text.contains(ZERO_WIDTH).then_some(advice)
    }
}

/// Advice for text that does not parse, if it holds what pasting from a document leaves.
pub fn pasted_character(text: &str) -> Option<&'static str> {
    invisible_character(text).or_else(|| text.contains(SMART_QUOTES).then_some(USE_PLAIN_QUOTES))
}
