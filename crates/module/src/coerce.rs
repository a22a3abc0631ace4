//! The types that a parameter can have, and Ansible's lenient conversions to them.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use refit_value::encoding::Encoding;
use refit_value::{Map, Value, literal};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParamKind {
    Any,
    Text,
    Bool,
    Integer,
    Count,
    Number,
    Seconds,
    Dict,
    List(&'static ParamKind),
    Choice(&'static [&'static str]),
    /// A module's own type. The text completes the error message "must be ...".
    Other(&'static str),
}

impl fmt::Display for ParamKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("any value"),
            Self::Text => f.write_str("text"),
            Self::Bool => f.write_str("a boolean"),
            Self::Integer => f.write_str("an integer"),
            Self::Count => f.write_str("a whole number in range, not negative"),
            Self::Number => f.write_str("a number"),
            Self::Seconds => f.write_str("a number of seconds"),
            Self::Dict => f.write_str("a dict"),
            Self::List(item) => write!(f, "a list, each item {item}"),
            Self::Choice(names) => write!(f, "one of: {}", names.join(", ")),
            Self::Other(words) => f.write_str(words),
        }
    }
}

pub trait FromParam: Sized {
    const KIND: ParamKind;

    fn from_param(value: &Value) -> Option<Self>;

    /// The value of a parameter that is not given. Types without one are required.
    fn absent() -> Option<Self> {
        None
    }
}

/// The ways to read a value as the name of a choice: YAML turns a bare `yes` into a boolean.
pub fn spellings(value: &Value) -> Vec<String> {
    match value {
        Value::Bool(true) => ["true", "yes", "on"].map(String::from).into(),
        Value::Bool(false) => ["false", "no", "off"].map(String::from).into(),
        other => vec![other.to_string()],
    }
}

impl FromParam for Encoding {
    const KIND: ParamKind =
        ParamKind::Other("an encoding that refit has, such as utf-8, utf-16, latin-1 or cp1252");

    fn from_param(value: &Value) -> Option<Self> {
        match value.as_str()? {
            "" => Some(Self::Utf8),
            name => Self::named(name),
        }
    }
}

macro_rules! required_params {
    ($($ty:ty: $kind:ident = |$value:ident| $conversion:expr;)*) => {$(
        impl FromParam for $ty {
            const KIND: ParamKind = ParamKind::$kind;

            fn from_param($value: &Value) -> Option<Self> {
                $conversion
            }
        }
    )*};
}

required_params! {
    Value: Any = |value| Some(value.clone());
    String: Text = |value| Some(value.to_string());
    PathBuf: Text = |value| Some(value.to_string().into());
    i64: Integer = |value| value.to_int();
    i32: Integer = |value| value.to_int()?.try_into().ok();
    u16: Count = |value| value.to_int()?.try_into().ok();
    u32: Count = |value| value.to_int()?.try_into().ok();
    u64: Count = |value| value.to_int()?.try_into().ok();
    usize: Count = |value| value.to_int()?.try_into().ok();
    f64: Number = |value| value.to_float();
    // Bounded, so that adding one to the clock cannot overflow.
    Duration: Seconds = |value| Duration::try_from_secs_f64(value.to_float()?.min(1e9)).ok();
}

impl FromParam for bool {
    const KIND: ParamKind = ParamKind::Bool;

    fn from_param(value: &Value) -> Option<Self> {
        value.to_bool()
    }

    fn absent() -> Option<Self> {
        Some(false)
    }
}

impl<T: FromParam> FromParam for Option<T> {
    const KIND: ParamKind = T::KIND;

    fn from_param(value: &Value) -> Option<Self> {
        if value.is_null() { Some(None) } else { T::from_param(value).map(Some) }
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<T: FromParam> FromParam for Vec<T> {
    const KIND: ParamKind = ParamKind::List(&T::KIND);

    fn from_param(value: &Value) -> Option<Self> {
        let items = match value {
            Value::Str(text) if text.is_empty() => return Some(Vec::new()),
            Value::Str(text) => literal::parse_container(text)
                .filter(|parsed| parsed.as_list().is_some())
                .unwrap_or_else(|| text.split(',').collect()),
            Value::Map(_) => return None,
            other => other.clone(),
        };
        items.one_or_many().iter().map(T::from_param).collect()
    }

    fn absent() -> Option<Self> {
        Some(Vec::new())
    }
}

impl FromParam for Map {
    const KIND: ParamKind = ParamKind::Dict;

    fn from_param(value: &Value) -> Option<Self> {
        match value {
            Value::Map(map) => Some(Map::clone(map)),
            Value::Str(text) if text.starts_with('{') => {
                Value::from_json(text).ok().or_else(|| literal::parse(text))?.as_map().cloned()
            }
            Value::Str(text) => shlex::split(text)?
                .iter()
                .flat_map(|word| word.split(',').filter(|pair| !pair.is_empty()))
                .map(|pair| pair.split_once('='))
                .collect(),
            _ => None,
        }
    }

    fn absent() -> Option<Self> {
        Some(Map::new())
    }
}
