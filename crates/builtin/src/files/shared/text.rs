//! File content as text, without losing the bytes that are not UTF-8.

use refit_module::{Choice, Failure};
use refit_value::bytes::{from_text, to_text};

/// As [`to_text`], but the characters that it keeps for stray bytes are escaped too, so that any file comes back whole.
fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if c < '\u{100000}' {
                text.push(c);
            } else {
                text.extend(c.encode_utf8(&mut [0; 4]).bytes().map(|byte| to_text(&[byte])));
            }
        }
        text.push_str(&to_text(chunk.invalid()));
    }
    text
}

/// The stray byte that a character stands for.
fn unescape(c: char) -> Option<u8> {
    <[u8; 1]>::try_from(from_text(&c.to_string())).ok().map(|[byte]| byte)
}

/// The lines of `text`, each with its line end.
pub fn split_lines(text: &str) -> Vec<String> {
    text.split_inclusive('\n').map(str::to_owned).collect()
}

/// Gives a line its line end, so that another can follow it.
pub fn end_line(line: &mut String) {
    if !line.ends_with('\n') {
        line.push('\n');
    }
}

#[derive(Choice, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    #[param(name = "utf-8", alias = "utf8", alias = "UTF-8", alias = "UTF8", alias = "utf_8")]
    Utf8,
    #[param(name = "latin-1", alias = "latin1", alias = "iso-8859-1", alias = "ISO-8859-1")]
    Latin1,
    #[param(alias = "ASCII", alias = "us-ascii")]
    Ascii,
}

impl Encoding {
    pub fn fits(self, bytes: &[u8]) -> bool {
        match self {
            Self::Utf8 => str::from_utf8(bytes).is_ok(),
            Self::Ascii => bytes.is_ascii(),
            Self::Latin1 => true,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> String {
        match self {
            Self::Utf8 | Self::Ascii => decode(bytes),
            Self::Latin1 => bytes.iter().copied().map(char::from).collect(),
        }
    }

    pub fn encode(self, text: &str) -> Result<Vec<u8>, Failure> {
        let narrow =
            |c: char| u8::try_from(c).ok().filter(|b| self == Self::Latin1 || b.is_ascii());
        let lacks = |c| Failure::new(format!("the encoding {} has no {c:?}", self.as_str()));
        match self {
            Self::Utf8 => Ok(from_text(text)),
            _ => text
                .chars()
                .map(|c| narrow(c).or_else(|| unescape(c)).ok_or_else(|| lacks(c)))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{decode, from_text};

    #[test]
    fn any_bytes_come_back() {
        for bytes in [&b"caf\xe9 \xff\n"[..], "é\u{10FEE9}\u{10FF41}".as_bytes(), b"\xf4\x8f"] {
            assert_eq!(from_text(&decode(bytes)), bytes);
        }
    }
}
