//! Python's `str()` and `repr()`.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::Value;

/// `str()`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.spelling() {
            Some(text) => f.write_str(text),
            None => self.write_data(f),
        }
    }
}

impl Value {
    pub fn repr(&self) -> String {
        self.as_str().map_or_else(|| fmt::from_fn(|f| self.write_data(f)).to_string(), str_repr)
    }

    fn write_data(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("None"),
            Self::Bool(true) => f.write_str("True"),
            Self::Bool(false) => f.write_str("False"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Big(value) => write!(f, "{value}"),
            Self::Float(value) => f.write_str(&float_repr(*value)),
            Self::Str(text) => f.write_str(text),
            Self::Template(written) | Self::Vault(written) => f.write_str(&written.text),
            Self::Time(time) => write!(f, "{time}"),
            Self::List(items) => write!(f, "[{}]", joined(items.iter().map(Self::repr))),
            Self::Map(map) => {
                let entries = map.iter().map(|(k, v)| format!("{}: {}", k.repr(), v.repr()));
                write!(f, "{{{}}}", joined(entries))
            }
        }
    }
}

fn joined(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join(", ")
}

fn str_repr(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for c in text.chars() {
        match c {
            '\n' => out.push_str("\\n"),
            '\r' => out.push_str("\\r"),
            '\t' => out.push_str("\\t"),
            _ if c == quote || c == '\\' => out.extend(['\\', c]),
            _ if !is_printable(c) => out.push_str(&escaped(c)),
            _ => out.push(c),
        }
    }
    out.push(quote);
    out
}

/// `ascii()`, given the `repr()`.
pub fn ascii_repr(repr: &str) -> String {
    repr.chars().map(|c| if c.is_ascii() { c.to_string() } else { escaped(c) }).collect()
}

fn is_printable(c: char) -> bool {
    static INVISIBLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[\p{Cf}\p{Z}]").expect("the pattern is valid"));
    !c.is_control() && (c.is_ascii() || !INVISIBLE.is_match(c.encode_utf8(&mut [0; 4])))
}

fn escaped(c: char) -> String {
    match u32::from(c) {
        code @ ..=0xff => format!("\\x{code:02x}"),
        code @ 0x100..=0xffff => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

pub fn float_repr(value: f64) -> String {
    if value.is_nan() {
        return "nan".into();
    }
    // Rust switches to an exponent at the same magnitudes, but neither signs nor pads it.
    let text = format!("{value:?}");
    match text.split_once('e').map(|(digits, exponent)| (digits, exponent.parse::<i32>())) {
        Some((digits, Ok(exponent))) => format!("{digits}e{exponent:+03}"),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_in_python() {
        let printed =
            [1.0, 0.1, 1e15, 1e16, 1e20, 0.0001, 0.000_012, f64::INFINITY].map(float_repr);
        let python =
            ["1.0", "0.1", "1000000000000000.0", "1e+16", "1e+20", "0.0001", "1.2e-05", "inf"];
        assert_eq!(printed, python);
    }
}
