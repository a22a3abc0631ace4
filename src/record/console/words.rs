//! Values as words for a terminal.

use std::borrow::Cow;
use std::fmt::Write;

use crate::value::{Map, Value};

/// Spells out control characters, so that what a host printed cannot move the cursor, retitle the
/// window or reorder a line. The spelling is JSON's, which keeps JSON valid.
pub fn harmless(text: &str) -> Cow<'_, str> {
    let is_active = |c: char| {
        (c.is_control() && c != '\n' && c != '\t')
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(is_active) {
        return text.into();
    }
    let mut out = String::with_capacity(text.len() + 16);
    for c in text.replace("\r\n", "\n").chars() {
        match c {
            '\r' => out.push_str("\\r"),
            _ if is_active(c) => _ = write!(out, "\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out.into()
}

/// `4.2s`, `3m07s` or `2h05m`.
pub fn duration(millis: u64) -> String {
    match millis / 1000 {
        seconds @ 0..10 => format!("{seconds}.{}s", millis % 1000 / 100),
        seconds @ 10..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
    }
}

/// JSON as Ansible prints results: sorted keys, and either one line or an indent of four.
pub fn json(map: &Map, indented: bool) -> String {
    let mut out = String::new();
    write_map(&mut out, map, indented.then_some(0));
    out
}

fn write_map(out: &mut String, map: &Map, depth: Option<usize>) {
    let mut entries: Vec<_> =
        map.iter().map(|(key, value)| (Some(key.json_key()), value)).collect();
    entries.sort_by(|left, right| left.0.cmp(&right.0));
    write_entries(out, ['{', '}'], entries, depth);
}

fn write_entries(
    out: &mut String,
    [open, close]: [char; 2],
    entries: Vec<(Option<String>, &Value)>,
    depth: Option<usize>,
) {
    let new_line = |out: &mut String, depth: usize| _ = write!(out, "\n{:1$}", "", depth * 4);
    let (inner, is_empty) = (depth.map(|depth| depth + 1), entries.is_empty());
    out.push(open);
    for (index, (key, value)) in entries.into_iter().enumerate() {
        if index > 0 {
            out.push_str(if depth.is_some() { "," } else { ", " });
        }
        if let Some(inner) = inner {
            new_line(out, inner);
        }
        if let Some(key) = key {
            _ = write!(out, "{}: ", serde_json::Value::from(key));
        }
        match value {
            Value::Map(map) => write_map(out, map, inner),
            Value::List(items) => {
                write_entries(out, ['[', ']'], items.iter().map(|it| (None, it)).collect(), inner);
            }
            Value::Float(number) if number.is_finite() => _ = write!(out, "{value}"),
            scalar => out.push_str(&serde_json::to_string(scalar).unwrap_or_default()),
        }
    }
    if let Some(depth) = depth.filter(|_| !is_empty) {
        new_line(out, depth);
    }
    out.push(close);
}
