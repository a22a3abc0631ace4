//! Advice about characters that get into a file when text is pasted from a document or a web page.

const SMART_QUOTES: [char; 5] = ['\u{201c}', '\u{201d}', '\u{201e}', '\u{2018}', '\u{2019}'];
const ZERO_WIDTH: [char; 3] = ['\u{200b}', '\u{2060}', '\u{feff}'];
pub const USE_PLAIN_QUOTES: &str = "typographic quotes do not quote; use \" or '";

pub fn is_smart_quoted(text: &str) -> bool {
    text.chars().nth(1).is_some() && text.starts_with(SMART_QUOTES) && text.ends_with(SMART_QUOTES)
}

/// Advice, if the text holds a character that looks like a plain space, or cannot be seen.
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

/// Advice for text that does not parse, if it holds an invisible character or a typographic quote.
pub fn pasted_character(text: &str) -> Option<&'static str> {
    invisible_character(text).or_else(|| text.contains(SMART_QUOTES).then_some(USE_PLAIN_QUOTES))
}
