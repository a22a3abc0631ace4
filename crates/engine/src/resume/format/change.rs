//! A value as its difference from an earlier one. A list that is built up item by item then takes
//! room in proportion to its length, and not to the square of that.

use std::sync::Arc;

use refit_value::{Map, Text, Value, identical_ends};
use serde::{Deserialize, Serialize};

use super::exact::Exact;

/// A change of text repeats this many bytes on each side. The store looks for secrets in each note,
/// and would miss one that is cut in two.
const MARGIN: usize = 160;

#[derive(Serialize, Deserialize)]
pub enum Change {
    Whole(Exact),
    /// The first `front` items stay, and the last `back`.
    Items {
        front: usize,
        middle: Vec<Exact>,
        back: usize,
    },
    /// Likewise in bytes. `middle` has the marks of the whole text.
    Text {
        front: usize,
        middle: Exact,
        back: usize,
    },
    /// The first `kept` keys stay. `changed` has those with another value, by their index.
    Entries {
        kept: usize,
        changed: Vec<(usize, Change)>,
        added: Vec<(Exact, Exact)>,
    },
}

impl Change {
    pub fn between(old: &Value, new: &Value) -> Self {
        match (old, new) {
            _ if old.spelling().or(new.spelling()).is_some() => Self::Whole(Exact(new.clone())),
            (Value::List(old), Value::List(new)) => {
                let (front, back) = identical_ends(old, new);
                let middle = new[front..new.len() - back].iter().cloned().map(Exact).collect();
                Self::Items { front, middle, back }
            }
            (Value::Map(old), Value::Map(new)) => Self::of_entries(old, new),
            (Value::Str(old), Value::Str(new)) => Self::of_text(old, new),
            _ => Self::Whole(Exact(new.clone())),
        }
    }

    fn of_entries(old: &Map, new: &Map) -> Self {
        let kept =
            old.keys().zip(new.keys()).take_while(|(old, new)| old.is_identical(new)).count();
        let pairs = old.values().zip(new.values()).take(kept).enumerate();
        let changed = pairs
            .filter(|(_, (old, new))| !old.is_identical(new))
            .map(|(index, (old, new))| (index, Self::between(old, new)));
        let added = new.iter().skip(kept).map(|(key, it)| (Exact(key.clone()), Exact(it.clone())));
        Self::Entries { kept, changed: changed.collect(), added: added.collect() }
    }

    fn of_text(old: &Text, new: &Text) -> Self {
        let is_same = |(old, new): &(u8, u8)| old == new;
        let front = if new.starts_with(old.as_str()) {
            old.len()
        } else {
            old.bytes().zip(new.bytes()).take_while(is_same).count()
        };
        let rest = old.len().min(new.len()) - front;
        let back = old.bytes().rev().zip(new.bytes().rev()).take(rest).take_while(is_same).count();
        let front = new.floor_char_boundary(front.saturating_sub(MARGIN));
        let end = new.ceil_char_boundary(new.len() - back.saturating_sub(MARGIN));
        let middle = Exact(new.with_content(&new[front..end]).into());
        Self::Text { front, middle, back: new.len() - end }
    }

    /// Turns the old value into the new one.
    pub fn apply(&self, value: &mut Value) {
        match (self, value) {
            (Self::Whole(Exact(new)), value) => *value = new.clone(),
            (Self::Items { front, middle, back }, Value::List(items)) => {
                let replaced = *front..items.len() - back;
                Arc::make_mut(items).splice(replaced, middle.iter().map(|it| it.0.clone()));
            }
            (Self::Text { front, middle: Exact(Value::Str(middle)), back }, Value::Str(text)) => {
                let parts = [&text[..*front], middle.as_str(), &text[text.len() - back..]];
                *text = middle.with_content(&parts.concat());
            }
            (Self::Entries { kept, changed, added }, Value::Map(map)) => {
                let map = Arc::make_mut(map);
                map.truncate(*kept);
                changed.iter().for_each(|(index, change)| change.apply(&mut map[*index]));
                map.extend(added.iter().map(|(key, value)| (key.0.clone(), value.0.clone())));
            }
            _ => unreachable!("a change is applied only to the value that it was made from"),
        }
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// From few parts, so that two values have much in common.
    fn random_value(rng: &mut Rng, depth: u8) -> Value {
        match rng.u8(..if depth == 0 { 5 } else { 12 }) {
            0 => 1.into(),
            1 => true.into(),
            2 => 1.0.into(),
            3 => ["é", "è", "aé"][rng.usize(..3)].repeat(rng.usize(..300)).into(),
            4 => {
                Text::verbatim("é".repeat(200) + &rng.u8(..3).to_string() + &"é".repeat(200)).into()
            }
            5 => Value::from(vec![1]).with_spelling(Some("[ 1 ]")),
            6..9 => (0..rng.u8(..5)).map(|_| random_value(rng, depth - 1)).collect(),
            _ => {
                let entries =
                    (0..rng.u8(..4)).map(|_| (rng.i64(0..3), random_value(rng, depth - 1)));
                entries.collect::<Map>().into()
            }
        }
    }

    #[test]
    fn any_value_comes_back_from_any_other() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..5000 {
            let (mut value, new) = (random_value(&mut rng, 2), random_value(&mut rng, 2));
            Change::between(&value.clone(), &new).apply(&mut value);
            assert!(value.is_identical(&new), "{value:?} is not {new:?}");
            assert_eq!(format!("{value:?}"), format!("{new:?}"));
        }
    }
}
