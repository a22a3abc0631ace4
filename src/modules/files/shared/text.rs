//! File content as text, without losing the bytes that are not UTF-8.

use crate::modules::{Choice, Failure};

/// Stray bytes travel as the last 128 code points, which Unicode keeps for private use.
const ESCAPES: u32 = 0x0010_FF00;

fn escape(byte: u8) -> char {
    char::from_u32(ESCAPES + u32::from(byte)).unwrap_or(char::REPLACEMENT_CHARACTER)
}

fn unescape(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(ESCAPES)?).ok().filter(|byte| !byte.is_ascii())
}

pub fn decode(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            if unescape(c).is_some() {
                text.extend(c.encode_utf8(&mut [0; 4]).bytes().map(escape));
            } else {
                text.push(c);
            }
        }
        text.extend(chunk.invalid().iter().copied().map(escape));
    }
    text
}

pub fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match unescape(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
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
            Self::Utf8 => Ok(encode(text)),
            _ => text
                .chars()
                .map(|c| narrow(c).or_else(|| unescape(c)).ok_or_else(|| lacks(c)))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{decode, encode};

    #[test]
    fn any_bytes_come_back() {
        for bytes in [&b"caf\xe9 \xff\n"[..], "é\u{10FFE9}\u{10FF41}".as_bytes(), b"\xf4\x8f"] {
            assert_eq!(encode(&decode(bytes)), bytes);
        }
    }
}
