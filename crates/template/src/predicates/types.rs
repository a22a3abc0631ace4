//! Tests of what a value is.

use crate::Result;
use crate::call::Call;
use crate::object::Object;
use crate::plugins::{Plugin, Table};
use crate::python::markup::is_markup;
use crate::python::strings::{convert, is_lower, is_upper};

pub const TESTS: Table = &[
    ("defined", |call| Ok(call.only()?.raw()?.is_defined()?.into())),
    ("undefined", |call| Ok((!call.only()?.raw()?.is_defined()?).into())),
    ("none", |call| is(call, |value| matches!(value, Object::None))),
    ("boolean", |call| is(call, |value| matches!(value, Object::Bool(_)))),
    ("true", |call| is(call, |value| matches!(value, Object::Bool(true)))),
    ("false", |call| is(call, |value| matches!(value, Object::Bool(false)))),
    ("integer", |call| is(call, |value| matches!(value, Object::Int(_) | Object::Big(_)))),
    ("float", |call| is(call, |value| matches!(value, Object::Float(_)))),
    ("number", |call| is(call, |value| value.as_float().is_some())),
    ("string", |call| is(call, |value| matches!(value, Object::Str(_)))),
    ("mapping", |call| is(call, |value| matches!(value, Object::Dict(_)))),
    ("sequence", |call| is(call, is_collection)),
    ("iterable", |call| Ok(is_collection(&call.only()?.object()?).into())),
    ("callable", |call| is(call, Object::is_callable)),
    ("escaped", |call| is(call, |value| matches!(value, Object::Str(text) if is_markup(text)))),
    ("nan", is_nan),
    ("isnan", is_nan),
    ("lower", |call| convert(call, is_lower)),
    ("upper", |call| convert(call, is_upper)),
    ("filter", |call| convert(call, |name| Plugin::Filter.has(name))),
    ("test", |call| convert(call, |name| Plugin::Test.has(name))),
    ("truthy", |call| truth(call).map(Object::Bool)),
    ("falsy", |call| truth(call).map(|truth| (!truth).into())),
];

/// As in ansible-core 2.18, an undefined value is of no type.
fn is(call: Call<'_>, test: fn(&Object) -> bool) -> Result<Object> {
    let value = call.only()?.raw()?;
    Ok((value.is_defined()? && test(&value)).into())
}

fn is_collection(value: &Object) -> bool {
    matches!(value, Object::Str(_) | Object::List(_) | Object::Dict(_))
}

fn is_nan(call: Call<'_>) -> Result<Object> {
    is(call, |value| value.as_float().is_some_and(f64::is_nan))
}

fn truth(call: Call<'_>) -> Result<bool> {
    let [value, convert] = call.bind(["value", "convert_bool"])?;
    let spelled = if convert.flag()? { value.value()?.to_bool() } else { None };
    spelled.map_or_else(|| value.flag(), Ok)
}
