//! The types that YAML 1.1, as PyYAML reads it, gives to unquoted text.

use std::sync::LazyLock;

use chrono::{FixedOffset, NaiveDate};
use num_bigint::BigInt;
use regex::Regex;

use crate::{Time, Value};

static INTEGER: LazyLock<Regex> = LazyLock::new(|| {
    whole(r"[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*(:[0-5]?[0-9])*)")
});
static FLOAT: LazyLock<Regex> = LazyLock::new(|| {
    whole(
        r"([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?
        | [-+]?[0-9][0-9_]*(:[0-5]?[0-9])+\.[0-9_]*
        | [-+]?\.(inf|Inf|INF) | \.(nan|NaN|NAN)",
    )
});
static TIMESTAMP: LazyLock<Regex> = LazyLock::new(|| {
    whole(
        r"(?<year>[0-9]{4})-(?<month>[0-9]{1,2})-(?<day>[0-9]{1,2})
        (([Tt]|[\x20\t]+)(?<hour>[0-9]{1,2}):(?<minute>[0-9]{2}):(?<second>[0-9]{2})
         (\.(?<fraction>[0-9]*))?
         ([\x20\t]*(?<zone>Z|(?<sign>[-+])(?<hours>[0-9]{1,2})(:(?<minutes>[0-9]{2}))?))?)?",
    )
});

fn whole(pattern: &str) -> Regex {
    Regex::new(&format!("(?x)^(?:{pattern})$")).expect("the pattern is a constant")
}

/// Whether `text` is still text when written without quotes.
pub fn is_plain_text(text: &str) -> bool {
    resolve(text).is_none() && !matches!(text, "<<" | "=")
}

/// What unquoted text means, unless it is a string.
pub fn resolve(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Value::Null),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => Some(true.into()),
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(false.into())
        }
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => None,
        _ if INTEGER.is_match(text) => integer(text),
        _ if FLOAT.is_match(text) => float(text),
        // A date with no time needs two-digit months and days.
        _ if text.len() >= "2000-01-01".len() => timestamp(text),
        _ => None,
    }
}

/// The value of `text` under one of YAML's own tags, such as `int`.
pub fn construct(tag: &str, text: &str) -> Option<Value> {
    match tag {
        "null" => Some(Value::Null),
        "bool" => resolve(&text.to_lowercase()).filter(|value| matches!(value, Value::Bool(_))),
        "int" => integer(text),
        "float" => float(text),
        "timestamp" => timestamp(text),
        "binary" => {
            use base64::Engine;
            let packed: String = text.split_whitespace().collect();
            let bytes = base64::engine::general_purpose::STANDARD.decode(packed).ok()?;
            Some(crate::bytes::to_text(&bytes).into())
        }
        _ => None,
    }
}

fn split_sign(text: &str) -> (bool, String) {
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    (text.starts_with('-'), digits.replace('_', ""))
}

fn integer(text: &str) -> Option<Value> {
    let (negative, digits) = split_sign(text);
    let (digits, radix) = match (digits.strip_prefix("0b"), digits.strip_prefix("0x")) {
        (Some(bits), _) => (bits, 2),
        (_, Some(hex)) => (hex, 16),
        _ => (&*digits, if digits.starts_with('0') { 8 } else { 10 }),
    };
    let mut places = digits.split(':').map(|place| Value::from_digits(negative, place, radix));
    let first = places.next()??;
    places.try_fold(first, |sum, place| {
        let sum: BigInt = sum.as_integer()? * 60 + place?.as_integer()?;
        Some(sum.into())
    })
}

fn float(text: &str) -> Option<Value> {
    let (negative, digits) = split_sign(text);
    let magnitude = match digits.to_lowercase().as_str() {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        digits => {
            let mut places = digits.split(':');
            places.try_fold(0.0, |sum, place| Some(sum * 60.0 + place.parse::<f64>().ok()?))?
        }
    };
    Some(Value::Float(if negative { -magnitude } else { magnitude }))
}

fn timestamp(text: &str) -> Option<Value> {
    let found = TIMESTAMP.captures(text)?;
    let part = |name| found.name(name).map(|part| part.as_str());
    let number = |name| part(name)?.parse::<u32>().ok();
    let year = part("year")?.parse().ok()?;
    let date = NaiveDate::from_ymd_opt(year, number("month")?, number("day")?)?;
    let Some(hour) = number("hour") else {
        return Some(Value::Time(Time::Date(date)));
    };
    let micros = format!("{:0<6.6}", part("fraction").unwrap_or_default()).parse().ok()?;
    let time = date.and_hms_micro_opt(hour, number("minute")?, number("second")?, micros)?;
    if part("zone").is_none() {
        return Some(Value::Time(Time::Naive(time)));
    }
    let minutes = number("hours").unwrap_or(0) * 60 + number("minutes").unwrap_or(0);
    let seconds = i32::try_from(minutes * 60).ok()?;
    let zone = FixedOffset::east_opt(if part("sign") == Some("-") { -seconds } else { seconds })?;
    Some(Value::Time(Time::Zoned(time.and_local_timezone(zone).single()?)))
}
