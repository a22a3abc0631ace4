//! Integers of any size.

use std::sync::Arc;

use num_bigint::BigInt;

use super::Value;

/// Reading digits takes quadratic time. Python stops at 4,300.
const MAX_DIGITS: usize = 100_000;

impl Value {
    /// The integer that plain `digits` spell, with no sign, prefix or underscore.
    pub fn from_digits(is_negative: bool, digits: &str, radix: u32) -> Option<Self> {
        if digits.len() > MAX_DIGITS || !digits.chars().all(|c| c.is_digit(radix)) {
            return None;
        }
        if let Ok(small) = i64::from_str_radix(digits, radix) {
            return Some(Self::Int(if is_negative { -small } else { small }));
        }
        let magnitude = BigInt::parse_bytes(digits.as_bytes(), radix)?;
        Some(if is_negative { -magnitude } else { magnitude }.into())
    }

    /// The integer that [`ToString`] wrote.
    pub fn from_decimal(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('-');
        Self::from_digits(digits.is_some(), digits.unwrap_or(text), 10)
    }

    /// An integer of either size, but no bool.
    pub fn as_integer(&self) -> Option<BigInt> {
        match self {
            Self::Int(number) => Some((*number).into()),
            Self::Big(number) => Some(BigInt::clone(number)),
            _ => None,
        }
    }
}

impl From<BigInt> for Value {
    fn from(number: BigInt) -> Self {
        i64::try_from(&number).map_or_else(|_| Self::Big(Arc::new(number)), Self::Int)
    }
}
