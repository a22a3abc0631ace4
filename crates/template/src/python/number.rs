//! Reads and writes numbers as Python does.

use refit_value::{Value, float_repr};

use super::strings::{Side, pad};
use crate::Result;
use crate::object::Object;
use crate::plugins::Table;

/// Rust's formatter panics past 65,535 digits, and a float has none left long before that.
const MAX_PRECISION: usize = 1000;

pub const METHODS: Table = &[
    ("is_integer", |call| Ok((call.only()?.float()?.fract() == 0.0).into())),
    ("bit_length", |call| Ok(Value::from(call.only()?.integer()?.bits()).into())),
];

/// `int(text, base)`.
pub fn parse_int(text: &str, base: u32) -> Option<Value> {
    let text = text.trim().to_ascii_lowercase();
    let (sign, digits) = text.split_at(text.starts_with(['-', '+']).into());
    let prefixed = [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().find_map(|(prefix, radix)| {
        let digits = digits.strip_prefix(prefix).filter(|_| base == 0 || base == radix)?;
        Some((digits.strip_prefix('_').unwrap_or(digits), radix))
    });
    let (digits, radix) = prefixed.unwrap_or((digits, if base == 0 { 10 } else { base }));
    let is_valid = (2..=36).contains(&radix) && !digits.starts_with(['-', '+']);
    let digits = without_underscores(digits).filter(|_| is_valid)?;
    Value::from_digits(sign == "-", &digits, radix)
}

/// `float(text)`.
pub fn parse_float(text: &str) -> Option<f64> {
    without_underscores(text.trim())?.parse().ok()
}

fn without_underscores(digits: &str) -> Option<String> {
    digits.split('_').map(|part| (!part.is_empty()).then_some(part)).collect()
}

/// `round(value, digits)`: the nearest decimal, and the even one in a tie.
pub fn round(value: f64, digits: i64) -> f64 {
    if let Ok(digits) = usize::try_from(digits) {
        return format!("{value:.*}", digits.min(MAX_PRECISION)).parse().unwrap_or(value);
    }
    let unit = 10_f64.powi(digits.unsigned_abs().min(308).try_into().unwrap_or_default());
    (value / unit).round_ties_even() * unit
}

/// How to write one value: what `%` and `str.format` have in common.
#[derive(Default)]
pub struct Spec {
    pub fill: Option<char>,
    /// `<`, `>`, `^` or `=`.
    pub align: Option<char>,
    /// What stands before a number that is not negative.
    pub sign: Option<char>,
    pub alternate: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    /// What a precision means to `%` for an integer.
    pub least_digits: usize,
    pub kind: Option<char>,
}

impl Spec {
    pub fn text(&self, text: &str) -> Result<String> {
        let text: String = text.chars().take(self.precision.unwrap_or(usize::MAX)).collect();
        self.aligned("", &text, '<')
    }

    pub fn number(&self, number: &Object) -> Result<String> {
        let unfit = || {
            let (kind, found) = (self.kind.unwrap_or(' '), number.type_name());
            invalid!("the format '{kind}' cannot show a value of type '{found}'")
        };
        let value = number.as_float().ok_or_else(unfit)?;
        let (prefix, digits) =
            match (number.as_integer().map(|whole| whole.into_parts().1), self.kind) {
                (Some(whole), None | Some('d' | 'n')) => ("", whole.to_string()),
                (Some(whole), Some('x')) => ("0x", format!("{whole:x}")),
                (Some(whole), Some('X')) => ("0X", format!("{whole:X}")),
                (Some(whole), Some('o')) => ("0o", format!("{whole:o}")),
                (Some(whole), Some('b')) => ("0b", format!("{whole:b}")),
                (Some(whole), Some('c')) => {
                    let c = u32::try_from(whole).ok().and_then(char::from_u32).ok_or_else(unfit)?;
                    ("", c.to_string())
                }
                _ => ("", self.fractional(value.abs()).ok_or_else(unfit)?),
            };
        let sign = if value.is_sign_negative() { Some('-') } else { self.sign };
        let lead = String::from_iter(sign) + if self.alternate { prefix } else { "" };
        let mut digits = pad(&digits, self.least_digits, '0', Side::Left)?;
        // Zeros that fill the width are grouped too.
        if self.grouping.is_some() && self.fill == Some('0') && self.align == Some('=') {
            while lead.len() + self.grouped(digits.clone()).len() < self.width.min(MAX_PRECISION) {
                digits.insert(0, '0');
            }
        }
        self.aligned(&lead, &self.grouped(digits), '>')
    }

    fn fractional(&self, value: f64) -> Option<String> {
        let precision = self.precision.unwrap_or(6).min(MAX_PRECISION);
        let text = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            None | Some('f' | 'e' | 'g') if !value.is_finite() => float_repr(value),
            None if self.precision.is_none() => float_repr(value),
            None => Some(general(value, precision))
                .map(|text| if text.contains(['.', 'e']) { text } else { text + ".0" })?,
            Some('f') => format!("{value:.precision$}"),
            Some('%') => format!("{:.precision$}%", value * 100.0),
            Some('e') => Some(scientific(value, precision))
                .map(|(digits, exponent)| format!("{digits}e{exponent:+03}"))?,
            Some('g' | 'n') => general(value, precision),
            _ => return None,
        };
        Some(if self.kind.is_some_and(char::is_uppercase) { text.to_uppercase() } else { text })
    }

    fn grouped(&self, mut digits: String) -> String {
        let Some(separator) = self.grouping else { return digits };
        let (size, whole) = match self.kind {
            Some('x' | 'X' | 'o' | 'b') => (4, digits.len()),
            _ => (3, digits.bytes().take_while(u8::is_ascii_digit).count()),
        };
        for at in (1..whole).rev().filter(|at| (whole - at) % size == 0) {
            digits.insert(at, separator);
        }
        digits
    }

    fn aligned(&self, lead: &str, body: &str, default: char) -> Result<String> {
        let fill = self.fill.unwrap_or(' ');
        let side = match self.align.unwrap_or(default) {
            '=' => {
                let width = self.width.saturating_sub(lead.len());
                return Ok(lead.to_owned() + &pad(body, width, fill, Side::Left)?);
            }
            '<' => Side::Right,
            '^' => Side::Both,
            _ => Side::Left,
        };
        pad(&format!("{lead}{body}"), self.width, fill, side)
    }
}

fn scientific(value: f64, precision: usize) -> (String, i64) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, ""));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

/// The `g` format.
fn general(value: f64, significant: usize) -> String {
    let trimmed = |text: &str| {
        let text = if text.contains('.') { text.trim_end_matches('0') } else { text };
        text.trim_end_matches('.').to_owned()
    };
    let after_first = significant.saturating_sub(1);
    let (digits, exponent) = scientific(value, after_first);
    match isize::try_from(exponent).ok().and_then(|shift| after_first.checked_add_signed(-shift)) {
        Some(decimals) if exponent >= -4 => trimmed(&format!("{value:.decimals$}")),
        _ => format!("{}e{exponent:+03}", trimmed(&digits)),
    }
}

/// `int(number)`.
pub fn truncate(number: &Object) -> Result<Object> {
    match number {
        Object::Float(value) => Object::truncated(*value),
        other => Ok(other.clone()),
    }
}

/// Removes the digits at the start of `text`, and gives their value.
pub fn take_digits(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

/// Removes the first character of `text` if it is one of `wanted`.
pub fn take_one_of(text: &mut &str, wanted: &str) -> Option<char> {
    let c = text.chars().next().filter(|c| wanted.contains(*c))?;
    *text = &text[c.len_utf8()..];
    Some(c)
}
