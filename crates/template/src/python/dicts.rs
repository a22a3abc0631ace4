//! The methods of `dict`.

use std::rc::Rc;

use refit_value::Value;

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::{Dict, Object};
use crate::plugins::Table;

pub const METHODS: Table = &[
    ("items", items),
    ("keys", |call| Ok(call.only()?.items()?.into())),
    ("values", |call| Ok(call.only()?.entries()?.into_iter().map(|(_, value)| value).collect())),
    ("copy", |call| Ok(Object::dict(call.only()?.entries()?))),
    ("get", |call| {
        let [this, key, default] = call.bind(["self", "key", "default"])?;
        Ok(dict(&this)?.get(this.cx, &key_of(&key)?).or(default.given).into())
    }),
    ("update", |mut call| {
        let [this] = call.take(["self"]);
        let more = from_arguments(call)?;
        dict(&this)?.change(this.cx, |entries| entries.extend(more));
        Ok(Object::None)
    }),
    ("setdefault", |call| {
        let [this, key, default] = call.bind(["self", "key", "default"])?;
        let key = key_of(&key)?;
        Ok(dict(&this)?
            .change(this.cx, |all| all.entry(key).or_insert(default.given.into()).clone()))
    }),
    ("__setitem__", |call| {
        let [this, key, value] = call.bind(["self", "key", "value"])?;
        let (key, value) = (key_of(&key)?, value.raw()?);
        dict(&this)?.change(this.cx, |entries| entries.insert(key, value));
        Ok(Object::None)
    }),
    ("pop", pop),
    ("__delitem__", |call| pop(call).map(|_| Object::None)),
    ("popitem", |call| {
        let this = call.only()?;
        let last = dict(&this)?.change(this.cx, indexmap::IndexMap::pop);
        last.map(pair).ok_or_else(|| invalid!("popitem(): dictionary is empty"))
    }),
    ("clear", |call| {
        let this = call.only()?;
        dict(&this)?.change(this.cx, indexmap::IndexMap::clear);
        Ok(Object::None)
    }),
    ("fromkeys", |call| {
        let [_, keys, value] = call.bind(["self", "iterable", "value"])?;
        let value = Object::from(value.given);
        let entry = |key: &Object| Ok((key.to_key(keys.cx)?, value.clone()));
        keys.items()?.iter().map(entry).collect::<Result<_>>().map(Dict::built)
    }),
];

pub fn dict(argument: &Argument<'_>) -> Result<Rc<Dict>> {
    match argument.object()? {
        Object::Dict(dict) => Ok(dict),
        other => Err(argument.mistyped("a dictionary", &other)),
    }
}

fn key_of(argument: &Argument<'_>) -> Result<Value> {
    argument.raw()?.to_key(argument.cx)
}

pub fn pair((key, value): (Value, Object)) -> Object {
    Object::tuple([key.into(), value])
}

pub fn items(call: Call<'_>) -> Result<Object> {
    Ok(call.only()?.entries()?.into_iter().map(pair).collect())
}

fn pop(call: Call<'_>) -> Result<Object> {
    let [this, key, default] = call.bind(["self", "key", "default"])?;
    let key = key_of(&key)?;
    let removed = dict(&this)?.change(this.cx, |entries| entries.shift_remove(&key));
    removed.or(default.given).ok_or_else(|| invalid!("the dict has no key {}", key.repr()))
}

/// The entries that `dict(...)` would have.
pub fn from_arguments(call: Call<'_>) -> Result<Vec<(Value, Object)>> {
    let cx = call.cx;
    let entry = |pair: &Object| match &pair.items(cx)?[..] {
        [key, value] => Ok((key.to_key(cx)?, value.clone())),
        other => Err(invalid!("a dict is made of pairs, not of {} items", other.len())),
    };
    let mut entries = match &call.positional[..] {
        [] => Vec::new(),
        [Object::Dict(dict)] => dict.entries(cx),
        [pairs] => pairs.items(cx)?.iter().map(entry).collect::<Result<_>>()?,
        more => return Err(invalid!("dict expected at most 1 argument, got {}", more.len())),
    };
    entries.extend(call.named.into_iter().map(|(name, value)| (name.into(), value)));
    Ok(entries)
}
