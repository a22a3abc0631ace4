//! `a.b`, `a[b]` and `a[b:c]`.

use refit_value::{Text, Value};

use super::{List, Object, Shape};
use crate::context::Context;
use crate::error::Fault;
use crate::eval::Special;
use crate::python::{self, time};
use crate::{Result, TemplateError};

impl Object {
    /// `a.b`: as in Jinja, a method hides a key of the same name.
    pub fn attribute(&self, cx: Context<'_>, name: &Text) -> Self {
        self.own_attribute(cx, name)
            .or_else(|| self.own_item(cx, &name.clone().into()))
            .unwrap_or_else(|| self.missing(&name.into()))
    }

    /// `a[b]`.
    pub fn item(&self, cx: Context<'_>, key: &Self) -> Result<Self> {
        if let Self::Failed(_) = self {
            return Ok(self.missing(&Value::Null));
        }
        let key = &key.clone().defined()?;
        let found = self.own_item(cx, key).or_else(|| self.own_attribute(cx, key.as_str()?));
        found.map_or_else(|| Ok(self.missing(&key.to_value(cx)?)), Ok)
    }

    /// Follows a path such as `a.0.b`, as the `attribute` argument of a filter does.
    pub fn follow(&self, cx: Context<'_>, path: &Self) -> Result<Self> {
        let Some(dotted) = path.as_str() else { return self.item(cx, &path.clone().defined()?) };
        dotted.split('.').try_fold(self.clone(), |object, part| {
            let index = part.parse::<u32>().ok().filter(|_| !part.starts_with('+'));
            object.item(cx, &index.map_or_else(|| part.into(), Self::from))
        })
    }

    /// Python's `getattr`, which does not look at keys.
    pub fn own_attribute(&self, cx: Context<'_>, name: &str) -> Option<Self> {
        let field = match (self, name) {
            (Self::Special(special), _) => special.attribute(name),
            (Self::Time(_) | Self::Duration(_), _) => time::attribute(self, name),
            (Self::List(group), "grouper") if group.shape == Shape::Group => group.get(cx, 0),
            (Self::List(group), "list") if group.shape == Shape::Group => group.get(cx, 1),
            _ => None,
        };
        field.or_else(|| Some(Special::Method(self.clone(), python::method(self, name)?).into()))
    }

    /// A method of the text that a list or dict was made from.
    pub fn text_method(&self, cx: Context<'_>, name: &str) -> Option<Self> {
        Self::Str(self.as_text(cx)?).own_attribute(cx, name)
    }

    fn own_item(&self, cx: Context<'_>, key: &Self) -> Option<Self> {
        match self {
            Self::Dict(dict) => dict.get(cx, &key.to_value(cx).ok()?),
            Self::List(list) => list.get(cx, position_in(list.len(), key.as_int()?)?),
            Self::Str(text) => {
                let at = position_in(text.chars().count(), key.as_int()?)?;
                Some(text.chars().nth(at)?.to_string().into())
            }
            _ => None,
        }
    }

    fn missing(&self, key: &Value) -> Self {
        match self {
            Self::Failed(error) if !matches!(error.fault(), Fault::NoElse) => self.clone(),
            Self::List(_) if matches!(key, Value::Int(_)) => {
                Self::undefined(format!("{} object has no element {key}", self.type_name()))
            }
            _ => {
                let fault = Fault::NoAttribute { owner: self.type_name(), name: key.repr() };
                TemplateError::from(fault).into()
            }
        }
    }
}

/// Resolves an index that may count from the end.
pub fn position_in(length: usize, index: i64) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 { length.checked_sub(distance) } else { Some(distance).filter(|at| *at < length) }
}

pub fn slice(cx: Context<'_>, subject: &Object, bounds: [Option<i64>; 3]) -> Result<Object> {
    match subject {
        Object::Failed(_) => Ok(subject.clone()),
        Object::List(list) => {
            let items = positions(list.len(), bounds)?.filter_map(|at| list.get(cx, at));
            Ok(List::built(list.shape, items.collect()))
        }
        Object::Str(text) => {
            let chars: Vec<char> = text.chars().collect();
            let picked = positions(chars.len(), bounds)?.filter_map(|at| chars.get(at));
            Ok(picked.collect::<String>().into())
        }
        other => match other.as_text(cx) {
            Some(text) => slice(cx, &text.into(), bounds),
            None => Err(invalid!("'{}' object cannot be sliced", other.type_name())),
        },
    }
}

fn positions(
    length: usize,
    [start, end, step]: [Option<i64>; 3],
) -> Result<impl Iterator<Item = usize>> {
    let (length, step) = (i64::try_from(length).unwrap_or(i64::MAX), step.unwrap_or(1));
    let (first, limit) = match step {
        0 => return Err(invalid!("slice step cannot be zero")),
        1.. => (0, length),
        _ => (length - 1, -1),
    };
    let resolve = |bound: i64| {
        (if bound < 0 { bound + length } else { bound }).clamp(first.min(limit), first.max(limit))
    };
    let (start, end) = (start.map_or(first, resolve), end.map_or(limit, resolve));
    Ok(std::iter::successors(Some(start), move |at| at.checked_add(step))
        .take_while(move |at| if step > 0 { *at < end } else { *at > end })
        .filter_map(|at| at.try_into().ok()))
}
