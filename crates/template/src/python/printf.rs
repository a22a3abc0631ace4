//! `text % values`.

use refit_value::ascii_repr;

use super::number::{Spec, take_digits, take_one_of, truncate};
use crate::Result;
use crate::call::Argument;
use crate::context::{Context, check_text_size};
use crate::object::{Object, Shape};

pub fn format(cx: Context<'_>, template: &str, values: &Object) -> Result<String> {
    let mut positional = match values {
        Object::List(tuple) if tuple.shape != Shape::List => tuple.items(cx),
        single => vec![single.clone()],
    }
    .into_iter();
    let mut next =
        || positional.next().ok_or_else(|| invalid!("not enough arguments for format string"));
    let (mut out, mut rest) = (String::new(), template);
    while let Some((plain, directive)) = rest.split_once('%') {
        out.push_str(plain);
        rest = directive;
        if take_one_of(&mut rest, "%").is_some() {
            out.push('%');
            continue;
        }
        let named = take_named(cx, &mut rest, values)?;
        let spec = take_spec(&mut rest, || Argument::new(cx, next()?).size())?;
        out.push_str(&write(cx, spec, &named.map_or_else(&mut next, Ok)?.defined()?)?);
        check_text_size(out.len())?;
    }
    if next().is_ok() && !matches!(values.type_name(), "dict" | "list") {
        return Err(invalid!("not all arguments converted during string formatting"));
    }
    Ok(out + rest)
}

fn take_named(cx: Context<'_>, rest: &mut &str, values: &Object) -> Result<Option<Object>> {
    let Some((key, after)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) else {
        return Ok(None);
    };
    *rest = after;
    let Object::Dict(dict) = values else { return Err(invalid!("format requires a mapping")) };
    dict.field(cx, key).map(Some).ok_or_else(|| invalid!("the format needs the key '{key}'"))
}

fn take_spec(rest: &mut &str, mut next_size: impl FnMut() -> Result<usize>) -> Result<Spec> {
    let flags: String = std::iter::from_fn(|| take_one_of(rest, "-+ #0")).collect();
    let mut size = |rest: &mut &str| match take_one_of(rest, "*") {
        Some(_) => next_size(),
        None => Ok(take_digits(rest).unwrap_or(0)),
    };
    let width = size(rest)?;
    let precision = take_one_of(rest, ".").map(|_| size(rest)).transpose()?;
    take_one_of(rest, "hlL");
    let kind = take_one_of(rest, "sradiuxXoeEfFgGc")
        .ok_or_else(|| invalid!("a `%` in the format has no known conversion"))?;
    let (fill, align) = match kind {
        _ if flags.contains('-') => (' ', '<'),
        'd' | 'i' | 'u' | 'x' | 'X' | 'o' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G'
            if flags.contains('0') =>
        {
            ('0', '=')
        }
        _ => (' ', '>'),
    };
    Ok(Spec {
        fill: Some(fill),
        align: Some(align),
        sign: ['+', ' '].into_iter().find(|sign| flags.contains(*sign)),
        alternate: flags.contains('#'),
        width,
        grouping: None,
        precision,
        least_digits: precision.filter(|_| "diuxXo".contains(kind)).unwrap_or(0),
        kind: Some(kind),
    })
}

fn write(cx: Context<'_>, spec: Spec, value: &Object) -> Result<String> {
    match (spec.kind, value) {
        (Some('s'), _) | (Some('c'), Object::Str(_)) => spec.text(&value.string(cx)?),
        (Some('r'), _) => spec.text(&value.repr(cx)?),
        (Some('a'), _) => spec.text(&ascii_repr(&value.repr(cx)?)),
        (Some('d' | 'i' | 'u'), _) => Spec { kind: Some('d'), ..spec }.number(&truncate(value)?),
        _ => spec.number(value),
    }
}
