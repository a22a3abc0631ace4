use std::fmt::Write;

use crate::value::Value;

/// JSON spaced and escaped as Python writes it, so that a file or a request has the bytes that Ansible gives it.
pub fn to_json(value: &Value) -> String {
    match value {
        Value::List(items) => {
            format!("[{}]", items.iter().map(to_json).collect::<Vec<_>>().join(", "))
        }
        Value::Map(map) => {
            let entry = |(key, value): (&Value, _)| {
                format!("{}: {}", to_json(&key.json_key().into()), to_json(value))
            };
            format!("{{{}}}", map.iter().map(entry).collect::<Vec<_>>().join(", "))
        }
        scalar => {
            let text = serde_json::to_string(scalar).unwrap_or_default();
            text.encode_utf16().fold(String::new(), |mut ascii, unit| {
                match u8::try_from(unit) {
                    Ok(byte) if byte.is_ascii() => ascii.push(byte.into()),
                    _ => _ = write!(ascii, "\\u{unit:04x}"),
                }
                ascii
            })
        }
    }
}
