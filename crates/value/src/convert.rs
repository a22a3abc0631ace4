//! Rust values into [`Value`], and Ansible's lenient readings of one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use num_bigint::BigInt;
use num_traits::ToPrimitive;

use super::{Map, Text, Value};

impl Value {
    /// Ansible's reading of a boolean keyword or parameter: `yes`, `"True"`, `1`, `off`...
    pub fn to_bool(&self) -> Option<bool> {
        match self {
            Self::Str(text) => match text.trim().to_ascii_lowercase().as_str() {
                "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
                "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
                _ => None,
            },
            _ if *self == Self::Int(1) => Some(true),
            _ if *self == Self::Int(0) => Some(false),
            _ => None,
        }
    }

    /// An integer, or a float or text that spells one.
    pub fn to_int(&self) -> Option<i64> {
        match self {
            Self::Bool(value) => Some((*value).into()),
            Self::Int(value) => Some(*value),
            Self::Float(_) | Self::Str(_) => {
                let text = self.to_string();
                text.trim().trim_end_matches(".0").parse().ok()
            }
            _ => None,
        }
    }

    /// A number, or text that spells one.
    pub fn to_float(&self) -> Option<f64> {
        match self {
            #[expect(clippy::cast_precision_loss, reason = "Python's float() rounds too")]
            Self::Int(value) => Some(*value as f64),
            Self::Big(value) => value.to_f64(),
            Self::Float(value) => Some(*value),
            Self::Str(text) => text.trim().parse().ok(),
            _ => None,
        }
    }
}

/// One `From` a line.
#[macro_export]
macro_rules! conversions {
    (into $target:ty: $($source:ty => |$value:ident| $result:expr,)*) => {$(
        impl From<$source> for $target {
            fn from($value: $source) -> Self {
                $result
            }
        }
    )*};
}

conversions! {
    into Value:
    bool => |value| Self::Bool(value),
    i64 => |value| Self::Int(value),
    i32 => |value| Self::Int(value.into()),
    u32 => |value| Self::Int(value.into()),
    u16 => |value| Self::Int(value.into()),
    u64 => |value| value.try_into().map_or_else(|_| BigInt::from(value).into(), Self::Int),
    usize => |value| (value as u64).into(),
    f64 => |value| Self::Float(value),
    Text => |text| Self::Str(text),
    &Text => |text| Self::Str(text.clone()),
    &str => |text| Self::Str(text.into()),
    String => |text| Self::Str(text.into()),
    &String => |text| text.as_str().into(),
    &Path => |path| path.to_string_lossy().as_ref().into(),
    PathBuf => |path| path.as_path().into(),
    Map => |map| Self::Map(Arc::new(map)),
    &Value => |value| value.clone(),
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(Arc::new(items.into_iter().map(Into::into).collect::<Vec<_>>().into()))
    }
}
