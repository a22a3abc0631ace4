//! The filters of community.general.

use indexmap::IndexMap;
use refit_value::{Map, Value};

use super::combining::{
    DIFFERENCE, INTERSECTION, SYMMETRIC_DIFFERENCE, SetOperation, UNION, set_operation,
};
use super::mappings::{Merge, member, rekey};
use super::sequences::flatten;
use crate::Result;
use crate::call::{Argument, Call};
use crate::object::{Object, arithmetic, sort_by_key};
use crate::plugins::Table;
use crate::predicates::versions::loose;
use crate::python::dicts;
use crate::python::strings::{Side, convert, justified};
use crate::syntax::tree::Operator;

pub const FILTERS: Table = &[
    ("json_query", super::json_query::json_query),
    ("dict", |call| Ok(Object::dict(dicts::from_arguments(call)?))),
    ("dict_kv", |call| {
        let [value, key] = call.bind(["value", "key"])?;
        Ok(Object::dict([(key.value()?, value.object()?)]))
    }),
    ("groupby_as_dict", rekey),
    ("version_sort", |call| {
        let [versions, reverse] = call.bind(["value", "reverse"])?;
        let keyed =
            versions.items()?.into_iter().map(|item| Ok((loose(&item.string(versions.cx)?), item)));
        let sorted = sort_by_key(versions.cx, keyed.collect::<Result<_>>()?, reverse.flag()?)?;
        Ok(sorted.into_iter().map(|(_, item)| item).collect())
    }),
    ("counter", |call| {
        let (items, mut counts) = (call.only()?, IndexMap::<Value, usize>::new());
        for item in items.items()? {
            *counts.entry(item.to_key(items.cx)?).or_default() += 1;
        }
        Ok(Object::dict(counts))
    }),
    ("accumulate", |call| {
        let (items, mut totals) = (call.only()?, Vec::<Object>::new());
        for item in items.items()? {
            totals.push(match totals.last() {
                Some(total) => arithmetic(items.cx, Operator::Add, total.clone(), item)?,
                None => item,
            });
        }
        Ok(totals.into())
    }),
    ("crc32", |call| {
        convert(call, |text| {
            let mut crc = flate2::Crc::new();
            crc.update(text.as_bytes());
            format!("{:x}", crc.sum())
        })
    }),
    ("lists_union", |call| in_order(call, UNION)),
    ("lists_intersect", |call| in_order(call, INTERSECTION)),
    ("lists_difference", |call| in_order(call, DIFFERENCE)),
    ("lists_symmetric_difference", |call| in_order(call, SYMMETRIC_DIFFERENCE)),
    ("lists_mergeby", merge_by),
    ("from_csv", from_csv),
    ("to_prettytable", pretty_table),
];

fn in_order(call: Call<'_>, operation: SetOperation) -> Result<Object> {
    Ok(Value::from(set_operation(call, operation)?).into())
}

fn merge_by(mut call: Call<'_>) -> Result<Object> {
    let (cx, merge) = (call.cx, Merge::from_options(&mut call)?);
    let mut terms = call.finish()?;
    let key = terms.pop().ok_or_else(|| invalid!("the key to merge by is missing"))?.value()?;
    let mut merged = IndexMap::<Value, Map>::new();
    for item in flatten(cx, terms.iter().map(Argument::object).collect::<Result<_>>()?, 2, false)? {
        let name = member(cx, &item, &key)?.to_key(cx)?;
        if let Some(over) = item.to_value(cx)?.as_map() {
            merge.apply(merged.entry(name).or_default(), over);
        }
    }
    let keyed = merged.into_iter().map(|(name, item)| (name.into(), item)).collect();
    Ok(sort_by_key(cx, keyed, false)?.into_iter().map(|(_, item)| item).collect())
}

/// The rows of CSV text.
pub fn csv_rows(text: &str, delimiter: &str) -> Result<Vec<Vec<String>>> {
    let &[delimiter] = delimiter.as_bytes() else {
        return Err(invalid!("the delimiter must be one character"));
    };
    let mut reader = csv::ReaderBuilder::new();
    let reader =
        reader.delimiter(delimiter).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let rows = reader.into_records().map(|row| row.map_err(|why| invalid!("{why}")));
    rows.map(|row| Ok(row?.iter().map(str::to_owned).collect())).collect()
}

fn from_csv(mut call: Call<'_>) -> Result<Object> {
    let [delimiter, names, trims] =
        ["delimiter", "fieldnames", "skipinitialspace"].map(|name| call.option(name));
    let mut rows = csv_rows(&call.only()?.text()?, &delimiter.string_or(",")?)?;
    if trims.flag()? {
        rows.iter_mut().flatten().for_each(|cell| *cell = cell.trim_start().to_owned());
    }
    let mut rows = rows.into_iter();
    let names = names
        .optional()
        .map_or_else(|| Ok(rows.next().unwrap_or_default().into()), Argument::value)?;
    let record = |row: Vec<String>| {
        Object::dict(
            names.one_or_many().iter().enumerate().map(|(at, name)| (name, row.get(at).cloned())),
        )
    };
    Ok(rows.map(record).collect())
}

fn pretty_table(mut call: Call<'_>) -> Result<Object> {
    let [order, titles, alignments] =
        ["column_order", "header_names", "column_alignments"].map(|name| call.option(name));
    let data = call.only()?.value()?;
    let records = data.one_or_many();
    let first_keys =
        || records.first().and_then(Value::as_map).map(|map| map.keys().collect::<Value>());
    let keys = order.optional().map_or_else(|| Ok(first_keys().into()), Argument::value)?;
    let titles = titles.optional().map_or(Ok(keys.clone()), Argument::value)?;
    let alignments = alignments.optional().map_or(Ok(Value::Null), Argument::value)?;
    let mut lines = vec![String::from("|"); records.len() + 1];
    let mut rule = String::from("+");
    for (key, title) in keys.one_or_many().iter().zip(titles.one_or_many()) {
        let cells = records.iter().map(|record| record.as_map().and_then(|map| map.get(key)));
        let cells: Vec<String> = [Some(title)]
            .into_iter()
            .chain(cells)
            .map(|cell| cell.map(Value::to_string).unwrap_or_default())
            .collect();
        let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
        let side = match alignments.get(&title.to_string()).and_then(Value::as_str) {
            Some("left" | "l") => Side::Right,
            Some("right" | "r") => Side::Left,
            _ => Side::Both,
        };
        for (line, cell) in lines.iter_mut().zip(&cells) {
            line.extend([" ", &justified(cell, width, ' ', side)?, " |"]);
        }
        rule.extend([&"-".repeat(width + 2), "+"]);
    }
    lines.insert(1, rule.clone());
    Ok(format!("{rule}\n{}\n{rule}", lines.join("\n")).into())
}
