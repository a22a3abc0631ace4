//! Arithmetic, and sizes for people to read.

use super::basics::to_float;
use crate::Result;
use crate::call::{Argument, Call};
use crate::object::{Object, arithmetic, int_to_float, round_to_zeros};
use crate::plugins::Table;
use crate::python::number;
use crate::syntax::tree::Operator;

pub const FILTERS: Table = &[
    ("abs", |call| {
        let value = call.only()?;
        let sign = if value.float()?.is_sign_negative() { -1 } else { 1 };
        arithmetic(value.cx, Operator::Multiply, value.raw()?, Object::Int(sign))
    }),
    ("round", round),
    ("pow", |call| {
        let [x, y] = call.bind(["x", "y"])?;
        real(x.float()?.powf(y.float()?))
    }),
    ("root", |call| {
        let [x, base] = call.bind(["x", "base"])?;
        real(x.float()?.powf(1.0 / base.optional().map_or(Ok(2.0), numeric)?))
    }),
    ("log", |call| {
        let [x, base] = call.bind(["x", "base"])?;
        real(match base.optional().map(Argument::float).transpose()? {
            None => x.float()?.ln(),
            Some(10.0) => x.float()?.log10(),
            Some(base) => x.float()?.log(base),
        })
    }),
    ("filesizeformat", file_size),
    ("human_readable", human_readable),
    ("human_to_bytes", human_to_bytes),
];

/// The prefixes of the powers of 1024, from the first.
const PREFIXES: &str = "KMGTPEZY";

fn real(value: f64) -> Result<Object> {
    if value.is_finite() { Ok(value.into()) } else { Err(invalid!("math domain error")) }
}

/// A number, or text that spells one.
pub fn numeric(argument: &Argument<'_>) -> Result<f64> {
    let value = argument.object()?;
    to_float(&value).ok_or_else(|| argument.mistyped("a number", &value))
}

fn round(call: Call<'_>) -> Result<Object> {
    let [value, precision, method] = call.bind(["value", "precision", "method"])?;
    let (number, precision) = (value.float()?, precision.int_or(0)?);
    let scale = 10_f64.powf(int_to_float(precision));
    Ok(match (method.string_or("common")?.as_str(), value.raw()?.as_integer()) {
        ("common", Some(whole)) if precision >= 0 => whole.into(),
        ("common", Some(whole)) => round_to_zeros(&whole, precision.unsigned_abs()).into(),
        ("common", None) => number::round(number, precision).into(),
        ("ceil", _) => ((number * scale).ceil() / scale + 0.0).into(),
        ("floor", _) => ((number * scale).floor() / scale + 0.0).into(),
        _ => return Err(invalid!("method must be common, ceil or floor")),
    })
}

fn powers(base: f64) -> impl Iterator<Item = (char, f64)> {
    PREFIXES.chars().zip(std::iter::successors(Some(base), move |power| Some(power * base)))
}

fn file_size(call: Call<'_>) -> Result<Object> {
    let [size, binary] = call.bind(["value", "binary"])?;
    let (size, binary) = (numeric(&size)?, binary.flag()?);
    let unit =
        powers(if binary { 1024.0 } else { 1000.0 }).take_while(|(_, power)| *power <= size).last();
    Ok(Object::from(match unit {
        None if matches!(size, 1.0) => "1 Byte".to_owned(),
        None => format!("{} Bytes", size.trunc() + 0.0),
        Some((prefix, power)) if binary => format!("{:.1} {prefix}iB", size / power),
        Some(('K', power)) => format!("{:.1} kB", size / power),
        Some((prefix, power)) => format!("{:.1} {prefix}B", size / power),
    }))
}

fn human_readable(call: Call<'_>) -> Result<Object> {
    let [size, in_bits, unit] = call.bind(["size", "isbits", "unit"])?;
    let (size, noun) = (size.float()?, if in_bits.flag()? { "bits" } else { "Bytes" });
    let unit = match unit.optional().map(Argument::text).transpose()? {
        Some(unit) => powers(1024.0).find(|(prefix, _)| unit.to_uppercase() == prefix.to_string()),
        None => powers(1024.0).take_while(|(_, power)| *power <= size).last(),
    };
    Ok(Object::from(match unit {
        Some((prefix, power)) => format!("{:.2} {prefix}{}", size / power, &noun[..1]),
        None => format!("{size:.2} {noun}"),
    }))
}

fn human_to_bytes(call: Call<'_>) -> Result<Object> {
    let [size, default_unit, in_bits] = call.bind(["size", "default_unit", "isbits"])?;
    let (text, default_unit) = (size.string()?, default_unit.string_or("")?);
    let unreadable = || invalid!("can't interpret the size '{text}'");
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let amount: f64 = text[..text.len() - unit.len()].parse().map_err(|_| unreadable())?;
    let unit = Some(unit.trim()).filter(|unit| !unit.is_empty()).unwrap_or(&default_unit);
    let (letter, word) = if in_bits.flag()? { ("b", "bit") } else { ("B", "byte") };
    let names = ["kilo", "mega", "giga", "tera", "peta", "exa", "zetta", "yotta"];
    let units = powers(1024.0).zip(names).chain([(('B', 1.0), "")]);
    let mut matching = units.filter(|((prefix, _), name)| {
        let short = unit.strip_prefix([*prefix, prefix.to_ascii_lowercase()]);
        short.is_some_and(|rest| rest.is_empty() || rest == letter && !name.is_empty())
            || unit.to_lowercase() == format!("{name}{word}")
    });
    let power = if unit.is_empty() { 1.0 } else { matching.next().ok_or_else(unreadable)?.0.1 };
    Object::truncated((amount * power).round_ties_even())
}
