//! Writes TOML.

use std::fmt::Write;

use crate::source::Diagnostic;
use crate::{Map, Value};

/// Fails for a value that TOML cannot hold.
pub fn dump(document: &Map) -> Result<String, Diagnostic> {
    let mut text = String::new();
    table(document, "", &mut text)?;
    Ok(text.trim_start().to_owned())
}

/// Its other values have to come before the tables inside it.
fn table(map: &Map, path: &str, text: &mut String) -> Result<(), Diagnostic> {
    let plain: Vec<_> = map.iter().filter(|(_, value)| value.as_map().is_none()).collect();
    if !path.is_empty() && (map.is_empty() || !plain.is_empty()) {
        _ = writeln!(text, "\n[{path}]");
    }
    let path_of = |name| if path.is_empty() { key(name) } else { format!("{path}.{}", key(name)) };
    for (name, value) in plain {
        let written = inline(value).map_err(|what| {
            Diagnostic::invalid(format!("TOML cannot hold the {what} in `{}`", path_of(name)))
        })?;
        _ = writeln!(text, "{} = {written}", key(name));
    }
    let mut tables = map.iter().filter_map(|(name, value)| Some((name, value.as_map()?)));
    tables.try_for_each(|(name, inner)| table(inner, &path_of(name), text))
}

/// The error names what has no form in TOML.
fn inline(value: &Value) -> Result<String, &'static str> {
    Ok(match value {
        Value::Null => return Err("null"),
        Value::Vault(_) => return Err("`!vault` string"),
        Value::Bool(flag) => flag.to_string(),
        Value::Int(_) | Value::Big(_) | Value::Float(_) | Value::Time(_) => value.to_string(),
        Value::Str(text) => quoted(text),
        Value::Template(written) => quoted(&written.text),
        Value::List(items) => {
            format!("[{}]", items.iter().map(inline).collect::<Result<Vec<_>, _>>()?.join(", "))
        }
        Value::Map(map) => {
            let entry = |(name, item)| inline(item).map(|item| format!("{} = {item}", key(name)));
            format!("{{ {} }}", map.iter().map(entry).collect::<Result<Vec<_>, _>>()?.join(", "))
        }
    })
}

fn key(name: &Value) -> String {
    let name = name.to_string();
    let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
    if is_bare && !name.is_empty() { name } else { quoted(&name) }
}

/// TOML's strings are JSON's, but for one more character that has to be escaped.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7f', "\\u007f")
}
