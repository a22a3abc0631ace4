//! Finds what a value still shares with an earlier one, so that work on it need not be repeated.

use std::sync::Arc;

use super::Value;

/// From this many parts on, remembering work on a value costs less than repeating it.
const MANY_PARTS: usize = 32;
/// How much text counts as one part.
const BYTES_A_PART: usize = 32;

impl Value {
    /// Stricter than `==`: the types, the order of keys and the marks on text are the same too.
    pub fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::List(left), Self::List(right)) if Arc::ptr_eq(left, right) => true,
            (Self::Map(left), Self::Map(right)) if Arc::ptr_eq(left, right) => true,
            _ if self.spelling() != other.spelling() => false,
            (Self::List(left), Self::List(right)) => {
                let mut pairs = left.iter().zip(right.iter());
                left.len() == right.len() && pairs.all(|(left, right)| left.is_identical(right))
            }
            (Self::Map(left), Self::Map(right)) => {
                let mut pairs =
                    left.keys().zip(right.keys()).chain(left.values().zip(right.values()));
                left.len() == right.len() && pairs.all(|(left, right)| left.is_identical(right))
            }
            (Self::Str(left), Self::Str(right)) => left.is_identical(right),
            (Self::Template(left), Self::Template(right))
            | (Self::Vault(left), Self::Vault(right)) => Arc::ptr_eq(left, right),
            (Self::Float(left), Self::Float(right)) => left.to_bits() == right.to_bits(),
            (Self::Time(left), Self::Time(right)) => left.iso('T') == right.iso('T'),
            _ => std::mem::discriminant(self) == std::mem::discriminant(other) && self == other,
        }
    }

    /// Whether it is worth remembering what was done with it. This looks at only a few parts.
    pub fn is_large(&self) -> bool {
        self.parts_left(MANY_PARTS).is_none()
    }

    fn parts_left(&self, parts: usize) -> Option<usize> {
        let parts = parts.checked_sub(1)?;
        match self {
            Self::Str(text) => parts.checked_sub(text.len() / BYTES_A_PART),
            Self::List(items) => items.iter().try_fold(parts, |left, it| it.parts_left(left)),
            Self::Map(map) => map.values().try_fold(parts, |left, it| it.parts_left(left)),
            _ => Some(parts),
        }
    }
}

/// How many items are identical at the start of both lists, and how many of the rest at their end.
pub fn identical_ends(left: &[Value], right: &[Value]) -> (usize, usize) {
    let is_same = |(left, right): &(&Value, &Value)| left.is_identical(right);
    let front = left.iter().zip(right).take_while(is_same).count();
    let from_the_end = left[front..].iter().rev().zip(right[front..].iter().rev());
    (front, from_the_end.take_while(is_same).count())
}
