//! Python's binary operators.

use super::{List, Object, Shape, integer};
use crate::context::{Context, check_item_count, check_text_size};
use crate::python::{markup, printf, time};
use crate::syntax::tree::Operator;
use crate::{Result, TemplateError};

#[expect(clippy::cast_precision_loss, reason = "Python's float() rounds too")]
pub fn int_to_float(value: i64) -> f64 {
    value as f64
}

/// Drops the fraction.
#[expect(clippy::cast_possible_truncation, reason = "the guard shows that it fits")]
pub fn float_to_int(value: f64) -> Result<i64> {
    if value.abs() < int_to_float(i64::MAX) { Ok(value as i64) } else { Err(overflow()) }
}

fn overflow() -> TemplateError {
    invalid!("the number is out of range")
}

pub fn arithmetic(
    cx: Context<'_>,
    operator: Operator,
    left: Object,
    right: Object,
) -> Result<Object> {
    let (left, right) = (left.defined()?, right.defined()?);
    let (left, right) = match (operator, &left, &right) {
        (Operator::Add, Object::Str(_), _) | (Operator::Add, _, Object::Str(_)) => {
            (left.preferring_text(cx), right.preferring_text(cx))
        }
        (Operator::Remainder, ..) => (left.preferring_text(cx), right),
        _ => (left, right),
    };
    let result = match (operator, &left, &right) {
        (Operator::Add, Object::Str(first), Object::Str(second))
            if markup::is_markup(first) || markup::is_markup(second) =>
        {
            markup::add(first, second).into()
        }
        (Operator::Concatenate, ..) | (Operator::Add, Object::Str(_), Object::Str(_)) => {
            [left.string(cx)?.as_str(), &right.string(cx)?].concat().into()
        }
        (Operator::Add, Object::List(first), Object::List(second))
            if (first.shape == Shape::List) == (second.shape == Shape::List) =>
        {
            List::built(first.shape, first.iter(cx).chain(second.iter(cx)).collect())
        }
        (Operator::Remainder, Object::Str(format), _) => printf::format(cx, format, &right)?.into(),
        (Operator::Multiply, sequence @ (Object::Str(_) | Object::List(_)), times)
        | (Operator::Multiply, times, sequence @ (Object::Str(_) | Object::List(_)))
            if times.as_int().is_some() =>
        {
            repeat(cx, sequence, times.as_int().and_then(|n| n.try_into().ok()).unwrap_or(0))?
        }
        _ => numeric(cx, operator, &left, &right)
            .or_else(|| time::arithmetic(operator, &left, &right))
            .ok_or_else(|| unsupported(operator, &left, &right))??,
    };
    cx.account(result.trusted_if(left.is_trusted() && right.is_trusted()))
}

/// `left + right` for a template that only prints the sum. That is how a playbook builds up a list,
/// so it has to be cheap for a long one.
pub fn printed_sum(cx: Context<'_>, left: Object, right: Object) -> Result<Object> {
    if let (Object::List(first), Object::List(second)) = (&left, &right)
        && (first.shape, second.shape) == (Shape::List, Shape::List)
        && let Some(sum) = List::joined_in_place(cx, first, second)
    {
        return cx.account(sum);
    }
    arithmetic(cx, Operator::Add, left, right)
}

fn unsupported(operator: Operator, left: &Object, right: &Object) -> TemplateError {
    let symbol = match operator {
        Operator::Add => "+",
        Operator::Subtract => "-",
        Operator::Multiply => "*",
        Operator::Divide => "/",
        Operator::FloorDivide => "//",
        Operator::Remainder => "%",
        Operator::Power => "**",
        Operator::Concatenate => "~",
    };
    let (left, right) = (left.type_name(), right.type_name());
    invalid!("unsupported operand type(s) for {symbol}: '{left}' and '{right}'")
}

fn repeat(cx: Context<'_>, sequence: &Object, times: usize) -> Result<Object> {
    if let Object::List(list) = sequence {
        let length = list.len().saturating_mul(times);
        check_item_count(length)?;
        return Ok(List::built(
            list.shape,
            list.items(cx).into_iter().cycle().take(length).collect(),
        ));
    }
    let text = sequence.string(cx)?;
    check_text_size(text.len().saturating_mul(times))?;
    Ok(text.repeat(times).into())
}

fn numeric(
    cx: Context<'_>,
    operator: Operator,
    left: &Object,
    right: &Object,
) -> Option<Result<Object>> {
    let (x, y) = (left.as_float()?, right.as_float()?);
    let divides =
        [Operator::Divide, Operator::FloorDivide, Operator::Remainder].contains(&operator);
    if divides && y == 0.0 || operator == Operator::Power && x == 0.0 && y < 0.0 {
        return Some(Err(invalid!("division by zero")));
    }
    if let (Some(x), Some(y)) = (left.as_integer(), right.as_integer())
        && let Some(exact) = integer::calculate(cx, operator, &x, &y)
    {
        return Some(exact);
    }
    if [(left, x), (right, y)].iter().any(|it| matches!(it.0, Object::Big(_)) && it.1.is_infinite())
    {
        return Some(Err(invalid!("the integer is too large for a float")));
    }
    let remainder =
        || Some(x % y).map(|r| if r != 0.0 && (r < 0.0) != (y < 0.0) { r + y } else { r });
    Some(Ok(Object::Float(match operator {
        Operator::Add => x + y,
        Operator::Subtract => x - y,
        Operator::Multiply => x * y,
        Operator::Divide => x / y,
        Operator::FloorDivide => ((x - remainder()?) / y).round(),
        Operator::Remainder => remainder()?,
        Operator::Power => match x.powf(y) {
            power if !power.is_finite() && x.is_finite() && y.is_finite() => {
                return Some(Err(overflow()));
            }
            power => power,
        },
        Operator::Concatenate => return None,
    })))
}
