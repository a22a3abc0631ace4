//! Python's equality: `1 == 1.0 == True`, and dicts ignore order.

use std::hash::{Hash, Hasher};

use indexmap::Equivalent;

use super::Value;

impl Value {
    /// The integer that a bool, an int or a whole float equals.
    fn whole_number(&self) -> Option<i64> {
        const EXACT: f64 = 9_007_199_254_740_992.0;
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            #[expect(clippy::cast_possible_truncation, reason = "the guard shows that it fits")]
            Self::Float(value) if value.fract() == 0.0 && value.abs() <= EXACT => {
                Some(value as i64)
            }
            _ => None,
        }
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        if let (Some(left), Some(right)) = (self.as_str(), other.as_str()) {
            return left == right;
        }
        if let (Some(left), Some(right)) = (self.whole_number(), other.whole_number()) {
            return left == right;
        }
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Float(left), Self::Float(right)) => left.to_bits() == right.to_bits(),
            (Self::Time(left), Self::Time(right)) => left == right,
            (Self::List(left), Self::List(right)) => left == right,
            (Self::Map(left), Self::Map(right)) => left == right,
            (Self::Vault(left), Self::Vault(right)) => left.text == right.text,
            _ => false,
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let Some(number) = self.whole_number() {
            return number.hash(state);
        }
        match self {
            Self::Str(text) => text.hash(state),
            Self::Template(written) | Self::Vault(written) => written.text.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Time(time) => time.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(map) => map.len().hash(state),
            Self::Null | Self::Bool(_) | Self::Int(_) => {}
        }
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}
