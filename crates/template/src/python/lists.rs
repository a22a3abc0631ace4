//! The methods of `list` and `tuple`.

use crate::Result;
use crate::call::{Argument, Call};
use crate::context::check_item_count;
use crate::object::{Object, position_in, sort_by_key};
use crate::plugins::Table;

pub const READING: Table = &[
    ("count", |call| {
        let [this, wanted] = call.bind(["self", "value"])?;
        Ok(positions(&this, &wanted)?.len().into())
    }),
    ("index", |call| {
        let [this, wanted, start, stop] = call.bind(["self", "value", "start", "stop"])?;
        let within = start.size_or(0)?..stop.limit()?;
        let found = positions(&this, &wanted)?.into_iter().find(|at| within.contains(at));
        found.map(Object::from).ok_or_else(|| absent(&wanted))
    }),
];

pub const CHANGING: Table = &[
    ("copy", |call| Ok(call.only()?.items()?.into())),
    ("append", |call| {
        let [this, item] = call.bind(["self", "object"])?;
        let item = item.raw()?;
        update(&this, |items| items.push(item))
    }),
    ("extend", |call| {
        let [this, more] = call.bind(["self", "iterable"])?;
        let more = more.items()?;
        update(&this, |items| items.extend(more))
    }),
    ("insert", |call| {
        let [this, index, item] = call.bind(["self", "index", "object"])?;
        let (index, item) = (index.int()?, item.raw()?);
        update(&this, |items| {
            let nearest_end = if index < 0 { 0 } else { items.len() };
            items.insert(position_in(items.len(), index).unwrap_or(nearest_end), item);
        })
    }),
    ("remove", |call| {
        let [this, wanted] = call.bind(["self", "value"])?;
        let at = *positions(&this, &wanted)?.first().ok_or_else(|| absent(&wanted))?;
        update(&this, |items| drop(items.remove(at)))
    }),
    ("pop", |call| {
        let [this, index] = call.bind(["self", "index"])?;
        let at = position(&this, index.int_or(-1)?)?;
        change(&this, |items| items.remove(at))
    }),
    ("__setitem__", |call| {
        let [this, index, item] = call.bind(["self", "index", "value"])?;
        let (at, item) = (position(&this, index.int()?)?, item.raw()?);
        update(&this, |items| items[at] = item)
    }),
    ("clear", |call| update(&call.only()?, Vec::clear)),
    ("reverse", |call| update(&call.only()?, |items| items.reverse())),
    ("sort", sort),
];

fn change<T>(this: &Argument<'_>, change: impl FnOnce(&mut Vec<Object>) -> T) -> Result<T> {
    match this.object()? {
        Object::List(list) => {
            let result = list.change(this.cx, change);
            check_item_count(list.len()).map(|()| result)
        }
        other => Err(this.mistyped("a list", &other)),
    }
}

fn update(this: &Argument<'_>, update: impl FnOnce(&mut Vec<Object>)) -> Result<Object> {
    change(this, update).map(|()| Object::None)
}

fn position(this: &Argument<'_>, index: i64) -> Result<usize> {
    position_in(this.raw()?.len(this.cx)?, index).ok_or_else(|| invalid!("index out of range"))
}

fn positions(this: &Argument<'_>, wanted: &Argument<'_>) -> Result<Vec<usize>> {
    let (wanted, mut found) = (wanted.object()?, Vec::new());
    for (at, item) in this.items()?.iter().enumerate() {
        found.extend(item.equals(this.cx, &wanted)?.then_some(at));
    }
    Ok(found)
}

fn absent(wanted: &Argument<'_>) -> crate::TemplateError {
    wanted.value().map_or_else(|error| error, |value| invalid!("{} is not in list", value.repr()))
}

fn sort(mut call: Call<'_>) -> Result<Object> {
    let reverse = call.option("reverse").flag()?;
    let this = call.only()?;
    let keyed = this.items()?.into_iter().map(|item| (item, ())).collect();
    let sorted = sort_by_key(this.cx, keyed, reverse)?;
    update(&this, |items| *items = sorted.into_iter().map(|(item, ())| item).collect())
}
