//! Filters that apply a test, a filter or an attribute to each item.

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::{Plugin, Table};

pub const FILTERS: Table = &[
    ("map", map),
    ("select", |call| select(call, false, true)),
    ("reject", |call| select(call, false, false)),
    ("selectattr", |call| select(call, true, true)),
    ("rejectattr", |call| select(call, true, false)),
    ("extract", extract),
];

/// The part of `item` that an `attribute` argument names, or the item itself if there is none.
pub fn pick(item: &Object, attribute: &Argument<'_>) -> Result<Object> {
    attribute.optional().map_or(Ok(item.clone()), |path| item.follow(path.cx, &path.raw()?))
}

pub fn or_default(value: Object, default: &Argument<'_>) -> Result<Object> {
    match default.optional() {
        Some(default) if !value.is_defined()? => default.raw(),
        _ => Ok(value),
    }
}

/// Jinja takes any false value, such as `None`, for an empty sequence here.
fn items_if_any(sequence: &Argument<'_>) -> Result<Vec<Object>> {
    if sequence.flag()? { sequence.items() } else { Ok(Vec::new()) }
}

fn map(mut call: Call<'_>) -> Result<Object> {
    let [sequence] = call.take(["value"]);
    let items = items_if_any(&sequence)?.into_iter();
    if call.positional.is_empty() {
        let [attribute, default] = call.bind(["attribute", "default"])?;
        attribute.raw()?;
        return items.map(|item| or_default(pick(&item, &attribute)?, &default)).collect();
    }
    let [name] = call.take(["name"]);
    let name = name.text()?;
    items
        .map(|item| Object::deferring_undefined(Plugin::Filter.call(&name, call.on(item))))
        .collect()
}

fn select(mut call: Call<'_>, by_attribute: bool, wanted: bool) -> Result<Object> {
    let [sequence] = call.take(["value"]);
    let attribute = by_attribute.then(|| call.take(["attribute"])[0].object()).transpose()?;
    let [test] = call.take(["test"]);
    let test = test.optional().map(Argument::text).transpose()?;
    let mut kept = Vec::new();
    for item in items_if_any(&sequence)? {
        let mut verdict =
            attribute.as_ref().map_or(Ok(item.clone()), |path| item.follow(call.cx, path))?;
        if let Some(test) = &test {
            verdict = Plugin::Test.call(test, call.on(verdict))?;
        }
        kept.extend((verdict.truth(call.cx)? == wanted).then_some(item));
    }
    Ok(kept.into())
}

fn extract(call: Call<'_>) -> Result<Object> {
    let [key, container, more] = call.bind(["item", "container", "morekeys"])?;
    let more_keys = match &more.given {
        None | Some(Object::None) => Vec::new(),
        Some(Object::List(keys)) => keys.items(more.cx),
        Some(key) => vec![key.clone()],
    };
    let first = container.raw()?.item(key.cx, &key.raw()?)?;
    more_keys.iter().try_fold(first, |owner, next| owner.item(key.cx, next))
}
