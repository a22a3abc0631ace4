use std::fmt::Write;

/// Makes text one word, in a way that sh, csh and fish all read alike.
pub fn quote(text: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-+,./:@".contains(&byte);
    if !text.is_empty() && text.bytes().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r#"'"'"'"#))
    }
}

pub fn join(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    words.into_iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

/// A format for `printf` that gives these bytes, and in which no shell finds anything to expand.
pub fn printf_format(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut format, byte| {
        let is_plain = byte.is_ascii_alphanumeric() || b" _./:;=".contains(byte);
        let _ = if is_plain {
            format.write_char(char::from(*byte))
        } else {
            write!(format, "\\{byte:03o}")
        };
        format
    })
}
