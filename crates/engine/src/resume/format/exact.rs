//! Stores a [`Value`] exactly. JSON would lose the types of keys, times, and the marks on text.

use std::sync::Arc;

use chrono::{FixedOffset, NaiveDate, NaiveDateTime};
use refit_value::source::Source;
use refit_value::{Map, Text, Time, Value, Written};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Exact(pub Value);

#[derive(Serialize, Deserialize)]
enum Stored {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(String),
    Verbatim(String),
    Date(NaiveDate),
    Naive(NaiveDateTime),
    Zoned {
        utc: NaiveDateTime,
        seconds_east: i32,
    },
    List(Vec<Stored>),
    Map(Entries),
    Template(StoredWritten),
    Vault(StoredWritten),
    Big(String),
    /// Text that the user wrote.
    Trusted {
        text: String,
        is_verbatim: bool,
    },
    /// A list or dict, and the rendered text that it was parsed from.
    Spelled(Box<Stored>, String),
}

type Entries = Vec<(Stored, Stored)>;

#[derive(Serialize, Deserialize)]
struct StoredWritten {
    text: String,
    position: Option<(String, usize, usize)>,
}

fn store(map: &Map) -> Entries {
    map.iter().map(|(key, value)| (key.into(), value.into())).collect()
}

fn restore(entries: Entries) -> Map {
    entries.into_iter().collect()
}

impl From<Exact> for Stored {
    fn from(Exact(value): Exact) -> Self {
        Self::from(&value)
    }
}

impl From<Stored> for Exact {
    fn from(stored: Stored) -> Self {
        Self(stored.into())
    }
}

impl From<&Value> for Stored {
    fn from(value: &Value) -> Self {
        let stored = match value {
            Value::Null => Self::Null,
            Value::Bool(value) => Self::Bool(*value),
            Value::Int(value) => Self::Int(*value),
            Value::Float(value) => Self::Float(*value),
            Value::Big(value) => Self::Big(value.to_string()),
            Value::Str(text) if text.is_trusted() => {
                Self::Trusted { text: text.as_str().into(), is_verbatim: text.is_verbatim() }
            }
            Value::Str(text) if text.is_verbatim() => Self::Verbatim(text.as_str().into()),
            Value::Str(text) => Self::Str(text.as_str().into()),
            Value::Time(Time::Date(date)) => Self::Date(*date),
            Value::Time(Time::Naive(time)) => Self::Naive(*time),
            Value::Time(Time::Zoned(time)) => {
                Self::Zoned { utc: time.naive_utc(), seconds_east: time.offset().local_minus_utc() }
            }
            Value::List(items) => Self::List(items.iter().map(Self::from).collect()),
            Value::Map(map) => Self::Map(store(map)),
            Value::Template(written) => Self::Template(StoredWritten::new(written)),
            Value::Vault(written) => Self::Vault(StoredWritten::new(written)),
        };
        match value.spelling() {
            Some(text) => Self::Spelled(Box::new(stored), text.into()),
            None => stored,
        }
    }
}

impl From<Stored> for Value {
    fn from(stored: Stored) -> Self {
        match stored {
            Stored::Null => Self::Null,
            Stored::Bool(value) => value.into(),
            Stored::Int(value) => value.into(),
            Stored::Float(value) => value.into(),
            Stored::Str(text) => text.into(),
            Stored::Verbatim(text) => Text::verbatim(text).into(),
            Stored::Date(date) => Self::Time(Time::Date(date)),
            Stored::Naive(time) => Self::Time(Time::Naive(time)),
            Stored::Zoned { utc, seconds_east } => {
                let zoned = |offset| Time::Zoned(utc.and_utc().with_timezone(&offset));
                Self::Time(FixedOffset::east_opt(seconds_east).map_or(Time::Naive(utc), zoned))
            }
            Stored::List(items) => items.into(),
            Stored::Map(entries) => restore(entries).into(),
            Stored::Template(written) => Self::Template(written.restore()),
            Stored::Vault(written) => Self::Vault(written.restore()),
            Stored::Big(digits) => Self::from_decimal(&digits).unwrap_or_else(|| digits.into()),
            Stored::Trusted { text, is_verbatim } => {
                let text = if is_verbatim { Text::verbatim(text) } else { text.into() };
                text.trusted_if(true).into()
            }
            Stored::Spelled(value, text) => Self::from(*value).with_spelling(Some(&text)),
        }
    }
}

impl StoredWritten {
    fn new(written: &Written) -> Self {
        let position = written.position.as_ref();
        Self {
            text: written.text.to_string(),
            position: position.map(|at| (at.path().display().to_string(), at.line, at.column)),
        }
    }

    fn restore(self) -> Arc<Written> {
        let position =
            self.position.map(|(path, line, column)| Source::new(path, "").at(line, column));
        Arc::new(Written { text: self.text.into(), position })
    }
}
