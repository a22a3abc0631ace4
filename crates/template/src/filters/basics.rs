//! Defaults, choices and conversions between types.

use refit_value::Text;

use crate::Result;
use crate::call::Call;
use crate::error::Fault;
use crate::object::Object;
use crate::plugins::Table;
use crate::python::number::{parse_float, parse_int};

pub const FILTERS: Table = &[
    ("default", default),
    ("d", default),
    ("mandatory", mandatory),
    ("ternary", ternary),
    ("bool", boolean),
    ("int", integer),
    ("float", float),
    ("string", |call| {
        let text = call.only()?.string()?;
        Ok(Text::verbatim(text.as_str()).of_class(text.class()).into())
    }),
    ("list", |call| Ok(call.only()?.items()?.into())),
    ("type_debug", |call| Ok(call.only()?.raw()?.type_name().into())),
    ("attr", |call| {
        let [owner, name] = call.bind(["obj", "name"])?;
        let (cx, owner, name) = (owner.cx, owner.object()?, name.string()?);
        let missing =
            || format!("object of type '{}' has no attribute '{name}'", owner.type_name());
        Ok(owner.own_attribute(cx, &name).unwrap_or_else(|| Object::undefined(missing())))
    }),
];

fn default(call: Call<'_>) -> Result<Object> {
    let [value, default, if_false] = call.bind(["value", "default_value", "boolean"])?;
    let is_kept = value.raw()?.is_defined()? && (!if_false.flag()? || value.flag()?);
    if is_kept { value.raw() } else { Ok(default.given.unwrap_or_else(|| "".into())) }
}

fn mandatory(call: Call<'_>) -> Result<Object> {
    let [value, message] = call.bind(["a", "msg"])?;
    let error = match value.raw()? {
        Object::Failed(error) if error.is_undefined() => error,
        other => return other.defined(),
    };
    Err(match (message.optional(), error.fault()) {
        (Some(message), _) => invalid!("{}", message.string()?),
        (None, Fault::UndefinedVariable(name)) => {
            invalid!("Mandatory variable '{name}' not defined.")
        }
        (None, Fault::NoAttribute { name, .. }) => {
            invalid!("Mandatory variable {name} not defined.")
        }
        (None, _) => invalid!("Mandatory variable not defined."),
    })
}

fn ternary(call: Call<'_>) -> Result<Object> {
    let [value, yes, no, neither] = call.bind(["value", "true_val", "false_val", "none_val"])?;
    match neither.optional() {
        Some(neither) if value.optional().is_none() => neither.raw(),
        _ if value.flag()? => yes.raw(),
        _ => no.raw(),
    }
}

fn boolean(call: Call<'_>) -> Result<Object> {
    Ok(Object::Bool(match call.only()?.object()? {
        Object::Str(text) => {
            ["yes", "on", "1", "true"].iter().any(|yes| text.eq_ignore_ascii_case(yes))
        }
        other => other.as_float() == Some(1.0),
    }))
}

fn integer(call: Call<'_>) -> Result<Object> {
    let [value, default, base] = call.bind(["value", "default", "base"])?;
    let (value, base) = (value.object()?, base.int_or(10)?.try_into().unwrap_or(u32::MAX));
    let exact = value
        .as_str()
        .map_or_else(|| value.as_integer().map(Into::into), |text| parse_int(text, base));
    Ok(match (exact, to_float(&value).filter(|number| number.is_finite())) {
        (Some(exact), _) => exact.into(),
        (None, Some(number)) => Object::truncated(number)?,
        (None, None) => default.given.unwrap_or(Object::Int(0)),
    })
}

fn float(call: Call<'_>) -> Result<Object> {
    let [value, default] = call.bind(["value", "default"])?;
    Ok(to_float(&value.object()?)
        .map(Object::Float)
        .or(default.given)
        .unwrap_or(Object::Float(0.0)))
}

pub fn to_float(value: &Object) -> Option<f64> {
    value.as_str().map_or(value.as_float(), parse_float)
}
