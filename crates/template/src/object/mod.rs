//! Python's values, as a running template sees them.

mod access;
mod arithmetic;
mod compare;
mod dict;
mod export;
mod extent;
mod integer;
mod list;
mod spelled;

use std::rc::Rc;
use std::sync::Arc;

pub use access::{position_in, slice};
pub use arithmetic::{arithmetic, float_to_int, int_to_float, printed_sum};
use chrono::TimeDelta;
pub use compare::sort_by_key;
pub use dict::Dict;
pub use integer::round_to_zeros;
pub use list::{List, Shape};
use num_bigint::BigInt;
use num_traits::ToPrimitive;

use refit_value::{Class, Map, Text, Time, Value, bytes, conversions};

use super::context::{Context, ScopeId};
use super::error::Fault;
use super::eval::Special;
use super::{Result, TemplateError};

#[derive(Clone)]
pub enum Object {
    /// An undefined value, or a variable whose template failed. Using it gives the error.
    Failed(Rc<TemplateError>),
    None,
    Bool(bool),
    Int(i64),
    /// An integer that does not fit [`Self::Int`].
    Big(Arc<BigInt>),
    Float(f64),
    Str(Text),
    Time(Time),
    Duration(TimeDelta),
    List(Rc<List>),
    Dict(Rc<Dict>),
    /// Functions, macros, `loop` and their like.
    Special(Rc<Special>),
}

impl Object {
    /// Wraps a value without copying it. Templates inside it will be rendered in `scope`.
    pub fn stored(value: &Value, scope: ScopeId, name: Option<&Text>) -> Self {
        match value {
            Value::Null => Self::None,
            Value::Bool(value) => Self::Bool(*value),
            Value::Int(value) => Self::Int(*value),
            Value::Big(value) => Self::Big(Arc::clone(value)),
            Value::Float(value) => Self::Float(*value),
            Value::Str(text) => Self::Str(text.clone()),
            Value::Template(written) | Value::Vault(written) => Self::Str(written.text.clone()),
            Value::Time(time) => Self::Time(*time),
            Value::List(items) => List::stored(items, scope, name),
            Value::Map(map) => Dict::stored(map, scope),
        }
    }

    pub fn undefined(message: impl Into<String>) -> Self {
        TemplateError::from(Fault::Undefined(message.into())).into()
    }

    /// What `a if b` gives when `b` is false: undefined, but usable as empty text.
    pub fn no_else() -> Self {
        TemplateError::from(Fault::NoElse).into()
    }

    /// A function that meets an undefined value gives one, which a later `default` can replace.
    pub fn deferring_undefined(result: Result<Self>) -> Result<Self> {
        result.or_else(|error| if error.is_undefined() { Ok(error.into()) } else { Err(error) })
    }

    pub fn tuple(items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        List::built(Shape::Tuple, items.into_iter().map(Into::into).collect())
    }

    pub fn dict(entries: impl IntoIterator<Item = (impl Into<Value>, impl Into<Self>)>) -> Self {
        Dict::built(entries.into_iter().map(|(key, value)| (key.into(), value.into())).collect())
    }

    /// Text that stays text even if it looks like a list or dict.
    pub fn verbatim(text: impl AsRef<str>) -> Self {
        Self::Str(Text::verbatim(text.as_ref()))
    }

    pub fn defined(self) -> Result<Self> {
        match self {
            Self::Failed(error) if !matches!(error.fault(), Fault::NoElse) => Err((*error).clone()),
            other => Ok(other),
        }
    }

    /// False for an undefined value; an error for a variable that fails in any other way.
    pub fn is_defined(&self) -> Result<bool> {
        match self {
            Self::Failed(error) if error.is_undefined() => Ok(false),
            other => other.clone().defined().map(|_| true),
        }
    }

    /// The encrypted text of a `!vault` string that none of the run's passwords opens.
    pub fn vault_text(&self) -> Option<Text> {
        let Self::Failed(error) = self else { return None };
        let Fault::Undecryptable { vault_text, .. } = error.fault() else { return None };
        Some(vault_text.clone())
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Str(text) => Some(text),
            _ => None,
        }
    }

    /// Whether printing it gives nothing but numbers and text that the user wrote.
    pub fn is_trusted(&self) -> bool {
        match self {
            Self::Str(text) => text.is_trusted(),
            Self::List(_) | Self::Dict(_) | Self::Special(_) => false,
            _ => true,
        }
    }

    /// Text that was made from trusted parts alone is trusted too.
    pub fn trusted_if(self, parts_are_trusted: bool) -> Self {
        match self {
            Self::Str(text) if parts_are_trusted => Self::Str(text.trusted_if(true)),
            other => other,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(value) => Some(*value),
            Self::Big(value) => value.to_f64(),
            _ => self.as_int().map(int_to_float),
        }
    }

    pub fn truth(&self, cx: Context<'_>) -> Result<bool> {
        Ok(match self {
            Self::Failed(_) => self.clone().defined().map(|_| false)?,
            Self::None => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            Self::Str(text) => !text.is_empty(),
            Self::Duration(duration) => !duration.is_zero(),
            Self::List(_) | Self::Dict(_) => self.len(cx)? > 0,
            Self::Big(_) | Self::Time(_) | Self::Special(_) => true,
        })
    }

    pub fn len(&self, cx: Context<'_>) -> Result<usize> {
        match self.clone().defined()? {
            Self::Failed(_) => Ok(0),
            Self::Str(text) if text.class() == Class::Bytes => Ok(bytes::from_text(&text).len()),
            Self::Str(text) => Ok(text.chars().count()),
            Self::List(list) => Ok(list.len()),
            Self::Dict(dict) => Ok(dict.len(cx)),
            other => Err(invalid!("object of type '{}' has no len()", other.type_name())),
        }
    }

    /// What a `for` visits: items, keys or characters.
    pub fn items(&self, cx: Context<'_>) -> Result<Vec<Self>> {
        let items = match self.clone().defined()? {
            Self::Failed(_) => Vec::new(),
            Self::Str(text) => {
                super::context::check_item_count(text.len())?;
                text.chars().map(|c| c.to_string().into()).collect()
            }
            Self::List(list) => list.items(cx),
            Self::Dict(dict) => dict.keys(cx).into_iter().map(Self::from).collect(),
            other => return Err(invalid!("'{}' object is not iterable", other.type_name())),
        };
        cx.spend(items.len() / 4)?;
        Ok(items)
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Failed(_) => "UndefinedMarker",
            Self::None => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) | Self::Big(_) => "int",
            Self::Float(_) => "float",
            Self::Str(_) => "str",
            Self::Time(time) => Value::Time(*time).type_name(),
            Self::Duration(_) => "timedelta",
            Self::List(list) if list.shape == Shape::List => "list",
            Self::List(_) => "tuple",
            Self::Dict(_) => "dict",
            Self::Special(special) => special.type_name(),
        }
    }
}

/// Frees nested containers in a loop: a template can nest them deeper than the stack allows.
fn release(mut pending: Vec<Object>) {
    while let Some(object) = pending.pop() {
        let children = match object {
            Object::List(list) => Rc::into_inner(list).map(|mut list| list.take_children()),
            Object::Dict(dict) => Rc::into_inner(dict).map(|mut dict| dict.take_children()),
            Object::Special(special) => Rc::into_inner(special).map(Special::into_children),
            _ => None,
        };
        pending.extend(children.into_iter().flatten());
    }
}

conversions! {
    into Object:
    bool => |value| Self::Bool(value),
    i64 => |value| Self::Int(value),
    u32 => |value| Self::Int(value.into()),
    usize => |value| Value::from(value).into(),
    BigInt => |value| Value::from(value).into(),
    f64 => |value| Self::Float(value),
    Text => |text| Self::Str(text),
    &str => |text| Self::Str(text.into()),
    String => |text| Self::Str(text.into()),
    Value => |value| Self::stored(&value, ScopeId::default(), None),
    Map => |map| Value::from(map).into(),
    Special => |special| Self::Special(Rc::new(special)),
    TemplateError => |error| Self::Failed(Rc::new(error)),
}

impl<T: Into<Self>> From<Option<T>> for Object {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::None, Into::into)
    }
}

impl From<Vec<Self>> for Object {
    fn from(items: Vec<Self>) -> Self {
        List::built(Shape::List, items)
    }
}

impl<T: Into<Self>> FromIterator<T> for Object {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        items.into_iter().map(Into::into).collect::<Vec<_>>().into()
    }
}
