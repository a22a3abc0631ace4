//! `json_query`. The `jmespath` crate parses, and supplies the functions. The walk is ours, because
//! the crate's objects sort their keys and Python's keep their order.

use jmespath::ast::{Ast, Comparator};
use jmespath::{DEFAULT_RUNTIME, Rcvar, Variable};
use refit_value::{Map, Value};

use crate::Result;
use crate::call::Call;
use crate::context::Context;
use crate::object::{Object, position_in, slice, sort_by_key};
use crate::python::json::JsonStyle;
use crate::regex::{self, Flags};
use crate::syntax::tree::Comparison;

/// The crate's parser recurses without a limit.
const MAX_OPERATORS: usize = 200;

pub fn json_query(call: Call<'_>) -> Result<Object> {
    let [data, query] = call.bind(["data", "expr"])?;
    let (value, query) = (data.value()?, query.text()?);
    if query.matches(['[', '(', '{', '.', '|', '&', '!', '=', '<', '>', '*']).count()
        > MAX_OPERATORS
    {
        return Err(invalid!("the query has over {MAX_OPERATORS} operators"));
    }
    // Python still accepts the old form of a string, `word`, and Ansible's documentation uses it.
    let literals = regex::compile(r"'(?:\\.|[^'])*'|`([^`]*)`", Flags::NONE)?;
    let query = literals.replace_with(&query, |found| {
        let word = found.group(1).filter(|text| Value::from_json(text).is_err())?;
        Some(format!("`\"{}\"`", word.trim_start()))
    })?;
    let tree = jmespath::parse(&query).map_err(|error| invalid!("{}", error.reason))?;
    Ok(search(data.cx, &tree, &value)?.into())
}

fn is_true(value: &Value) -> bool {
    value.is_truthy() || matches!(value, Value::Int(_) | Value::Big(_) | Value::Float(_))
}

fn search(cx: Context<'_>, tree: &Ast, data: &Value) -> Result<Value> {
    cx.spend(1)?;
    let here = |tree: &Ast| search(cx, tree, data);
    Ok(match tree {
        Ast::Identity { .. } => data.clone(),
        Ast::Field { name, .. } => data.get(name).into(),
        Ast::Index { idx, .. } => data
            .as_list()
            .and_then(|items| items.get(position_in(items.len(), (*idx).into())?))
            .into(),
        Ast::Slice { start, stop, step: stride, .. } if data.as_list().is_some() => {
            let bounds = [*start, *stop, Some(*stride)].map(|bound| bound.map(i64::from));
            slice(cx, &data.clone().into(), bounds)?.to_value(cx)?
        }
        Ast::Literal { value, .. } => from_crate(value)?,
        Ast::Subexpr { lhs, rhs, .. } => search(cx, rhs, &here(lhs)?)?,
        Ast::Not { node, .. } => (!is_true(&here(node)?)).into(),
        Ast::And { lhs, rhs, .. } => {
            Some(here(lhs)?).filter(|left| !is_true(left)).map_or_else(|| here(rhs), Ok)?
        }
        Ast::Or { lhs, rhs, .. } => {
            Some(here(lhs)?).filter(is_true).map_or_else(|| here(rhs), Ok)?
        }
        Ast::Comparison { comparator, lhs, rhs, .. } => {
            compare(cx, comparator, here(lhs)?, here(rhs)?).into()
        }
        Ast::Condition { predicate, then, .. } if is_true(&here(predicate)?) => here(then)?,
        Ast::ObjectValues { node, .. } => {
            here(node)?.as_map().map(|map| map.values().collect::<Value>()).into()
        }
        Ast::Flatten { node, .. } => (here(node)?.as_list())
            .map(|items| {
                items
                    .iter()
                    .flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item)))
                    .collect::<Value>()
            })
            .into(),
        Ast::Projection { lhs, rhs, .. } => match here(lhs)?.as_list() {
            Some(items) => (items.iter().map(|item| search(cx, rhs, item)))
                .filter(|found| !matches!(found, Ok(Value::Null)))
                .collect::<Result<_>>()?,
            None => Value::Null,
        },
        Ast::MultiList { elements, .. } if !data.is_null() => {
            elements.iter().map(here).collect::<Result<_>>()?
        }
        Ast::MultiHash { elements, .. } if !data.is_null() => {
            let entries = elements.iter().map(|entry| Ok((&entry.key, here(&entry.value)?)));
            entries.collect::<Result<Map>>()?.into()
        }
        Ast::Function { name, args, .. } => function(cx, name, args, data)?,
        _ => Value::Null,
    })
}

fn compare(cx: Context<'_>, comparator: &Comparator, left: Value, right: Value) -> Option<bool> {
    let comparison = match comparator {
        Comparator::Equal => Comparison::Equal,
        Comparator::NotEqual => Comparison::NotEqual,
        Comparator::LessThan => Comparison::Less,
        Comparator::LessThanEqual => Comparison::LessOrEqual,
        Comparator::GreaterThan => Comparison::Greater,
        Comparator::GreaterThanEqual => Comparison::GreaterOrEqual,
    };
    if matches!(left, Value::Bool(_)) != matches!(right, Value::Bool(_)) {
        return Some(comparison == Comparison::NotEqual);
    }
    Object::from(left).compare(cx, comparison, &right.into()).ok()
}

fn function(cx: Context<'_>, name: &str, trees: &[Ast], data: &Value) -> Result<Value> {
    let values = trees.iter().map(|tree| search(cx, tree, data)).collect::<Result<Vec<_>>>()?;
    match (name, &values[..], trees) {
        ("keys", [Value::Map(map)], _) => return Ok(map.keys().collect()),
        ("values", [Value::Map(map)], _) => return Ok(map.values().collect()),
        ("sum", [Value::List(items)], _)
            if items.iter().all(|item| item.as_integer().is_some()) =>
        {
            return Ok(items
                .iter()
                .filter_map(Value::as_integer)
                .sum::<num_bigint::BigInt>()
                .into());
        }
        _ => {}
    }
    if let Some(result) = rearranged(cx, name, &values, trees)? {
        return Ok(result);
    }
    let arguments = trees.iter().zip(&values).map(|(tree, value)| match tree {
        Ast::Expref { ast, .. } => Ok(Rcvar::new(Variable::Expref((**ast).clone()))),
        _ => Variable::from_serializable(value)
            .map(Rcvar::new)
            .map_err(|why| invalid!("{}", why.reason)),
    });
    let function =
        DEFAULT_RUNTIME.get_function(name).ok_or_else(|| invalid!("unknown function {name}()"))?;
    let mut context = jmespath::Context::new("", &DEFAULT_RUNTIME);
    let result = function.evaluate(&arguments.collect::<Result<Vec<_>>>()?, &mut context);
    from_crate(&*result.map_err(|why| invalid!("{name}(): {}", why.reason))?)
}

/// The functions that pass their input on. The crate would sort its keys and round its integers.
fn rearranged(
    cx: Context<'_>,
    name: &str,
    values: &[Value],
    trees: &[Ast],
) -> Result<Option<Value>> {
    let each = |tree: &Ast, items: &[Value]| -> Result<Vec<Value>> {
        items.iter().map(|item| search(cx, tree, item)).collect()
    };
    Ok(Some(match (name, values, trees) {
        ("sort" | "min" | "max", [Value::List(items)], _) => ordered(cx, name, items, items)?,
        (
            "sort_by" | "min_by" | "max_by",
            [Value::List(items), _],
            [_, Ast::Expref { ast, .. }],
        ) => ordered(cx, name, &each(ast, items)?, items)?,
        ("map", [_, Value::List(items)], [Ast::Expref { ast, .. }, _]) => each(ast, items)?.into(),
        ("contains", [Value::List(items), wanted], _) => items.contains(wanted).into(),
        ("reverse", [Value::List(items)], _) => items.iter().rev().collect(),
        ("not_null", [_, ..], _) => values.iter().find(|value| !value.is_null()).into(),
        ("to_array", [list @ Value::List(_)], _) | ("to_string", [list @ Value::Str(_)], _) => {
            list.clone()
        }
        ("to_array", [_], _) => values.iter().collect(),
        ("to_string", [value], _) => {
            let (item_separator, key_separator) = (",".into(), ":".into());
            JsonStyle { item_separator, key_separator, ..JsonStyle::default() }.dump(value).into()
        }
        ("merge", [_, ..], _) if values.iter().all(|value| value.as_map().is_some()) => values
            .iter()
            .filter_map(Value::as_map)
            .flat_map(|map| map.iter())
            .collect::<Map>()
            .into(),
        _ => return Ok(None),
    }))
}

/// All the items by their keys, or the one that `min` or `max` picks.
fn ordered(cx: Context<'_>, name: &str, keys: &[Value], items: &[Value]) -> Result<Value> {
    if let Some(key) = keys.iter().find(|key| !matches!(key.type_name(), "str" | "int" | "float")) {
        return Err(invalid!("{name}(): expected numbers or strings, not a {}", key.type_name()));
    }
    let pairs = keys.iter().cloned().map(Object::from).zip(items).collect();
    let mut sorted = sort_by_key(cx, pairs, name.starts_with("max"))?.into_iter().map(|it| it.1);
    Ok(if name.starts_with("sort") { sorted.collect() } else { sorted.next().into() })
}

fn from_crate(value: &Variable) -> Result<Value> {
    Value::from_serde(value).map_err(|why| invalid!("{why}"))
}
