//! Writes a [`Value`] as YAML. Ansible's PyYAML also writes through libyaml, so the same events
//! give the same text.
//!
//! `yaml_serde` cannot do this job. It follows YAML 1.2, and so leaves strings such as `yes`,
//! `22:22` and `2001-12-14` unquoted, which Ansible then reads as a boolean, a number and a date.

use std::borrow::Cow;

use super::libyaml::emitter::{Emitter, Event, Scalar, Style};
use super::scalar::is_plain_text;
use crate::{Value, float_repr, has_template_syntax};

/// Writes variables so that [`super::load`] gives them back: `!vault` and `!unsafe` are kept.
pub fn dump(value: &Value) -> String {
    document(value, &Style::BLOCK, variable_scalar).expect("refit holds no string of 2 GiB")
}

/// PyYAML's `yaml.dump`, for the `to_yaml` filters. `None` if libyaml refuses the value.
pub fn dump_data(value: &Value, style: &Style) -> Option<String> {
    document(value, style, data_scalar)
}

/// As [`dump_data`], but a text of several lines is a literal block, for people to read.
pub fn dump_blocks(value: &Value, style: &Style) -> Option<String> {
    document(value, style, |value, style| {
        let scalar = data_scalar(value, style);
        Scalar { indicator: scalar.text.contains('\n').then_some('|'), ..scalar }
    })
}

type ToScalar = for<'a> fn(&'a Value, &Style) -> Scalar<'a>;

fn document(value: &Value, style: &Style, scalar: ToScalar) -> Option<String> {
    let mut bytes = Vec::new();
    let mut emitter = Emitter::new(&mut bytes, style);
    emitter.emit(Event::StreamStart)?;
    emitter.emit(Event::DocumentStart { explicit: style.explicit_start })?;
    node(&mut emitter, value, style, scalar)?;
    emitter.emit(Event::DocumentEnd { explicit: style.explicit_end })?;
    emitter.emit(Event::StreamEnd)?;
    drop(emitter);
    String::from_utf8(bytes).ok()
}

fn node(emitter: &mut Emitter<'_>, value: &Value, style: &Style, scalar: ToScalar) -> Option<()> {
    let is_scalar = |value: &Value| !matches!(value, Value::List(_) | Value::Map(_));
    let flow = |only_scalars| style.flow.unwrap_or(only_scalars && style.scalars.is_none());
    match value {
        Value::List(items) => {
            emitter.emit(Event::SequenceStart { flow: flow(items.iter().all(is_scalar)) })?;
            items.iter().try_for_each(|item| node(emitter, item, style, scalar))?;
            emitter.emit(Event::SequenceEnd)
        }
        Value::Map(map) => {
            emitter.emit(Event::MappingStart { flow: flow(map.values().all(is_scalar)) })?;
            let mut entries: Vec<_> = map.iter().collect();
            if style.sort_keys {
                sort(&mut entries);
            }
            for (key, value) in entries {
                node(emitter, key, style, scalar)?;
                node(emitter, value, style, scalar)?;
            }
            emitter.emit(Event::MappingEnd)
        }
        _ => emitter.emit(Event::Scalar(scalar(value, style))),
    }
}

/// Python cannot compare keys of mixed types, and PyYAML then keeps their order.
fn sort(entries: &mut [(&Value, &Value)]) {
    let is_integer = |key: &Value| matches!(key, Value::Int(_) | Value::Big(_) | Value::Bool(_));
    if entries.iter().all(|(key, _)| key.as_str().is_some()) {
        entries.sort_by_key(|(key, _)| key.as_str());
    } else if entries.iter().all(|(key, _)| is_integer(key)) {
        entries
            .sort_by_cached_key(|(key, _)| key.as_integer().or_else(|| Some(key.to_int()?.into())));
    }
}

fn data_scalar<'a>(value: &'a Value, style: &Style) -> Scalar<'a> {
    let (tag, text): (_, Cow<'_, str>) = match value {
        Value::Null => (c"tag:yaml.org,2002:null", "null".into()),
        Value::Bool(value) => (c"tag:yaml.org,2002:bool", value.to_string().into()),
        Value::Int(_) | Value::Big(_) => (c"tag:yaml.org,2002:int", value.to_string().into()),
        Value::Float(number) => (c"tag:yaml.org,2002:float", float(*number).into()),
        Value::Time(time) => (c"tag:yaml.org,2002:timestamp", time.to_string().into()),
        _ => {
            let text = value.as_str().map_or_else(|| value.to_string().into(), Cow::from);
            let (tag, plain) = (c"tag:yaml.org,2002:str", is_plain_text(&text));
            return Scalar { text, tag, plain, quoted: true, indicator: style.scalars };
        }
    };
    Scalar { text, tag, plain: true, quoted: false, indicator: style.scalars }
}

/// YAML 1.1 takes a number for a float only if it has a dot.
fn float(number: f64) -> String {
    match float_repr(number) {
        text if !number.is_finite() => text.replace("inf", ".inf").replace("nan", ".nan"),
        text if text.contains('.') => text,
        text => text.replace('e', ".0e"),
    }
}

fn variable_scalar<'a>(value: &'a Value, style: &Style) -> Scalar<'a> {
    let tagged = |tag, text: &'a str, indicator| Scalar {
        text: text.into(),
        tag,
        plain: false,
        quoted: false,
        indicator,
    };
    if let Value::Vault(written) = value {
        return tagged(c"!vault", &written.text, Some('|'));
    }
    let scalar = data_scalar(value, style);
    let Some(text) = value.as_str() else { return scalar };
    // In double quotes a line break is an escape, so the string stays on one line.
    let indicator = text.contains(['\n', '\u{85}', '\u{2028}', '\u{2029}']).then_some('"');
    if matches!(value, Value::Str(_)) && has_template_syntax(text) {
        return tagged(c"!unsafe", text, indicator);
    }
    // `089` and `1e9` are strings in YAML 1.1, but numbers to YAML 1.2 and JSON readers.
    Scalar { plain: scalar.plain && text.parse::<f64>().is_err(), indicator, ..scalar }
}
