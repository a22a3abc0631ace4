//! Converts between bytes and text. `encoding_rs` does the work, and this file gives it Python's names.

use std::borrow::Cow;
use std::fmt;

use encoding_rs::{self as whatwg, UTF_8, UTF_16BE, UTF_16LE};

use crate::bytes::{from_text, raw_byte};

pub const UTF8_BOM: &[u8] = b"\xef\xbb\xbf";

/// Drops a byte-order mark, and converts to UTF-8 if the mark is UTF-16's. Bytes that are not
/// UTF-8 are otherwise kept, since a password or a template may hold them.
pub fn as_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    match whatwg::Encoding::for_bom(bytes) {
        None => bytes.into(),
        Some((encoding, bom)) if encoding == UTF_8 => bytes[bom..].into(),
        Some((encoding, _)) => {
            // Trimming the line end of a big-endian password file leaves half a character.
            let whole = &bytes[..bytes.len() - bytes.len() % 2];
            encoding.decode(whole).0.into_owned().into_bytes().into()
        }
    }
}

/// An encoding that a playbook names, as in `output_encoding` or `b64decode(encoding=...)`.
///
/// `encoding_rs` follows the web's standard (WHATWG), in which `ascii` and `latin-1` mean
/// windows-1252 and nothing is encoded to UTF-16. So those have variants of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    /// UTF-8 with a byte-order mark.
    Utf8Sig,
    Ascii,
    Latin1,
    /// Written little-endian with a byte-order mark, and read in the order that the mark gives.
    Utf16,
    Utf16Le,
    Utf16Be,
    CodePage(&'static whatwg::Encoding),
}

impl Encoding {
    /// Looks up one of Python's names. Only code pages that map every character as Python does are
    /// listed. WHATWG's `iso-8859-9`, `koi8-u`, `shift_jis`, `euc-jp`, `gb18030` and `big5` do not.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_lowercase().replace(['-', '_'], "").replace("windows", "cp");
        Some(Self::CodePage(match name.as_str() {
            "utf8" => return Some(Self::Utf8),
            "utf8sig" => return Some(Self::Utf8Sig),
            "ascii" | "usascii" => return Some(Self::Ascii),
            "iso88591" | "latin1" | "latin" => return Some(Self::Latin1),
            "utf16" => return Some(Self::Utf16),
            "utf16le" => return Some(Self::Utf16Le),
            "utf16be" => return Some(Self::Utf16Be),
            "cp1250" => whatwg::WINDOWS_1250,
            "cp1251" => whatwg::WINDOWS_1251,
            "cp1252" => whatwg::WINDOWS_1252,
            "cp1253" => whatwg::WINDOWS_1253,
            "cp1254" => whatwg::WINDOWS_1254,
            "cp1255" => whatwg::WINDOWS_1255,
            "cp1256" => whatwg::WINDOWS_1256,
            "cp1257" => whatwg::WINDOWS_1257,
            "cp1258" => whatwg::WINDOWS_1258,
            "cp866" => whatwg::IBM866,
            "cp874" => whatwg::WINDOWS_874,
            "cp936" | "gbk" => whatwg::GBK,
            "cp949" => whatwg::EUC_KR,
            "iso88592" | "latin2" => whatwg::ISO_8859_2,
            "iso88593" | "latin3" => whatwg::ISO_8859_3,
            "iso88594" | "latin4" => whatwg::ISO_8859_4,
            "iso88595" => whatwg::ISO_8859_5,
            "iso88596" => whatwg::ISO_8859_6,
            "iso88597" => whatwg::ISO_8859_7,
            "iso88598" => whatwg::ISO_8859_8,
            "iso885910" | "latin6" => whatwg::ISO_8859_10,
            "iso885913" | "latin7" => whatwg::ISO_8859_13,
            "iso885914" | "latin8" => whatwg::ISO_8859_14,
            "iso885915" | "latin9" => whatwg::ISO_8859_15,
            "iso885916" | "latin10" => whatwg::ISO_8859_16,
            "koi8r" => whatwg::KOI8_R,
            "macroman" => whatwg::MACINTOSH,
            _ => return None,
        }))
    }

    /// Whether the encoding has this character.
    pub fn has(self, c: char) -> bool {
        match self {
            Self::Utf8 | Self::Utf8Sig => true,
            Self::Ascii => c.is_ascii(),
            Self::Latin1 => c <= '\u{ff}',
            Self::Utf16 | Self::Utf16Le | Self::Utf16Be => raw_byte(c).is_none(),
            Self::CodePage(page) => !page.encode(c.encode_utf8(&mut [0; 4])).2,
        }
    }

    /// The error is the first character that the encoding lacks. UTF-8, ASCII and Latin-1 write
    /// back the raw bytes that the text [carries](crate::bytes).
    pub fn encode(self, text: &str) -> Result<Vec<u8>, char> {
        let byte = |c| u8::try_from(c).ok().filter(|_| self.has(c)).or_else(|| raw_byte(c));
        let units = text.encode_utf16();
        match self {
            Self::Utf8 => Ok(from_text(text)),
            Self::Utf8Sig => Ok([UTF8_BOM, &from_text(text)].concat()),
            Self::Ascii | Self::Latin1 => text.chars().map(|c| byte(c).ok_or(c)).collect(),
            // encoding_rs would write `&#8364;` in its place.
            _ if let Some(lacking) = text.chars().find(|c| !self.has(*c)) => Err(lacking),
            Self::Utf16 => {
                Ok([0xfeff].into_iter().chain(units).flat_map(u16::to_le_bytes).collect())
            }
            Self::Utf16Le => Ok(units.flat_map(u16::to_le_bytes).collect()),
            Self::Utf16Be => Ok(units.flat_map(u16::to_be_bytes).collect()),
            Self::CodePage(page) => Ok(page.encode(text).0.into_owned()),
        }
    }

    /// `None` if the bytes are not valid in this encoding.
    pub fn decode(self, bytes: &[u8]) -> Option<Cow<'_, str>> {
        let (text, is_malformed) = self.decode_lossy(bytes);
        (!is_malformed).then_some(text)
    }

    /// Gives U+FFFD for what is not valid, and says whether it had to.
    pub fn decode_lossy(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        match self {
            Self::Utf8 => UTF_8.decode_without_bom_handling(bytes),
            Self::Utf8Sig => UTF_8.decode_with_bom_removal(bytes),
            Self::Ascii => {
                let text = whatwg::mem::decode_latin1(bytes);
                (text.replace(|c: char| !c.is_ascii(), "\u{fffd}").into(), !bytes.is_ascii())
            }
            Self::Latin1 => (whatwg::mem::decode_latin1(bytes), false),
            Self::Utf16 => {
                let (text, _, is_malformed) = UTF_16LE.decode(bytes);
                (text, is_malformed)
            }
            Self::Utf16Le => UTF_16LE.decode_without_bom_handling(bytes),
            Self::Utf16Be => UTF_16BE.decode_without_bom_handling(bytes),
            Self::CodePage(page) => page.decode_without_bom_handling(bytes),
        }
    }
}

impl fmt::Display for Encoding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Utf8 => "utf-8",
            Self::Utf8Sig => "utf-8-sig",
            Self::Ascii => "ascii",
            Self::Latin1 => "latin-1",
            Self::Utf16 => "utf-16",
            Self::Utf16Le => "utf-16-le",
            Self::Utf16Be => "utf-16-be",
            Self::CodePage(page) => page.name(),
        })
    }
}
