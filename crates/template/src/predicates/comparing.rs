//! Tests that compare a value with another, or with a pattern.

use std::rc::Rc;

use crate::Result;
use crate::call::{Argument, Call};
use crate::filters::patterns;
use crate::object::{Object, arithmetic};
use crate::plugins::Table;
use crate::syntax::tree::Comparison::{
    self, Equal, Greater, GreaterOrEqual, In, Less, LessOrEqual, NotEqual,
};
use crate::syntax::tree::Operator;

pub const TESTS: Table = &[
    ("==", |call| compare(call, Equal)),
    ("eq", |call| compare(call, Equal)),
    ("equalto", |call| compare(call, Equal)),
    ("!=", |call| compare(call, NotEqual)),
    ("ne", |call| compare(call, NotEqual)),
    ("<", |call| compare(call, Less)),
    ("lt", |call| compare(call, Less)),
    ("lessthan", |call| compare(call, Less)),
    ("<=", |call| compare(call, LessOrEqual)),
    ("le", |call| compare(call, LessOrEqual)),
    (">", |call| compare(call, Greater)),
    ("gt", |call| compare(call, Greater)),
    ("greaterthan", |call| compare(call, Greater)),
    (">=", |call| compare(call, GreaterOrEqual)),
    ("ge", |call| compare(call, GreaterOrEqual)),
    ("in", |call| compare(call, In)),
    ("contains", |call| compare(swapped(call), In)),
    ("sameas", same_as),
    ("even", |call| leaves(&call.only()?, Object::Int(2), 0)),
    ("odd", |call| leaves(&call.only()?, Object::Int(2), 1)),
    ("divisibleby", |call| {
        let [value, divisor] = call.bind(["value", "num"])?;
        leaves(&value, divisor.raw()?, 0)
    }),
    ("subset", subset),
    ("issubset", subset),
    ("superset", |call| subset(swapped(call))),
    ("issuperset", |call| subset(swapped(call))),
    ("any", |call| Ok(has_item(call, true)?.into())),
    ("all", |call| Ok((!has_item(call, false)?).into())),
    ("match", |call| matches(call, "match")),
    ("search", |call| matches(call, "search")),
    ("regex", |call| matches(call, "search")),
];

fn swapped(mut call: Call<'_>) -> Call<'_> {
    call.positional.reverse();
    call
}

fn compare(call: Call<'_>, comparison: Comparison) -> Result<Object> {
    let [left, right] = call.bind(["value", "seq"])?;
    Ok(left.raw()?.compare(left.cx, comparison, &right.raw()?)?.into())
}

fn same_as(call: Call<'_>) -> Result<Object> {
    let [left, right] = call.bind(["value", "other"])?;
    Ok(Object::Bool(match (left.raw()?, right.raw()?) {
        (Object::List(left), Object::List(right)) => Rc::ptr_eq(&left, &right),
        (Object::Dict(left), Object::Dict(right)) => Rc::ptr_eq(&left, &right),
        (a, b) => a.is_defined()? && a.type_name() == b.type_name() && a.equals(left.cx, &b)?,
    }))
}

fn leaves(value: &Argument<'_>, divisor: Object, remainder: i64) -> Result<Object> {
    let left = arithmetic(value.cx, Operator::Remainder, value.raw()?, divisor)?;
    Ok(left.equals(value.cx, &remainder.into())?.into())
}

fn subset(call: Call<'_>) -> Result<Object> {
    let [part, whole] = call.bind(["a", "b"])?.map(|side| {
        side.items()?
            .iter()
            .map(|item| item.to_key(side.cx))
            .collect::<Result<indexmap::IndexSet<_>>>()
    });
    Ok(part?.is_subset(&whole?).into())
}

fn has_item(call: Call<'_>, truth: bool) -> Result<bool> {
    let items = call.only()?;
    items.items()?.iter().try_fold(false, |found, item| Ok(found || item.truth(items.cx)? == truth))
}

fn matches(call: Call<'_>, default_kind: &str) -> Result<Object> {
    let [text, pattern, ignore_case, multiline, kind] =
        call.bind(["value", "pattern", "ignorecase", "multiline", "match_type"])?;
    let (text, pattern) = (text.string()?, patterns::compile(&pattern, &ignore_case, &multiline)?);
    Ok(Object::Bool(match kind.string_or(default_kind)?.as_str() {
        "search" => pattern.is_match(&text)?,
        "match" => pattern.match_start(&text)?.is_some(),
        "fullmatch" => pattern.match_whole(&text)?.is_some(),
        other => return Err(invalid!("match_type is search, match or fullmatch, not '{other}'")),
    }))
}
