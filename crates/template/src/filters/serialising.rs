//! JSON and YAML.

use refit_value::yaml::{self, load_all_data, load_data};
use refit_value::{Class, Text, Value};

use crate::Result;
use crate::call::{Argument, Call};
use crate::object::Object;
use crate::plugins::Table;
use crate::python::json::JsonStyle;

pub const FILTERS: Table = &[
    ("to_json", |call| to_json(call, None)),
    ("to_nice_json", |call| to_json(call, Some(4))),
    ("tojson", json_for_html),
    ("to_yaml", |call| to_yaml(call, false)),
    ("to_nice_yaml", |call| to_yaml(call, true)),
    ("pprint", |call| {
        let value = call.only()?;
        Ok(Object::verbatim(value.raw()?.repr(value.cx)?))
    }),
    ("from_json", from_json),
    ("from_yaml", |call| parse(call, |text| load_data(text).map_err(|error| invalid!("{error}")))),
    ("from_yaml_all", |call| {
        if call.clone().only()?.optional().is_none() {
            return Ok(Vec::new().into());
        }
        parse(call, |text| {
            load_all_data(text).map(Value::from).map_err(|error| invalid!("{error}"))
        })
    }),
];

const MAX_INDENT: usize = 100;

fn json_style(indent: &Argument<'_>, default: Option<usize>) -> Result<JsonStyle> {
    let indent = match &indent.given {
        None => default.map(|width| " ".repeat(width)),
        Some(Object::None) => None,
        Some(Object::Str(text)) => Some(text.chars().take(MAX_INDENT).collect()),
        Some(_) => Some(" ".repeat(indent.size()?.min(MAX_INDENT))),
    };
    Ok(JsonStyle::indented(indent))
}

fn to_json(mut call: Call<'_>, nice_indent: Option<usize>) -> Result<Object> {
    let [value, indent, sort_keys] = call.take(["a", "indent", "sort_keys"]);
    // The last five change nothing for plain, decrypted data.
    let [separators, ensure_ascii, ..] = call.bind([
        "separators",
        "ensure_ascii",
        "vault_to_text",
        "preprocess_unsafe",
        "check_circular",
        "skipkeys",
        "profile",
    ])?;
    let mut style = json_style(&indent, nice_indent)?;
    style.sort_keys = sort_keys.flag_or(nice_indent.is_some())?;
    style.ensure_ascii = ensure_ascii.flag_or(true)?;
    if let Some(separators) = separators.optional() {
        let [item, key] = &separators.items()?[..] else {
            return Err(invalid!("'separators' must be a pair"));
        };
        style.item_separator = item.string(value.cx)?.to_string();
        style.key_separator = key.string(value.cx)?.to_string();
    }
    Ok(Object::verbatim(style.dump(&value.value()?)))
}

fn json_for_html(call: Call<'_>) -> Result<Object> {
    let [value, indent] = call.bind(["value", "indent"])?;
    let text = JsonStyle { sort_keys: true, ..json_style(&indent, None)? }.dump(&value.value()?);
    let escape = |text: String, c| text.replace(c, &format!("\\u{:04x}", u32::from(c)));
    let text = ['<', '>', '&', '\''].into_iter().fold(text, escape);
    Ok(Text::verbatim(text).of_class(Class::Markup).into())
}

fn to_yaml(mut call: Call<'_>, nice: bool) -> Result<Object> {
    let canonical = call.option("canonical").flag()?;
    let [value, indent, width, flow, scalars, sort_keys, allow_unicode, start, end] =
        call.bind([
            "a",
            "indent",
            "width",
            "default_flow_style",
            "default_style",
            "sort_keys",
            "allow_unicode",
            "explicit_start",
            "explicit_end",
        ])?;
    let width = width.optional().map(|width| width.value().map(|width| width.to_int()));
    let style = yaml::Style {
        indent: indent.int_or(if nice { 4 } else { 2 })?.try_into().unwrap_or(2),
        width: width.unwrap_or(Ok(Some(80)))?.and_then(|width| width.try_into().ok()).unwrap_or(-1),
        flow: flow.optional().map(Argument::flag).transpose()?.or(nice.then_some(false)),
        scalars: scalars.string_or("")?.chars().next(),
        sort_keys: sort_keys.flag_or(true)?,
        allow_unicode: allow_unicode.flag_or(true)?,
        canonical,
        explicit_start: start.flag()?,
        explicit_end: end.flag()?,
    };
    let text = yaml::dump_data(&value.value()?, &style);
    text.map(Object::verbatim).ok_or_else(|| invalid!("the value cannot be written as YAML"))
}

/// Parses a string. Rendered text that looked like a list or dict has already become one, as in
/// ansible-core 2.18; then its original text is parsed, if it is valid. Other values pass through.
fn parse(call: Call<'_>, parse: fn(&str) -> Result<Value>) -> Result<Object> {
    let cx = call.cx;
    let subject = call.only()?.object()?;
    match (&subject, subject.spelled(cx)) {
        (Object::Str(text), _) => parse(text).map(Object::from),
        (_, Some(data)) => {
            let parsed = data.spelling().and_then(|text| parse(text).ok());
            Ok(parsed.unwrap_or_else(|| data.with_spelling(None)).into())
        }
        _ => Ok(subject),
    }
}

fn from_json(mut call: Call<'_>) -> Result<Object> {
    // Profiles differ only in Ansible's own tags.
    call.option("profile");
    let subject = call.clone().only()?;
    match subject.object()? {
        Object::Str(_) | Object::List(_) | Object::Dict(_) => {
            parse(call, |text| Value::from_json(text).map_err(|error| invalid!("{error}")))
        }
        other => Err(subject.mistyped("a string", &other)),
    }
}
