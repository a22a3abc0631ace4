//! Python's text encodings, as far as playbooks use them.

use refit_value::{Class, Text, bytes};

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;

#[derive(Clone, Copy)]
pub enum Encoding {
    Utf8,
    /// One byte for each character up to this one: ASCII or Latin-1.
    UpTo(u8),
    Utf16 {
        big_endian: bool,
        marked: bool,
    },
}

impl Encoding {
    pub fn named(name: &Argument<'_>) -> Result<Self> {
        Ok(match name.string_or("utf8")?.to_lowercase().replace(['-', '_'], "").as_str() {
            "utf8" => Self::Utf8,
            "ascii" | "usascii" => Self::UpTo(0x7f),
            "latin1" | "latin" | "iso88591" => Self::UpTo(0xff),
            "utf16" => Self::Utf16 { big_endian: false, marked: true },
            "utf16le" => Self::Utf16 { big_endian: false, marked: false },
            "utf16be" => Self::Utf16 { big_endian: true, marked: false },
            other => return Err(invalid!("refit does not have the encoding '{other}'")),
        })
    }

    /// `errors` is Python's word for what to do with a character that the encoding lacks.
    pub fn encode(self, text: &str, errors: &str) -> Result<Vec<u8>> {
        Ok(match self {
            Self::Utf8 => bytes::from_text(text),
            Self::UpTo(last) => {
                let byte = |c: char| match u8::try_from(c).ok().filter(|byte| *byte <= last) {
                    Some(byte) => Ok(Some(byte)),
                    None => substitute(errors, b'?'),
                };
                text.chars().filter_map(|c| byte(c).transpose()).collect::<Result<_>>()?
            }
            Self::Utf16 { big_endian, marked } => (marked.then_some(0xfeff).into_iter())
                .chain(text.encode_utf16())
                .flat_map(if big_endian { u16::to_be_bytes } else { u16::to_le_bytes })
                .collect(),
        })
    }

    pub fn decode(self, data: &[u8], errors: &str) -> Result<String> {
        const REPLACEMENT: char = char::REPLACEMENT_CHARACTER;
        Ok(match self {
            Self::Utf8 if errors == "ignore" => data.utf8_chunks().map(|it| it.valid()).collect(),
            Self::Utf8 if errors == "replace" => String::from_utf8_lossy(data).into_owned(),
            Self::Utf8 => bytes::to_text(data),
            Self::UpTo(last) => {
                let character = |byte: &u8| {
                    if *byte <= last {
                        Ok(Some(char::from(*byte)))
                    } else {
                        substitute(errors, REPLACEMENT)
                    }
                };
                data.iter().filter_map(|byte| character(byte).transpose()).collect::<Result<_>>()?
            }
            Self::Utf16 { big_endian, marked } => {
                let (big_endian, data) = match data {
                    [0xff, 0xfe, rest @ ..] if marked => (false, rest),
                    [0xfe, 0xff, rest @ ..] if marked => (true, rest),
                    _ => (big_endian, data),
                };
                let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let units: Vec<u16> = data.as_chunks().0.iter().copied().map(unit).collect();
                String::from_utf16_lossy(&units)
            }
        })
    }
}

fn substitute<T>(errors: &str, replacement: T) -> Result<Option<T>> {
    match errors {
        "ignore" => Ok(None),
        "replace" => Ok(Some(replacement)),
        _ => Err(invalid!("the text has a character that the encoding lacks")),
    }
}

/// `str.encode`.
pub fn encode(call: Call<'_>) -> Result<Object> {
    let [text, name, errors] = call.bind(["self", "encoding", "errors"])?;
    let data = Encoding::named(&name)?.encode(&text.text()?, &errors.string_or("strict")?)?;
    Ok(Text::from(bytes::to_text(&data)).of_class(Class::Bytes).into())
}

/// `bytes.decode`.
pub fn decode(call: Call<'_>) -> Result<Object> {
    let [data, name, errors] = call.bind(["self", "encoding", "errors"])?;
    let data = bytes::from_text(&data.text()?);
    Ok(Encoding::named(&name)?.decode(&data, &errors.string_or("strict")?)?.into())
}
