//! The names that every template has, unless a variable hides them.

use std::cell::Cell;

use num_bigint::BigInt;
use num_integer::Integer;

use super::Special;
use super::special::Attributes;
use crate::call::{Argument, Call, Function};
use crate::context::{Context, check_item_count};
use crate::object::{Dict, Object};
use crate::python::{dicts, time};
use crate::{Result, lookups};

pub fn find(cx: Context<'_>, name: &str) -> Option<Object> {
    let function: Function = match name {
        "omit" => return Some(cx.omit()),
        "vars" => return Some(Dict::of_variables(cx.scope)),
        "lookup" => |call| lookups::from_template(call, false),
        "query" | "q" => |call| lookups::from_template(call, true),
        "range" => range,
        "now" => time::now,
        "dict" => |call| Ok(Object::dict(dicts::from_arguments(call)?)),
        "namespace" => namespace,
        "cycler" => cycler,
        "joiner" => |call| {
            let [separator] = call.bind(["sep"])?;
            Ok(Special::Joiner(separator.string_or(", ")?, Cell::new(false)).into())
        },
        "undef" => |call| {
            let [hint] = call.bind(["hint"])?;
            let hint = hint.string_or("Mandatory variable has not been overridden")?;
            Ok(Object::undefined(hint.as_str()))
        },
        // For values of refit's own that must not be read. Journals hold this name.
        "_refit_fail" => |call| {
            let [reason] = call.bind(["reason"])?;
            Err(invalid!("{}", reason.string()?))
        },
        _ => return None,
    };
    Some(Special::Function(function).into())
}

fn range(call: Call<'_>) -> Result<Object> {
    let numbers = call.finish()?.iter().map(Argument::integer).collect::<Result<Vec<_>>>()?;
    let (zero, one) = (BigInt::ZERO, BigInt::from(1));
    let (start, end, step) = match &numbers[..] {
        [end] => (&zero, end, &one),
        [start, end] => (start, end, &one),
        [start, end, step] if *step != zero => (start, end, step),
        _ => return Err(invalid!("range() takes one to three integers, and no step of zero")),
    };
    let length = (end - start).div_ceil(step).max(BigInt::ZERO).try_into().unwrap_or(usize::MAX);
    check_item_count(length)?;
    if let (Ok(start), Ok(_), Ok(step)) =
        (i64::try_from(start), i64::try_from(end), i64::try_from(step))
    {
        let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
        return Ok(numbers.take(length).collect());
    }
    let words = usize::try_from(start.bits().max(end.bits()) / 64).unwrap_or_default();
    check_item_count(length.saturating_mul(words))?;
    Ok((0..length).map(|at| start + step * at).collect())
}

fn namespace(call: Call<'_>) -> Result<Object> {
    let entries = dicts::from_arguments(call)?.into_iter();
    let attributes: Attributes =
        entries.map(|(key, value)| (key.to_string().into(), value)).collect();
    Ok(Special::Namespace(attributes.into()).into())
}

fn cycler(call: Call<'_>) -> Result<Object> {
    if call.positional.is_empty() {
        return Err(invalid!("at least one item has to be provided"));
    }
    Ok(Special::Cycler(call.positional, Cell::new(0)).into())
}
