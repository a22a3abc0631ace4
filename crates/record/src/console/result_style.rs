//! A result as JSON or YAML, by `callback_result_format` and the settings that go with it.

use refit_config::{Config, LineWidth, ResultFormat};
use refit_template::JsonStyle;
use refit_value::{Map, Value, yaml};

use super::live;

const INDENT: u8 = 4;
/// libyaml's own.
const WIDTH: i32 = 80;

#[derive(Clone, Copy, Debug)]
pub struct ResultStyle {
    pub(super) format: ResultFormat,
    pretty: Option<bool>,
    indent: u8,
    width: LineWidth,
}

impl Default for ResultStyle {
    fn default() -> Self {
        Self { format: ResultFormat::Json, pretty: None, indent: INDENT, width: LineWidth::Usual }
    }
}

impl ResultStyle {
    pub fn new(config: &Config) -> Self {
        Self {
            format: config.callback_result_format,
            pretty: config.callback_format_pretty,
            indent: config.callback_result_indentation,
            width: config.callback_result_yaml_line_width,
        }
    }

    /// What follows `=> `. Unless a setting decides, JSON is indented only if `is_for_reading`.
    pub(super) fn text(self, result: Map, is_for_reading: bool) -> String {
        if self.format == ResultFormat::Yaml {
            return self.yaml(result);
        }
        let is_indented = self.pretty.unwrap_or(is_for_reading);
        let style = JsonStyle::indented(is_indented.then(|| " ".repeat(self.indent.into())));
        JsonStyle { sort_keys: true, ensure_ascii: false, ..style }.dump(&result.into())
    }

    fn yaml(self, mut result: Map) -> String {
        let is_pretty = self.pretty.unwrap_or(true);
        for (text, lines) in [("stdout", "stdout_lines"), ("stderr", "stderr_lines")] {
            if is_pretty && result.contains_key(text) && result.contains_key(lines) {
                result.set(lines, "<omitted>");
            }
        }
        let columns = || i32::try_from(live::terminal()?.0).ok();
        let style = yaml::Style {
            indent: if is_pretty { self.indent.into() } else { 2 },
            width: match self.width {
                LineWidth::Usual => WIDTH,
                LineWidth::Unlimited => -1,
                LineWidth::Terminal => columns().unwrap_or(WIDTH).max(WIDTH) - 1,
            },
            ..yaml::Style::BLOCK
        };
        let result = Value::from(result);
        let result = if is_pretty { fit_for_blocks(&result) } else { result };
        let text = yaml::dump_blocks(&result, &style).unwrap_or_default();
        let margin = " ".repeat(if is_pretty { self.indent } else { INDENT }.into());
        format!("\n{}", textwrap::indent(text.trim_end_matches('\n'), &margin))
    }
}

/// YAML quotes a text of several lines if it has a tab, a control character or a space at the end
/// of a line. To read it, it is better to lose those.
fn fit_for_blocks(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(fit_for_blocks).collect(),
        Value::Map(map) => {
            map.iter().map(|(key, item)| (key, fit_for_blocks(item))).collect::<Map>().into()
        }
        Value::Str(text) if text.contains(['\n', '\r']) => {
            let lines: Vec<_> = text.trim_end().split('\n').map(plain_line).collect();
            lines.join("\n").into()
        }
        other => other.clone(),
    }
}

fn plain_line(line: &str) -> String {
    const TAB: usize = 8;
    let (mut plain, mut column) = (String::new(), 0);
    for c in line.chars().filter(|c| *c == '\t' || !(c.is_control() || *c == '\u{feff}')) {
        let (c, count) = if c == '\t' { (' ', TAB - column % TAB) } else { (c, 1) };
        plain.extend(std::iter::repeat_n(c, count));
        column += count;
    }
    plain.trim_end_matches(' ').to_owned()
}
