//! `str.encode`, `bytes.decode`, and the `encoding` argument of filters and lookups.

use refit_value::encoding::Encoding;
use refit_value::{Class, Text, bytes};

use crate::call::{Argument, Call};
use crate::object::Object;
use crate::{Result, TemplateError};

pub fn encoding(name: &Argument<'_>) -> Result<Encoding> {
    let name = name.string_or("utf-8")?;
    Encoding::named(&name).ok_or_else(|| invalid!("refit does not have the encoding '{name}'"))
}

pub fn to_bytes(text: &str, encoding: Encoding) -> Result<Vec<u8>> {
    encoding.encode(text).map_err(|_| lacks_character())
}

/// As in Ansible, bytes that are not UTF-8 are carried in the text. Other encodings are strict.
pub fn to_text(data: &[u8], encoding: Encoding) -> Result<String> {
    match encoding {
        Encoding::Utf8 => Ok(bytes::to_text(data)),
        _ => encoding.decode(data).map(String::from).ok_or_else(lacks_character),
    }
}

fn lacks_character() -> TemplateError {
    invalid!("the text has a character that the encoding lacks")
}

/// `str.encode`.
pub fn encode(call: Call<'_>) -> Result<Object> {
    let [text, name, errors] = call.bind(["self", "encoding", "errors"])?;
    let (text, encoding) = (text.text()?, encoding(&name)?);
    let is_lacking = |c| !encoding.has(c);
    let text = match errors.string_or("strict")?.as_str() {
        "ignore" => text.replace(is_lacking, ""),
        "replace" => text.replace(is_lacking, "?"),
        _ if text.contains(is_lacking) => return Err(lacks_character()),
        _ => text.to_string(),
    };
    Ok(Text::from(bytes::to_text(&to_bytes(&text, encoding)?)).of_class(Class::Bytes).into())
}

/// `bytes.decode`.
pub fn decode(call: Call<'_>) -> Result<Object> {
    let [data, name, errors] = call.bind(["self", "encoding", "errors"])?;
    let (data, encoding) = (bytes::from_text(&data.text()?), encoding(&name)?);
    let text: String = match errors.string_or("strict")?.as_str() {
        // This keeps a U+FFFD that the data itself holds.
        "ignore" if encoding == Encoding::Utf8 => data.utf8_chunks().map(|it| it.valid()).collect(),
        "ignore" => encoding.decode_lossy(&data).0.replace(char::REPLACEMENT_CHARACTER, ""),
        "replace" => encoding.decode_lossy(&data).0.into_owned(),
        _ => to_text(&data, encoding)?,
    };
    Ok(text.into())
}
