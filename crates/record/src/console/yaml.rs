//! A result for `callback_result_format = yaml`. It is for reading, so text keeps its lines.

use refit_value::yaml;
use refit_value::{Map, Value};

const INDENT: &str = "    ";

pub fn result(mut result: Map) -> String {
    for stream in ["stdout", "stderr"] {
        if let Some(lines) = result.get_mut(format!("{stream}_lines").as_str()) {
            *lines = "<omitted>".into();
        }
    }
    let mut entries: Vec<_> = result.into_iter().collect();
    entries.sort_by_cached_key(|(key, _)| key.to_string());
    let entry = |(key, value): (Value, Value)| match value.as_str() {
        Some(text) if text.contains('\n') => {
            format!("{key}: |-\n{}\n", textwrap::indent(text.trim_end(), INDENT))
        }
        _ => yaml::dump(&Map::new().with(key, value).into()),
    };
    let text: String = entries.into_iter().map(entry).collect();
    textwrap::indent(text.trim_end(), INDENT)
}
