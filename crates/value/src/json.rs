//! [`Value`] through serde. What is read this way is data, never a template.

use std::borrow::Cow;
use std::fmt;
use std::sync::LazyLock;

use regex::bytes::{Captures, Regex};
use serde::de::{
    self, Deserialize, DeserializeOwned, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor,
};
use serde::ser::{self, Serialize, Serializer};
use serde_json::value::RawValue;

use super::{Map, Value};

/// serde has no integers of any size, so they pass through it as strings with this prefix, which
/// no input can guess.
static INTEGER_MARK: LazyLock<String> =
    LazyLock::new(|| format!("integer-{:032x}:", fastrand::u128(..)));

/// Reads JSON into anything that holds a [`Value`]. `serde_json` alone rounds large integers.
pub fn read<T: DeserializeOwned>(json: &[u8]) -> serde_json::Result<T> {
    let marked = mark_integers(json);
    if let Cow::Owned(_) = marked {
        // The marks would shift an error's column, and make a number a valid key.
        serde_json::from_slice::<IgnoredAny>(json)?;
    }
    serde_json::from_slice(&marked)
}

/// Marks the integers that `serde_json` would read as floats: those past 64 bits, and `-0`.
fn mark_integers(json: &[u8]) -> Cow<'_, [u8]> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r"(?:^|[\s,:\[])(?:-?[0-9]{19}|-0(?:[\s,\]}]|$))",
            r#""(?:[^"\\]|\\.)*"|-?[0-9][0-9.eE+-]*"#,
        ]
        .map(|pattern| Regex::new(&format!("(?s-u){pattern}")).expect("the pattern is valid"))
    });
    let [suspect, token] = &*PATTERNS;
    let may_need_marks = json.len() >= 19 || json.contains(&b'-');
    if !may_need_marks || !suspect.is_match(json) {
        return Cow::Borrowed(json);
    }
    token.replace_all(json, |found: &Captures<'_>| {
        let text = str::from_utf8(&found[0]).unwrap_or("\"");
        let fits = text != "-0" && (text.parse::<i64>().is_ok() || text.parse::<u64>().is_ok());
        if fits || text.contains(['"', '.', 'e', 'E']) {
            return found[0].to_vec();
        }
        format!("\"{}{text}\"", *INTEGER_MARK).into_bytes()
    })
}

impl Value {
    pub fn from_json(text: &str) -> serde_json::Result<Self> {
        read(text.as_bytes())
    }

    /// Converts anything serialisable, such as a module's typed report.
    pub fn from_serde(value: &impl Serialize) -> serde_json::Result<Self> {
        read(&serde_json::to_vec(value)?)
    }

    /// The spelling of a key in a JSON object, as Python gives it.
    pub fn json_key(&self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Bool(value) => value.to_string(),
            other => other.to_string(),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(value) => serializer.serialize_bool(*value),
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Big(value) if let Ok(fitting) = u64::try_from(&**value) => {
                serializer.serialize_u64(fitting)
            }
            Self::Big(value) => RawValue::from_string(value.to_string())
                .map_err(ser::Error::custom)?
                .serialize(serializer),
            Self::Float(value) => serializer.serialize_f64(*value),
            Self::Str(text) => serializer.serialize_str(text),
            Self::Template(written) | Self::Vault(written) => {
                serializer.serialize_str(&written.text)
            }
            Self::Time(time) => serializer.serialize_str(&time.iso('T')),
            Self::List(items) => serializer.collect_seq(items.iter()),
            Self::Map(map) => map.serialize(serializer),
        }
    }
}

impl Serialize for Map {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(key, value)| (key.json_key(), value)))
    }
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

impl<'de> Deserialize<'de> for Map {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(indexmap::IndexMap::<String, Value>::deserialize(deserializer)?.into_iter().collect())
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E>(self, value: f64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        match value.strip_prefix(INTEGER_MARK.as_str()) {
            Some(digits) => Value::from_decimal(digits)
                .ok_or_else(|| E::custom("an integer has over 100,000 digits")),
            None => Ok(value.into()),
        }
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element::<Value>().transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| entries.next_entry::<Value, Value>().transpose())
            .collect::<Result<Map, _>>()
            .map(Value::from)
    }
}
