//! Python's replacement syntax: `\1`, `\g<name>` and string escapes.

use refit_value::literal::unescape;

use super::{Match, Pattern, RegexError};

pub enum Piece {
    Text(String),
    Group(usize),
}

pub fn parse(replacement: &str, pattern: &Pattern) -> Result<Vec<Piece>, RegexError> {
    let mut pieces = Vec::new();
    let mut rest = replacement;
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (piece, length) = escaped(escape, pattern).map_err(|cause| {
            RegexError::Replacement { replacement: replacement.to_owned(), cause }
        })?;
        pieces.extend([Piece::Text(plain.to_owned()), piece]);
        rest = &escape[length..];
    }
    pieces.push(Piece::Text(rest.to_owned()));
    Ok(pieces)
}

/// What the text after a backslash means, and how much of it says so.
fn escaped(escape: &str, pattern: &Pattern) -> Result<(Piece, usize), String> {
    let group = |name: &str| {
        let number = name.parse().ok().or_else(|| pattern.group_number(name));
        let known = number.filter(|number| *number <= pattern.group_count());
        known.map(Piece::Group).ok_or_else(|| format!("invalid group reference {name}"))
    };
    let character = |length: usize| {
        let text = unescape(&format!("\\{}", &escape[..length])).unwrap_or_default();
        Ok((Piece::Text(text), length))
    };
    let octal = octal_length(escape);
    match escape.chars().next().ok_or("a backslash ends it")? {
        'g' => {
            let name = escape.strip_prefix("g<").and_then(|rest| Some(rest.split_once('>')?.0));
            let name = name.ok_or("\\g needs a group in angle brackets")?;
            Ok((group(name)?, name.len() + 3))
        }
        _ if octal > 0 => character(octal),
        '1'..='9' => {
            let length = escape.bytes().take(2).take_while(u8::is_ascii_digit).count();
            Ok((group(&escape[..length])?, length))
        }
        'a' | 'b' | 'f' | 'n' | 'r' | 't' | 'v' | '\\' => character(1),
        letter if letter.is_ascii_alphabetic() => Err(format!("bad escape \\{letter}")),
        _ => Ok((Piece::Text("\\".into()), 0)),
    }
}

/// Digits after a backslash are octal, not a group, if they start with 0 or there are three.
pub fn octal_length(escape: &str) -> usize {
    let length = escape.bytes().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count();
    if length == 3 || escape.starts_with('0') { length } else { 0 }
}

pub fn expand(pieces: &[Piece], found: &Match<'_>, out: &mut String) {
    out.extend(pieces.iter().map(|piece| match piece {
        Piece::Text(text) => text,
        Piece::Group(number) => found.group(*number).unwrap_or_default(),
    }));
}
