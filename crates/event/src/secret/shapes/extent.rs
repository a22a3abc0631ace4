//! Where a value ends.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::pattern;

/// The quote that closes the text around a value.
const CLOSING: &str = r#"\\*["'](?:[\s,\]})]|$)"#;
/// How far back a quote shows that a value stands in quoted text.
const QUOTE_REACH: usize = 512;

static WORD_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(&format!(r"\s|{CLOSING}|[&;,]\w[\w.-]*=")));
static PHRASE_END: LazyLock<Regex> = LazyLock::new(|| pattern(r"\s+#\s|[,;]\s+\w[\w.-]*[:=]"));
static HEADER_END: LazyLock<Regex> = LazyLock::new(|| pattern(CLOSING));

/// The inside of the quotes that open at `start`. They may be escaped, as in JSON within JSON.
pub fn quoted(text: &[u8], start: usize) -> Option<Range<usize>> {
    let escapes = text[start..].iter().take_while(|byte| **byte == b'\\').count();
    let quote = text.get(start..=start + escapes).filter(|it| b"\"'".contains(&it[escapes]))?;
    let inside = start + quote.len();
    let mut end = inside;
    while end < text.len() {
        let rest = &text[end..];
        // The shell's and YAML's ways to write a quote within quotes.
        let inner = [&br#"'"'"'"#[..], br"'\''", b"''"]
            .into_iter()
            .find(|inner| quote == b"'" && end > inside && rest.starts_with(inner));
        end += match inner {
            Some(inner) => inner.len(),
            None if rest.starts_with(quote) => break,
            None if rest[0] == b'\\' => 2,
            None => 1,
        };
    }
    Some(inside..end.min(text.len()))
}

/// Up to a space, or to the next field of a query or a connection string.
pub fn word(text: &[u8], start: usize) -> Range<usize> {
    let mut range = until(&WORD_END, text, start);
    while let [rest @ .., last] = &text[range.clone()] {
        let opener = b"([{".get(b")]}".iter().position(|it| it == last).unwrap_or(usize::MAX));
        if !b",;".contains(last) && opener.is_none_or(|opener| rest.contains(opener)) {
            break;
        }
        range.end -= 1;
    }
    range
}

/// The rest of a line of a configuration.
pub fn phrase(text: &[u8], start: usize) -> Range<usize> {
    let range = trimmed(text, until(&PHRASE_END, text, start));
    let ends_field = matches!(text[range.clone()].last(), Some(b',' | b';'));
    range.start..range.end - usize::from(ends_field)
}

/// The rest of an HTTP header, which may stand in a quoted argument.
pub fn header(text: &[u8], start: usize) -> Range<usize> {
    trimmed(text, until(&HEADER_END, text, start))
}

pub fn trimmed(text: &[u8], range: Range<usize>) -> Range<usize> {
    let end = range.start + text[range.clone()].trim_ascii_end().len();
    end - text[range.start..end].trim_ascii_start().len()..end
}

fn until(ending: &Regex, text: &[u8], start: usize) -> Range<usize> {
    let end = ending.find_at(text, start).map_or(text.len(), |found| found.start());
    let before = &text[start.saturating_sub(QUOTE_REACH)..start];
    let line_break = text[start..end].windows(2).position(|it| it == br"\n" || it == br"\r");
    start
        ..line_break
            .filter(|_| memchr::memchr2(b'"', b'\'', before).is_some())
            .map_or(end, |at| start + at)
}
