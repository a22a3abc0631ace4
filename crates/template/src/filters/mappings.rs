//! Filters that take dicts apart, build them and merge them.

use std::collections::HashSet;
use std::sync::Arc;

use refit_value::{Map, Value};

use super::sequences::{flatten, folded};
use crate::Result;
use crate::call::{Argument, Call};
use crate::context::Context;
use crate::object::{Dict, Object, sort_by_key};
use crate::plugins::Table;
use crate::python::dicts;

pub const FILTERS: Table = &[
    ("items", |call| {
        let is_defined = call.positional.first().map_or(Ok(true), Object::is_defined)?;
        if is_defined { dicts::items(call) } else { Ok(Vec::new().into()) }
    }),
    ("dictsort", sort),
    ("dict2items", |call| {
        let [dict, key_name, value_name] = call.bind(["mydict", "key_name", "value_name"])?;
        dict.such_that(is_dict, "dict2items requires a dictionary")?;
        Ok(to_items(&dict, &key_name.string_or("key")?, &value_name.string_or("value")?)?.into())
    }),
    ("items2dict", from_items),
    ("combine", combine),
    ("rekey_on_member", rekey),
    ("subelements", subelements),
];

pub fn is_dict(object: &Object) -> bool {
    matches!(object, Object::Dict(_))
}

pub fn to_items(dict: &Argument<'_>, key_name: &str, value_name: &str) -> Result<Vec<Object>> {
    let item = |(key, value): (Value, Object)| {
        Ok(Object::dict([(key_name, key.into()), (value_name, value.defined()?)]))
    };
    dict.entries()?.into_iter().map(item).collect()
}

/// The entry `key` of `item`, which must be a dict that has it.
pub fn member(cx: Context<'_>, item: &Object, key: &Value) -> Result<Object> {
    let found = dicts::dict(&Argument::new(cx, item.clone()))?.get(cx, key);
    found.ok_or_else(|| invalid!("an item lacks the key {}", key.repr()))
}

fn from_items(call: Call<'_>) -> Result<Object> {
    let [items, key_name, value_name] = call.bind(["mylist", "key_name", "value_name"])?;
    let (cx, key, value) = (items.cx, key_name.string_or("key")?, value_name.string_or("value")?);
    items.container("items2dict requires a list")?;
    let entry = |item: &Object| {
        let Object::Dict(item) = item.clone().defined()? else {
            return Err(invalid!(
                "items2dict requires a list of dictionaries, not of {}",
                item.type_name()
            ));
        };
        match (item.field(cx, &key), item.field(cx, &value)) {
            (Some(key), Some(value)) => Ok((key.to_key(cx)?, value)),
            _ => Err(invalid!(
                "items2dict requires each dictionary in the list to contain the keys '{key}' and '{value}'"
            )),
        }
    };
    items.items()?.iter().map(entry).collect::<Result<_>>().map(Dict::built)
}

fn sort(call: Call<'_>) -> Result<Object> {
    let [dict, case_sensitive, by, reverse] =
        call.bind(["value", "case_sensitive", "by", "reverse"])?;
    let by = by.string_or("key")?;
    let keyed = dict.entries()?.into_iter().map(|(key, value)| {
        let order = match by.as_str() {
            "key" => key.clone().into(),
            "value" => value.clone(),
            _ => return Err(invalid!("you can only sort by either 'key' or 'value'")),
        };
        Ok((folded(order, &case_sensitive)?, (key, value)))
    });
    let sorted = sort_by_key(dict.cx, keyed.collect::<Result<_>>()?, reverse.flag()?)?;
    Ok(sorted.into_iter().map(|(_, entry)| dicts::pair(entry)).collect())
}

/// How `combine` treats two values under one key.
pub struct Merge {
    recursive: bool,
    lists: fn(&[Value], &[Value]) -> Vec<Value>,
}

impl Merge {
    pub fn from_options(call: &mut Call<'_>) -> Result<Self> {
        let lists: fn(&[Value], &[Value]) -> Vec<Value> =
            match call.option("list_merge").string_or("replace")?.as_str() {
                "replace" => |_, new| new.to_vec(),
                "keep" => |old, _| old.to_vec(),
                "append" => |old, new| [old, new].concat(),
                "prepend" => |old, new| [new, old].concat(),
                "append_rp" => append_rp,
                "prepend_rp" => |old, new| [new, &not_in(old, new)].concat(),
                other => return Err(invalid!("there is no list_merge called '{other}'")),
            };
        Ok(Self { recursive: call.option("recursive").flag()?, lists })
    }

    pub fn apply(&self, base: &mut Map, over: &Map) {
        if base == over {
            return base.clone_from(over);
        }
        for (key, new) in over.iter() {
            match (base.get_mut(key), new) {
                (Some(Value::Map(old)), Value::Map(new)) if self.recursive => {
                    self.apply(Arc::make_mut(old), new)
                }
                (Some(Value::List(old)), Value::List(new)) => {
                    *old = Arc::new((self.lists)(old, new).into())
                }
                _ => base.set(key, new),
            }
        }
    }
}

fn not_in(old: &[Value], new: &[Value]) -> Vec<Value> {
    let new: HashSet<_> = new.iter().collect();
    old.iter().filter(|item| !new.contains(item)).cloned().collect()
}

fn append_rp(old: &[Value], new: &[Value]) -> Vec<Value> {
    [&not_in(old, new), new].concat()
}

/// `combine(recursive=true, list_merge='append_rp')`, which is how gathered facts add up.
pub fn combine_append_rp(base: &mut Map, over: &Map) {
    Merge { recursive: true, lists: append_rp }.apply(base, over)
}

fn combine(mut call: Call<'_>) -> Result<Object> {
    let (cx, merge) = (call.cx, Merge::from_options(&mut call)?);
    if let Some((name, _)) = call.named.first() {
        return Err(invalid!(
            "'recursive' and 'list_merge' are the only valid keyword arguments, not '{name}'"
        ));
    }
    let terms = call.finish()?.iter().map(Argument::object).collect::<Result<_>>()?;
    let mut combined = Map::new();
    for term in flatten(cx, terms, 1, true)? {
        let value = term.to_value(cx)?;
        let over = value.as_map();
        merge.apply(
            &mut combined,
            over.ok_or_else(|| {
                invalid!(
                    "failed to combine variables, expected dicts but got a {}",
                    term.type_name()
                )
            })?,
        );
    }
    Ok(Value::from(combined).with_spelling(None).into())
}

/// The items of a list, or the values of a dict.
pub fn records(collection: &Argument<'_>) -> Result<Vec<Object>> {
    match collection.object()? {
        Object::List(list) => Ok(list.items(collection.cx)),
        Object::Dict(dict) => {
            Ok(dict.entries(collection.cx).into_iter().map(|(_, value)| value).collect())
        }
        other => Err(collection.mistyped("a list or a dictionary", &other)),
    }
}

pub fn rekey(call: Call<'_>) -> Result<Object> {
    let [data, key, duplicates] = call.bind(["data", "key", "duplicates"])?;
    let overwrite = match duplicates.string_or("error")?.as_str() {
        "error" => false,
        "overwrite" => true,
        other => return Err(invalid!("duplicates is error or overwrite, not '{other}'")),
    };
    let mut entries = indexmap::IndexMap::new();
    for item in records(&data)? {
        let name = member(data.cx, &item, &key.value()?)?.to_key(data.cx)?;
        if entries.insert(name.clone(), item).is_some() && !overwrite {
            return Err(invalid!("the key {} is not unique", name.repr()));
        }
    }
    Ok(Dict::built(entries))
}

/// The list that `path` leads to inside `item`.
pub fn sublist(
    cx: Context<'_>,
    item: &Object,
    path: &[Value],
    skip_missing: bool,
) -> Result<Vec<Object>> {
    let (mut inner, mut place) = (item.clone().defined()?, None);
    let misled = |place: Option<&Value>, wanted: &str, found: &Object| {
        let place =
            place.map_or_else(|| "each item".into(), |key| format!("the key {}", key.repr()));
        invalid!("{place} should point to a {wanted}, not to a {}", found.type_name())
    };
    for key in path {
        let found = match &inner {
            Object::Dict(dict) => dict.get(cx, key),
            _ if skip_missing && place.is_some() => None,
            other => return Err(misled(place, "dictionary", other)),
        };
        match found {
            Some(found) => (inner, place) = (found.defined()?, Some(key)),
            None if skip_missing => return Ok(Vec::new()),
            None => return Err(invalid!("could not find {} key in iterated item", key.repr())),
        }
    }
    match &inner {
        Object::List(list) => Ok(list.items(cx)),
        other => Err(misled(place, "list", other)),
    }
}

pub fn key_path(path: &Argument<'_>, complaint: &str) -> Result<Vec<Value>> {
    path.such_that(|it| matches!(it, Object::Str(_) | Object::List(_)), complaint)?;
    Ok(match path.value()? {
        Value::Str(dotted) => dotted.split('.').map(Value::from).collect(),
        keys => keys.one_or_many().to_vec(),
    })
}

fn subelements(call: Call<'_>) -> Result<Object> {
    let [data, path, skip_missing] = call.bind(["obj", "subelements", "skip_missing"])?;
    data.container("obj must be a list of dicts or a nested dict")?;
    let path = key_path(&path, "subelements must be a list or a string")?;
    let mut pairs = Vec::new();
    for item in records(&data)? {
        let inner = sublist(data.cx, &item, &path, skip_missing.flag()?)?;
        pairs.extend(inner.into_iter().map(|element| Object::tuple([item.clone(), element])));
    }
    Ok(pairs.into())
}
