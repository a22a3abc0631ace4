//! Filters over several sequences: sets, zips and combinations; and random picks.

use indexmap::IndexSet;
use num_bigint::{BigInt, BigUint};
use num_integer::Integer;
use refit_value::Value;

use crate::Result;
use crate::call::{Argument, Call};
use crate::context::{Context, check_item_count};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::random::Random;

pub const FILTERS: Table = &[
    ("union", |call| as_sets(call, UNION)),
    ("intersect", |call| as_sets(call, INTERSECTION)),
    ("difference", |call| as_sets(call, DIFFERENCE)),
    ("symmetric_difference", |call| as_sets(call, SYMMETRIC_DIFFERENCE)),
    ("zip", |mut call| {
        let strict = call.option("strict").flag()?;
        let lists = sequences(call)?;
        if strict && lists.windows(2).any(|pair| pair[0].len() != pair[1].len()) {
            return Err(invalid!("the sequences differ in length"));
        }
        Ok(tuples(rows(&lists, lists.iter().map(Vec::len).min(), &Object::None)))
    }),
    ("zip_longest", |mut call| {
        let fill = call.option("fillvalue").given.into();
        let lists = sequences(call)?;
        Ok(tuples(rows(&lists, lists.iter().map(Vec::len).max(), &fill)))
    }),
    ("product", |mut call| {
        let (cx, repeat) = (call.cx, call.option("repeat").size_or(1)?);
        let lists = sequences(call)?;
        let factors = lists.iter().cycle().take(lists.len().saturating_mul(repeat));
        product(cx, factors).map(tuples)
    }),
    ("permutations", |call| selections(call, |chosen, next| !chosen.contains(&next))),
    ("combinations", |call| {
        selections(call, |chosen, next| chosen.last().is_none_or(|last| *last < next))
    }),
    ("random", random),
    ("shuffle", |call| {
        let [items, seed] = call.bind(["mylist", "seed"])?;
        if !matches!(items.object()?, Object::Str(_) | Object::List(_) | Object::Dict(_)) {
            return items.raw();
        }
        let mut items = items.items()?;
        Random::new(&seed)?.shuffle(&mut items)?;
        Ok(items.into())
    }),
];

/// Whether an item belongs to the result, given whether it is in the first and the second set.
pub type SetOperation = fn(bool, bool) -> bool;

pub const UNION: SetOperation = |_, _| true;
pub const INTERSECTION: SetOperation = |first, second| first && second;
pub const DIFFERENCE: SetOperation = |first, second| first && !second;
pub const SYMMETRIC_DIFFERENCE: SetOperation = |first, second| first != second;

/// The result, in order of first appearance.
pub fn set_operation(call: Call<'_>, keeps: SetOperation) -> Result<Vec<Value>> {
    let [first, second] = call.bind(["a", "b"])?.map(|side| {
        side.items()?.iter().map(|item| item.to_value(side.cx)).collect::<Result<IndexSet<_>>>()
    });
    let (first, second) = (first?, second?);
    let kept =
        first.union(&second).filter(|item| keeps(first.contains(*item), second.contains(*item)));
    Ok(kept.cloned().collect())
}

/// Ansible promises no order. In practice Python's sets give small integers in ascending order.
fn as_sets(call: Call<'_>, keeps: SetOperation) -> Result<Object> {
    let mut items = set_operation(call, keeps)?;
    if items.iter().all(|item| matches!(item, Value::Int(_))) {
        items.sort_by_key(Value::to_int);
    }
    Ok(Value::from(items).into())
}

pub fn sequences(call: Call<'_>) -> Result<Vec<Vec<Object>>> {
    call.finish()?.iter().map(Argument::items).collect()
}

fn tuples(rows: Vec<Vec<Object>>) -> Object {
    rows.into_iter().map(Object::tuple).collect()
}

pub fn rows(columns: &[Vec<Object>], count: Option<usize>, fill: &Object) -> Vec<Vec<Object>> {
    let row =
        |at: usize| columns.iter().map(|column| column.get(at).unwrap_or(fill).clone()).collect();
    (0..count.unwrap_or(0)).map(row).collect()
}

pub fn product<'o>(
    cx: Context<'_>,
    factors: impl Iterator<Item = &'o Vec<Object>>,
) -> Result<Vec<Vec<Object>>> {
    let mut rows = vec![Vec::new()];
    for (width, factor) in factors.enumerate() {
        let cells = rows.len().saturating_mul(factor.len()).saturating_mul(width + 1);
        check_item_count(cells).and(cx.spend(1 + cells))?;
        let extended = |row: &Vec<Object>| -> Vec<Vec<Object>> {
            factor.iter().map(|item| row.iter().chain([item]).cloned().collect()).collect()
        };
        rows = rows.iter().flat_map(extended).collect();
    }
    Ok(rows)
}

/// Every way to pick positions one after another, as far as `may_follow` allows.
fn selections(call: Call<'_>, may_follow: fn(&[usize], usize) -> bool) -> Result<Object> {
    let [sequence, size] = call.bind(["iterable", "r"])?;
    let (items, mut picks) = (sequence.items()?, vec![Vec::new()]);
    for width in 1..=size.size_or(items.len())?.min(items.len() + 1) {
        sequence.cx.spend(picks.len().saturating_mul(items.len()).saturating_mul(width))?;
        let extended = |chosen: &Vec<usize>| -> Vec<Vec<usize>> {
            let allowed = (0..items.len()).filter(|next| may_follow(chosen, *next));
            allowed.map(|next| [chosen, &[next][..]].concat()).collect()
        };
        picks = picks.iter().flat_map(extended).collect();
    }
    Ok(picks
        .iter()
        .map(|chosen| Object::tuple(chosen.iter().map(|at| items[*at].clone())))
        .collect())
}

fn random(call: Call<'_>) -> Result<Object> {
    let [choices, start, step, seed] = call.bind(["end", "start", "step", "seed"])?;
    let mut random = Random::new(&seed)?;
    let Some(end) = choices.object()?.as_integer() else {
        if start.flag()? || step.flag()? {
            return Err(invalid!("start and step can only be used with integer values"));
        }
        let is_sequence =
            |it: &Object| matches!(it, Object::Str(_) | Object::List(_) | Object::Dict(_));
        choices.such_that(is_sequence, "random can only be used on a sequence or an integer")?;
        return random.choose(&choices.items()?);
    };
    let given = |it: &Argument<'_>, default: i64| {
        if it.flag()? { it.integer() } else { Ok(default.into()) }
    };
    let (first, stride) = (given(&start, 0)?, given(&step, 1)?);
    let count = BigUint::try_from((end - &first).div_ceil(&stride)).unwrap_or_default();
    Ok((first + BigInt::from(random.below_large(&count)?) * stride).into())
}
