//! File content as text, without losing the bytes that are not UTF-8.

use std::borrow::Cow;

use refit_module::Failure;
use refit_value::bytes::to_text;
use refit_value::encoding::Encoding;

/// Decodes a file that is to be edited. In UTF-8 and ASCII that never fails, because invalid bytes
/// are carried in the text and [`encode`] writes them back.
pub fn decode(path: &str, bytes: &[u8], encoding: Encoding) -> Result<String, Failure> {
    match encoding {
        Encoding::Utf8 | Encoding::Ascii => Ok(lossless(bytes)),
        _ => (encoding.decode(bytes).map(Cow::into_owned))
            .ok_or_else(|| Failure::new(format!("{path} is not in the encoding {encoding}"))),
    }
}

pub fn encode(text: &str, encoding: Encoding) -> Result<Vec<u8>, Failure> {
    encoding.encode(text).map_err(|c| Failure::new(format!("the encoding {encoding} has no {c:?}")))
}

/// Like [`to_text`], which puts private-use characters in place of invalid bytes. A file may really
/// hold those characters, so here they are escaped too, and any file is written back unchanged.
fn lossless(bytes: &[u8]) -> String {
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

#[cfg(test)]
mod tests {
    use refit_value::bytes::from_text;

    use super::lossless;

    #[test]
    fn any_bytes_come_back() {
        for bytes in [&b"caf\xe9 \xff\n"[..], "é\u{10FEE9}\u{10FF41}".as_bytes(), b"\xf4\x8f"] {
            assert_eq!(from_text(&lossless(bytes)), bytes);
        }
    }
}
