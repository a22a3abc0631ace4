//! The parts of Python's library that templates can see.

pub mod codec;
pub mod dicts;
mod format;
pub mod ini;
pub mod json;
mod lists;
pub mod markup;
pub mod number;
pub mod path;
pub mod printf;
pub mod random;
pub mod strings;
pub mod time;
pub mod url;

use super::call::Function;
use super::object::{Object, Shape};
use super::plugins::Table;

/// The method `name` of `subject`'s type.
pub fn method(subject: &Object, name: &str) -> Option<Function> {
    let tables: &[Table] = match subject {
        Object::Str(_) => &[strings::METHODS],
        Object::List(list) if list.shape == Shape::List => &[lists::READING, lists::CHANGING],
        Object::List(_) => &[lists::READING],
        Object::Dict(_) => &[dicts::METHODS],
        Object::Time(_) => &[time::METHODS],
        Object::Duration(_) => &[time::DURATION_METHODS],
        Object::Int(_) | Object::Big(_) | Object::Float(_) => &[number::METHODS],
        _ => &[],
    };
    let mut methods = tables.iter().copied().flatten();
    methods.find(|(known, _)| *known == name).map(|(_, function)| *function)
}
