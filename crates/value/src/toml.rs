//! Writes TOML.

use crate::source::Diagnostic;
use crate::{Map, Value};

/// Fails for a value that TOML cannot hold.
pub fn dump(document: &Map) -> Result<String, Diagnostic> {
    Ok(table(document, "")?.to_string())
}

fn table(map: &Map, path: &str) -> Result<toml::Table, Diagnostic> {
    let entry = |(name, item): (&Value, &Value)| {
        let path = if path.is_empty() { name.to_string() } else { format!("{path}.{name}") };
        Ok((name.to_string(), convert(item, &path)?))
    };
    map.iter().map(entry).collect()
}

fn convert(value: &Value, path: &str) -> Result<toml::Value, Diagnostic> {
    let refuse = |what| Diagnostic::invalid(format!("TOML cannot hold the {what} in `{path}`"));
    Ok(match value {
        Value::Null => return Err(refuse("null")),
        Value::Vault(_) => return Err(refuse("`!vault` string")),
        Value::Big(_) => return Err(refuse("integer of more than 64 bits")),
        Value::Bool(flag) => (*flag).into(),
        Value::Int(number) => (*number).into(),
        Value::Float(number) => (*number).into(),
        Value::Str(text) => text.as_str().into(),
        Value::Template(written) => written.text.as_str().into(),
        Value::Time(_) => {
            toml::Value::Datetime(value.to_string().parse().map_err(|_| refuse("time"))?)
        }
        Value::List(items) => {
            let items = items.iter().map(|item| convert(item, path));
            toml::Value::Array(items.collect::<Result<_, _>>()?)
        }
        Value::Map(map) => table(map, path)?.into(),
    })
}
