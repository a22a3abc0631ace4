//! Filters that measure, order and regroup one sequence.

use std::cmp::Ordering;

use super::selecting::{or_default, pick};
use crate::Result;
use crate::call::{Argument, Call};
use crate::context::{Context, check_item_count};
use crate::object::{List, Object, Shape, arithmetic, slice, sort_by_key};
use crate::plugins::Table;
use crate::python::strings::joined;
use crate::syntax::tree::Operator;

pub const FILTERS: Table = &[
    ("length", length),
    ("count", length),
    ("first", |call| end(call, 0, "first")),
    ("last", |call| end(call, -1, "last")),
    ("reverse", reverse),
    ("join", join),
    ("sum", sum),
    ("min", |call| extreme(call, Ordering::Less)),
    ("max", |call| extreme(call, Ordering::Greater)),
    ("sort", sort),
    ("unique", unique),
    ("groupby", group_by),
    ("batch", batch),
    ("slice", columns),
    ("flatten", |call| {
        let [items, levels, skip_nulls] = call.bind(["mylist", "levels", "skip_nulls"])?;
        let levels = levels.optional().map(Argument::value).transpose()?;
        let levels = levels.and_then(|levels| levels.to_int()).unwrap_or(i64::MAX);
        Ok(flatten(items.cx, items.items()?, levels, skip_nulls.flag_or(true)?)?.into())
    }),
];

fn length(call: Call<'_>) -> Result<Object> {
    let value = call.only()?;
    Ok(value.raw()?.len(value.cx)?.into())
}

fn end(call: Call<'_>, index: i64, word: &str) -> Result<Object> {
    let sequence = call.only()?;
    let list = match sequence.object()? {
        list @ Object::List(_) => list,
        _ => sequence.items()?.into(),
    };
    if list.len(sequence.cx)? == 0 {
        return Ok(Object::undefined(format!("No {word} item, sequence was empty.")));
    }
    list.item(sequence.cx, &index.into())
}

fn reverse(call: Call<'_>) -> Result<Object> {
    let value = call.only()?;
    match value.object()? {
        text @ Object::Str(_) => slice(value.cx, &text, [None, None, Some(-1)]),
        _ => Ok(value.items()?.into_iter().rev().collect()),
    }
}

fn join(call: Call<'_>) -> Result<Object> {
    let [items, separator, attribute] = call.bind(["value", "d", "attribute"])?;
    let parts = items.items()?.into_iter().map(|item| pick(&item, &attribute)?.string(items.cx));
    joined(&parts.collect::<Result<Vec<_>>>()?, &separator.string_or("")?)
}

fn sum(call: Call<'_>) -> Result<Object> {
    let [items, attribute, start] = call.bind(["iterable", "attribute", "start"])?;
    items.items()?.iter().try_fold(start.given.unwrap_or(Object::Int(0)), |total, item| {
        arithmetic(items.cx, Operator::Add, total, pick(item, &attribute)?)
    })
}

/// Jinja ignores case when it orders and groups, unless asked not to.
pub fn folded(key: Object, case_sensitive: &Argument<'_>) -> Result<Object> {
    Ok(match key.defined()? {
        Object::Str(text) if !case_sensitive.flag()? => text.to_lowercase().into(),
        other => other,
    })
}

fn keyed(
    items: &Argument<'_>,
    key: impl Fn(&Object) -> Result<Object>,
) -> Result<Vec<(Object, Object)>> {
    items.items()?.into_iter().map(|item| Ok((key(&item)?, item))).collect()
}

fn extreme(call: Call<'_>, wanted: Ordering) -> Result<Object> {
    let [items, case_sensitive, attribute] = call.bind(["value", "case_sensitive", "attribute"])?;
    let mut pairs =
        keyed(&items, |item| folded(pick(item, &attribute)?, &case_sensitive))?.into_iter();
    let Some(mut best) = pairs.next() else {
        return Ok(Object::undefined("No aggregated item, sequence was empty."));
    };
    for pair in pairs {
        if pair.0.order(items.cx, &best.0)? == Some(wanted) {
            best = pair;
        }
    }
    Ok(best.1)
}

fn sort(call: Call<'_>) -> Result<Object> {
    let [items, reverse, case_sensitive, attribute] =
        call.bind(["value", "reverse", "case_sensitive", "attribute"])?;
    let cx = items.cx;
    let paths: Vec<Argument<'_>> = match &attribute.given {
        Some(Object::Str(paths)) => {
            paths.split(',').map(|path| Argument::new(cx, path.into())).collect()
        }
        _ => vec![attribute],
    };
    let key = |item: &Object| {
        paths.iter().map(|path| folded(pick(item, path)?, &case_sensitive)).collect()
    };
    Ok(sort_by_key(cx, keyed(&items, key)?, reverse.flag()?)?
        .into_iter()
        .map(|(_, item)| item)
        .collect())
}

fn unique(call: Call<'_>) -> Result<Object> {
    let [items, case_sensitive, attribute] = call.bind(["a", "case_sensitive", "attribute"])?;
    let (mut seen, mut kept) = (indexmap::IndexSet::new(), Vec::new());
    // Among lists or dicts, Ansible falls back to plain equality.
    let is_mixed = attribute.optional().is_none()
        && items.items()?.iter().any(|item| matches!(item.type_name(), "list" | "dict"));
    let key = |item: &Object| {
        if is_mixed { Ok(item.clone()) } else { folded(pick(item, &attribute)?, &case_sensitive) }
    };
    for (key, item) in keyed(&items, key)? {
        kept.extend(seen.insert(key.to_value(items.cx)?).then_some(item));
    }
    Ok(kept.into())
}

fn group_by(call: Call<'_>) -> Result<Object> {
    let [items, attribute, default, case_sensitive] =
        call.bind(["value", "attribute", "default", "case_sensitive"])?;
    let grouper = |item: &Object| or_default(pick(item, &attribute)?, &default);
    let pairs = keyed(&items, |item| folded(grouper(item)?, &case_sensitive))?;
    let mut groups: Vec<(Object, Object, Vec<Object>)> = Vec::new();
    for (key, item) in sort_by_key(items.cx, pairs, false)? {
        match groups.last_mut() {
            Some((known, _, members)) if known.equals(items.cx, &key)? => members.push(item),
            _ => groups.push((key, grouper(&item)?, vec![item])),
        }
    }
    let groups = groups.into_iter();
    Ok(groups
        .map(|(_, name, members)| List::built(Shape::Group, vec![name, members.into()]))
        .collect())
}

fn positive(count: &Argument<'_>) -> Result<usize> {
    let count = count.size()?;
    check_item_count(count)?;
    if count == 0 { Err(invalid!("the count must be at least 1")) } else { Ok(count) }
}

fn filled(mut items: Vec<Object>, length: usize, fill: &Argument<'_>) -> Object {
    if let Some(fill) = fill.optional().and_then(|fill| fill.given.clone()) {
        items.resize(length, fill);
    }
    items.into()
}

fn batch(call: Call<'_>) -> Result<Object> {
    let [items, size, fill] = call.bind(["value", "linecount", "fill_with"])?;
    let size = positive(&size)?;
    Ok(items.items()?.chunks(size).map(|batch| filled(batch.to_vec(), size, &fill)).collect())
}

fn columns(call: Call<'_>) -> Result<Object> {
    let [items, count, fill] = call.bind(["value", "slices", "fill_with"])?;
    let (items, count) = (items.items()?, positive(&count)?);
    let (short, longer) = (items.len() / count, items.len() % count);
    let mut items = items.into_iter();
    let column = |at| {
        filled(items.by_ref().take(short + usize::from(at < longer)).collect(), short + 1, &fill)
    };
    Ok((0..count).map(column).collect())
}

pub fn flatten(
    cx: Context<'_>,
    items: Vec<Object>,
    levels: i64,
    skip_nulls: bool,
) -> Result<Vec<Object>> {
    cx.descend().and(cx.spend(1))?;
    let mut flat = Vec::new();
    for item in items {
        match &item {
            Object::None if skip_nulls => {}
            Object::Str(text) if skip_nulls && matches!(text.as_str(), "None" | "null") => {}
            Object::List(list) if levels > 0 => {
                flat.extend(flatten(cx, list.items(cx), levels - 1, skip_nulls)?);
                check_item_count(flat.len())?;
            }
            _ => flat.push(item),
        }
    }
    Ok(flat)
}
