//! Arguments written as one string: `src=a dest="b c"`, or a command line with a few options in it.

use std::ops::Range;

use super::FREE_FORM;
use crate::config::unquote;
use crate::source::{Diagnostic, Position};
use crate::value::{Map, Value, literal};

/// The only pairs that are taken out of a command line.
const COMMAND_OPTIONS: [&str; 8] = [
    "chdir",
    "creates",
    "executable",
    "removes",
    "stdin",
    "stdin_add_newline",
    "strip_empty_ends",
    "warn",
];

/// Splits `text` into its pairs. What is left over goes under [`FREE_FORM`], spacing intact.
pub fn parse(text: &str, is_command: bool, position: Option<&Position>) -> Result<Map, Diagnostic> {
    let mut arguments = Map::new();
    let mut rest = String::new();
    let mut copied = 0;
    for span in words(text)? {
        let word = &text[span.clone()];
        let pair = split_pair(word).filter(|(key, _)| !is_command || COMMAND_OPTIONS.contains(key));
        let dropped_blank = match pair {
            Some((key, value)) => {
                let value = literal::unescape(value).unwrap_or_else(|| value.to_owned());
                arguments
                    .set(Value::written(key, position), Value::written(unquote(&value), position));
                ' '
            }
            None if word == "\\" => '\n',
            None => continue,
        };
        rest.push_str(&text[copied..span.start]);
        copied = span.end + usize::from(text[span.end..].starts_with(dropped_blank));
    }
    if copied == text.len() {
        rest.truncate(rest.trim_end_matches(' ').len());
    }
    rest.push_str(&text[copied..]);
    if !rest.trim().is_empty() {
        let rest = if is_command { rest.as_str() } else { rest.trim() };
        arguments.set(FREE_FORM, Value::written(rest, position));
    }
    Ok(arguments)
}

fn split_pair(word: &str) -> Option<(&str, &str)> {
    let mut signs = word.match_indices('=').map(|(at, _)| at);
    let at = signs.find(|&at| at > 0 && !word[..at].ends_with('\\'))?;
    let key = &word[..at];
    // An `=` inside a template belongs to the template.
    let in_template = key.matches("{{").count() > key.matches("}}").count() || key.contains("{%");
    (!in_template).then(|| (key, &word[at + 1..]))
}

/// The words of `text`. Blanks inside quotes and Jinja delimiters do not end a word.
fn words(text: &str) -> Result<Vec<Range<usize>>, Diagnostic> {
    let bytes = text.as_bytes();
    let mut spans = Vec::new();
    let (mut start, mut quote, mut open_templates) = (None, None, [0_usize; 3]);
    let mut at = 0;
    while let Some(&byte) = bytes.get(at) {
        let is_open = quote.is_some() || open_templates != [0; 3];
        if matches!(byte, b' ' | b'\n') && !is_open {
            spans.extend(start.take().map(|start| start..at));
            at += 1;
            continue;
        }
        start.get_or_insert(at);
        let starts = |delimiter: &str| bytes[at..].starts_with(delimiter.as_bytes());
        if let Some(kind) = ["{{", "{%", "{#"].into_iter().position(starts) {
            open_templates[kind] += 1;
            at += 1;
        } else if let Some(kind) = ["}}", "%}", "#}"].into_iter().position(starts) {
            open_templates[kind] = open_templates[kind].saturating_sub(1);
            at += 1;
        } else if matches!(byte, b'"' | b'\'') && !bytes[..at].ends_with(b"\\") {
            quote = match quote {
                None => Some(byte),
                open => open.filter(|open| *open != byte),
            };
        }
        at += 1;
    }
    if quote.is_some() || open_templates != [0; 3] {
        return Err(Diagnostic::syntax(
            "cannot split the arguments: a quote or a Jinja block is not closed",
        ));
    }
    spans.extend(start.map(|start| start..bytes.len()));
    Ok(spans)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, is_command: bool) -> String {
        Value::from(parse(text, is_command, None).unwrap()).to_string()
    }

    #[test]
    fn quotes_and_templates_hold_a_value_together() {
        assert_eq!(
            parsed(r#"a="x y" b={{ c | d(e=1) }} f='g\nh' i="#, false),
            r"{'a': 'x y', 'b': '{{ c | d(e=1) }}', 'f': 'g\nh', 'i': ''}"
        );
    }

    #[test]
    fn a_command_keeps_its_spacing_and_its_own_pairs() {
        assert_eq!(
            parsed("chdir=/tmp A=1  env \\\nmore\nnext creates=x", true),
            r"{'chdir': '/tmp', 'creates': 'x', '_raw_params': 'A=1  env more\nnext'}"
        );
    }

    #[test]
    fn an_open_quote_is_refused() {
        assert!(parse("echo it's", true, None).is_err());
    }
}
