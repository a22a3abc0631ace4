//! Objects into plain values and text.

use refit_value::{Map, Text, Value};

use super::extent::{Extent, check_nesting};
use super::{Dict, List, Object, Shape};
use crate::context::{Context, ScopeId, check_text_size};
use crate::python::time::duration_text;
use crate::{Result, Variable};

impl Object {
    /// The plain value, with everything inside rendered.
    pub fn to_value(&self, cx: Context<'_>) -> Result<Value> {
        self.export(cx, 0, &mut Extent::default())
    }

    fn export(&self, cx: Context<'_>, depth: usize, extent: &mut Extent) -> Result<Value> {
        check_nesting(depth)?;
        if let Some(spelled) = self.spelled(cx) {
            return extent.add_if_plain(&spelled, depth).map(|_| spelled);
        }
        Ok(match self {
            Self::List(list) => match list.untouched() {
                Some(stored) if extent.add_if_plain(&stored, depth)? => stored,
                _ => {
                    cx.descend().and(cx.spend(1 + list.len() / 4)).and(extent.add_container())?;
                    export_items(cx, list, depth + 1, extent)?.into()
                }
            },
            Self::Dict(dict) => match dict.source() {
                Some((stored, _)) if dict.is_unread() && extent.add_if_plain(&stored, depth)? => {
                    stored
                }
                _ => export_entries(cx, dict, depth + 1, extent)?.into(),
            },
            Self::Failed(_) => self.clone().defined().map(|_| "".into())?,
            Self::Special(special) => return Err(special.not_a_value()),
            scalar => {
                let value = scalar.snapshot(cx);
                extent.add_scalar(&value).map(|()| value)?
            }
        })
    }

    /// The value as far as it is known, with nothing more rendered.
    pub fn snapshot(&self, cx: Context<'_>) -> Value {
        let may_descend = || cx.descend().and(cx.spend(1)).is_ok();
        match self {
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(value) => Value::Int(*value),
            Self::Big(value) => Value::Big(value.clone()),
            Self::Float(value) => Value::Float(*value),
            Self::Str(text) => Value::Str(text.clone()),
            Self::Time(time) => Value::Time(*time),
            Self::Duration(duration) => duration_text(*duration).into(),
            Self::List(list) if may_descend() => list.snapshot(cx),
            Self::Dict(dict) if may_descend() => dict.snapshot(cx),
            _ => Value::Null,
        }
    }

    /// A copy that shares nothing mutable with this object.
    pub fn detached(&self, cx: Context<'_>) -> Result<Self> {
        let copy = |child: &Self| cx.descend().and(cx.spend(1)).and_then(|()| child.detached(cx));
        match self {
            Self::List(list) => list.map_known(copy),
            Self::Dict(dict) => dict.map_known(copy),
            other => Ok(other.clone()),
        }
    }

    /// The object as the key of a dict.
    pub fn to_key(&self, cx: Context<'_>) -> Result<Value> {
        match self.type_name() {
            name @ ("list" | "dict") => self
                .as_text(cx)
                .map(Value::Str)
                .ok_or_else(|| invalid!("unhashable type: '{name}'")),
            _ => self.to_value(cx),
        }
    }

    /// Python's `str()`.
    pub fn string(&self, cx: Context<'_>) -> Result<Text> {
        match self {
            Self::Str(text) => Ok(text.clone()),
            Self::List(_) | Self::Dict(_) => {
                self.as_text(cx).map_or_else(|| Ok(self.repr(cx)?.into()), Ok)
            }
            other => Ok(other.to_value(cx)?.to_string().into()),
        }
    }

    /// Python's `repr()`.
    pub fn repr(&self, cx: Context<'_>) -> Result<String> {
        cx.descend().and(cx.spend(1))?;
        let mut size = 0;
        let mut counted = |part: String| {
            size += part.len();
            check_text_size(size).map(|()| part)
        };
        let parts: Result<Vec<String>> = match self {
            Self::List(list) => list.iter(cx).map(|item| counted(item.repr(cx)?)).collect(),
            Self::Dict(dict) if dict.variables_of().is_none() => {
                let entries = dict.entries(cx).into_iter();
                entries
                    .map(|(key, value)| counted(format!("{}: {}", key.repr(), value.repr(cx)?)))
                    .collect()
            }
            other => return Ok(other.to_value(cx)?.repr()),
        };
        let parts = parts?;
        let inside = parts.join(", ");
        Ok(match self {
            Self::List(list) if list.shape == Shape::List => format!("[{inside}]"),
            Self::List(_) if parts.len() == 1 => format!("({inside},)"),
            Self::List(_) => format!("({inside})"),
            _ => format!("{{{inside}}}"),
        })
    }
}

fn export_items(
    cx: Context<'_>,
    list: &List,
    depth: usize,
    extent: &mut Extent,
) -> Result<Vec<Value>> {
    let mut items = Vec::with_capacity(list.len());
    for index in 0..list.len() {
        items.push(match list.untouched_item(index) {
            Some(stored) if extent.add_if_plain(&stored, depth)? => stored,
            _ => match list.get(cx, index) {
                Some(item) => item.export(cx, depth, extent)?,
                None => break,
            },
        });
    }
    Ok(items)
}

fn export_entries(cx: Context<'_>, dict: &Dict, depth: usize, extent: &mut Extent) -> Result<Map> {
    cx.descend().and(cx.spend(1)).and(extent.add_container())?;
    let mut map = Map::new();
    for key in dict.keys(cx) {
        let stored = dict.variables_of().and_then(|scope| cx.in_scope(scope).stored(key.as_str()?));
        // A host in `hostvars` has no `hostvars` of its own, so that the value is finite.
        let is_own = dict.variables_of() == Some(ScopeId::default());
        if matches!(stored, Some(Variable::Hosts(_))) && !is_own {
            continue;
        }
        let Some(entry) = dict.get(cx, &key) else { continue };
        let value = match (entry.export(cx, depth, extent), stored) {
            // Some of a host's variables make sense only in a later task. 2.18 shows their source.
            (Err(error), Some(Variable::Value(source))) if error.is_undefined() => {
                Value::from_serde(&source).unwrap_or_default()
            }
            (value, _) => value?,
        };
        let key =
            if let Value::Template(written) = &key { Value::from(&written.text) } else { key };
        map.insert(key, value);
    }
    Ok(map)
}
