//! The methods of `str`.

use std::sync::LazyLock;

use refit_value::Text;
use regex::Regex;

use super::{codec, format};
use crate::Result;
use crate::call::{Argument, Call};
use crate::context::{MAX_ITEMS, check_text_size};
use crate::object::{Object, slice};
use crate::plugins::Table;

pub const METHODS: Table = &[
    ("split", split),
    ("rsplit", |call| split_from(call, Side::Right)),
    ("startswith", |call| has_affix(call, |text, affix| text.starts_with(affix))),
    ("endswith", |call| has_affix(call, |text, affix| text.ends_with(affix))),
    ("strip", |call| strip(call, Side::Both)),
    ("lstrip", |call| strip(call, Side::Left)),
    ("rstrip", |call| strip(call, Side::Right)),
    ("lower", |call| convert(call, str::to_lowercase)),
    ("casefold", |call| convert(call, |text| text.to_lowercase().replace('ß', "ss"))),
    ("upper", |call| convert(call, str::to_uppercase)),
    ("capitalize", |call| convert(call, capitalize)),
    ("title", |call| convert(call, title)),
    ("swapcase", |call| convert(call, swap_case)),
    ("replace", replace),
    ("join", join),
    ("format", format::method),
    ("splitlines", |call| {
        let [text, keep_ends] = call.bind(["self", "keepends"])?;
        Ok(lines(&text.text()?, keep_ends.flag()?).into_iter().collect())
    }),
    ("find", |call| Ok(find(call, Side::Left)?.map_or(Object::Int(-1), Object::from))),
    ("rfind", |call| Ok(find(call, Side::Right)?.map_or(Object::Int(-1), Object::from))),
    ("index", |call| index(call, Side::Left)),
    ("rindex", |call| index(call, Side::Right)),
    ("count", |call| {
        let (text, _, part) = window(call)?;
        Ok(text.matches(part.text()?.as_str()).count().into())
    }),
    ("partition", |call| partition(call, Side::Left)),
    ("rpartition", |call| partition(call, Side::Right)),
    ("removeprefix", |call| remove(call, |text, affix| text.strip_prefix(affix))),
    ("removesuffix", |call| remove(call, |text, affix| text.strip_suffix(affix))),
    ("ljust", |call| justify(call, Side::Right)),
    ("rjust", |call| justify(call, Side::Left)),
    ("center", |call| justify(call, Side::Both)),
    ("zfill", |call| {
        let [text, width] = call.bind(["self", "width"])?;
        Ok(pad_after_sign(&text.text()?, width.size()?, '0')?.into())
    }),
    ("expandtabs", expand_tabs),
    ("encode", codec::encode),
    ("decode", codec::decode),
    ("isdigit", |call| is_all(call, |c| is_decimal(c) || "²³¹⁰⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉".contains(c))),
    ("isdecimal", |call| is_all(call, is_decimal)),
    ("isnumeric", |call| is_all(call, char::is_numeric)),
    ("isalpha", |call| is_all(call, char::is_alphabetic)),
    ("isalnum", |call| is_all(call, char::is_alphanumeric)),
    ("isspace", |call| is_all(call, char::is_whitespace)),
    ("isascii", |call| convert(call, str::is_ascii)),
    ("isprintable", |call| convert(call, |text| !text.contains(char::is_control))),
    ("islower", |call| convert(call, is_lower)),
    ("isupper", |call| convert(call, is_upper)),
    ("istitle", |call| {
        convert(call, |text| text.contains(char::is_uppercase) && title(text) == text)
    }),
    ("isidentifier", |call| {
        convert(call, |text| {
            text.starts_with(|c: char| !c.is_numeric())
                && text.chars().all(|c| c == '_' || c.is_alphanumeric())
        })
    }),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
    Both,
}

/// Applies a function of one string to `str()` of the only argument.
pub fn convert<T: Into<Object>>(call: Call<'_>, function: fn(&str) -> T) -> Result<Object> {
    Ok(function(&call.only()?.string()?).into())
}

fn is_all(call: Call<'_>, holds: fn(char) -> bool) -> Result<Object> {
    let text = call.only()?.text()?;
    Ok((!text.is_empty() && text.chars().all(holds)).into())
}

fn is_decimal(c: char) -> bool {
    static DIGIT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\d").expect("the pattern is valid"));
    c.is_ascii_digit() || !c.is_ascii() && DIGIT.is_match(c.encode_utf8(&mut [0; 4]))
}

pub fn is_lower(text: &str) -> bool {
    text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)
}

pub fn is_upper(text: &str) -> bool {
    text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)
}

pub fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.chars().next().map_or(0, char::len_utf8));
    first.to_uppercase() + &rest.to_lowercase()
}

fn title(text: &str) -> String {
    text.split_inclusive(|c: char| !c.is_lowercase() && !c.is_uppercase()).map(capitalize).collect()
}

fn swap_case(text: &str) -> String {
    let swap = |c: char| {
        if c.is_uppercase() { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() }
    };
    text.chars().map(swap).collect()
}

pub fn lines(text: &str, keep_ends: bool) -> Vec<&str> {
    const BREAKS: [char; 10] =
        ['\n', '\r', '\x0b', '\x0c', '\x1c', '\x1d', '\x1e', '\u{85}', '\u{2028}', '\u{2029}'];
    let (mut lines, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let end = rest.find(BREAKS).unwrap_or(rest.len());
        let ending = rest[end..].chars().next().map_or(0, char::len_utf8);
        let next = end + if rest[end..].starts_with("\r\n") { 2 } else { ending };
        lines.push(&rest[..if keep_ends { next } else { end }]);
        rest = &rest[next..];
    }
    lines
}

pub fn split(call: Call<'_>) -> Result<Object> {
    split_from(call, Side::Left)
}

fn split_from(call: Call<'_>, side: Side) -> Result<Object> {
    let [text, separator, most] = call.bind(["self", "sep", "maxsplit"])?;
    let (text, most) = (text.text()?, most.limit()?.min(MAX_ITEMS) + 1);
    let separator = separator.optional().map(Argument::text).transpose()?;
    let mut parts: Vec<&str> = match separator.as_deref() {
        Some("") => return Err(invalid!("empty separator")),
        Some(separator) if side == Side::Left => text.splitn(most, separator).collect(),
        Some(separator) => text.rsplitn(most, separator).collect(),
        None => words(&text, most, side),
    };
    if side == Side::Right {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

fn words(mut rest: &str, most: usize, side: Side) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        rest = if side == Side::Left { rest.trim_start() } else { rest.trim_end() };
        let parted = match side {
            Side::Left => rest.split_once(char::is_whitespace),
            _ => rest.rsplit_once(char::is_whitespace).map(|(rest, word)| (word, rest)),
        };
        let Some((word, remainder)) = parted.filter(|_| words.len() + 1 < most) else {
            words.extend((!rest.is_empty()).then_some(rest));
            return words;
        };
        words.push(word);
        rest = remainder;
    }
}

pub fn strip(call: Call<'_>, side: Side) -> Result<Object> {
    let [text, characters] = call.bind(["value", "chars"])?;
    let (text, characters) =
        (text.string()?, characters.optional().map(Argument::text).transpose()?);
    let unwanted = |c: char| characters.as_ref().map_or(c.is_whitespace(), |set| set.contains(c));
    Ok(Object::from(match side {
        Side::Left => text.trim_start_matches(unwanted),
        Side::Right => text.trim_end_matches(unwanted),
        Side::Both => text.trim_matches(unwanted),
    }))
}

pub fn replace(call: Call<'_>) -> Result<Object> {
    let [text, old, new, count] = call.bind(["s", "old", "new", "count"])?;
    let (text, old, new, count) = (text.string()?, old.string()?, new.string()?, count.limit()?);
    check_text_size(text.matches(old.as_str()).take(count).count().saturating_mul(new.len()))?;
    Ok(text.replacen(old.as_str(), &new, count).into())
}

fn join(call: Call<'_>) -> Result<Object> {
    let [separator, items] = call.bind(["self", "iterable"])?;
    let parts = items.items()?.into_iter().map(|item| Argument::new(items.cx, item).text());
    joined(&parts.collect::<Result<Vec<_>>>()?, &separator.text()?)
}

pub fn joined(parts: &[Text], separator: &Text) -> Result<Object> {
    check_text_size(parts.iter().map(|part| part.len() + separator.len()).sum())?;
    let is_trusted = separator.is_trusted() || separator.is_empty();
    let text = Object::from(parts.join(separator.as_str()));
    Ok(text.trusted_if(is_trusted && parts.iter().all(Text::is_trusted)))
}

/// For a method of `(sub, start, end)`: that slice of the text, where it starts, and `sub`.
fn window(call: Call<'_>) -> Result<(Text, usize, Argument<'_>)> {
    let [text, part, start, end] = call.bind(["self", "sub", "start", "end"])?;
    if start.given.is_none() {
        return Ok((text.text()?, 0, part));
    }
    let (cx, whole, start) = (text.cx, text.object()?, start.int_or(0)?);
    let end = end.optional().map(Argument::int).transpose()?;
    let skipped = slice(cx, &whole, [None, Some(start), None])?.len(cx)?;
    Ok((slice(cx, &whole, [Some(start), end, None])?.string(cx)?, skipped, part))
}

fn has_affix(call: Call<'_>, has: fn(&str, &str) -> bool) -> Result<Object> {
    let (text, _, affix) = window(call)?;
    let affixes =
        if let Object::List(_) = affix.object()? { affix.items()? } else { vec![affix.raw()?] };
    for choice in affixes {
        if has(&text, &Argument::new(affix.cx, choice).text()?) {
            return Ok(true.into());
        }
    }
    Ok(false.into())
}

fn find(call: Call<'_>, side: Side) -> Result<Option<usize>> {
    let (text, skipped, part) = window(call)?;
    let part = part.text()?;
    let at = if side == Side::Left { text.find(&*part) } else { text.rfind(&*part) };
    Ok(at.map(|at| skipped + text[..at].chars().count()))
}

fn index(call: Call<'_>, side: Side) -> Result<Object> {
    find(call, side)?.map(Object::from).ok_or_else(|| invalid!("substring not found"))
}

fn partition(call: Call<'_>, side: Side) -> Result<Object> {
    let [text, separator] = call.bind(["self", "sep"])?;
    let (text, separator) = (text.text()?, separator.text()?);
    let (parts, otherwise) = match side {
        _ if separator.is_empty() => return Err(invalid!("empty separator")),
        Side::Left => (text.split_once(&*separator), [&text, "", ""]),
        _ => (text.rsplit_once(&*separator), ["", "", &text]),
    };
    Ok(Object::tuple(parts.map_or(otherwise, |(before, after)| [before, &separator, after])))
}

fn remove(call: Call<'_>, strip: for<'t> fn(&'t str, &str) -> Option<&'t str>) -> Result<Object> {
    let [text, affix] = call.bind(["self", "affix"])?;
    let text = text.text()?;
    Ok(strip(&text, &affix.text()?).unwrap_or(&text).into())
}

/// `center`, `ljust` and `rjust`. `side` is where the padding goes.
pub fn justify(call: Call<'_>, side: Side) -> Result<Object> {
    let [text, width, fill] = call.bind(["value", "width", "fillchar"])?;
    let (text, width) = (text.string()?, width.size_or(80)?);
    let fill =
        fill.string_or(" ")?.parse().map_err(|_| invalid!("the fill must be one character"))?;
    Ok(justified(&text, width, fill, side)?.into())
}

/// Like [`pad`], but with an odd width `center` puts the spare character on the left.
pub fn justified(text: &str, width: usize, fill: char, side: Side) -> Result<String> {
    let length = text.chars().count();
    let spare = side == Side::Both && width % 2 == 1 && length.is_multiple_of(2);
    pad(&pad(text, (length + usize::from(spare)).min(width), fill, Side::Left)?, width, fill, side)
}

pub fn pad(text: &str, width: usize, fill: char, side: Side) -> Result<String> {
    check_text_size(width)?;
    let missing = width.saturating_sub(text.chars().count());
    let before = match side {
        Side::Left => missing,
        Side::Right => 0,
        Side::Both => missing / 2,
    };
    let fill = fill.to_string();
    Ok([&fill.repeat(before), text, &fill.repeat(missing - before)].concat())
}

fn pad_after_sign(text: &str, width: usize, fill: char) -> Result<String> {
    let (sign, digits) = text.split_at(text.starts_with(['-', '+']).into());
    Ok(sign.to_owned() + &pad(digits, width.saturating_sub(sign.len()), fill, Side::Left)?)
}

fn expand_tabs(call: Call<'_>) -> Result<Object> {
    let [text, size] = call.bind(["self", "tabsize"])?;
    let (size, mut column, mut out) = (size.size_or(8)?, 0_usize, String::new());
    for c in text.text()?.chars() {
        let width =
            if c == '\t' { column.checked_rem(size).map_or(0, |used| size - used) } else { 1 };
        check_text_size(out.len().saturating_add(width))?;
        out.extend(std::iter::repeat_n(if c == '\t' { ' ' } else { c }, width));
        column = if matches!(c, '\n' | '\r') { 0 } else { column + width };
    }
    Ok(out.into())
}
