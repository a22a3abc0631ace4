//! Words for YAML that is wrong, or that probably does not mean what its author thinks.

use std::sync::Arc;

use super::Node;
use super::libyaml::parser::Error;
use crate::Value;
use crate::source::pasted::{self, USE_PLAIN_QUOTES};
use crate::source::{Diagnostic, Position, Source};

const QUOTE_TEMPLATE: &str = "a value that starts with `{{` needs quotes: \"{{ name }}\"";

pub fn syntax_error(source: &Arc<Source>, error: &Error) -> Diagnostic {
    let position = match error.offset {
        Some(offset) => position_of_byte(source, offset),
        None => source.at(error.mark.line, error.mark.column),
    };
    let context = error.context.as_ref().map(|(what, at)| (what, source.at(at.line, at.column)));
    let (first, rest) = error.problem.split_at_checked(1).unwrap_or(("", &error.problem));
    let problem = format!("YAML parsing failed: {}{rest}", first.to_uppercase());
    let message = match &context {
        Some((what, start)) if start.line != position.line => {
            format!("{problem} {what} that starts on line {}", start.line)
        }
        Some((what, _)) => format!("{problem} {what}"),
        None => problem,
    };
    let cause = |position: &Position| likely_cause(position.line_text()?, &error.problem);
    let here = cause(&position).or_else(|| cause(&context?.1)).map(String::from);
    // Some lines are read as the start of a longer text, so that their fault shows on a later one.
    let above = |advice: fn(&str) -> Option<&'static str>| {
        let (number, line) = content_above(source, position.line)?;
        Some(format!("see line {number}: {}", advice(line)?))
    };
    let help = above(foreign_comment).or(here).or_else(|| above(pasted::invisible_character));
    Diagnostic::syntax(message).at(&position).maybe_help(help)
}

/// The last line before `line` that is neither blank nor a comment, with its number.
fn content_above(source: &Source, line: usize) -> Option<(usize, &str)> {
    let above = (1..line).zip(source.text().lines());
    above.filter(|(_, text)| !matches!(text.trim_start().chars().next(), None | Some('#'))).last()
}

fn foreign_comment(line: &str) -> Option<&'static str> {
    let advice = "JSON has no comments, and those of YAML start with `#`";
    line.trim_start().starts_with("//").then_some(advice)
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
    } else if content.starts_with("```") {
        Some("this is the fence of a Markdown code block; remove it")
    } else if let Some(advice) = pasted::pasted_character(line) {
        Some(advice)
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
    Diagnostic::syntax("YAML parsing failed: A list or a map cannot be a key")
        .at(&key.position)
        .maybe_help(is_template.then(|| QUOTE_TEMPLATE.into()))
}

/// A warning for an entry whose unquoted `text` was read as `value`, if that is easy to overlook.
pub fn doubt(key: &str, text: &str, value: &Value) -> Option<Diagnostic> {
    if matches!(value, Value::Float(_)) && names_version(key) && value.to_string() != text {
        let message = format!("`{key}` is read as the number {value}, not as {text}");
        return Some(Diagnostic::warning(message).help(format!("write \"{text}\" in quotes")));
    }
    pasted::is_smart_quoted(text).then(|| {
        Diagnostic::warning(format!("the quotes are part of the value of `{key}`"))
            .help(USE_PLAIN_QUOTES)
    })
}

fn names_version(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    // Most shared roles have this one in their description, and nothing reads it.
    key != "min_ansible_version"
        && (key.contains("version") || key.ends_with("release") || key.ends_with("tag"))
}

/// A warning for an unquoted key that is not what it looks like.
pub fn doubtful_key(text: &str) -> Option<Diagnostic> {
    let advice = pasted::invisible_character(text)?;
    Some(Diagnostic::warning("this key is not what it looks like").help(advice))
}

/// A warning for unquoted text that would be a key and its value, had it a plain space.
pub fn doubtful_text(text: &str, position: &Position) -> Option<Diagnostic> {
    let (_, value) = text.split_once(':')?;
    let advice = pasted::invisible_character(value.get(..value.chars().next()?.len_utf8())?)?;
    let mut before = position.line_text()?.chars().take(position.column.saturating_sub(1));
    before.all(|character| matches!(character, ' ' | '-')).then(|| {
        Diagnostic::warning("this is read as text, not as a key and its value").help(advice)
    })
}

/// A warning for a `.json` file that reads only as YAML, where a comment becomes part of a value.
pub fn not_json(source: &Arc<Source>, error: &serde_json::Error) -> Option<Diagnostic> {
    source.path().extension().filter(|end| *end == "json")?;
    let warning = Diagnostic::warning("this is not valid JSON, so it is read as YAML");
    let help = "JSON has no comments, single quotes or trailing commas";
    Some(warning.at(&source.at(error.line().max(1), error.column().max(1))).help(help))
}
