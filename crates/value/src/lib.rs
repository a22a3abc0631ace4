//! Ansible's values, the YAML that they are read from, and errors that point into the user's files.
//!
//! Every other crate builds on these types:
//!
//! - [`Value`] is a variable, a module's argument or a task's result. It is immutable, cheap to
//!   clone, and compares as Python does. [`Map`], [`List`] and [`Text`] are its parts.
//! - [`source::Source`] is a file's text. [`yaml::load`] parses one into [`yaml::Node`]s, each of
//!   which knows its [`source::Position`], and a node converts to a `Value`.
//! - [`source::Diagnostic`] is an error or a warning, with the position that it is about.
//!
//! Only text that the user wrote can be a [`Value::Template`]. Whatever a host returned or a
//! template produced is a [`Value::Str`], which nothing evaluates. That is how refit keeps a node
//! from running Jinja on the jump host.

pub mod bytes;
mod compare;
mod convert;
pub mod encoding;
mod identical;
mod integer;
pub mod json;
mod list;
pub mod literal;
mod map;
mod memo;
mod repr;
pub mod source;
mod text;
mod time;
pub mod toml;
pub mod yaml;

use std::sync::Arc;

pub use identical::identical_ends;
pub use list::List;
pub use map::Map;
pub use memo::{Memo, Remembered};
use num_bigint::BigInt;
pub use repr::{ascii_repr, float_repr};
pub use text::{Class, Text, has_template_syntax};
pub use time::Time;

use crate::source::Position;

#[derive(Clone, Debug, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    /// An integer that does not fit [`Self::Int`].
    Big(Arc<BigInt>),
    Float(f64),
    Str(Text),
    Time(Time),
    List(Arc<List>),
    Map(Arc<Map>),
    /// Text from the user's files that holds Jinja syntax and is not rendered yet.
    Template(Arc<Written>),
    /// A `!vault` string that is not decrypted yet.
    Vault(Arc<Written>),
}

/// Text as the user wrote it, and where.
#[derive(Debug)]
pub struct Written {
    pub text: Text,
    pub position: Option<Position>,
}

impl Value {
    /// Text that the user wrote: a template if it holds Jinja syntax.
    pub fn written(text: impl Into<Text>, position: Option<&Position>) -> Self {
        let text = text.into();
        if has_template_syntax(&text) {
            Self::Template(Arc::new(Written { text, position: position.cloned() }))
        } else {
            Self::Str(text.trusted_if(true))
        }
    }

    /// Marks all text inside as the user's own, for inputs such as `-e` JSON and inventory scripts.
    pub fn trusted(&self, position: Option<&Position>) -> Self {
        match self {
            Self::Str(text) => Self::written(text.clone(), position),
            Self::List(items) => items.iter().map(|item| item.trusted(position)).collect(),
            Self::Map(map) => map
                .iter()
                .map(|(key, value)| (key.clone(), value.trusted(position)))
                .collect::<Map>()
                .into(),
            other => other.clone(),
        }
    }

    /// Whether a template or a vault string is left anywhere inside.
    pub fn needs_rendering(&self) -> bool {
        match self {
            Self::Template(_) | Self::Vault(_) => true,
            Self::List(items) => items.iter().any(Self::needs_rendering),
            Self::Map(map) => map.iter().any(|(k, v)| k.needs_rendering() || v.needs_rendering()),
            _ => false,
        }
    }

    /// Whether all text inside is the user's own writing.
    pub fn is_trusted(&self) -> bool {
        match self {
            Self::Str(text) => text.is_trusted(),
            _ if self.spelling().is_some() => false,
            Self::List(items) => items.iter().all(Self::is_trusted),
            Self::Map(map) => map.iter().all(|(key, value)| key.is_trusted() && value.is_trusted()),
            _ => true,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The text of a string, or the source of a template.
    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            Self::Template(written) => Some(&written.text),
            _ => None,
        }
    }

    pub fn as_list(&self) -> Option<&[Self]> {
        match self {
            Self::List(items) => Some(items),
            _ => None,
        }
    }

    pub fn as_map(&self) -> Option<&Map> {
        match self {
            Self::Map(map) => Some(map),
            _ => None,
        }
    }

    /// As in ansible-core 2.18, rendered text that looks like a list or dict becomes one. This is that
    /// original text, which the value gives again wherever it is used as a string.
    pub fn spelling(&self) -> Option<&str> {
        match self {
            Self::List(items) => items.spelling.as_deref(),
            Self::Map(map) => map.spelling.as_deref(),
            _ => None,
        }
    }

    pub fn with_spelling(mut self, text: Option<&str>) -> Self {
        match &mut self {
            Self::List(items) => Arc::make_mut(items).spelling = text.map(Arc::from),
            Self::Map(map) => Arc::make_mut(map).spelling = text.map(Arc::from),
            _ => {}
        }
        self
    }

    /// The entry of a map; nothing for any other value.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.as_map()?.get(key)
    }

    /// A list's items, nothing for null, and any other value as a list of one.
    pub fn one_or_many(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            other => std::slice::from_ref(other),
        }
    }

    /// Python's truth value.
    pub fn is_truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Big(_) | Self::Time(_) | Self::Template(_) | Self::Vault(_) => true,
        }
    }

    /// Python's name for the type.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Big(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) | Self::Template(_) | Self::Vault(_) => "str",
            Self::Time(Time::Date(_)) => "date",
            Self::Time(_) => "datetime",
            Self::List(_) => "list",
            Self::Map(_) => "dict",
        }
    }
}
