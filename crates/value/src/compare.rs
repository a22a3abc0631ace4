//! Python's equality: `1 == 1.0 == True`, and dicts ignore order.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use indexmap::Equivalent;
use num_bigint::BigInt;
use num_traits::{FromPrimitive, ToPrimitive};

use super::Value;

impl Value {
    /// The integer that a bool, an int or a whole float equals.
    fn whole_number(&self) -> Option<i64> {
        match *self {
            Self::Bool(value) => Some(value.into()),
            Self::Int(value) => Some(value),
            Self::Float(value) if value.fract() == 0.0 => value.to_i64(),
            _ => None,
        }
    }

    /// Like [`Self::whole_number`], for what is too large for that.
    fn large_number(&self) -> Option<BigInt> {
        match self {
            Self::Big(value) => Some(BigInt::clone(value)),
            Self::Float(value) if value.to_i64().is_none() => BigInt::from_f64(*value),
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
            (Self::Big(_), _) | (_, Self::Big(_)) => self.large_number() == other.large_number(),
            (Self::Time(left), Self::Time(right)) => left == right,
            (Self::List(left), Self::List(right)) => {
                Arc::ptr_eq(left, right) || left[..] == right[..]
            }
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
        if let Some(number) = self.large_number() {
            return number.hash(state);
        }
        match self {
            Self::Str(text) => text.hash(state),
            Self::Template(written) | Self::Vault(written) => written.text.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::Time(time) => time.hash(state),
            Self::List(items) => items.hash(state),
            Self::Map(map) => map.iter().map(hash_of_entry).fold(0, u64::wrapping_add).hash(state),
            Self::Null | Self::Bool(_) | Self::Int(_) | Self::Big(_) => {}
        }
    }
}

/// Each entry is hashed by itself, because their order does not count. A long list in one is seldom
/// what tells two dicts apart, and every item of a loop may hold the same one.
fn hash_of_entry((key, value): (&Value, &Value)) -> u64 {
    const ITEMS_HASHED: usize = 8;
    let mut hasher = DefaultHasher::new();
    match value {
        Value::List(items) => {
            (key, items.len(), &items[..items.len().min(ITEMS_HASHED)]).hash(&mut hasher);
        }
        _ => (key, value).hash(&mut hasher),
    }
    hasher.finish()
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}
