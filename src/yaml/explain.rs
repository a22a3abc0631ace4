//! Words for YAML that is wrong, or that probably does not mean what its author thinks.

use std::sync::Arc;

use super::Node;
use super::libyaml::Error;
use crate::source::{Diagnostic, Position, Source};
use crate::value::Value;

const SMART_QUOTES: [char; 4] = ['\u{201c}', '\u{201d}', '\u{2018}', '\u{2019}'];
const USE_PLAIN_QUOTES: &str = "typographic quotes do not quote; use \" or '";
const QUOTE_TEMPLATE: &str = "a value that starts with `{{` needs quotes: \"{{ name }}\"";

pub fn syntax_error(source: &Arc<Source>, error: &Error) -> Diagnostic {
    let position = match error.offset {
        Some(offset) => position_of_byte(source, offset),
        None => source.at(error.mark.line, error.mark.column),
    };
    let context = error.context.as_ref().map(|(what, at)| (what, source.at(at.line, at.column)));
    let message = match &context {
        Some((what, start)) if start.line != position.line => {
            format!("invalid YAML: {} {what} that starts on line {}", error.problem, start.line)
        }
        Some((what, _)) => format!("invalid YAML: {} {what}", error.problem),
        None => format!("invalid YAML: {}", error.problem),
    };
    let cause = |position: &Position| likely_cause(position.line_text()?, &error.problem);
    let help = cause(&position).or_else(|| cause(&context?.1));
    Diagnostic::syntax(message).at(&position).maybe_help(help.map(String::from))
}

fn position_of_byte(source: &Arc<Source>, offset: usize) -> Position {
    let before = source.text().get(..offset).unwrap_or_default();
    let line = before.rsplit('\n').next().unwrap_or_default();
    source.at(before.matches('\n').count() + 1, line.chars().count() + 1)
}

fn likely_cause(line: &str, problem: &str) -> Option<&'static str> {
    let content = line.trim_start_matches([' ', '\t', '-']);
    let lead = &line[..line.len() - content.len()];
    let value = content.split_once(": ").map_or(content, |(_, value)| value).trim();
    let quote = value.chars().next().filter(|first| matches!(first, '"' | '\''));
    if lead.contains('\t') {
        Some("this line is indented with a tab; YAML takes only spaces")
    } else if lead.is_empty() && content.starts_with("<<<<<<<") {
        Some("this is the mark of a merge conflict")
    } else if line.contains('\u{a0}') {
        Some("this line holds a no-break space; replace it with a plain one")
    } else if line.contains(SMART_QUOTES) {
        Some(USE_PLAIN_QUOTES)
    } else if value.starts_with("{{") || value.starts_with("{%") {
        Some(QUOTE_TEMPLATE)
    } else if problem.contains("escape") {
        Some("a backslash starts an escape in double quotes; double it, or use single quotes")
    } else if quote.is_some_and(|quote| !value.ends_with(quote)) {
        Some("a value that starts with a quote must end with it; quote the whole value")
    } else if quote.is_none() && value.contains(": ") && problem.starts_with("mapping values") {
        Some("a value that holds `: ` needs quotes")
    } else {
        None
    }
}

pub fn key_is_not_scalar(key: &Node) -> Diagnostic {
    let is_template = key.position.line_text().is_some_and(|line| line.contains("{{"));
    Diagnostic::syntax("invalid YAML: a list or a map cannot be a key")
        .at(&key.position)
        .maybe_help(is_template.then(|| QUOTE_TEMPLATE.into()))
}

/// A warning for an entry whose unquoted `text` was read as `value`, if that is easy to overlook.
pub fn doubt(key: &str, text: &str, value: &Value) -> Option<Diagnostic> {
    if matches!(value, Value::Float(_)) && key.ends_with("version") && value.to_string() != text {
        let message = format!("`{key}` is read as the number {value}, not as {text}");
        return Some(Diagnostic::warning(message).help(format!("write \"{text}\" in quotes")));
    }
    (text.starts_with(SMART_QUOTES) && text.ends_with(SMART_QUOTES)).then(|| {
        Diagnostic::warning(format!("the quotes are part of the value of `{key}`"))
            .help(USE_PLAIN_QUOTES)
    })
}
