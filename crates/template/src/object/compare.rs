//! Python's `==`, `<` and `in`.

use std::cmp::Ordering;
use std::rc::Rc;

use super::integer::order_with_float;
use super::{Object, Shape};
use crate::Result;
use crate::context::Context;
use crate::python::time;
use crate::syntax::tree::Comparison;

impl Object {
    pub fn compare(&self, cx: Context<'_>, comparison: Comparison, other: &Self) -> Result<bool> {
        let ordered = |holds: fn(Ordering) -> bool| Ok(self.order(cx, other)?.is_some_and(holds));
        match comparison {
            Comparison::Equal => self.equals(cx, other),
            Comparison::NotEqual => Ok(!self.equals(cx, other)?),
            Comparison::Less => ordered(Ordering::is_lt),
            Comparison::LessOrEqual => ordered(Ordering::is_le),
            Comparison::Greater => ordered(Ordering::is_gt),
            Comparison::GreaterOrEqual => ordered(Ordering::is_ge),
            Comparison::In => other.contains(cx, self),
            Comparison::NotIn => Ok(!other.contains(cx, self)?),
        }
    }

    pub fn equals(&self, cx: Context<'_>, other: &Self) -> Result<bool> {
        Ok(match (self, other) {
            (Self::Str(left), Self::Str(right)) => left == right,
            (failed @ Self::Failed(_), _) | (_, failed @ Self::Failed(_)) => {
                failed.clone().defined().map(|_| false)?
            }
            (Self::Str(text), data @ (Self::List(_) | Self::Dict(_)))
            | (data @ (Self::List(_) | Self::Dict(_)), Self::Str(text)) => {
                data.as_text(cx).as_ref() == Some(text)
            }
            (Self::None, Self::None) => true,
            (Self::Special(left), Self::Special(right)) => Rc::ptr_eq(left, right),
            (Self::List(left), Self::List(right)) => {
                (left.shape == Shape::List) == (right.shape == Shape::List)
                    && left.len() == right.len()
                    && self.to_value(cx)? == other.to_value(cx)?
            }
            (Self::Dict(left), Self::Dict(right)) => {
                left.len(cx) == right.len(cx) && self.to_value(cx)? == other.to_value(cx)?
            }
            _ => self.order_scalars(other) == Some(Some(Ordering::Equal)),
        })
    }

    /// Nothing if a NaN is involved.
    pub fn order(&self, cx: Context<'_>, other: &Self) -> Result<Option<Ordering>> {
        if let (Self::List(left), Self::List(right)) = (self, other) {
            cx.descend()?;
            for (ours, theirs) in left.iter(cx).zip(right.iter(cx)) {
                if !ours.equals(cx, &theirs)? {
                    return ours.order(cx, &theirs);
                }
            }
            return Ok(Some(left.len().cmp(&right.len())));
        }
        if let Some(order) = self.order_scalars(other) {
            return Ok(order);
        }
        let (left, right) = (self.clone().defined()?, other.clone().defined()?);
        let (left, right) = (left.type_name(), right.type_name());
        Err(invalid!("'<' not supported between instances of '{left}' and '{right}'"))
    }

    #[expect(clippy::option_option, reason = "not comparable, or comparable but unordered")]
    fn order_scalars(&self, other: &Self) -> Option<Option<Ordering>> {
        Some(match (self, other) {
            (Self::Str(left), Self::Str(right)) => Some(left.as_str().cmp(right)),
            (Self::Int(left), Self::Int(right)) => Some(left.cmp(right)),
            (Self::Duration(left), Self::Duration(right)) => Some(left.cmp(right)),
            (Self::Time(left), Self::Time(right)) => {
                Some(time::difference(*left, *right)?.cmp(&chrono::TimeDelta::zero()))
            }
            (Self::Float(left), Self::Float(right)) => left.partial_cmp(right),
            (left, Self::Float(right)) => order_with_float(&left.as_integer()?, *right),
            (Self::Float(left), right) => {
                order_with_float(&right.as_integer()?, *left).map(Ordering::reverse)
            }
            _ => Some(self.as_integer()?.cmp(&other.as_integer()?)),
        })
    }

    pub fn contains(&self, cx: Context<'_>, wanted: &Self) -> Result<bool> {
        match self.clone().defined()? {
            Self::Str(text) => match wanted.preferring_text(cx).defined()? {
                Self::Str(part) => Ok(text.contains(part.as_str())),
                other => Err(invalid!(
                    "'in <string>' requires string as left operand, not {}",
                    other.type_name()
                )),
            },
            Self::Dict(dict) => Ok(dict.contains(cx, &wanted.to_key(cx)?)),
            Self::List(list) => {
                cx.spend(list.len() / 16)?;
                if let Some(found) = wanted.as_str().and_then(|text| list.holds_text(text)) {
                    return Ok(found);
                }
                let mut matches = list.iter(cx).map(|item| wanted.equals(cx, &item));
                matches.find(|found| !matches!(found, Ok(false))).unwrap_or(Ok(false))
            }
            Self::Failed(_) => Ok(false),
            other => Err(invalid!("argument of type '{}' is not iterable", other.type_name())),
        }
    }
}

/// Python's stable `sorted`, over pairs of a key and an item.
///
/// The standard library may panic if an order is not total, and Python's is not; hence a merge sort.
pub fn sort_by_key<T>(
    cx: Context<'_>,
    mut pairs: Vec<(Object, T)>,
    reverse: bool,
) -> Result<Vec<(Object, T)>> {
    if pairs.len() < 2 {
        return Ok(pairs);
    }
    let second_half = pairs.split_off(pairs.len() / 2);
    let mut merged = Vec::with_capacity(pairs.len() + second_half.len());
    let mut right = sort_by_key(cx, second_half, reverse)?.into_iter().peekable();
    let overtakes = Some(if reverse { Ordering::Greater } else { Ordering::Less });
    for left in sort_by_key(cx, pairs, reverse)? {
        while let Some((key, _)) = right.peek()
            && key.order(cx, &left.0)? == overtakes
        {
            merged.extend(right.next());
        }
        merged.push(left);
    }
    merged.extend(right);
    Ok(merged)
}
