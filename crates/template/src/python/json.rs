//! `json.dumps`.

use std::fmt::Write;

use refit_value::{Value, float_repr};

pub struct JsonStyle {
    pub indent: Option<String>,
    pub item_separator: String,
    pub key_separator: String,
    pub sort_keys: bool,
    pub ensure_ascii: bool,
}

impl Default for JsonStyle {
    fn default() -> Self {
        Self::indented(None)
    }
}

impl JsonStyle {
    pub fn indented(indent: Option<String>) -> Self {
        let item_separator = if indent.is_some() { "," } else { ", " }.into();
        Self {
            indent,
            item_separator,
            key_separator: ": ".into(),
            sort_keys: false,
            ensure_ascii: true,
        }
    }

    /// The text that Python writes for `value`.
    pub fn dump(&self, value: &Value) -> String {
        let mut out = String::new();
        self.write(&mut out, value, 0);
        out
    }

    fn write(&self, out: &mut String, value: &Value, depth: usize) {
        match value {
            Value::Null | Value::Bool(_) | Value::Int(_) | Value::Big(_) => {
                out.push_str(&value.json_key())
            }
            Value::Float(number) => {
                out.push_str(&float_repr(*number).replace("inf", "Infinity").replace("nan", "NaN"));
            }
            Value::Time(time) => self.string(out, &time.iso('T')),
            Value::Str(text) => self.string(out, text),
            Value::Template(written) | Value::Vault(written) => self.string(out, &written.text),
            Value::List(items) => {
                let members: Vec<_> = items.iter().map(|item| (None, item)).collect();
                self.members(out, ['[', ']'], &members, depth);
            }
            Value::Map(map) => {
                let mut members: Vec<_> =
                    map.iter().map(|(key, value)| (Some(key.json_key()), value)).collect();
                if self.sort_keys {
                    members.sort_by(|a, b| a.0.cmp(&b.0));
                }
                self.members(out, ['{', '}'], &members, depth);
            }
        }
    }

    fn members(
        &self,
        out: &mut String,
        [open, close]: [char; 2],
        members: &[(Option<String>, &Value)],
        depth: usize,
    ) {
        let new_line = |out: &mut String, depth: usize| {
            if let Some(indent) = self.indent.as_ref().filter(|_| !members.is_empty()) {
                out.extend(["\n", &indent.repeat(depth)]);
            }
        };
        out.push(open);
        for (at, (key, value)) in members.iter().enumerate() {
            out.push_str(if at > 0 { &self.item_separator } else { "" });
            new_line(out, depth + 1);
            if let Some(key) = key {
                self.string(out, key);
                out.push_str(&self.key_separator);
            }
            self.write(out, value, depth + 1);
        }
        new_line(out, depth);
        out.push(close);
    }

    fn string(&self, out: &mut String, text: &str) {
        out.push('"');
        for c in text.chars() {
            match c {
                '"' | '\\' => out.extend(['\\', c]),
                '\n' => out.push_str("\\n"),
                '\r' => out.push_str("\\r"),
                '\t' => out.push_str("\\t"),
                '\x08' => out.push_str("\\b"),
                '\x0c' => out.push_str("\\f"),
                _ if c < ' ' || self.ensure_ascii && c > '~' => {
                    for unit in c.encode_utf16(&mut [0; 2]) {
                        _ = write!(out, "\\u{unit:04x}");
                    }
                }
                _ => out.push(c),
            }
        }
        out.push('"');
    }
}
