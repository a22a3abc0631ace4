//! What stands between a name and its value.

use std::ops::Range;

#[derive(Clone, Copy, PartialEq)]
pub enum Joint {
    /// `name=value`
    Equals,
    /// `name: value`, `name = value`, `"name":value`
    Field,
    /// `name:value`, which is also how an image has its tag.
    Colon,
    /// `--name value`
    Flag,
    /// `name value`, `"name", "value"` or `name | value`, which is also any sentence, list or table.
    Space,
    /// `${name:-value}`
    Default,
    /// `<name>value`
    Tag,
}

/// Also gives where the value begins.
pub fn joint_after(text: &[u8], name: &Range<usize>) -> Option<(Joint, usize)> {
    let skip = |from: usize, bytes: &[u8]| {
        from + text[from..].iter().take_while(|byte| bytes.contains(byte)).count()
    };
    let closed = skip(name.end, b"\\\"']");
    let mark = skip(closed, b" \t");
    let after = |length: usize| skip(mark + length, b" \t");
    let is_spaced = |length: usize| mark > name.end || after(length) > mark + length;
    match &text[mark..] {
        [b'=', b'=', ..] | [b':', b':', ..] | [b':', b'/', b'/', ..] => None,
        [b':', b'-' | b'=', ..] if text[..name.start].ends_with(b"${") => {
            Some((Joint::Default, mark + 2))
        }
        [b',', ..] if closed > name.end => Some((Joint::Space, after(1))),
        [b'|', b' ', ..] if text.starts_with(b"|") => Some((Joint::Space, after(1))),
        [b'=', b'>', b' ', ..] | [b':', b'=', b' ', ..] => Some((Joint::Field, after(2))),
        [b'=', ..] if mark == name.end => Some((Joint::Equals, mark + 1)),
        [b'=' | b':', ..] if is_spaced(1) => Some((Joint::Field, after(1))),
        [b':'] => Some((Joint::Field, text.len())),
        [b':', ..] => Some((Joint::Colon, mark + 1)),
        [b'>', ..] if text[..name.start].ends_with(b"<") => Some((Joint::Tag, mark + 1)),
        _ if closed > name.end || mark == closed => None,
        _ if text[name.clone()].starts_with(b"-") => Some((Joint::Flag, mark)),
        [b'i', b's', b' ' | b':', ..] => Some((Joint::Space, after(3))),
        _ => Some((Joint::Space, mark)),
    }
}
