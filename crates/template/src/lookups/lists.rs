//! Lookups that make or rearrange lists.

use refit_value::{Text, Value};

use super::{options, with_inline_options};
use crate::Result;
use crate::call::{Argument, Call};
use crate::context::check_item_count;
use crate::filters::combining::{product, rows, sequences};
use crate::filters::mappings::{is_dict, key_path, records, sublist, to_items};
use crate::filters::sequences::flatten;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::number::parse_int;
use crate::python::printf;
use crate::python::random::Random;
use crate::regex::{self, Flags};

pub const LOOKUPS: Table = &[
    ("list", |call| Ok(call.positional.into())),
    ("items", |call| Ok(flatten(call.cx, call.positional, 1, false)?.into())),
    ("indexed_items", |call| {
        let items = flatten(call.cx, call.positional, 1, false)?.into_iter().enumerate();
        Ok(items.map(|(at, item)| Object::tuple([at.into(), item])).collect())
    }),
    ("dict", |call| {
        let items = call.finish()?.into_iter().map(|term| {
            term.such_that(is_dict, "this lookup plugin expects a dictionary")?;
            to_items(&term, "key", "value")
        });
        Ok(items.collect::<Result<Vec<_>>>()?.concat().into())
    }),
    ("together", |call| {
        let (cx, lists) = (
            call.cx,
            some_sequences(call, "with_together requires at least one element in each list")?,
        );
        let rows = rows(&lists, lists.iter().map(Vec::len).max(), &Object::None);
        rows.into_iter().map(|row| flatten(cx, row, 1, false)).collect()
    }),
    ("nested", nested),
    ("subelements", subelements),
    ("sequence", sequence),
    ("random_choice", |call| {
        call.cx.mark_volatile();
        let choice = (!call.positional.is_empty()).then(|| Random::System.choose(&call.positional));
        choice.into_iter().collect()
    }),
];

pub const GENERAL_LOOKUPS: Table = &[
    ("cartesian", nested),
    ("flattened", |call| Ok(flatten(call.cx, call.positional, i64::MAX, true)?.into())),
];

fn some_sequences(call: Call<'_>, complaint: &str) -> Result<Vec<Vec<Object>>> {
    Some(sequences(call)?).filter(|lists| !lists.is_empty()).ok_or_else(|| invalid!("{complaint}"))
}

fn nested(call: Call<'_>) -> Result<Object> {
    let cx = call.cx;
    product(cx, some_sequences(call, "it needs at least one list")?.iter())?
        .into_iter()
        .map(|row| flatten(cx, row, 1, false))
        .collect()
}

fn subelements(call: Call<'_>) -> Result<Object> {
    const USAGE: &str =
        "it expects a list of two or three terms: first a dict or a list, second a string";
    if !(2..=3).contains(&call.positional.len()) {
        return Err(invalid!("{USAGE}, third the flags"));
    }
    let [data, path, flags] = call.bind(["data", "key", "flags"])?;
    data.container(USAGE)?;
    if let Some(flags) = flags.optional() {
        flags.such_that(is_dict, "the optional third item must be a dict")?;
    }
    let flags = flags.optional().map_or(Ok(Value::Null), Argument::value)?;
    let skip_missing = flags.get("skip_missing").and_then(Value::to_bool).unwrap_or(false);
    let is_skipped = |item: &Object| matches!(item, Object::Dict(dict) if matches!(dict.field(data.cx, "skipped"), Some(Object::Bool(true))));
    if is_skipped(&data.object()?) {
        return Ok(Vec::new().into());
    }
    let (path, mut pairs) = (key_path(&path, USAGE)?, Vec::new());
    for item in records(&data)?.iter().filter(|item| !is_skipped(item)) {
        let elements = sublist(data.cx, item, &path, skip_missing)?;
        let mut parent = item.to_value(data.cx)?;
        remove(&mut parent, &path);
        pairs.extend(
            elements.into_iter().map(|element| Object::tuple([parent.clone().into(), element])),
        );
    }
    Ok(pairs.into())
}

fn remove(value: &mut Value, path: &[Value]) {
    let (Value::Map(map), [key, deeper @ ..]) = (value, path) else { return };
    let map = std::sync::Arc::make_mut(map);
    match map.get_mut(key) {
        Some(inner) if !deeper.is_empty() => remove(inner, deeper),
        _ => drop(map.shift_remove(key)),
    }
}

fn sequence(mut call: Call<'_>) -> Result<Object> {
    let shortcut =
        regex::compile(r"(?i)(?:(\w+)-)?(0x[\da-f]+|\d+)(?:/(\w+))?(?::(.+))?", Flags::NONE)?;
    let mut terms = call.rest().iter().map(Argument::string).collect::<Result<Vec<_>>>()?;
    if terms.is_empty() && !call.named.is_empty() {
        terms.push("".into());
    }
    let mut numbers = Vec::new();
    for term in terms {
        let options = if let Some(found) = shortcut.match_whole(&term)? {
            let given = ["start", "end", "stride", "format"].into_iter().zip(1..);
            let given =
                given.filter_map(|(name, group)| Some((name.into(), found.group(group)?.into())));
            let mut named: Vec<(Text, Object)> = given.collect();
            let is_new = |(name, _): &&(Text, Object)| named.iter().all(|(known, _)| known != name);
            let others: Vec<_> = call.named.iter().filter(is_new).cloned().collect();
            named.extend(others);
            Call { named, ..call.clone() }
        } else {
            match with_inline_options(&term, &call)? {
                (rest, options) if rest.is_empty() => options,
                (rest, _) => {
                    return Err(invalid!(
                        "the term '{rest}' has an invalid value: it is neither a range nor key=value"
                    ));
                }
            }
        };
        if let Some(name) = options::first_unknown("sequence", &options) {
            return Err(invalid!("unrecognized arguments to with_sequence: {name}"));
        }
        numbers.extend(count(options)?);
    }
    Ok(numbers.into())
}

fn count(options: Call<'_>) -> Result<Vec<Object>> {
    let cx = options.cx;
    let [start, end, count, stride, format] =
        options.bind(["start", "end", "count", "stride", "format"])?;
    let [start, end, count, stride] = [start, end, count, stride].map(|option| -> Result<_> {
        let Some(text) = option.optional().map(Argument::string).transpose()? else {
            return Ok(None);
        };
        parse_int(&text, 0)
            .and_then(|number| Some(Some(i128::from(number.to_int()?))))
            .ok_or_else(|| invalid!("the range has an invalid value: '{text}' is not an integer"))
    });
    let (start, stride) = (start?.unwrap_or(1), stride?.unwrap_or(1));
    let end = match (end?, count?) {
        (None, None) => return Err(invalid!("must specify count or end in with_sequence")),
        (Some(_), Some(_)) => {
            return Err(invalid!("can't specify both count and end in with_sequence"));
        }
        (None, Some(0)) => return Ok(Vec::new()),
        // Counting down, this gives more numbers than were asked for. So does Ansible.
        (None, Some(count)) => start + count * stride - 1,
        (Some(end), None) => end,
    };
    if (end - start).signum() * stride < 0 {
        return Err(if stride > 0 {
            invalid!("to count backwards make stride negative")
        } else {
            invalid!("to count forward don't make stride negative")
        });
    }
    let length = (end - start).checked_div(stride).map_or(0, |steps| steps + 1);
    check_item_count(length.max(0).try_into().unwrap_or(usize::MAX))?;
    let format = format.string_or("%d")?;
    let numbers = (0..length).filter_map(|at| i64::try_from(start + at * stride).ok());
    let bad = |why| invalid!("bad formatting string: {format} ({why})");
    numbers
        .map(|number| cx.account(printf::format(cx, &format, &number.into()).map_err(bad)?.into()))
        .collect()
}
