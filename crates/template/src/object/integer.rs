//! Arithmetic on integers of any size.

use std::cmp::Ordering;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{FromPrimitive, Signed, ToPrimitive, Zero};

use super::Object;
use crate::Result;
use crate::context::{Context, limit};
use crate::syntax::tree::Operator;

/// About 79,000 digits.
const MAX_BITS: u64 = 1 << 18;

impl Object {
    /// An integer of either size, or a bool.
    pub fn as_integer(&self) -> Option<BigInt> {
        match self {
            Self::Big(number) => Some(BigInt::clone(number)),
            other => other.as_int().map(BigInt::from),
        }
    }

    /// `int(value)`.
    pub fn truncated(value: f64) -> Result<Self> {
        let whole = BigInt::from_f64(value.trunc());
        whole.map(Self::from).ok_or_else(|| invalid!("cannot convert {value} to an integer"))
    }
}

/// Nothing where Python's answer is that of two floats.
pub fn calculate(
    cx: Context<'_>,
    operator: Operator,
    x: &BigInt,
    y: &BigInt,
) -> Option<Result<Object>> {
    let bits = match operator {
        Operator::Power if y.is_negative() => return None,
        Operator::Power => {
            x.bits().saturating_sub(1).saturating_mul(y.to_u64().unwrap_or(u64::MAX))
        }
        Operator::Multiply => x.bits() + y.bits(),
        _ => x.bits().max(y.bits()),
    };
    if bits > MAX_BITS {
        return Some(Err(limit("makes an integer of over 262,144 bits")));
    }
    let words = usize::try_from(bits / 64).unwrap_or_default();
    if let Err(error) = cx.spend(words * words / 64) {
        return Some(Err(error));
    }
    Some(Ok(match operator {
        Operator::Add => (x + y).into(),
        Operator::Subtract => (x - y).into(),
        Operator::Multiply => (x * y).into(),
        Operator::FloorDivide => x.div_floor(y).into(),
        Operator::Remainder => x.mod_floor(y).into(),
        // Only 0, 1 and -1 get here with a huge exponent, and for them its parity decides.
        Operator::Power => x.pow(y.to_u32().unwrap_or(2 + u32::from(y.is_odd()))).into(),
        Operator::Divide => return Some(quotient(x, y)),
        Operator::Concatenate => return None,
    }))
}

/// The float nearest to `x / y`. Dividing two floats would round three times.
fn quotient(x: &BigInt, y: &BigInt) -> Result<Object> {
    let shift = (y.bits() + 66).saturating_sub(x.bits());
    let (mut scaled, rest) = (x.magnitude() << shift).div_rem(y.magnitude());
    // The lowest bit tells a tie from what is just above one.
    if !rest.is_zero() {
        scaled.set_bit(0, true);
    }
    let half = -i32::try_from(shift / 2).unwrap_or(i32::MAX);
    let other_half = half - i32::from(shift % 2 == 1);
    let size = scaled.to_f64().filter(|size| size.is_finite());
    let size = size.ok_or_else(|| invalid!("the quotient is too large for a float"))?;
    let size = size * 2_f64.powi(half) * 2_f64.powi(other_half);
    Ok(if x.is_negative() == y.is_negative() { size } else { -size }.into())
}

/// Compares exactly, where converting the integer would round it.
pub fn order_with_float(integer: &BigInt, float: f64) -> Option<Ordering> {
    match BigInt::from_f64(float.trunc()) {
        Some(whole) => Some(integer.cmp(&whole).then(0.0.partial_cmp(&float.fract())?)),
        None => 0.0.partial_cmp(&float),
    }
}

/// `round(number, -zeros)`.
pub fn round_to_zeros(number: &BigInt, zeros: u64) -> BigInt {
    let Some(zeros) = u32::try_from(zeros).ok().filter(|_| zeros <= number.bits()) else {
        return BigInt::ZERO;
    };
    let unit = BigInt::from(10).pow(zeros);
    let (units, rest) = number.div_mod_floor(&unit);
    let twice: BigInt = rest * 2;
    let goes_up = twice > unit || twice == unit && units.is_odd();
    (units + u8::from(goes_up)) * unit
}
