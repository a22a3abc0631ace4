//! Writes variables so that [`super::load`] gives them back: `!vault` and `!unsafe` are kept.

use super::is_plain_text;
use crate::{Value, float_repr, has_template_syntax};

/// YAML looks about 1,024 bytes ahead for a key's colon. A longer key is announced by `?`.
const LONGEST_SIMPLE_KEY: usize = 1000;

/// Block style, with sorted keys.
pub fn dump(value: &Value) -> String {
    lines(value).join("\n") + "\n"
}

fn lines(value: &Value) -> Vec<String> {
    let indent = |line: String| format!("  {line}");
    let mut out = Vec::new();
    match value {
        Value::Map(map) if !map.is_empty() => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_cached_key(|(key, _)| key.to_string());
            for (key, value) in entries {
                let (mut key, mut body) = (scalar(key), lines(value).into_iter());
                if key.len() > LONGEST_SIMPLE_KEY {
                    out.push(format!("? {}", std::mem::take(&mut key)));
                }
                match value {
                    Value::Map(map) if !map.is_empty() => out.push(format!("{key}:")),
                    Value::List(items) if !items.is_empty() => {
                        out.push(format!("{key}:"));
                        out.extend(&mut body);
                    }
                    _ => out.extend(body.next().map(|first| format!("{key}: {first}"))),
                }
                out.extend(body.map(indent));
            }
        }
        Value::List(items) if !items.is_empty() => {
            for item in items.iter() {
                let mut body = lines(item).into_iter();
                out.extend(body.next().map(|first| format!("- {first}")));
                out.extend(body.map(indent));
            }
        }
        Value::Vault(written) => {
            out.push("!vault |".into());
            out.extend(written.text.lines().map(String::from));
        }
        _ => out.push(scalar(value)),
    }
    out
}

fn scalar(value: &Value) -> String {
    match value {
        Value::Null | Value::Bool(_) => value.json_key(),
        Value::Float(number) if number.is_nan() => ".nan".into(),
        Value::Float(number) => match float_repr(*number).replace("inf", ".inf") {
            text if text.contains('.') => text,
            text => text.replace('e', ".0e"),
        },
        Value::Str(text) if has_template_syntax(text) => format!("!unsafe {}", string(text)),
        _ => value.as_str().map_or_else(|| value.to_string(), string),
    }
}

fn string(text: &str) -> String {
    let needs_escape = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
    };
    if text.contains(needs_escape) {
        let escape = |c| match c {
            '\n' => r"\n".into(),
            '"' | '\\' => format!("\\{c}"),
            _ if needs_escape(c) => format!("\\u{:04x}", u32::from(c)),
            _ => c.to_string(),
        };
        return format!("\"{}\"", text.chars().map(escape).collect::<String>());
    }
    // `089` and `1e9` are text to refit's loader but numbers to others.
    let is_plain = is_plain_text(text)
        && !text.bytes().all(|byte| byte.is_ascii_digit())
        && Value::from_json(text).is_err()
        && text.starts_with(|c: char| c.is_alphanumeric() || "/_~$(".contains(c))
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #");
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', "''")) }
}
